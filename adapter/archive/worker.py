"""All the work on a chunk: reading, analysing, coding and building rows. A worker reads the store, and never writes."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from adapter import pipeline
from adapter.archive import cases, grouping, preparing, sources
from adapter.archive.batch import Arrived, Batch, Deferred, Outdated, Prepared, Task, arrival
from adapter.archive.cases import Case
from adapter.archive.job import Versions
from adapter.archive.sources import Entry, Selection
from adapter.archive.sources.reading import passed_over
from adapter.errors import SetupError, UnreadableError
from adapter.logs import log_failure
from adapter.mapping import versions as mappings
from adapter.modality import normalised
from adapter.pipeline import Outcome
from adapter.plan import Plan
from adapter.report import Report, Skipped
from adapter.settings import Settings
from adapter.settings.archive import Device
from adapter.store import archive_names
from adapter.store.database import Database
from adapter.takes import takes_of
from nlp.analyzer import Analyzer


class Order(Struct, frozen=True, kw_only=True):
    """What is the same for all tasks of a job."""

    job_id: int
    selection: Selection
    versions: Versions
    settings: Settings
    device: Device


class Worker:
    def __init__(self, order: Order, database: Database, analyzer: Analyzer) -> None:
        self.order, self.database, self._analyzer = order, database, analyzer
        self._coder = mappings.stored(database, order.versions.overlay).coder
        self._takes = takes_of(order.settings)
        own, wanted = (analyzer.version, self._coder.version), (order.versions.model, order.versions.mappings)
        if own != wanted:
            raise SetupError(
                f"a worker has model {own[0]} and mappings {own[1]}, but the job has {wanted[0]} and {wanted[1]}: "
                "give every worker the job's release and model, or start a new job"
            )

    def perform(self, task: Task) -> Batch:
        work = task.work
        if isinstance(work, Outdated):
            return self._outdated(work)
        if isinstance(work, Deferred):
            return self._arrived([each for row in work.rows.values() for each in row])
        entries = sources.read(work, self.order.selection, self.order.settings)
        placed = [*enumerate(entries, arrival(self.order.job_id, task.number))]
        versions = ((n, each.place, each.content) for n, each in placed if isinstance(each.content, Report))
        batch = self._arrived([Arrived(arrival=n, place=place, report=r) for n, place, r in versions if _is_version(r)])
        faults = [grouping.failure(n, each.place, fault, each.raw) for n, each in placed if (fault := _fault(each))]
        skipped = [each.content.reason for each in entries if isinstance(each.content, Skipped)]
        failures, replaced = faults + batch.failures, self._replaced(entries, batch)
        return replace(batch, read=len(entries), skipped=skipped, failures=failures, replaced=replaced)

    def _replaced(self, entries: Sequence[Entry], batch: Batch) -> list[str]:
        with self.database.read() as tx:
            owners = archive_names.staged_owners(tx, filter(None, (each.research_name for each in entries)))
        return [*{*owners.values()} - {each.id for each in batch.reports}]

    def _arrived(self, arrived: Sequence[Arrived]) -> Batch:
        with self.database.read() as tx:
            found, refused = cases.of_arrived(tx, arrived, self._analyzer.version)
        return Batch(reports=self._all(found), failures=refused)

    def _outdated(self, work: Outdated) -> Batch:
        with self.database.read() as tx:
            found = [(case, self._passed_over(case)) for case in cases.of_outdated(tx, work, self._analyzer.version)]
        wanted, skipped = [case for case, reason in found if not reason], [reason for _, reason in found if reason]
        return Batch(read=len(found), skipped=skipped, reports=self._all(wanted))

    def _passed_over(self, case: Case) -> str | None:
        if not preparing.needs_analysis(case):
            return "it is cancelled, or has no text that can be read"
        report = replace(case.report, modality=case.report.modality or normalised(case.report.procedure))
        return passed_over(report, self.order.selection)

    def _all(self, found: Sequence[Case]) -> list[Prepared]:
        readable = {each.group.id: each for each in found if preparing.needs_analysis(each)}
        known = {key: each.known_analysis(self._analyzer.version) for key, each in readable.items()}
        missing = [key for key, analysis in known.items() if analysis is None]
        outcomes = pipeline.analyze(self._analyzer, [readable[key].report for key in missing])
        fresh = dict(zip(missing, outcomes, strict=True))
        analyses = known | fresh
        return [self._one(each, analyses.get(each.group.id), each.group.id in fresh) for each in found]

    def _one(self, case: Case, analysis: Outcome | None, analysed: bool) -> Prepared:
        try:
            plan = preparing.planned(case, analysis, self._takes, self._coder)
        except Exception as error:  # a fault that one report provokes must not stop the job
            log_failure("coding failed", error, job=self.order.job_id)
            plan = Plan(problem=f"coding failed with {type(error).__name__}")
        return preparing.prepared(case, analysis, plan, self.order.versions, analysed=analysed)


def _is_version(report: Report) -> bool:
    """As at intake, an unreadable version supersedes what came before, while an empty one erases nothing."""
    return bool(report.unreadable or not report.problem)


def _fault(entry: Entry) -> str | None:
    if isinstance(entry.content, Report):
        return None if entry.content.confirms else entry.content.problem
    return str(entry.content) if isinstance(entry.content, UnreadableError) else None
