"""A message's bytes as a person reads them, and the numbers that it is looked for by."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

import msgspec
from msgspec import Struct

from adapter.errors import UnreadableError
from adapter.inbound import er7
from adapter.report import Report
from adapter.settings import Feed
from adapter.store.inbox import Name

MAX_BYTES = 200_000
MAX_SEGMENTS = 400
MAX_NAMES = 2000

_ENCODED = re.compile(rb"[A-Za-z0-9+/]{400,}|(?:[A-Za-z0-9+/]{60,}+(?:\r?\n|\r|~|\\\.br\\|\\n)){8,}")


class Field(Struct, frozen=True, kw_only=True):
    number: int
    title: str
    value: str


class Segment(Struct, frozen=True, kw_only=True):
    name: str
    line: str
    fields: list[Field]  # those that are filled, unescaped


class Content(Struct, frozen=True, kw_only=True):
    text: str
    segments: list[Segment] = []  # if it is HL7
    cut: bool = False  # an attachment, or the end, is left out


def readable(raw: bytes, feed: Feed | None) -> Content:
    short = _ENCODED.sub(lambda run: run[0][:40] + f"[{len(run[0]) - 40:,} characters cut]".encode(), raw)[:MAX_BYTES]
    parsed = _segments(short, feed)
    if segments := [_shown(each) for each in parsed[:MAX_SEGMENTS]]:
        text = "\n".join(each.line for each in segments)
        return Content(text=text, segments=segments, cut=short != raw or len(parsed) > MAX_SEGMENTS)
    text = short.decode(errors="replace")
    with suppress(msgspec.DecodeError, RecursionError):
        text = msgspec.json.format(text)[: 2 * MAX_BYTES]
    return Content(text=text, cut=short != raw)


def names(raw: bytes, feed: Feed | None, reports: Sequence[Report]) -> list[Name]:
    """A message that was skipped or could not be read is the one that staff look for, so its fields are tried."""
    found = [name for report in reports for name in _of_report(report) if name[1]]
    if not found and feed:
        found = [name for name in _of_fields(_segments(raw[:MAX_BYTES], feed, "latin-1")) if name[1]]
    return found[:MAX_NAMES]


def _of_report(report: Report) -> Iterator[Name]:
    yield from (("patient", each.value) for each in (*report.patient.matchable, *report.patient.identifiers))
    yield "patient", report.patient.resource_id or ""
    yield from (("accession", each.value) for each in (*report.accessions, report.identifier) if each)


def _of_fields(segments: Sequence[er7.Segment]) -> Iterator[Name]:
    for segment in segments:
        if segment.name == "PID":
            yield from (("patient", segment.part(each)) for each in segment.repetitions(3))
        elif segment.name == "OBR":
            yield "accession", segment.get(3)


def _segments(raw: bytes, feed: Feed | None, encoding: str | None = None) -> list[er7.Segment]:
    """None at all if it is not HL7 in its character set."""
    try:
        return er7.parse(raw, encoding or (feed and feed.encoding) or er7.declared_encoding(er7.header(raw)))
    except (UnreadableError, LookupError, ValueError):
        return []


def _shown(segment: er7.Segment) -> Segment:
    header, titles = segment.name == "MSH", _titles(segment.name)
    fields = [
        Field(number=number, title=titles.get(number, ""), value=raw if header and number < 3 else segment.text(number))
        for number, raw in enumerate(segment.fields)
        if number and raw
    ]
    line = segment.delimiters.field.join([segment.name, *segment.fields[1 + header :]])
    return Segment(name=segment.name, line=line, fields=fields)


def _titles(segment: str) -> dict[int, str]:
    from hl7apy.v2_5_1.segments import SEGMENTS

    fields = SEGMENTS[segment][1] if segment in SEGMENTS else ()
    return {int(name[4:]): (about[3] or "").replace("_", " ").capitalize() for name, about, *_ in fields}
