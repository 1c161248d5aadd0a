"""Read a run of primaries, subsidiaries and locations as the things that a clause is about."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from nlp.labels import Part

NAMING = ("primary", "subsidiary", "location")
_SIDE = re.compile("[左右双两]侧?")
_LININGS = ("黏膜", "粘膜", "骨质")  # of the part named just before, with which they make one name
_WRAP = re.compile(r"(?<=[^\x00-\x7f]) +| +(?=[^\x00-\x7f×])")


@dataclass(frozen=True, slots=True)
class Tagged:
    """Words that the tagger took for one part of a triplet."""

    kind: Part
    start: int
    end: int
    text: str
    confidence: float = 1.0

    def through(self, report: str, last: "Tagged") -> "Tagged":
        return tagged(report, self.kind, self.start, last.end, min(self.confidence, last.confidence))


@dataclass(frozen=True, slots=True)
class Subject:
    primary: Tagged | None = None
    subsidiary: Tagged | None = None
    location: str | None = None
    sign: Tagged | None = None  # seen there, and described by the clauses that follow


def tagged(report: str, kind: Part, start: int, end: int, confidence: float = 1.0) -> Tagged:
    return Tagged(kind, start, end, _WRAP.sub("", report[start:end]), confidence)


def with_previous(run: Sequence[Tagged]) -> Iterator[tuple[Tagged | None, Tagged]]:
    return zip([None, *run], run, strict=False)


def subjects(report: str, run: Sequence[Tagged], inherited: list[Subject], heading: Tagged | None) -> list[Subject]:
    """A side before a list holds for its items, and a subsidiary after it is theirs: 双侧筛窦、额窦黏膜."""
    if not any(part.kind == "primary" for part in run):
        return _within(report, run, inherited)
    done: list[Subject] = []
    open_: list[Subject] = []
    side: str | None = None
    for (before, part), following in zip(with_previous(run), [*run[1:], None], strict=True):
        joined = before is not None and before.end == part.start
        if before and before.kind == "subsidiary" and part.kind != "subsidiary" and not (joined and not following):
            done, open_ = done + open_, []
        if part.kind == "primary":
            open_.append(Subject(part, heading, side))
        elif part.kind == "subsidiary":
            open_ = _with_subsidiary(report, open_ or inherited, before, part)
        elif not open_ or (following and following.kind == "primary" and following.start == part.end):
            side = part.text
        else:
            open_[-1] = replace(open_[-1], location=_located(open_[-1].location, part, joined))
    return done + open_


def _within(report: str, run: Sequence[Tagged], inherited: list[Subject]) -> list[Subject]:
    """Another side or part of what was named before."""
    found, location = inherited, None
    for before, part in with_previous(run):
        if part.kind == "subsidiary":
            found = _with_subsidiary(report, found, before, part)
        else:
            location = _located(location, part, before is not None and before.end == part.start)
            found = [replace(each, location=_moved(each.location, location), sign=None) for each in found]
    return list(dict.fromkeys(found))


def _with_subsidiary(report: str, owners: list[Subject], before: Tagged | None, part: Tagged) -> list[Subject]:
    if before and before.kind == "subsidiary" and before.end == part.start and part.text in _LININGS:
        part = before.through(report, part)
    given = list(dict.fromkeys(replace(owner, subsidiary=part, sign=None) for owner in owners))
    listed = before and before.kind == "subsidiary" and report[before.end : part.start] in ("、", "及", "和", "与")
    return owners + given if listed else given


def _located(so_far: str | None, part: Tagged, joined: bool) -> str:
    return f"{so_far}{'' if joined else '、'}{part.text}" if so_far else part.text


def _moved(old: str | None, new: str) -> str:
    """The lower pole, after the left kidney, is still on the left."""
    side = _SIDE.match(old or "")
    return side[0] + new if side and not _SIDE.search(new) and "对侧" not in new else new
