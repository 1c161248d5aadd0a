"""JSON Lines, arrays and Bundles, cut into pieces."""

import codecs
import re
from collections.abc import Iterable, Iterator
from io import BufferedReader
from typing import Any

import ijson
import msgspec

from adapter.errors import UnreadableError
from adapter.inbound import streams
from adapter.inbound.fhir_elements import address
from adapter.inbound.notifications import REPORT
from adapter.inbound.pieces import Piece, unreadable, within, wrong_encoding
from fhir_profiles.elements import Json

_LARGE = 100_000  # bytes of a Bundle that is worth dividing
_OPENING = 1_000_000  # bytes in which a file shows that it has an object a line
_ENTRIES = re.compile(rb'"entry"\s*:\s*\[')
_TWO_LINES = re.compile(rb"^\{.*\}[ \t\r]*+\n\s*+\{", re.M)  # which no single JSON value has
_FIRST_LINES = re.compile(rb"\s*([^\r\n]*)[\r\n]*\s*([^\r\n]*)")


def split(stream: BufferedReader, name: str, encoding: str, limit: int) -> Iterator[Piece]:
    """An array, JSON Lines, or one value."""
    head = stream.read(_OPENING).removeprefix(streams.BOM)
    if head.lstrip().startswith(b"["):
        return _streamed(streams.rewound(head, stream), "item", name, encoding, limit)
    if len(head) >= _OPENING - len(streams.BOM) and not _has_lines(head):
        head += stream.read(max(limit + 1 - len(head), 0))
    if _has_lines(head):
        return lines(streams.rewound(head, stream), name, encoding, limit)
    if len(head) <= limit:
        return _divided(Piece(kind="json", place=name, raw=head, detail=encoding))
    if _ENTRIES.search(head, 0, _LARGE):
        return _streamed(streams.rewound(head, stream), "entry.item", name, encoding, limit)
    return lines(streams.rewound(head, stream), name, encoding, limit)


def lines(stream: BufferedReader, name: str, encoding: str, limit: int) -> Iterator[Piece]:
    for number, line in enumerate(streams.lines(stream, limit), 1):
        if not line.isspace():
            piece = Piece(kind="json", place=f"{name}, line {number}", raw=line, detail=encoding)
            yield from _divided(within(limit, piece))


def encoded(value: object, place: str) -> Piece:
    return Piece(kind="json", place=place, raw=msgspec.json.encode(value), detail="utf-8")


def decoded(piece: Piece) -> Json:
    try:
        return msgspec.json.decode(piece.raw.decode(piece.detail).removeprefix("\ufeff"), type=Json)
    except UnicodeError:
        raise wrong_encoding(piece.detail) from None
    except (msgspec.DecodeError, RecursionError) as error:
        raise UnreadableError(str(error)) from None


def _has_lines(head: bytes) -> bool:
    """A lone line may be a whole Bundle, and of any size."""
    found = _FIRST_LINES.match(head)
    first, second = (line.rstrip() for line in found.groups()) if found else (b"", b"")
    whole = [line.startswith(b"{") and line.endswith(b"}") for line in (first, second)]
    lone = whole[0] and len(head) < _LARGE
    second_stands = whole[1] and not first.endswith((b"[", b",", b":"))
    return lone or second_stands or (whole[0] and bool(second)) or bool(_TWO_LINES.search(head))


def _streamed(stream: BufferedReader, path: str, name: str, encoding: str, limit: int) -> Iterator[Piece]:
    """The items of an array, or the entries of a Bundle that is too large to look references up in."""
    number, recoded = 0, stream if encoding == "utf-8" else codecs.EncodedFile(stream, "utf-8", encoding)
    try:
        for number, value in enumerate(ijson.items(recoded, path, use_float=True), 1):
            if path == "item":
                yield from _divided(within(limit, encoded(value, f"{name}, item {number}")))
            elif _is_report(value):
                yield within(limit, encoded({"resourceType": "Bundle", "entry": [value]}, f"{name}, entry {number}"))
    except (ijson.JSONError, UnicodeError, RecursionError):
        cause = f"the JSON is malformed or not in {encoding!r} (see --encoding), so the rest of the file was not read"
        yield unreadable(f"{name}, item {number + 1}", cause)


def _divided(piece: Piece) -> Iterator[Piece]:
    """A large Bundle as a Bundle for each report, with the entries that it refers to."""
    entries: list[Json] = []
    if len(piece.raw) > _LARGE and _ENTRIES.search(piece.raw):
        try:
            bundle = decoded(piece)
            entries = msgspec.convert(bundle.get("entry") if bundle.get("resourceType") == "Bundle" else [], list[Json])
        except (UnreadableError, msgspec.ValidationError):
            pass  # reading it will say why
    reports = [(number, entry) for number, entry in enumerate(entries, 1) if _is_report(entry)]
    if len(reports) < 2:
        yield piece
        return
    parts = {name: entry for entry in reversed(entries) if not _is_report(entry) for name in _names(entry)}
    for number, entry in reports:
        yield encoded(bundle | {"entry": _with_parts(entry, parts)}, f"{piece.place}, entry {number}")


def _field(entry: Any, section: str, name: str) -> str:
    inner = entry.get(section) if isinstance(entry, dict) else None
    return str(inner.get(name, "")) if isinstance(inner, dict) else ""


def _is_report(entry: Any) -> bool:
    return _field(entry, "resource", "resourceType") == REPORT or bool(address(_field(entry, "request", "url"), REPORT))


def _names(entry: Json) -> Iterable[str]:
    return str(entry.get("fullUrl")), f"{_field(entry, 'resource', 'resourceType')}/{_field(entry, 'resource', 'id')}"


def _with_parts(report: Json, parts: dict[str, Json]) -> list[Json]:
    found = {id(report): report}
    pending: list[object] = [report]
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            pending += value.values()
            reference = str(value.get("reference") or value.get("url"))
            at = address(reference)
            part = parts.get(reference) or (parts.get(f"{at.type}/{at.id}") if at else None)
            if part and id(part) not in found:
                found[id(part)] = part
                pending.append(part.get("resource"))
        elif isinstance(value, list):
            pending += value
    return list(found.values())
