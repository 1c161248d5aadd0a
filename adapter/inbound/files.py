"""Reports from a file or standard input, one at a time. An item that cannot be read does not end the stream."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from io import BufferedIOBase
from itertools import chain
from pathlib import PurePath

import msgspec
from msgspec import Struct

from adapter.errors import UnreadableError
from adapter.inbound import batches, diagnostic_report, documents, fhir_xml, oru
from adapter.inbound.pieces import Item, Piece, unreadable
from adapter.report import Report, Skipped
from adapter.report_text import text_problem, without_formatting
from adapter.settings import Feed
from fhir_profiles.elements import Json

_NOT_READ = (".csv", ".tsv", ".xlsx", ".doc", ".docx", ".gz", ".zip")  # lest they pass for one report
_DOCUMENTS = {".pdf": "application/pdf", ".xml": "text/xml", ".html": "text/html", ".htm": "text/html"}
_DOCUMENT_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:%PDF-|\{\\rtf|<\?xml|<ClinicalDocument|<Bundle|<DiagnosticRep)")
_HL7_START = re.compile(rb"(?:\xef\xbb\xbf)?[\s\x0b]*(?:MSH|FHS|BHS)[^\w\s]{4}")
_JSON_START = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?:\[\s*)?\{\s*(?:"|\Z)')


class _Line(Struct, frozen=True, kw_only=True):
    text: str
    id: str | int | None = None
    procedure: str | None = None


def read(stream: BufferedIOBase, name: str, feed: Feed, limit: int) -> Iterator[Item]:
    return (item for piece in split(stream, name, limit) for item in items(piece, feed))


def items(piece: Piece, feed: Feed) -> Iterator[Item]:
    if piece.kind == "hl7":
        return _items(piece.place, partial(oru.read, piece.raw, feed))
    if piece.kind == "json":
        return _json_value(piece.raw, piece.place, feed.encoding or "utf-8")
    if piece.kind == "document":
        return _items(piece.place, partial(_document, piece.raw, piece.detail, feed.encoding))
    if piece.kind == "text":
        return _items(piece.place, lambda: _plain(_decoded(piece.raw, feed.encoding or "utf-8")))
    return iter([Item(id=piece.place, place=piece.place, content=UnreadableError(piece.detail))])


def split(stream: BufferedIOBase, name: str, limit: int) -> Iterator[Piece]:
    head = stream.read(64)
    lines = _lines(chain([head], iter(partial(stream.read1, 65536), b"")), limit)
    suffix = PurePath(name).suffix.lower()
    try:
        if not head:
            raise UnreadableError("it is empty")
        if _HL7_START.match(head) or suffix == ".hl7":
            yield from _hl7(lines, name, limit)
        elif _JSON_START.match(head) or suffix in (".json", ".jsonl", ".ndjson"):
            yield from _json(lines, name, limit)
        elif _DOCUMENT_START.match(head) or suffix in _DOCUMENTS:
            kind = _DOCUMENTS.get(suffix, "text/xml")
            yield Piece(kind="document", place=name, raw=_joined(lines, limit), detail=kind)
        elif suffix in _NOT_READ:
            raise UnreadableError(f"{suffix} files are not read: give text, a document, JSON Lines, HL7 or FHIR JSON")
        else:
            yield Piece(kind="text", place=name, raw=_joined(lines, limit))
    except UnreadableError as error:
        yield unreadable(name, error)


def _lines(chunks: Iterable[bytes], limit: int) -> Iterator[bytes]:
    """With their endings, of any of the three kinds."""
    pieces: list[bytes] = []
    for chunk in chunks:
        for piece in chunk.splitlines(keepends=True):
            pieces.append(piece)
            if piece.endswith((b"\r", b"\n")):
                yield b"".join(pieces)
                pieces = []
        batches.check_size(sum(map(len, pieces)), limit)
    if pieces:
        yield b"".join(pieces)


def _joined(lines: Iterable[bytes], limit: int) -> bytes:
    whole = bytearray()
    for line in lines:
        whole += line
        batches.check_size(len(whole), limit)
    return bytes(whole)


def _decoded(data: bytes, encoding: str) -> str:
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except UnicodeError:
        raise UnreadableError(f"it is not in the character set {encoding!r}: name its own with --encoding") from None


def _items(place: str, reader: Callable[[], list[Report] | Skipped], given: str | int | None = None) -> Iterator[Item]:
    try:
        found = reader()
    except UnreadableError as error:
        yield Item(id=place if given is None else given, place=place, content=error)
        return
    for content in [found] if isinstance(found, Skipped) else found:
        own = content.identifier.value if isinstance(content, Report) and content.identifier else place
        yield Item(id=own if given is None else given, place=place, content=content)


def _document(data: bytes, kind: str, encoding: str | None) -> list[Report] | Skipped:
    if fhir_xml.is_fhir(data):
        return diagnostic_report.read(fhir_xml.resource(data, encoding), None)
    return _plain(documents.text_of(data, kind + (f";charset={encoding}" if encoding else "")))


def _plain(text: str, procedure: str | None = None) -> list[Report]:
    problem = text_problem(without_formatting(text))  # the analyser reads past a stray <br>, and offsets must hold
    return [Report(text=text, unreadable=problem, procedure=procedure or "")]


def _hl7(lines: Iterable[bytes], name: str, limit: int) -> Iterator[Piece]:
    number = 0
    for number, raw in enumerate(batches.messages(lines, limit), 1):
        yield Piece(kind="hl7", place=f"{name}, message {number}", raw=raw)
    if not number:
        raise UnreadableError("there are no messages in it")


def _json(lines: Iterator[bytes], name: str, limit: int) -> Iterator[Piece]:
    """JSON Lines, unless it is an array or the first line that follows is no object of its own."""
    numbered = _numbered(lines)
    opening = [entry for _, entry in zip(range(2), numbered, strict=False)]
    starts = [line.removeprefix(b"\xef\xbb\xbf").strip() for _, line in opening]
    if any(line.startswith(b"{") and line.endswith(b"}") for line in starts) and not starts[0].startswith(b"["):
        for number, line in chain(opening, numbered):
            yield Piece(kind="json", place=f"{name}, line {number}", raw=line)
    else:
        yield Piece(kind="json", place=name, raw=_joined((line for _, line in chain(opening, numbered)), limit))


def _numbered(lines: Iterable[bytes]) -> Iterator[tuple[int, bytes]]:
    """The lines that are not blank. A CRLF that was split between two reads is one ending."""
    number, previous = 0, b""
    for line in lines:
        number += not (line == b"\n" and previous.endswith(b"\r"))
        previous = line
        if line.strip():
            yield number, line


def _json_value(data: bytes, place: str, encoding: str) -> Iterator[Item]:
    try:
        value = msgspec.json.decode(_decoded(data, encoding), type=Json | list[Json])
    except (UnreadableError, msgspec.DecodeError, RecursionError) as error:
        yield Item(id=place, place=place, content=UnreadableError(str(error)))
        return
    if isinstance(value, dict):
        yield from _json_object(value, place)
    else:
        for number, each in enumerate(value, 1):
            yield from _json_object(each, f"{place}, item {number}")


def _json_object(value: Json, place: str) -> Iterator[Item]:
    if "resourceType" in value:
        return _items(place, partial(diagnostic_report.read, value, None))
    try:
        line = msgspec.convert(value, _Line)
    except msgspec.ValidationError as error:
        return iter([Item(id=place, place=place, content=UnreadableError(str(error)))])
    return _items(place, partial(_plain, line.text, line.procedure), line.id)
