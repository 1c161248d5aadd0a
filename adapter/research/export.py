"""Results as a long table, with a row for each finding, or a wide one, with a row for each report."""

from collections.abc import Iterable

from msgspec.structs import astuple

from adapter.research.cohort import INJURIES
from adapter.research.sheets import Sheet, columns_of
from adapter.results import FlatFinding, Result, Study

_LISTED = ("present", "possible", "absent")


def long(results: Iterable[Result]) -> Sheet:
    rows = (astuple(result.study) + astuple(finding) for result in results for finding in result.findings)
    return Sheet(columns=columns_of(Study, FlatFinding), rows=rows)


def wide(results: Iterable[Result]) -> Sheet:
    return Sheet(columns=columns_of(Study) | dict.fromkeys((*INJURIES, *_LISTED), str), rows=map(_wide_row, results))


def concepts(result: Result, state: str) -> str:
    """Those that the report has in this state, as one cell."""
    return "; ".join(sorted({each.concept for each in result.findings if each.concept and each.state == state}))


def _wide_row(result: Result) -> tuple[object, ...]:
    unsaid = "not_mentioned" if result.study.head else None
    injuries = (result.injuries.get(name, unsaid) for name in INJURIES)
    return *astuple(result.study), *injuries, *(concepts(result, state) for state in _LISTED)
