"""What a file is cut into before anything is parsed, and what each piece is read as."""

from typing import Literal

from msgspec import Struct

from adapter.errors import UnreadableError
from adapter.inbound.fhir_parts import Fetched
from adapter.report import Report, Skipped


class Piece(Struct, frozen=True, kw_only=True):
    """One message, line, row or document. A row of a table is a JSON object of its cells."""

    kind: Literal["hl7", "json", "document", "text", "unreadable"]
    place: str
    raw: bytes = b""
    detail: str = ""  # JSON's character set, a document's media type, or why the piece is unreadable
    file: str = ""  # a URI
    server: str | None = None  # the base URL to which FHIR ids belong
    fetched: dict[str, Fetched] | None = None  # what that server gave for its references


class Item(Struct, frozen=True, kw_only=True):
    """`id` is the input's own, if it has one; `place` says where in the input it is."""

    id: str | int
    place: str
    content: Report | Skipped | UnreadableError


def unreadable(place: str, cause: object) -> Piece:
    return Piece(kind="unreadable", place=place, detail=str(cause))


def within(limit: int, piece: Piece) -> Piece:
    if len(piece.raw) <= limit:
        return piece
    return unreadable(piece.place, f"it is over the limit of {limit:,} bytes (`max_message_bytes`)")


def wrong_encoding(encoding: str) -> UnreadableError:
    return UnreadableError(f"it is not in the character set {encoding!r}: name its own with --encoding")
