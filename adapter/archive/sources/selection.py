"""What a job reads, and the chunks in which it comes."""

from datetime import date
from typing import Any, Literal

from msgspec import Struct

from adapter.inbound.pieces import Piece

CHUNK_PIECES = 256
CHUNK_BYTES = 4_000_000

Cursor = dict[str, Any]  # JSON


class Selection(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A job stores it, so a new field needs a default. What is None is taken from the feed's settings."""

    source: str  # a file, a folder, a FHIR server's base URL, or `fhir` for the configured source
    since: date | None = None  # the first and the last day of the exam
    until: date | None = None
    modalities: tuple[str, ...] = ()
    feed: str | None = None  # whose settings apply; needed only if there are several
    encoding: str | None = None
    timezone: str | None = None
    columns: dict[str, str] = {}  # a role, such as `text`, and the name of its column
    date_order: Literal["dmy", "mdy"] | None = None
    accession_system: str | None = None
    patient_system: str | None = None
    fhir_base: str | None = None  # the server that FHIR files were exported from
    fhir_method: Literal["auto", "export", "search"] = "auto"


class Chunk(Struct, frozen=True, kw_only=True):
    pieces: tuple[Piece, ...]
    cursor: Cursor  # to resume with, once this chunk and all before it are done
    share: float | None  # of the source that is read by then, from 0 to 1
