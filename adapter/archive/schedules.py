"""Cron entries queue jobs. The store remembers what was due, so restarts and replicas fire each time once."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from apscheduler.schedulers.background import BackgroundScheduler

from adapter.access import audit
from adapter.access.roles import Action, Actor, Role
from adapter.archive.job import Job, Request
from adapter.archive.offers import selection_of
from adapter.logs import log, log_failure
from adapter.settings import Settings
from adapter.settings.archive import Schedule
from adapter.store import archive_jobs
from adapter.store.database import Database, Transaction

CATCH_UP = 600  # seconds between looks for a time that was missed, as when the store was away


@contextmanager
def firing(database: Database, settings: Settings) -> Iterator[None]:
    scheduler = BackgroundScheduler(timezone=UTC, job_defaults={"coalesce": True, "misfire_grace_time": None})
    for name, schedule in settings.archive.schedules.items():
        entry = database, name, schedule
        scheduler.add_job(_fire_now, schedule.trigger(), entry)
        scheduler.add_job(_fire_now, "interval", entry, seconds=CATCH_UP, next_run_time=datetime.now(UTC))
    scheduler.start()
    try:
        yield
    finally:
        scheduler.shutdown()


def fire(database: Database, name: str, schedule: Schedule, now: float) -> Job | None:
    """Queues one job if any time was due since the last call, unless the schedule's last job has not ended."""
    with database.write() as tx:
        if (seen := archive_jobs.schedule_seen(tx, name, now)) is None:
            return None
        due = schedule.trigger().get_next_fire_time(None, datetime.fromtimestamp(int(seen) + 1, UTC))
        if due is None or due.timestamp() > now:
            return None
        if any(job.schedule == name for job in archive_jobs.in_states(tx, "queued", "running", "paused")):
            log.warning("archive schedule passed over, as its last job has not ended", schedule=name)
            return None
        request = Request(selection=selection_of(schedule), apply=schedule.apply)
        job = archive_jobs.add(tx, Job(request=request, schedule=name, created=now))
        actor, did = Actor(name=f"schedule:{name}", role=Role.ADMIN), "start and apply" if schedule.apply else "start"
        audit.record(tx, actor, Action.CHANGE, f"archive job {job.id}", did=did)
        return job


def next_job(tx: Transaction, settings: Settings, now: float, *, applying: bool) -> Job | None:
    """The oldest that the service is to run, or to apply, at this time."""
    ours = (job for job in archive_jobs.in_states(tx, "queued", "running") if job.in_service)
    return next((job for job in ours if bool(job.sending) == applying and in_window(job, settings, now)), None)


def in_window(job: Job, settings: Settings, now: float) -> bool:
    """A person who applies a schedule's job is not kept waiting for the night."""
    schedule = settings.archive.schedules.get(job.schedule or "")
    return schedule is None or schedule.is_open(now) or bool(job.sending and not job.request.apply)


def _fire_now(database: Database, name: str, schedule: Schedule) -> None:
    try:
        if job := fire(database, name, schedule, time.time()):
            log.info("archive job queued", job=job.id, schedule=name)
    except Exception as error:
        log_failure("archive schedule failed", error, schedule=name)
