"""From a case and its analysis to the rows that the coordinator writes. Pure functions."""

from collections.abc import Mapping

from msgspec import json
from msgspec.structs import replace

from adapter.archive import grouping
from adapter.archive.batch import Prepared, Staged
from adapter.archive.cases import Case
from adapter.archive.effects import effects
from adapter.archive.grouping import Group
from adapter.archive.job import Change, Failure, Versions
from adapter.digest import digest
from adapter.identity.versions import standing
from adapter.pipeline import Outcome
from adapter.plan import Plan
from adapter.planner import analysis_input, replan
from adapter.report import Patient
from adapter.store.reports import History
from adapter.takes import Takes
from mappings.coder import Coder
from nlp.analysis import Analysis


def needs_analysis(case: Case) -> bool:
    """One with no patient is analysed too, for research."""
    return case.report.status != "cancelled" and not case.report.problem


def planned(case: Case, analysis: Outcome | None, takes: Mapping[str, Takes], coder: Coder) -> Plan:
    """As the planner would have it."""
    if not isinstance(analysis, Analysis):
        return Plan(problem=str(analysis) if analysis else case.report.problem)
    history = case.live.history if case.live else _blank(case)
    destinations = history.destinations | dict(takes) if _sendable(case) else {}
    return replan(history, case.report, analysis, destinations, coder)


def prepared(case: Case, analysis: Outcome | None, plan: Plan, versions: Versions, *, analysed: bool) -> Prepared:
    group, encoded = case.group, json.encode(case.versions)
    sound = analysis if isinstance(analysis, Analysis) else None
    state = digest([encoded, case.report, versions.model, versions.mappings, sound is None])
    is_new = not case.staged or case.staged.digest != state
    names = {name for each in group.arrived for name in each.report.aliases}
    return Prepared(
        id=group.id,
        claims=(group.id, *(f"{name.kind} {name.issuer} {name.value}" for name in names)),
        arrival=group.arrived[-1].arrival if group.arrived else 0,
        arrived=json.encode(group.arrived),
        known=case.staged is not None,
        held=case.live is not None,
        names=tuple(group.names),
        staged=_staged(case, state, encoded, sound) if is_new else None,
        analysed=analysed,
        unaddressed=not grouping.addressed(group.arrived) and bool(group.arrived) and not plan.problem,
        result=plan.result if is_new and not case.live else None,
        change=_change(case, state, plan),
        failure=_failure(group, plan.problem),
    )


def _sendable(case: Case) -> bool:
    """A job over the store refreshes what only an archive has, but must not send it."""
    addressed = case.report.status == "cancelled" or not case.report.patient.problem
    return addressed and bool(grouping.addressed(case.group.arrived) if case.versions else case.live)


def _failure(group: Group, problem: str | None) -> Failure | None:
    """A version that could not be read is listed already."""
    if not problem or any(each.report.unreadable == problem for each in group.arrived):
        return None
    arrival, place = (group.arrived[-1].arrival, group.arrived[-1].place) if group.arrived else (0, group.id)
    return Failure(key=group.id, arrival=arrival, place=place, reason=problem)


def _blank(case: Case) -> History:
    return History(id=case.group.id, revision=0, versions=(), patient=Patient(), findings={}, destinations={})


def _staged(case: Case, state: str, versions: bytes, analysis: Analysis | None) -> Staged:
    return Staged(
        id=case.group.id,
        digest=state,
        input=analysis_input(case.report) if analysis else None,
        model=analysis.model if analysis else None,
        versions=versions,
        analysis=json.encode(replace(analysis, text="")) if analysis else None,
    )


def _change(case: Case, state: str, plan: Plan) -> Change | None:
    """A report with no findings is applied too, as a later addendum needs it, and its analysis becomes current."""
    if not _sendable(case) or case.report.frozen:
        return None
    found = effects(case.live.resources if case.live else {}, plan)
    if not found and (plan.problem or _is_current(case)):
        return None
    return Change(report_id=case.group.id, digest=state, accession=case.report.accession, effects=found)


def _is_current(case: Case) -> bool:
    if not case.live or standing(case.live.history.versions) != case.report:
        return False
    return case.live.analysis is not None or not needs_analysis(case)
