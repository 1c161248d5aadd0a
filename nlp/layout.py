"""Find the sentences of a report's body, with the section and heading that each stands under."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from nlp import headings
from nlp.analysis import Section, Span

LINE_END = "¶"  # stands for a line break that ends a statement without punctuation
_BLANK = re.compile(rf"[^\S ]|{LINE_END}|[-=*~#]{{4,}}")  # ruled lines too
_STRAY_TAG = re.compile(r"</?(?:(?P<breaks>br|p|div|li)|[biu]|em|strong) ?/?>", re.I)
_WRAP_WIDTHS = range(40, 141)
_LIST_ITEM = r"(?:[-–•*·>;]|\(?\d{1,2}[.)](?!\d)|\(?[a-h]\))"
_STARTS_ITEM = re.compile(rf"\s*{_LIST_ITEM}")
_UNFINISHED = re.compile(
    r"(?:,|\w-|(?<!:)(?<!: )\b(?:no|not|nor|without|of|or|and|the|an?|in|to|with|for|is|are|at|by|from))\s*$", re.I
)
_SENTENCE_END = re.compile(  # the mark comes first, so that the rest is not tried at every character
    r"[.?!](?<!\bvs.)(?<!\bdr.)(?<!\b[rl]t.)(?<!\bapprox.)(?<!\be\.g.)(?<!\bi\.e.)(?<!\bca.)(?<!^\d.)(?<!\s\s\d.)"
    r"[.?!]*\s+",
    re.I,
)
_LABEL = re.compile(rf"\s*(?:{_LIST_ITEM}\s*)?[^\W\d][^.:]{{1,40}}:(?!\d)|[^.]{{3,160}}:\s*$")


@dataclass(frozen=True, slots=True)
class Sentence:
    start: int
    end: int
    section: Section
    heading: Span | None  # such as "Right lung:", on this line or above it
    starts_block: bool  # first after a heading or an empty line
    titled: bool  # its section has a heading, so even a bare "Pneumonia." is a finding and not the history


@dataclass(frozen=True, slots=True)
class Layout:
    """`text` has the length of the report, with wrapped lines rejoined, so that offsets hold in both."""

    text: str
    sentences: list[Sentence]


def read_layout(report: str) -> Layout:
    report = _STRAY_TAG.sub(lambda tag: ("\n" if tag["breaks"] else "").ljust(len(tag[0])), report)
    lines = _logical_lines(report)
    flat = _flatten(report, lines)
    body = headings.body_spans(flat, lines)
    return Layout(flat, list(_sentences(flat, lines, body)))


def _logical_lines(report: str) -> list[Span]:
    """The lines as their author meant them, without their line breaks. Empty lines are kept."""
    raw = report.splitlines(keepends=True)
    bare = [line.rstrip() for line in raw]
    width = _wrap_width(bare)
    lines: list[Span] = []
    start = 0
    for i, line in enumerate(bare):
        if i and _is_wrapped(bare[i - 1], line, width):
            lines[-1] = (lines[-1][0], start + len(line))
        else:
            lines.append((start, start + len(line)))
        start += len(raw[i])
    return lines


def _is_full(line: str, following: str, width: int) -> bool:
    return len(line) + 1 + len(following.split(maxsplit=1)[0]) > width


def _wrap_width(lines: list[str]) -> int | None:
    """The width at which the report was wrapped, if it was: some full line must break off in mid-sentence."""
    width = max(map(len, lines), default=0)
    if width not in _WRAP_WIDTHS:
        return None
    full = [(a, b) for a, b in pairwise(lines) if a and b and a[-1] not in ".:" and _is_full(a, b, width)]
    return width if len(full) > 2 or any(_goes_on(b) or _UNFINISHED.search(a[-12:]) for a, b in full) else None


def _goes_on(line: str) -> bool:
    return line.lstrip("(")[:1].islower()


def _is_wrapped(line: str, following: str, width: int | None) -> bool:
    if not line or not following:
        return False
    if _STARTS_ITEM.match(following) or headings.starts_with_heading(following):
        return False
    if _UNFINISHED.search(line[-12:]):
        return True
    opening = following.lstrip()[0]
    if not opening.islower() and _LABEL.match(following):
        return False
    if width and _is_full(line, following, width):
        return True
    return opening.islower() and line[-1] not in ".:" and not _LABEL.match(following)


def _flatten(report: str, lines: list[Span]) -> str:
    chars = list(_BLANK.sub(lambda match: " " * len(match[0]), report))
    for start, end in lines:
        if start < end < len(chars) and chars[end - 1] not in ".:?!":
            chars[end] = LINE_END
    return "".join(chars)


def _sentences(flat: str, lines: list[Span], body: list[headings.Part]) -> Iterator[Sentence]:
    ends = [end for _, end in lines]
    for first, last, section, titled in body:
        above: Span | None = None
        fresh = True
        for start, end in lines[bisect_right(ends, first) : bisect_right(ends, last) + 1]:
            start, end = max(start, first), min(end, last)
            if not flat[start:end].strip():
                above, fresh = above if fresh else None, True
                continue
            label = _LABEL.match(flat, start, end)
            heading = label.span() if label else above
            alone = label is not None and label.end() >= end
            for span in _split(flat, start, end):
                if not (label and span[0] < label.end()) and (later := _LABEL.match(flat, *span)):
                    heading = later.span()  # a feed that drops line breaks puts several headings on one line
                yield Sentence(*span, section, heading, starts_block=fresh or alone, titled=titled)
                fresh = False
            if alone:
                above = heading


def _split(flat: str, start: int, end: int) -> Iterator[Span]:
    line = flat[start:end]
    for a, b in pairwise([0, *(match.end() for match in _SENTENCE_END.finditer(line)), len(line)]):
        if words := line[a:b].strip():
            begin = start + line.index(words[0], a)
            yield begin, begin + len(words)
