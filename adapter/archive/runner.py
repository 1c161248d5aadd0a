"""The coordinator: it hands out tasks, and writes what comes back in their order, each with its cursor."""

import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future, wait
from contextlib import suppress
from itertools import chain, islice

from msgspec import Struct
from msgspec.structs import replace

from adapter.archive import control, pools, steps
from adapter.archive.batch import Batch, Deferred, Prepared
from adapter.archive.job import Job, Progress, Versions
from adapter.archive.pools import Pool, Refusal
from adapter.archive.steps import Step
from adapter.errors import RadobsError, SetupError, StoreError
from adapter.logs import log_failure
from adapter.mapping import versions as mappings
from adapter.pipeline import load_analyzer
from adapter.settings import Settings
from adapter.store import archive_jobs, staging
from adapter.store.database import Database
from nlp.analyzer import Analyzer

REASONS = 10  # for passing over, that are counted apart; they may quote a code of the source
PATIENCE = 0.5  # seconds between looks at whether to stop, while a worker is busy


class _StoppedError(Exception):
    pass


class _UnderWay(Struct, frozen=True, kw_only=True):
    step: Step
    future: Future[Batch | Refusal]
    taken: list[set[str]]  # the claims of what was written since it was handed out, which it may not have seen


class Runner:
    """Runs one job, for a caller that holds `control.turn`. `watch` is told of progress, and says whether to go on."""

    def __init__(self, database: Database, settings: Settings, job: Job, watch: Callable[[Job], bool]) -> None:
        self._database, self._settings, self._job, self._watch = database, settings, job, watch
        self._clock = time.monotonic()

    def run(self) -> Job:
        """If `watch` stops it, the job is left running, as after a kill."""
        try:
            with suppress(_StoppedError):
                self._run()
        except StoreError:
            raise
        except RadobsError as error:
            self._fail(str(error))
        except BrokenExecutor:
            self._fail("a worker process died, perhaps for lack of memory: resume with fewer workers")
        except Exception as error:
            log_failure("archive job failed", error, job=self._job.id)
            self._fail(f"it failed with {type(error).__name__}")
        return control.get(self._database, self._job.id)

    def _run(self) -> None:
        self._job = replace(self._job, request=control.checked(self._job.request, self._settings))
        analyzer = load_analyzer(self._settings.model, self._settings.threads)
        versions = self._start(analyzer)
        source = steps.of_source(self._database, self._settings, self._job, versions.model)
        first = [] if self._job.progress.exhausted else [*islice(source, 2)]
        with pools.chosen(self._database, self._settings, self._job, versions, analyzer, small=len(first) < 2) as pool:
            self._clock = time.monotonic()
            if not self._job.progress.exhausted:
                self._pump(pool, chain(first, source))
                self._save(replace(self._job, progress=replace(self._job.progress, exhausted=True, share=1)))
            while self._pump(pool, steps.of_deferred(self._database, self._job)):
                pass
        with self._database.write() as tx:
            archive_jobs.save(tx, control.finished(tx, self._job, self._settings.archive.rate))

    def _start(self, analyzer: Analyzer) -> Versions:
        in_force = mappings.stored(self._database)
        own = Versions(model=analyzer.version, mappings=in_force.coder.version, overlay=in_force.number)
        versions = self._job.versions or own
        if versions.model != own.model:
            raise SetupError(f"the job began with model {versions.model}, and this is {own.model}: start a new job")
        self._save(replace(self._job, state="running", reason=None, versions=versions))
        return versions

    def _pump(self, pool: Pool, source: Iterator[Step]) -> bool:
        """False if there was nothing to do."""
        under_way, before = deque[_UnderWay](), self._job.progress.chunks
        for step in source:
            under_way.append(_UnderWay(step=step, future=pool.submit(step.task), taken=[]))
            while under_way and (under_way[0].future.done() or len(under_way) >= pool.depth()):
                self._write_oldest(under_way)
        while under_way:
            self._write_oldest(under_way)
        return self._job.progress.chunks > before

    def _write_oldest(self, under_way: deque[_UnderWay]) -> None:
        oldest = under_way.popleft()
        claims = self._write(oldest, self._result(oldest.future))
        for each in under_way:
            each.taken.append(claims)
        self._go_on()

    def _result(self, future: Future[Batch | Refusal]) -> Batch:
        while not wait([future], PATIENCE).done:
            if control.get(self._database, self._job.id).revision != self._job.revision:
                raise _StoppedError
            self._go_on()
        if isinstance(result := future.result(), Refusal):
            raise SetupError(result.reason)
        return result

    def _write(self, done: _UnderWay, batch: Batch) -> set[str]:
        """A report that was written while this worker had it too is put off, to be worked out with all its versions."""
        claims = {claim for each in batch.reports for claim in each.claims}
        clashes = {claim for taken in done.taken for claim in claims & taken}
        clashing = [each for each in batch.reports if not clashes.isdisjoint(each.claims)]
        sound = [each for each in batch.reports if clashes.isdisjoint(each.claims)]
        job, work = replace(self._job, progress=self._advanced(done.step, batch, sound)), done.step.task.work
        with self._database.write() as tx:
            if not (saved := archive_jobs.save(tx, job)):
                raise _StoppedError
            staging.undefer(tx, job.id, work.rows if isinstance(work, Deferred) else ())
            staging.defer(tx, job.id, clashing)
            staging.remove(tx, batch.replaced)
            staging.save(tx, sound)
            archive_jobs.forget(tx, job.id, [each.id for each in sound if each.known])
            archive_jobs.add_changes(tx, job.id, [each.change for each in sound if each.change])
            archive_jobs.add_failures(tx, job.id, batch.failures + [each.failure for each in sound if each.failure])
        self._job = saved
        return {claim for each in sound if each.staged or each.names for claim in each.claims}

    def _advanced(self, step: Step, batch: Batch, sound: list[Prepared]) -> Progress:
        before, started, self._clock = self._job.progress, self._clock, time.monotonic()
        return replace(
            before,
            cursor=step.cursor,
            chunks=before.chunks + 1,
            share=step.share,
            seconds=before.seconds + self._clock - started,
            read=before.read + batch.read,
            skipped=_tallied(before.skipped, batch.skipped),
            analysed=before.analysed + sum(each.analysed for each in sound),
            unchanged=before.unchanged + sum(each.staged is None for each in sound),
            unaddressed=before.unaddressed + sum(each.unaddressed for each in sound),
        )

    def _go_on(self) -> None:
        if not self._watch(self._job):
            raise _StoppedError

    def _save(self, job: Job) -> None:
        with self._database.write() as tx:
            if not (saved := archive_jobs.save(tx, job)):
                raise _StoppedError
        self._job = saved

    def _fail(self, reason: str) -> None:
        with suppress(_StoppedError):
            self._save(replace(self._job, state="failed", reason=reason))


def _tallied(before: dict[str, int], reasons: list[str]) -> dict[str, int]:
    counts = Counter(before)
    for reason in reasons:
        counts[reason if reason in counts or len(counts) < REASONS else "other reasons"] += 1
    return dict(counts)
