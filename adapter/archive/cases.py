"""All that the store knows of the reports in a task."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct, json
from msgspec.structs import replace

from adapter.archive import grouping
from adapter.archive.batch import Arrived, Outdated, Staged
from adapter.archive.grouping import Group
from adapter.archive.job import Failure
from adapter.errors import UnreadableError
from adapter.identity.versions import standing
from adapter.planner import analysis_input
from adapter.reconcile import Stored
from adapter.report import Alias, Report
from adapter.store import archive_names, reports, resources, staging
from adapter.store.database import Transaction
from adapter.store.reports import History
from nlp.analysis import Analysis


class Live(Struct, frozen=True, kw_only=True):
    history: History
    resources: dict[str, list[Stored]]  # by destination
    analysis: Analysis | None  # of the text that would stand, by this model


class Case(Struct, frozen=True, kw_only=True):
    group: Group
    staged: Staged | None
    versions: list[Arrived]  # of all archives
    live: Live | None
    report: Report  # what would stand after applying

    def known_analysis(self, model: str) -> Analysis | None:
        return staged_analysis(self.staged, self.report, model) or (self.live.analysis if self.live else None)


def of_arrived(tx: Transaction, arrived: Sequence[Arrived], model: str) -> tuple[list[Case], list[Failure]]:
    names = {name for each in arrived for name in each.report.aliases}
    owners = archive_names.staged_owners(tx, names)
    staged = staging.load(tx, [*{*owners.values()}])
    owners |= {name: each.id for each in staged.values() for name in _names(versions_of(each))}
    live = archive_names.live_owners(tx, {*names, *owners})
    groups, failures = grouping.grouped(arrived, owners, live)
    staged |= staging.load(tx, [each.id for each in groups if each.live_id and each.id not in staged])
    cases = []
    for group in groups:
        versions = grouping.merged(versions_of(staged.get(group.id)), group.arrived)
        held = {live[name] for name in _names(versions) if name in live}
        try:
            cases.append(_case(tx, group, staged.get(group.id), versions, sole(held), model))
        except UnreadableError as error:
            failures += (grouping.failure(each.arrival, each.place, str(error), None) for each in group.arrived)
    return cases, failures


def of_outdated(tx: Transaction, outdated: Outdated, model: str) -> Iterator[Case]:
    """A live report is taken with its live versions alone, so that it carries along nothing that was not applied."""
    staged = staging.load(tx, outdated.ids)
    for each in outdated.ids:
        versions = versions_of(staged.get(each))
        yield _case(tx, Group(id=each), staged.get(each), versions, each if outdated.live else None, model)


def of_staged(staged: Staged) -> Case:
    return _alone(Group(id=staged.id), staged, versions_of(staged))


def sole(live_ids: Iterable[str]) -> str | None:
    if len(distinct := {*live_ids}) > 1:
        raise UnreadableError(grouping.TWO)
    return next(iter(distinct), None)


def versions_of(staged: Staged | None) -> list[Arrived]:
    return json.decode(staged.versions, type=list[Arrived]) if staged else []


def staged_analysis(staged: Staged | None, report: Report, model: str) -> Analysis | None:
    if not (staged and staged.analysis and staged.model == model and staged.input == analysis_input(report)):
        return None
    return replace(json.decode(staged.analysis, type=Analysis), text=report.text)


def _names(versions: Sequence[Arrived]) -> Iterator[Alias]:
    return (name for each in versions for name in each.report.aliases)


def _alone(group: Group, staged: Staged | None, versions: list[Arrived]) -> Case:
    report = standing(grouping.as_versions(versions))
    return Case(group=group, staged=staged, versions=versions, live=None, report=report)


def _case(
    tx: Transaction, group: Group, staged: Staged | None, versions: list[Arrived], live_id: str | None, model: str
) -> Case:
    if live_id is None:
        return _alone(group, staged, versions)
    history = reports.history(tx, live_id)
    report = standing([*history.versions, *grouping.as_versions(grouping.joining(history.versions, versions))])
    live = Live(
        history=history,
        resources={name: resources.of_report(tx, live_id, name) for name in history.destinations},
        analysis=reports.analysis(tx, live_id, analysis_input(report), model),
    )
    return Case(group=group, staged=staged, versions=versions, live=live, report=report)
