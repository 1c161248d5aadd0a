"""Where the marks of a chart go, in percent of its area. `templates/charts.html` draws them."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date

from msgspec import Struct

from adapter.research.linking import Point
from adapter.store.cohorts import Count

MOST_BARS = 15
MOST_COLUMNS = 60
_SHOWN = {"": "sure", "present": "sure", "positive": "sure", "possible": "possible"}


class Bar(Struct, kw_only=True):
    name: str
    sure: int = 0
    possible: int = 0


class Chart(Struct, frozen=True, kw_only=True):
    bars: list[Bar]
    top: float  # the value at the end of the axis
    more: int = 0  # bars that are left out


class Mark(Struct, frozen=True, kw_only=True):
    point: Point
    x: float
    y: float  # from the top
    labelled: bool  # there is room for its size and day


class Plot(Struct, frozen=True, kw_only=True):
    marks: list[Mark]
    top: float


def ranking(counts: Iterable[Count]) -> Chart:
    """Of what is present or possible, in the order given."""
    bars: dict[str, Bar] = {}
    for each in (each for each in counts if each.state in _SHOWN):
        setattr(bars.setdefault(each.name, Bar(name=each.name)), _SHOWN[each.state], each.reports)
    shown = [*bars.values()][:MOST_BARS]
    return Chart(
        bars=shown, top=max((bar.sure + bar.possible for bar in shown), default=1), more=len(bars) - len(shown)
    )


def calendar(counts: Iterable[Count]) -> Chart:
    """A column for every month, also an empty one, or for every year if there are too many."""
    months = {int(each.name[:4]) * 12 + int(each.name[5:]) - 1: each.reports for each in counts if each.name}
    span = range(min(months, default=0), max(months, default=-1) + 1)
    totals: dict[str, int] = defaultdict(int)
    for month in span:
        totals[f"{month // 12:04}" + f"-{month % 12 + 1:02}" * (len(span) <= MOST_COLUMNS)] += months.get(month, 0)
    bars = [Bar(name=name, sure=reports) for name, reports in totals.items()]
    top = axis_end(max(totals.values(), default=0))
    return Chart(bars=bars[-MOST_COLUMNS:], top=top, more=len(bars[:-MOST_COLUMNS]))


def sizes(timeline: Sequence[Point]) -> Plot | None:
    """From zero, so that a millimetre does not look like a leap. None unless two exams give a size."""
    measured = [(each, each.exam_date, each.size_mm) for each in timeline if each.exam_date and each.size_mm]
    if len(measured) < 2:
        return None
    top, first, last = axis_end(max(size for *_, size in measured) * 1.1), measured[0][1], measured[-1][1]
    marks, room = list[Mark](), math.inf
    for point, day, size in reversed(measured):
        x = _share(day, first, last)
        marks.append(Mark(point=point, x=x, y=round(100 - 100 * size / top, 2), labelled=x <= room))
        room = x - 20 if x <= room else room
    return Plot(marks=marks[::-1], top=top)


def axis_end(largest: float) -> float:
    """A round number whose half is whole."""
    unit = 10 ** math.floor(math.log10(max(largest, 1)))
    return float(next(n * unit for n in (2, 4, 6, 8, 10) if n * unit >= largest))


def _share(day: date, first: date, last: date) -> float:
    return round(100 * ((day - first) / (last - first)), 2) if last > first else 50
