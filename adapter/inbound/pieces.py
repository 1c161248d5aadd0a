"""What a file is cut into before anything is parsed, and what each piece is read as."""

from typing import Literal

from msgspec import Struct

from adapter.errors import UnreadableError
from adapter.inbound.fhir_parts import Fetched
from adapter.report import Report, Skipped

Kind = Literal["hl7", "json", "row", "document", "text", "unreadable"]


class Piece(Struct, frozen=True, kw_only=True):
    """One message, line, row or document. A row's `raw` is a JSON object of the columns that were recognised."""

    kind: Kind
    place: str
    raw: bytes = b""
    detail: str = ""  # a document's media type, or why the piece is unreadable
    origin: str = ""  # the file's URI, or the server's base URL
    fetched: dict[str, Fetched] | None = None  # what the server gave for its references


class Item(Struct, frozen=True, kw_only=True):
    """`id` is the input's own, if it has one; `place` says where in the input it is."""

    id: str | int
    place: str
    content: Report | Skipped | UnreadableError


def unreadable(place: str, cause: object) -> Piece:
    return Piece(kind="unreadable", place=place, detail=str(cause))
