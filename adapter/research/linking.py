"""Which of a patient's pulmonary nodules and brain injuries are the same thing, seen again. In doubt, none is."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, datetime
from itertools import groupby

from msgspec import Struct

from nlp.vocabulary.linking import Vocabulary

# Two readings of one size may differ by this much: the larger of the two counts.
SAME_MM, SAME_SHARE = 1.0, 0.2
NODULES = ("pulmonary_nodule", "lung_mass")  # one thing: a nodule is called a mass once it has grown


class Point(Struct, frozen=True, kw_only=True):
    """A nodule or an injury in one report."""

    patient_key: str | None
    patient_id: str | None
    report_id: str
    accession: str | None
    modality: str
    exam_date: date | None
    exam_time: str | None
    finding_id: str
    concept: str | None
    injury: str | None  # None for a pulmonary nodule
    site: str | None
    side: str | None
    state: str
    change: str
    size_mm: float | None
    prior_size_mm: float | None
    phrase: str | None


Timeline = tuple[Point, ...]  # the earliest first; what is not linked is a timeline of one
Pair = tuple[Point, Point]  # the earlier, then the later


def link(points: Iterable[Point], vocabulary: Vocabulary) -> list[Timeline]:
    """Every point is in exactly one timeline, whatever order they are given in."""
    ordered = sorted(points, key=lambda each: (each.exam_date or date.max, each.report_id, each.finding_id))
    linkable = [each for each in ordered if each.exam_date and each.patient_key]
    timelines: dict[Point, Timeline] = {}  # by their last point
    ends: set[Point] = set()
    for exam in _exams(linkable):
        fitting = {(old, new) for old in ends for new in exam if _fits(old, new, vocabulary)}
        earlier = {new: old for old, new in _settled(fitting)}
        for new in exam:
            timelines[new] = (*(timelines.pop(earlier[new]) if new in earlier else ()), new)
        # What may have been seen again ends here, or it would be its own rival in every later exam.
        ends -= {*earlier.values(), *(old for old, new in fitting if new not in earlier)}
        ends |= {each for each in exam if each.state != "resolved"}
    return [*timelines.values(), *((each,) for each in ordered if not (each.exam_date and each.patient_key))]


def _exams(ordered: Sequence[Point]) -> Iterator[list[Point]]:
    """Those of one day count as one, unless each has a time."""
    for _, grouped in groupby(ordered, lambda each: each.exam_date):
        day = list(grouped)
        if all("T" in (each.exam_time or "") for each in day):
            yield from (list(exam) for _, exam in groupby(sorted(day, key=_instant), _instant))
        else:
            yield day


def _instant(point: Point) -> datetime:
    return datetime.fromisoformat(point.exam_time or "")


def _fits(old: Point, new: Point, vocabulary: Vocabulary) -> bool:
    if new.change == "new" or (old.patient_key, old.injury, old.side) != (new.patient_key, new.injury, new.side):
        return False
    one_kind = {old.concept, new.concept} <= {*NODULES} or _nested(old.concept, new.concept, vocabulary.concept_line)
    one_place = not (old.site and new.site) or _nested(old.site, new.site, vocabulary.site_line)
    return one_kind and one_place and _sizes_allow(old, new)


def _nested(first: str | None, second: str | None, line: Callable[[str], Sequence[str]]) -> bool:
    try:
        return bool(first and second and (first in line(second) or second in line(first)))
    except KeyError:  # a key of the site's own that its mappings no longer have
        return first == second


def _sizes_allow(old: Point, new: Point) -> bool:
    """Sizes must not contradict the report's own comparison. For a nodule in no one lung, they must bear it out."""
    if _close(old.size_mm, new.size_mm) or _close(old.size_mm, new.prior_size_mm):
        return True
    if old.size_mm and (new.prior_size_mm or (new.size_mm and _contradicted(new.change, new.size_mm > old.size_mm))):
        return False
    return bool(new.injury) or new.side in ("left", "right")


def _contradicted(change: str, larger: bool) -> bool:
    return change in ("unchanged", "improved" if larger else "worse")


def _close(first: float | None, second: float | None) -> bool:
    return bool(first and second and abs(first - second) <= max(SAME_MM, SAME_SHARE * min(first, second)))


def _settled(fitting: set[Pair]) -> set[Pair]:
    """From the surest evidence to the least: the earlier size that is quoted, a like size, being the only one left."""
    settled: set[Pair] = set()
    for choose in (_by_quoted_size, _by_size, _unrivalled):
        settled |= choose(fitting)
        taken = {point for pair in settled for point in pair}
        fitting = {pair for pair in fitting if taken.isdisjoint(pair)}
    return settled


def _by_quoted_size(fitting: set[Pair]) -> set[Pair]:
    quoting = {(old, new) for old, new in fitting if new.prior_size_mm}
    return _unrivalled({(old, new) for old, new in quoting if old.size_mm in (None, new.prior_size_mm)})


def _by_size(fitting: set[Pair]) -> set[Pair]:
    """What has no size could have any, and so is a rival to all."""
    alike = _unrivalled({(a, b) for a, b in fitting if not (a.size_mm and b.size_mm) or _close(a.size_mm, b.size_mm)})
    paired = {point for pair in alike for point in pair}
    return {(a, b) for a, b in alike if a.size_mm and b.size_mm and not _may_have_shifted(a, b, fitting, paired)}


def _may_have_shifted(old: Point, new: Point, fitting: set[Pair], paired: set[Point]) -> bool:
    """From 4 and 8 mm to 8 and 12 mm, both may have grown."""
    size = old.size_mm or 0
    smaller_before = {(a.size_mm or 0) < size for a, b in fitting if b == new and a not in paired}
    larger_after = {(b.size_mm or 0) > size for a, b in fitting if a == old and b not in paired}
    return bool(smaller_before & larger_after)


def _unrivalled(pairs: set[Pair]) -> set[Pair]:
    uses = Counter(point for pair in pairs for point in pair)
    return {(old, new) for old, new in pairs if uses[old] == uses[new] == 1}
