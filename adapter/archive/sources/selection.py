"""What a job reads, and the chunks in which it comes."""

from collections.abc import Iterable, Iterator
from datetime import date
from typing import Any, Literal

from msgspec import Struct

from adapter.inbound.dates import DateOrder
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
    date_order: DateOrder | None = None
    accession_system: str | None = None
    patient_system: str | None = None
    fhir_base: str | None = None  # the server that FHIR files were exported from
    fhir_method: Literal["auto", "export", "search"] = "auto"


class Chunk(Struct, frozen=True, kw_only=True):
    """One with no pieces shows that a server is still at work, and lets the job stop."""

    pieces: tuple[Piece, ...]
    cursor: Cursor  # to resume with, once this chunk and all before it are done
    share: float | None  # of the source that is read by then, from 0 to 1


def batched(pieces: Iterable[Piece]) -> Iterator[tuple[Piece, ...]]:
    """It never reads ahead, so the state of `pieces` is that of the batch just given."""
    batch, size = [], 0
    for piece in pieces:
        batch.append(piece)
        size += len(piece.raw) + sum(len(each.content) for each in (piece.fetched or {}).values())
        if len(batch) == CHUNK_PIECES or size > CHUNK_BYTES:
            yield tuple(batch)
            batch, size = [], 0
    if batch:
        yield tuple(batch)
