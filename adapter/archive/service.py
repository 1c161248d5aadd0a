"""The service's part: it fires the schedules, runs the queued jobs, and applies."""

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial

from msgspec.structs import replace

from adapter.archive import control, schedules
from adapter.archive.applier import Applier
from adapter.archive.job import Job
from adapter.archive.runner import Runner
from adapter.logs import log
from adapter.pipeline import load_analyzer
from adapter.settings import Settings
from adapter.stages import repeating
from adapter.store import archive_jobs
from adapter.store.database import Database


@contextmanager
def running(database: Database, settings: Settings, model: str | None = None) -> Iterator[None]:
    """`model` is the version of the planner's. Without it, the model is loaded to find out when a job is applied."""
    stopping = threading.Event()
    version = cache(lambda: model or load_analyzer(settings.model, 1).version)
    with ExitStack() as stack:
        stack.enter_context(repeating("archive run", partial(run_next, database, settings, stopping), idle=1))
        stack.callback(stopping.set)
        stack.enter_context(repeating(control.APPLYING, Applier(database, settings, version).step, exclusive=database))
        if settings.archive.schedules:
            stack.enter_context(schedules.firing(database, settings))
        yield


def run_next(database: Database, settings: Settings, stopping: threading.Event) -> bool:
    """Runs a job until it ends, its window closes or the service stops. False if none can run."""

    def go_on(job: Job) -> bool:
        return not stopping.is_set() and schedules.in_window(job, settings, time.time())

    if not _next(database, settings):
        return False
    with control.turn(database) as ours:
        if not ours or not (job := _next(database, settings)):
            return False
        job = Runner(database, settings, job, go_on).run()
        log.info("archive job ran", job=job.id, state=job.state, read=job.progress.read)
        if job.state == "running" and not job.sending:
            with database.write() as tx:
                archive_jobs.save(tx, replace(job, state="queued"))
    return True


def _next(database: Database, settings: Settings) -> Job | None:
    with database.read() as tx:
        return schedules.next_job(tx, settings, time.time(), applying=False)
