"""A patient's timelines, and the list of growing nodules. Links are made when asked for, and never stored."""

from collections.abc import Collection, Generator, Iterable
from contextlib import closing
from datetime import date
from itertools import groupby, islice

from msgspec import Struct
from msgspec.structs import asdict, astuple

from adapter.research.cohort import FilterError
from adapter.research.linking import Point, Timeline, link
from adapter.research.sheets import Sheet, columns_of
from adapter.store import timelines
from adapter.store.database import Transaction
from nlp.vocabulary.linking import Vocabulary


class Growth(Point, frozen=True, kw_only=True):
    """A nodule that is said to be worse, or is larger than when it was last measured."""

    earlier_date: date | None  # of the last linked report that gave a size
    earlier_size_mm: float | None
    seen_again: date | None  # the last linked report, if there is one after this


class GrowthPage(Struct, frozen=True, kw_only=True):
    nodules: list[Growth]
    next: int | None  # the `start` of the next page


def of_patient(tx: Transaction, name: str, vocabulary: Vocabulary) -> list[Timeline]:
    """`name` is a patient's key or id, or an accession number or report id. It must lead to one key."""
    keys = timelines.patient_keys(tx, name.strip())
    if not keys:
        raise FilterError("no report of an identified patient has that patient id, key or accession number")
    if len(keys) > 1:
        raise FilterError(f"that may be more than one person: name an accession number, or {' or '.join(keys[:10])}")
    return sorted(_linked(tx, keys, vocabulary), key=lambda each: (-len(each), each[0].exam_date or date.max))


def as_sheet(found: Iterable[Timeline]) -> Sheet:
    rows = ((number, *astuple(point)) for number, timeline in enumerate(found, 1) for point in timeline)
    return Sheet(columns={"timeline": int, **columns_of(Point)}, rows=rows)


def growing_page(tx: Transaction, vocabulary: Vocabulary, limit: int = 50, start: int = 0) -> GrowthPage:
    with closing(_growing(tx, vocabulary, start)) as found:
        first = list(islice(found, limit + 1))
    return GrowthPage(nodules=[each for _, each in first[:limit]], next=first[limit][0] if first[limit:] else None)


def growing(tx: Transaction, vocabulary: Vocabulary) -> Iterable[Growth]:
    """All of them, the newest exam first."""
    return (each for _, each in _growing(tx, vocabulary, 0))


def _growing(tx: Transaction, vocabulary: Vocabulary, start: int) -> Generator[tuple[int, Growth], None, None]:
    for batch in timelines.may_have_grown(tx, start):
        linked = _linked(tx, {each.patient_key for each in batch if each.patient_key}, vocabulary)
        timeline_of = {point: timeline for timeline in linked for point in timeline}
        for place, point in enumerate(batch, start):
            if growth := _growth(point, timeline_of.get(point, (point,))):
                yield place, growth
        start += len(batch)


def _growth(point: Point, timeline: Timeline) -> Growth | None:
    earlier = next((each for each in reversed(timeline[: timeline.index(point)]) if each.size_mm), None)
    size = earlier.size_mm if earlier else None
    if point.change != "worse" and not (size and point.size_mm and point.size_mm > size):
        return None
    return Growth(
        **asdict(point),
        earlier_date=earlier.exam_date if earlier else None,
        earlier_size_mm=size,
        seen_again=None if point == timeline[-1] else timeline[-1].exam_date,
    )


def _linked(tx: Transaction, keys: Collection[str], vocabulary: Vocabulary) -> list[Timeline]:
    points = sorted(timelines.points(tx, keys), key=lambda each: each.patient_key or "")
    return [each for _, own in groupby(points, lambda each: each.patient_key) for each in link(own, vocabulary)]
