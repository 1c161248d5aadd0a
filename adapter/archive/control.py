"""What the command line and the console can do with jobs. A wrong request raises SetupError."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import get_args

from msgspec.structs import replace

from adapter.archive import sources
from adapter.archive.job import STORE, Change, Effect, Failure, Job, Request, Sending, State, Totals
from adapter.errors import SetupError
from adapter.mapping import versions as mappings
from adapter.settings import Settings
from adapter.settings.archive import Device
from adapter.store import archive_jobs
from adapter.store.database import Database, Transaction

APPLYING = "archive apply"  # the service's stage

_RUNNING = "archive run"
_PAGE = 1000


@contextmanager
def turn(database: Database) -> Iterator[bool]:
    """One job runs at a time. Whoever has the turn knows that a command's job which still runs was killed."""
    with database.exclusive(_RUNNING) as ours:
        if ours:
            _pause_killed(database)
        yield ours


@contextmanager
def own_turn(database: Database) -> Iterator[None]:
    """For a command. It tries for a moment, as another may only be looking for kills."""
    for _ in range(10):
        with turn(database) as ours:
            if ours:
                yield
                return
        time.sleep(0.1)
    raise SetupError("another job is running on this store: wait for it or pause it; see `radobs archive list`")


def notice_kills(database: Database) -> None:
    with turn(database):
        pass


def checked(request: Request, settings: Settings) -> Request:
    """The store has the filters of a folder, so they are checked as a folder's."""
    if _valid(request).selection.source != STORE:
        return replace(request, selection=sources.checked(request.selection, settings))
    as_folder = replace(request.selection, source=".", feed=next(iter(settings.feeds)))
    return replace(request, selection=replace(sources.checked(as_folder, settings), source=STORE))


def queue(database: Database, settings: Settings, request: Request, *, in_service: bool = True) -> Job:
    """The service runs it, or else the caller, who then holds `turn`."""
    job = Job(request=checked(request, settings), in_service=in_service, created=time.time())
    with database.write() as tx:
        return archive_jobs.add(tx, job)


def get(database: Database, job_id: int) -> Job:
    with database.read() as tx:
        return _job(tx, job_id)


def latest(database: Database, limit: int = 50) -> list[Job]:
    notice_kills(database)
    with database.read() as tx:
        return archive_jobs.latest(tx, limit)


def pause(database: Database, job_id: int) -> Job:
    return _move(database, job_id, "paused", lambda job: job.active or job.state == "paused", state="paused")


def cancel(database: Database, job_id: int) -> Job:
    """Its results stay, as does what was applied, but nothing more of it can be."""
    return _move(database, job_id, "cancelled", lambda job: job.status != "applied", state="cancelled")


def resume(database: Database, job_id: int, *, in_service: bool = True, **changes: object) -> Job:
    """`changes` are to the request, such as another number of workers."""
    request = _valid(replace(get(database, job_id).request, **changes))
    values = {"state": "queued", "reason": None, "in_service": in_service, "request": request}
    return _move(database, job_id, "resumed", lambda job: job.state in ("paused", "failed"), **values)


def apply(database: Database, settings: Settings, job_id: int, rate: float | None = None) -> Job:
    """Has the service send the diff, or go on sending it at another rate."""
    if rate is not None and not 0 < rate < float("inf"):
        raise SetupError("the rate is a number of reports a second, above 0")
    in_force = mappings.stored(database).coder.version
    with database.write() as tx:
        job = _job(tx, job_id)
        if job.state in ("done", "cancelled") if job.sending else job.state != "done":
            raise SetupError(f"job {job.id} cannot be applied: its state is '{job.status}'")
        if job.versions and job.versions.mappings != in_force:
            raise SetupError(out_of_date(job, "mappings"))
        return _saved(tx, _to_apply(tx, job, rate or (job.sending or settings.archive).rate))


def finished(tx: Transaction, job: Job, rate: float) -> Job:
    return _to_apply(tx, job, rate) if job.request.apply else replace(job, state="done")


def out_of_date(job: Job, what: str) -> str:
    return (
        f"job {job.id} did not run with the service's {what}, so its diff is not what would be sent: "
        f"run a new job, or first give the service the job's {what}"
    )


def service_runs(database: Database) -> bool:
    """It looks more than once, as a service that has just started may not have taken the stage yet."""
    for _ in range(4):
        with database.exclusive(f"stage {APPLYING}") as free:
            if not free:
                return True
        time.sleep(0.3)
    return False


def totals(database: Database, job_id: int) -> Totals:
    with database.read() as tx:
        return archive_jobs.totals(tx, job_id)


def failures(database: Database, job_id: int, limit: int = 50) -> list[Failure]:
    with database.read() as tx:
        return archive_jobs.failures_of(tx, job_id, limit)


def diff(database: Database, job_id: int) -> Iterator[Change]:
    """Report by report, as the job found it."""
    after = ""
    while True:
        with database.read() as tx:
            page = archive_jobs.changes_after(tx, job_id, after, _PAGE)
        if not page:
            return
        yield from page
        after = page[-1].report_id


def summary(database: Database, job_id: int) -> list[tuple[Effect, int]]:
    """How often each finding is added, changed or withdrawn, the most frequent first."""
    found = (replace(effect, detail="") for change in diff(database, job_id) for effect in change.effects)
    return Counter(found).most_common()


def _valid(request: Request) -> Request:
    if request.device not in (None, *get_args(Device)):
        raise SetupError(f"there is no device {request.device!r}: choose from {', '.join(get_args(Device))}")
    return request


def _to_apply(tx: Transaction, job: Job, rate: float) -> Job:
    sending = job.sending or Sending(rate=rate, total=archive_jobs.totals(tx, job.id).reports)
    state: State = "queued" if sending.total else "done"
    return replace(job, state=state, in_service=True, reason=None, sending=replace(sending, rate=rate))


def _move(database: Database, job_id: int, verb: str, allowed: Callable[[Job], bool], **values: object) -> Job:
    with database.write() as tx:
        if not allowed(job := _job(tx, job_id)):
            raise SetupError(f"job {job.id} cannot be {verb}: its state is '{job.status}'")
        return _saved(tx, replace(job, **values))


def _saved(tx: Transaction, job: Job) -> Job:
    return archive_jobs.save(tx, job) or _job(tx, job.id)


def _job(tx: Transaction, job_id: int) -> Job:
    if (job := archive_jobs.get(tx, job_id)) is None:
        raise SetupError(f"there is no job {job_id}")
    return job


def _pause_killed(database: Database) -> None:
    with database.read() as tx:
        killed = [job for job in archive_jobs.in_states(tx, "queued", "running") if not job.in_service]
    for job in killed:
        with database.write() as tx:
            archive_jobs.save(tx, replace(job, state="paused", reason="it was interrupted"))
