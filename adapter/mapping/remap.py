"""Past reports under other mappings. This works from the stored analyses, whichever model made them, and runs none."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from adapter.archive.recoding import recode
from adapter.identity.versions import standing
from adapter.mapping import versions
from adapter.plan import Plan
from adapter.planner import record, replan
from adapter.reconcile import Stored, changes
from adapter.store import overlays, reports, resources, results
from adapter.store.database import Database, Transaction
from adapter.store.reports import Analysed, History
from fhir_profiles.elements import Json
from fhir_profiles.transaction import WITHDRAWN
from mappings.coder import Coder
from mappings.overlay import MappingError
from mappings.systems import OWN

BATCH = 32  # reports in a write, which a running service waits for


class Effect(Struct, frozen=True, kw_only=True):
    """What happens to an Observation, in words that those of other reports can share."""

    action: Literal["create", "update", "withdraw"]
    finding: str
    before: str = ""
    after: str = ""


class Summary(Struct, kw_only=True):
    examined: int = 0
    affected: int = 0  # reports
    effects: Counter[Effect]  # Observations, each counted once however many destinations hold it
    examples: dict[Effect, str]  # an accession number


class _Remapped(Struct, frozen=True, kw_only=True):
    report: Analysed
    history: History
    plan: Plan
    effects: list[Effect]
    recoded: bool  # its flat result is out of date, which it can be with no effect on any Observation


Watch = Callable[[int, Summary], None]  # told after each batch how many reports were read, and what was found


def preview(database: Database, coder: Coder, watch: Watch | None = None) -> Summary:
    return _run(database, coder, watch, None)


def apply(database: Database, watch: Watch | None = None) -> Summary:
    """Brings past reports to the version in force. It can be stopped and run again, beside a service or without one."""
    version = versions.stored(database)
    summary = _run(database, version.coder, watch, version.number)
    recode(database, version.coder)
    return summary


def _run(database: Database, coder: Coder, watch: Watch | None, number: int | None) -> Summary:
    summary = Summary(effects=Counter(), examples={})
    for examined, affected in _batches(database, coder):
        _count(summary, examined, _commit(database, number, affected) if affected and number is not None else affected)
        if watch:
            watch(summary.examined, replace(summary, effects=summary.effects.copy()))
    return summary


def _commit(database: Database, number: int, affected: Sequence[_Remapped]) -> list[_Remapped]:
    """A report that has changed since it was read is left to the planner, which uses the version in force."""
    done = []
    with database.write() as tx:
        if overlays.latest(tx) != number:
            raise MappingError("the mappings were changed while remapping: run it again")
        for each in affected:
            if revised := reports.revise(tx, each.history, time.time()):
                record(tx, revised, each.plan, each.report.destinations)
                done.append(each)
    return done


def _batches(database: Database, coder: Coder) -> Iterator[tuple[int, list[_Remapped]]]:
    after = ""
    while True:
        with database.read() as tx:
            batch = reports.analysed(tx, after, BATCH)
            remapped = [_remapped(tx, report, coder) for report in batch]
        if not batch:
            return
        yield len(batch), [each for each in remapped if each.effects or each.recoded]
        after = batch[-1].id


def _remapped(tx: Transaction, report: Analysed, coder: Coder) -> _Remapped:
    history = reports.history(tx, report.id)
    planned = replan(history, standing(history.versions), report.analysis, report.destinations, coder)
    planned = replace(planned, may_alarm=frozenset())  # a new rule must not set off an alarm for every past report
    effects: dict[str, Effect] = {}
    for destination in report.destinations:
        stored = resources.of_report(tx, report.id, destination)
        effects |= _effects(stored, planned.wanted(destination, stored))
    recoded = results.coded_with(tx, report.id) != coder.version
    return _Remapped(report=report, history=history, plan=planned, effects=list(effects.values()), recoded=recoded)


def _effects(stored: Sequence[Stored], wanted: Sequence[Json]) -> dict[str, Effect]:
    live = {each.body["id"]: each.body for each in stored if each.live}
    changed = (body for body in changes(stored, wanted) if body["resourceType"] == "Observation")
    return {body["id"]: _effect(live.get(body["id"]), body) for body in changed}


def _effect(old: Json | None, new: Json) -> Effect:
    if old is None or new["status"] == WITHDRAWN:
        return Effect(action="withdraw" if old else "create", finding=new["code"]["text"])
    before, after = _said(old), _said(new)
    return Effect(
        action="update",
        finding=old["code"]["text"],
        before="; ".join(each for each in before if each not in after),
        after="; ".join(each for each in after if each not in before),
    )


def _said(observation: Json) -> list[str]:
    """All of its coded content."""
    concepts = [observation["code"], observation.get("bodySite"), observation.get("valueCodeableConcept")]
    concepts += observation.get("interpretation", ())
    concepts += (
        part.get(name) for part in observation.get("component", ()) for name in ("code", "valueCodeableConcept")
    )
    return [
        each["code"] if each["system"] == OWN else f"{each['system']}|{each['code']} {each.get('display', '')}".strip()
        for concept in filter(None, concepts)
        for each in concept.get("coding", ())
    ]


def _count(summary: Summary, examined: int, affected: Sequence[_Remapped]) -> None:
    summary.examined += examined
    summary.affected += sum(bool(each.effects) for each in affected)
    for each in affected:
        summary.effects.update(each.effects)
        for effect in each.effects:
            summary.examples.setdefault(effect, each.report.accession or each.report.id)
