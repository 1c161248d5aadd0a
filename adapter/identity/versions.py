"""The order of a report's versions, and the text that stands after all of them."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from msgspec import Struct
from msgspec.structs import replace

from adapter.digest import digest
from adapter.report import Report

_LONG_AGO = datetime.min.replace(tzinfo=UTC)
_IN_DOUBT = (
    "the report came again for its earlier patient with no new time, so it is either a replay or a move back: "
    "have the source send it as a correction"
)


class Version(Struct, frozen=True, kw_only=True):
    report: Report
    arrival: int
    received: datetime = _LONG_AGO  # only live traffic sets it, so undated old data supersedes nothing

    @property
    def signed(self) -> bool:
        return self.report.status != "unsigned"

    @property
    def time(self) -> datetime:
        return self.report.changed or self.report.sent or self.received

    @property
    def rank(self) -> tuple[bool, datetime, datetime, int]:
        return self.signed, self.time, self.report.sent or self.received, self.arrival


def standing(versions: Sequence[Version]) -> Report:
    """The latest whole version with the addenda that followed it. It is `unreadable` if nothing may stand."""
    ordered = sorted(_without_repeats(versions), key=lambda version: version.rank)
    wholes = [version for version in ordered if not version.report.addendum_only]
    if not wholes:
        return _waiting(ordered[-1].report) if ordered else Report(status="cancelled")
    base = wholes[-1]
    report = base.report
    latest = max((each for each in versions if not each.report.addendum_only), key=lambda each: each.rank)
    if not latest.report.patient.same_as(report.patient):
        return replace(report, unreadable=_IN_DOUBT)
    for version in ordered:
        if version.report.addendum_only and _follows(version, base):
            report = _amended(report, version.report)
    return report


def _without_repeats(versions: Iterable[Version]) -> Iterable[Version]:
    """An interface engine stamps a new time on a replay, which must not lift old text above newer."""
    first: dict[object, Version] = {}
    for version in sorted(versions, key=lambda version: version.arrival):
        first.setdefault(_content(version), version)
    return first.values()


def _content(version: Version) -> object:
    """A correction may restore what an earlier one said, so there the time of sending counts."""
    report = version.report
    if report.unreadable:
        return version.arrival
    return digest(report if report.status == "corrected" else replace(report, sent=None))


def _follows(addendum: Version, base: Version) -> bool:
    """Arrival does not count: an addendum may overtake its base, and both may bear the same time."""
    return (addendum.signed, addendum.time) >= (base.signed, base.time)


def _amended(base: Report, addendum: Report) -> Report:
    if base.status == "cancelled" or base.unreadable:
        return base
    if not base.patient.same_as(addendum.patient):
        return _waiting(addendum)
    if addendum.unreadable:
        return replace(base, unreadable=addendum.unreadable)
    return replace(base, text=_joined(base.text, addendum.text), issued=addendum.issued or base.issued)


def _joined(base: str, addendum: str) -> str:
    old, new = " ".join(base.split()), " ".join(addendum.split())
    if new in old:
        return base
    return addendum if old in new else f"{base.rstrip()}\n\n{addendum}"


def _waiting(addendum: Report) -> Report:
    return replace(addendum, unreadable="an addendum waits for the report of this patient that it adds to")
