"""All the work on a chunk: reading, analysing, coding and building rows. A worker reads the store, and never writes."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from adapter import pipeline
from adapter.archive import cases, grouping, preparing, sources
from adapter.archive.batch import Arrived, Batch, Deferred, Outdated, Prepared, Task, arrival
from adapter.archive.cases import Case
from adapter.archive.job import Failure, Versions
from adapter.archive.sources import Chunk, Selection
from adapter.archive.sources.reading import passed_over
from adapter.errors import SetupError, UnreadableError
from adapter.logs import log_failure
from adapter.mapping import versions as mappings
from adapter.modality import normalised
from adapter.pipeline import Outcome
from adapter.plan import Plan
from adapter.report import Report, Skipped
from adapter.settings import LOCAL, Settings
from adapter.settings.archive import Device
from adapter.store.database import Database
from nlp.analyzer import Analyzer, ModelError


class Order(Struct, frozen=True, kw_only=True):
    """What is the same for all tasks of a job."""

    job_id: int
    selection: Selection
    versions: Versions
    settings: Settings
    device: Device


def load_analyzer(settings: Settings, device: Device, threads: int | None) -> Analyzer:
    try:
        analyzer = Analyzer(settings.model, threads, device)
        analyzer.check()
    except (ModelError, OSError) as error:
        raise SetupError(f"the model cannot be used: {error}") from error
    return analyzer


class Worker:
    def __init__(self, order: Order, database: Database, analyzer: Analyzer) -> None:
        self.order, self.database, self._analyzer = order, database, analyzer
        self._coder = mappings.stored(database, order.versions.overlay).coder
        self._takes_unsigned = {LOCAL: False} | {name: d.unsigned for name, d in order.settings.destinations.items()}
        own, wanted = (analyzer.version, self._coder.version), (order.versions.model, order.versions.mappings)
        if own != wanted:
            raise SetupError(
                f"a worker has model {own[0]} and mappings {own[1]}, but the job has {wanted[0]} and {wanted[1]}: "
                "give every worker the job's release and model, or start a new job"
            )

    def perform(self, task: Task) -> Batch:
        work, model = task.work, self._analyzer.version
        if isinstance(work, Outdated):
            with self.database.read() as tx:
                found = [each for each in cases.of_outdated(tx, work, model) if self._is_wanted(each)]
            return Batch(read=len(work.ids), skipped=len(work.ids) - len(found), reports=self._all(found), failures=[])
        read, arrived, failures = self._read(task.number, work)
        skipped = read and read - len(arrived) - len(failures)
        with self.database.read() as tx:
            found, refused = cases.of_arrived(tx, arrived, model)
        return Batch(read=read, skipped=skipped, reports=self._all(found), failures=failures + refused)

    def _is_wanted(self, case: Case) -> bool:
        """A live report that is parked, cancelled or purged has no text to read anew."""
        report = replace(case.report, modality=case.report.modality or normalised(case.report.procedure))
        return preparing.needs_analysis(case) and not passed_over(report, self.order.selection)

    def _read(self, number: int, work: Chunk | Deferred) -> tuple[int, list[Arrived], list[Failure]]:
        if isinstance(work, Deferred):
            return 0, [each for row in work.rows.values() for each in row], []
        entries, arrived, failures = sources.read(work, self.order.selection, self.order.settings), [], []
        for index, entry in enumerate(entries):
            position, content = arrival(self.order.job_id, number, index), entry.content
            if problem := _no_version(content):
                failures.append(grouping.failure(position, entry.place, problem, entry.raw))
            elif isinstance(content, Report):
                arrived.append(Arrived(arrival=position, place=entry.place, report=content))
        return len(entries), arrived, failures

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
            plan = preparing.planned(case, analysis, self._takes_unsigned, self._coder)
        except Exception as error:  # a fault that one report provokes must not stop the job
            log_failure("coding failed", error, job=self.order.job_id)
            plan = Plan(problem=f"coding failed with {type(error).__name__}")
        return preparing.prepared(case, analysis, plan, self.order.versions, analysed=analysed)


def _no_version(content: Report | Skipped | UnreadableError) -> str | None:
    """As at intake, an unreadable version supersedes what came before, while an empty one erases nothing."""
    if isinstance(content, Report):
        return None if content.unreadable else content.problem
    return str(content) if isinstance(content, UnreadableError) else None
