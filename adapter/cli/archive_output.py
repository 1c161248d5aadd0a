"""What `radobs archive` prints, also while a job runs."""

import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from itertools import islice
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from adapter.archive.job import Job
    from adapter.settings import Settings
    from adapter.store.database import Database

LOG_EVERY = 10  # seconds between lines of progress, if they do not go to a terminal


def run(database: "Database", settings: "Settings", job: "Job") -> None:
    from adapter.archive import control
    from adapter.archive.runner import Runner

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with _progress() as watch:
            job = Runner(database, settings, job, watch).run()
    except KeyboardInterrupt:
        job = control.pause(database, job.id)
    _conclude(database, job)


def follow(database: "Database", job: "Job", *, wait: bool) -> None:
    from adapter.archive import control

    if job.active and not control.service_runs(database):
        typer.echo(f"Job {job.id} is queued, but no service is using this store: `radobs serve` will take it up.")
        raise typer.Exit(int(wait))
    with suppress(KeyboardInterrupt), _progress() as watch:
        while wait and job.active and watch(job) and control.service_runs(database):
            time.sleep(0.5)
            job = control.get(database, job.id)
    if job.active:
        typer.echo(f"Job {job.id} is left to the service. `radobs archive show {job.id}` shows how far it is.")
    else:
        _conclude(database, job)


def print_jobs(database: "Database", limit: int) -> None:
    from adapter.archive import control, wording
    from adapter.cli.terminal import print_table

    rows = [
        (str(job.id), _time(job.created), job.status, job.request.selection.source, job.schedule, wording.progress(job))
        for job in control.latest(database, limit)
    ]
    print_table(("Job", "Created", "State", "Source", "Schedule", "Progress"), rows)


def print_job(database: "Database", job_id: int, limit: int) -> None:
    from adapter.archive import control
    from adapter.cli.terminal import print_table

    control.notice_kills(database)
    _print_account(database, job_id)
    if failures := control.failures(database, job_id, limit):
        _audit_view(database, f"archive job {job_id} failures")
        print_table(("Failed", "Reason"), [(each.place, each.reason) for each in failures])


def print_diff(database: "Database", job_id: int, limit: int, *, by_report: bool) -> None:
    from adapter.archive import control
    from adapter.cli.terminal import print_table

    _print_account(database, job_id)
    if by_report:
        _audit_view(database, f"archive job {job_id} diff")
        found = (
            (c.accession, e.action, e.finding, e.detail) for c in control.diff(database, job_id) for e in c.effects
        )
        print_table(("Accession", "Action", "Finding", "Change"), islice(found, limit))
    else:
        counts = control.summary(database, job_id)[:limit]
        print_table(("Count", "Action", "Finding"), [(f"{n:,}", each.action, each.finding) for each, n in counts])


def _conclude(database: "Database", job: "Job") -> None:
    from adapter.archive import control

    print_job(database, job.id, 10)
    made, totals = job.progress, control.totals(database, job.id)
    if job.status == "done" and totals.failed >= made.read > 0 and not (made.analysed or made.unchanged):
        typer.echo("Every report failed, so nothing was stored.")
        raise typer.Exit(1)
    if job.state in ("paused", "failed"):
        typer.echo(f"`radobs archive resume {job.id}` goes on from here.")
    elif job.status == "applied":
        taken = "The service has them. `radobs status` shows what is still on its way."
        typer.echo(taken if totals.reports else "There was nothing to apply.")
    elif job.status == "done" and totals.reports:
        typer.echo(f"Nothing was sent. See `radobs archive diff {job.id}`, then `radobs archive apply {job.id}`.")
    raise typer.Exit(int(job.state != "done"))


def _audit_view(database: "Database", what: str) -> None:
    from adapter.access import audit

    audit.record(database, audit.operator(), audit.Action.VIEW, what)


def _print_account(database: "Database", job_id: int) -> None:
    from adapter.archive import control, wording
    from adapter.cli.terminal import inert

    for line in wording.account(control.get(database, job_id), control.totals(database, job_id)):
        typer.echo(inert(line))


@contextmanager
def _progress() -> Iterator[Callable[["Job"], bool]]:
    from adapter.archive import wording

    terminal, due = sys.stderr.isatty(), time.monotonic() + LOG_EVERY

    def watch(job: "Job") -> bool:
        nonlocal due
        if terminal or time.monotonic() > due:
            due = time.monotonic() + LOG_EVERY
            typer.echo("\r\x1b[K" * terminal + f"Job {job.id}: {wording.progress(job)}", err=True, nl=not terminal)
        return True

    try:
        yield watch
    finally:
        typer.echo("\r\x1b[K" * terminal, err=True, nl=False)


def _time(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment, UTC).astimezone():%Y-%m-%d %H:%M}"
