"""Which versions belong to which report. Pure functions."""

import secrets
import time
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime

from msgspec import Struct
from msgspec.structs import replace

from adapter.archive.batch import Arrived
from adapter.archive.job import Failure
from adapter.digest import digest
from adapter.errors import UnreadableError
from adapter.identity.versions import Version, standing
from adapter.report import Alias, Report

RECEIVED = 0.0  # an archive's version was not received at any time that could order it
TWO = "its numbers belong to different reports"
MOVES = (
    "the service holds it under other patient identifiers, and only a live message can move a report: "
    "if a FHIR server names the same person by its own id, give --patient-system"
)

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


def joining(held: Sequence[Version], arrived: Sequence[Arrived]) -> list[Arrived]:
    """What may be added to the service's versions. Raises UnreadableError if the last word is for someone else."""
    current, versions = standing(held), addressed(arrived)
    if current.patient.problem:
        return versions
    named = [replace(each, report=_named_as(current, each.report)) for each in versions]
    own = [each for each in named if each.report.status == "cancelled" or each.report.patient == current.patient]
    if own != named and standing([*held, *as_versions(own)]) != standing([*held, *as_versions(named)]):
        raise UnreadableError(MOVES)
    return own


def as_versions(arrived: Sequence[Arrived]) -> list[Version]:
    """As they would be if they were applied now."""
    received = datetime.fromtimestamp(RECEIVED, UTC)
    return [Version(report=each.report, arrival=_AFTER_LIVE + n, received=received) for n, each in enumerate(arrived)]


def failure(arrival: int, place: str, reason: str, content: object) -> Failure:
    return Failure(key=digest([place, reason, content]), arrival=arrival, place=place, reason=reason)


def _named_as(current: Report, report: Report) -> Report:
    """Another source's names would part the report from its patient's timeline, and rewrite every Observation."""
    if not report.patient.same_as(current.patient):
        return report
    return replace(
        report,
        patient=current.patient,
        pid=current.pid or report.pid,
        identifier=current.identifier or report.identifier,
        accessions=report.accessions or current.accessions,
    )


def _new_id() -> str:
    """They rise with time, so that a bulk write appends to the indexes."""
    return f"{time.time_ns():016x}{secrets.token_hex(8)}"
