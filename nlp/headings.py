"""Section headings, and which parts of a report they make its body."""

import re
from bisect import bisect_right
from itertools import pairwise
from typing import cast

from nlp.analysis import Section, Span

Part = tuple[int, int, Section, bool]  # start, end, section, and whether a heading names it

_MORE = r"(?:(?:(?:,| and| ?/) ?[\w ]{1,25}){1,3}(?=:))?"  # "Clinical history, question and justification:"
_TITLES = {
    "findings": r"(?:(?:imaging|radiologic(?:al)?|ct|mri?|exam(?:ination)?|description and) )?"
    r"(?:findings?|description)(?:(?: and |/)(?:assessment|evaluation|impression|conclusion|findings)s?)?"
    r"|interpretation|observations|results?|report",
    "impression": r"(?:(?:final|overall|diagnostic|radiologic(?:al)?) )?(?:impressions?|conclusions?)"
    r"(?:(?: and |/)recommendations?)?|(?:diagnostic )?opinion|(?:imaging|radiologic(?:al)?) diagnosis"
    r"|in summary|summary|assessment|evaluation",
    "addendum": r"addend(?:um|a)(?: #?\d)?|correction|amendment",
    "history": r"(?:(?:(?:clinical|medical|relevant|patient|brief|pertinent|provided|additional|past) ){0,3}"
    r"(?:indications?(?: for (?:the )?\w+)?|history(?: of present illness)?|hx|anamnesis)"
    r"|clinical(?: (?:data|details|information|info|context|question|statement|notes?|diagnosis|findings|summary"
    r"|impression|presentation|background|problem))?|reasons? for (?:the |this )?\w+"
    r"|(?:referral|referring|admitting|pre-?operative|working|provisional|suspected) diagnosis"
    r"|(?:(?:data|information) (?:from|on) (?:the )?)?referral(?: information| data)?"
    r"|question|request|background|chief complaint"
    rf"|(?:signs and )?symptoms|medical condition){_MORE}",
    "method": r"(?:(?:exam(?:ination)?|scan|imaging) )?(?:techniques?|protocol|method)|exam(?:ination)?|procedure"
    r"|study|comparisons?(?: (?:study|studies|exams?))?|(?:prior|previous) (?:study|studies|exams?|examinations?)"
    r"|original report",
    "advice": r"(?:follow-?up )?recommendations?|advice",
    "closing": r"notification|attestation",
}
_TITLE = "|".join(f"(?P<{kind}>{titles})" for kind, titles in _TITLES.items())
_AT_LINE_START = re.compile(rf"[\s*#_=\[-]*(?:{_TITLE})(?:\(s\)| ?\([^()]{{1,40}}\))?[ *_=\]]*(?::\**|[ .-]*$)", re.I)
_DATED_ADDENDUM = re.compile(r"[\s*#_=\[-]*(?P<addendum>addendum)\b(?:[^.:]{0,60}(?:\d:\d[^.:]{0,20})*:(?!\d))?", re.I)
_IN_LINE = re.compile(
    rf"(?<=[.?] )(?:{_TITLE}):|(?<= )(?=(?-i:[A-Z]{{4}}))(?:{_TITLE.replace('?P<', '?P<loud_')}):", re.I
)
_NEXT_SENTENCE = re.compile(r"[.?](?=\s|$)")
_BODY = ("findings", "impression", "addendum")
_LONGEST_PREAMBLE = 400


def starts_with_heading(line: str) -> bool:
    """A lone "examination." or "findings." in lower case is the end of a wrapped sentence."""
    match = _AT_LINE_START.match(line)
    return match is not None and (":" in match[0] or not line.lstrip()[0].islower())


def body_spans(flat: str, lines: list[Span]) -> list[Part]:
    """Everything but headings, history, method and closing formalities."""
    found = _headings(flat, lines)
    findings_start = _findings_start(found, len(flat))
    written = [line for line in lines if line[0] < line[1]]
    spans: list[Part] = []
    section: Section = "findings"
    for (_, start, kind), (end, _, _) in pairwise([(0, 0, "opening"), *found, (len(flat), 0, "")]):
        if kind in _BODY:
            # An addendum may have its own findings and impression; at the top, the original report follows it.
            trailing = section == "addendum" and any(earlier != "addendum" for _, _, earlier, _ in spans)
            section = section if trailing else cast(Section, kind)
        elif end <= findings_start or kind == "closing":
            start, section = end, "findings"
        elif kind == "advice":
            section = "advice"
        elif kind != "opening":
            start, section = _request_end(flat, written, start, kind), "findings"
        if flat[start:end].strip():
            spans.append((start, end, section, kind in _BODY))
    return spans


def _headings(flat: str, lines: list[Span]) -> list[tuple[int, int, str]]:
    found = []
    for start, end in lines:
        first = _AT_LINE_START.match(flat, start, end) or _DATED_ADDENDUM.match(flat, start, end)
        rest = first.end() if first else start
        later = _IN_LINE.finditer(flat, rest, end) if flat.find(":", rest, end) >= 0 else ()
        for match in filter(None, (first, *later)):
            found.append((match.start(), match.end(), str(match.lastgroup).removeprefix("loud_")))
    return found


def _findings_start(found: list[tuple[int, int, str]], length: int) -> int:
    """Where the findings begin, if a heading says so. One near the end may head a summary of the text above it."""
    start = next((start for start, _, kind in found if kind == "findings"), 0)
    return start if start < max(_LONGEST_PREAMBLE, length * 0.6) else 0


def _request_end(flat: str, written: list[Span], start: int, kind: str) -> int:
    """With no heading after it, history ends with its line and method with its sentence. The model judges the rest."""
    index = bisect_right(written, start, key=lambda line: line[1])
    if index == len(written):
        return len(flat)
    line_end = written[index][1]
    if kind == "history" and index + 1 < len(written):
        return line_end
    stop = _NEXT_SENTENCE.search(flat, start, line_end)
    return stop.end() if stop else line_end
