"""Which versions belong to which report. Pure functions."""

import secrets
import time
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime

from msgspec import Struct

from adapter.archive.batch import Arrived
from adapter.archive.job import Failure
from adapter.digest import digest
from adapter.identity.versions import Version
from adapter.report import Alias, Report

RECEIVED = 0.0  # an archive's version was not received at any time that could order it
TWO = "its numbers belong to different reports"

_AFTER_LIVE = 1 << 62
_OF_LIVE = "of-"  # so that versions which only the live report ties together meet in one staged report


class Group(Struct, kw_only=True):
    id: str
    arrived: list[Arrived] = []
    names: list[Alias] = []  # that no archive had before

    @property
    def live_id(self) -> str | None:
        return self.id.removeprefix(_OF_LIVE) if self.id.startswith(_OF_LIVE) else None


def grouped(
    arrived: Iterable[Arrived], staged: Mapping[Alias, str], live: Mapping[Alias, str]
) -> tuple[list[Group], list[Failure]]:
    """As at intake, a shared name joins versions, and one with the names of two reports is refused."""
    owners, groups, failures = dict(staged), dict[str, Group](), []
    joined = {live[name]: owner for name, owner in staged.items() if name in live}
    for each in arrived:
        names = dict.fromkeys(each.report.aliases)
        held = {live[name] for name in names if name in live}
        found = {owners[name] for name in names if name in owners}
        if len(found) > 1 or len(held) > 1:
            failures.append(failure(each.arrival, each.place, TWO, each.report))
            continue
        report_id = found.pop() if found else next((joined.get(one, _OF_LIVE + one) for one in held), None) or _new_id()
        group = groups.setdefault(report_id, Group(id=report_id))
        group.arrived.append(each)
        group.names += [name for name in names if name not in owners]
        owners |= dict.fromkeys(names, report_id)
    return [*groups.values()], failures


def merged(stored: Sequence[Arrived], arrived: Sequence[Arrived]) -> list[Arrived]:
    """In the order of arrival. Reading the same again adds nothing."""
    first: dict[Report, Arrived] = {}
    for each in sorted([*stored, *arrived], key=lambda each: each.arrival):
        first.setdefault(each.report, each)
    return [*first.values()]


def addressed(arrived: Sequence[Arrived]) -> list[Arrived]:
    """One that names no patient is for research alone: it must not withdraw what a patient's record holds."""
    return [each for each in arrived if each.report.status == "cancelled" or not each.report.patient.problem]


def as_versions(arrived: Sequence[Arrived]) -> list[Version]:
    """As they would be if they were applied now."""
    received = datetime.fromtimestamp(RECEIVED, UTC)
    return [Version(report=each.report, arrival=_AFTER_LIVE + n, received=received) for n, each in enumerate(arrived)]


def failure(arrival: int, place: str, reason: str, content: object) -> Failure:
    return Failure(key=digest([place, reason, content]), arrival=arrival, place=place, reason=reason)


def _new_id() -> str:
    """They rise with time, so that a bulk write appends to the indexes."""
    return f"{time.time_ns():016x}{secrets.token_hex(8)}"
