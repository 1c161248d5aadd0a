"""A job's work as a stream of tasks, each with the place to go on from once it is written."""

from collections.abc import Iterator

from msgspec import Struct

from adapter.archive import sources
from adapter.archive.batch import Deferred, Outdated, Task
from adapter.archive.job import STORE, Job
from adapter.archive.sources import Cursor
from adapter.settings import Settings
from adapter.store import staging
from adapter.store.database import Database

AT_ONCE = 128  # reports from the store in a task


class Step(Struct, frozen=True, kw_only=True):
    task: Task
    cursor: Cursor | None
    share: float | None


def of_source(database: Database, settings: Settings, job: Job, model: str) -> Iterator[Step]:
    if job.request.selection.source == STORE:
        yield from _of_store(database, job, model)
        return
    chunks = sources.chunks(job.request.selection, settings, job.progress.cursor)
    for number, chunk in enumerate(chunks, job.progress.chunks):
        yield Step(task=Task(number=number, work=chunk), cursor=chunk.cursor, share=chunk.share)


def of_deferred(database: Database, job: Job) -> Iterator[Step]:
    after = -1
    while True:
        with database.read() as tx:
            rows = staging.deferred_after(tx, job.id, after, AT_ONCE)
        if not rows:
            return
        yield Step(task=Task(number=0, work=Deferred(rows=rows)), cursor=None, share=1)
        after = max(rows)


def _of_store(database: Database, job: Job, model: str) -> Iterator[Step]:
    cursor, done = {"live": "", "staged": ""} | (job.progress.cursor or {}), job.progress.read
    with database.read() as tx:
        total = done + sum(staging.count_outdated(tx, model, cursor[part], live=part == "live") for part in cursor)
    for part in [*cursor]:
        while True:
            with database.read() as tx:
                ids = staging.outdated(tx, model, cursor[part], AT_ONCE, live=part == "live")
            if not ids:
                break
            cursor, done = cursor | {part: ids[-1]}, done + len(ids)
            task = Task(number=0, work=Outdated(ids=ids, live=part == "live"))
            yield Step(task=task, cursor=cursor, share=done / max(total, done))
