"""The second stage: reports with a new version are analysed in batches, and the outbox is told what changed."""

import time
from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from adapter import pipeline
from adapter.digest import digest
from adapter.errors import StoreError
from adapter.identity.versions import standing
from adapter.logs import log, log_failure
from adapter.mapping.versions import Version, in_force
from adapter.pipeline import Outcome
from adapter.plan import Plan, plan
from adapter.reconcile import changes
from adapter.report import Report
from adapter.settings import LOCAL, Settings
from adapter.store import archive_names, outbox, overlays, reports, resources, results, reviews, search
from adapter.store.database import Database, Transaction
from adapter.store.reports import History
from adapter.takes import Takes, takes_of
from mappings.coder import Coder
from nlp.analysis import Analysis
from nlp.analyzer import Analyzer

BATCH = 32


class Planner:
    def __init__(self, database: Database, settings: Settings, analyzer: Analyzer) -> None:
        self._database, self._analyzer, self._mappings = database, analyzer, Version()
        self._takes = takes_of(settings)

    def step(self) -> bool:
        """Plans a batch. False if there was nothing to do."""
        with self._database.read() as tx:
            histories = reports.stale(tx, BATCH)
            self._take_up(in_force(tx, self._mappings))
        current = {history.id: standing(history.versions) for history in histories}
        analyses = self._analyses({key: r for key, r in current.items() if r.status != "cancelled" and not r.obstacle})
        for history in histories:
            report, analysis = current[history.id], analyses.get(history.id)
            try:
                self._commit(history, report, analysis, self._plan(history, report, analysis))
            except StoreError:  # no fault of the report's
                raise
            except Exception as error:
                log_failure("planning failed", error, report=history.id)
                self._commit(history, report, None, Plan(problem=f"coding failed with {type(error).__name__}"))
        return bool(histories)

    def _take_up(self, mappings: Version) -> None:
        """If the coder cannot be built, this raises and reports wait: none is written under other rules."""
        if mappings is not self._mappings:
            log.info("mappings in force", version=mappings.number, mappings=mappings.coder.version)
            self._mappings = mappings

    def _analyses(self, readable: Mapping[str, Report]) -> dict[str, Outcome]:
        """The model runs only on text that it has not read for this report."""
        model = self._analyzer.version
        with self._database.read() as tx:
            stored = {key: reports.analysis(tx, key, analysis_input(r), model) for key, r in readable.items()}
        missing = [key for key, analysis in stored.items() if analysis is None]
        fresh = pipeline.analyze(self._analyzer, [readable[key] for key in missing])
        return {key: each for key, each in stored.items() if each} | dict(zip(missing, fresh, strict=True))

    def _destinations(self, history: History) -> dict[str, Takes]:
        """One that has left the settings stays with its reports, so that it can be corrected if it comes back."""
        return history.destinations | self._takes

    def _plan(self, history: History, report: Report, analysis: Outcome | None) -> Plan:
        if not isinstance(analysis, Analysis):
            return Plan(problem=str(analysis) if analysis else report.obstacle)
        return replan(history, report, analysis, self._destinations(history), self._mappings.coder)

    def _commit(self, history: History, report: Report, analysis: Outcome | None, planned: Plan) -> None:
        with self._database.write() as tx:
            if overlays.latest(tx) != self._mappings.number:  # a remap may have passed this report over
                return
            if report.frozen and history.findings and history.patient.same_as(report.patient):
                reports.settle(tx, history, report, report.unreadable, history.destinations, time.time())
                return
            if not reports.settle(tx, history, report, planned.problem, self._destinations(history), time.time()):
                return
            if isinstance(analysis, Analysis):
                reports.save_analysis(tx, history.id, analysis_input(report), analysis)
            archive_names.give_way(tx, history.id)
            record(tx, history, planned, self._destinations(history))
        if planned.problem:
            log.warning("report parked", report=history.id)


def replan(history: History, report: Report, analysis: Analysis, takes: Mapping[str, Takes], coder: Coder) -> Plan:
    """The plan of a stored report, whose standing version is `report`.

    Only news from the source may set off an alarm: not another model, mapping or archive that reads an old report.
    """
    planned = plan(
        report,
        analysis,
        report_id=history.id,
        source="live" if any(version.live for version in history.versions) else "archive",
        stored=history.findings,
        stored_for=history.patient,
        takes=takes,
        coder=coder,
        reviews=history.reviews,
    )
    return planned if history.heard != history.news else replace(planned, may_alarm=frozenset())


def record(tx: Transaction, history: History, planned: Plan, destinations: Iterable[str]) -> None:
    """Saves the plan's ids and flat result, and what differs from what each destination was to hold."""
    reports.save_findings(tx, history, planned.findings)
    reviews.save(tx, history.id, planned.reviews)
    reviews.set_waiting(tx, history.id, planned.waiting, time.time())
    if planned.result:
        results.replace(tx, [planned.result])
    else:
        results.remove(tx, [history.id])
    for destination in destinations:
        _reconcile(tx, history, destination, planned)


def _reconcile(tx: Transaction, history: History, destination: str, planned: Plan) -> None:
    stored = resources.of_report(tx, history.id, destination)
    changed = changes(stored, planned.wanted(destination, stored))
    if not changed:
        return
    saved = resources.save(tx, history.id, destination, changed)
    if destination == LOCAL:
        search.index(tx, saved)
    else:
        outbox.enqueue(tx, destination, history.id, history.revision, time.time())


def analysis_input(report: Report) -> str:
    return digest([report.text, report.procedure])
