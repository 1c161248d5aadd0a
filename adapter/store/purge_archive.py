"""Removing the text that archive jobs have staged, and the words in their diffs and failures."""

from collections.abc import Collection

from msgspec import Struct, json
from msgspec.structs import replace
from sqlalchemy import delete, exists, or_, select, update

from adapter.archive.batch import arrival
from adapter.store import archive_jobs, purge
from adapter.store.database import Transaction
from adapter.store.schema import analyses
from adapter.store.schema.archive import changes, deferred, failures, staged

_NONE = b"[]"


class _Arrived(Struct):
    arrival: int


def last_old_job(tx: Transaction, before: float) -> int:
    """0 while any job is unfinished, as it may count on what an earlier one staged."""
    if archive_jobs.in_states(tx, "queued", "running", "paused"):
        return 0
    ended = archive_jobs.in_states(tx, "done", "failed", "cancelled")
    return max((job.id for job in ended if job.created < before), default=0)


def holding_text(tx: Transaction, after: str, limit: int) -> list[str]:
    holds = or_(staged.c.versions != _NONE, staged.c.analysis.is_not(None))
    return [*tx.scalars(select(staged.c.id).where(staged.c.id > after, holds).order_by(staged.c.id).limit(limit))]


def due(tx: Transaction, report_ids: Collection[str], job_id: int) -> list[str]:
    """Those to which no later job has added. A new analysis of a live report follows that report."""
    live = exists().where(analyses.c.report_id == staged.c.id)
    rows = tx.execute(select(staged.c.id, staged.c.versions).where(staged.c.id.in_(report_ids), ~live))
    later = arrival(job_id + 1, 0)
    return [row.id for row in rows if all(v.arrival < later for v in json.decode(row.versions, type=list[_Arrived]))]


def remove(tx: Transaction, report_ids: Collection[str]) -> None:
    """The names and flat results stay, so that reading the archive again replaces them and counts nothing twice."""
    empty = {"digest": purge.PURGED, "input": None, "model": None, "versions": _NONE, "analysis": None}
    tx.execute(update(staged).where(staged.c.id.in_(report_ids)).values(empty))
    purge.remove_phrases(tx, report_ids)


def close_failed(tx: Transaction, job_id: int) -> None:
    """Resumed, they would go on without what they had read."""
    for job in archive_jobs.in_states(tx, "failed"):
        if job.id <= job_id:
            archive_jobs.save(tx, replace(job, state="cancelled"))


def remove_from_jobs(tx: Transaction, job_id: int, limit: int) -> bool:
    """Of this job and all before it. False if there was nothing left."""
    work = (
        (changes, changes.c.report_id, changes.c.effects != _NONE, update(changes).values(effects=_NONE)),
        (failures, failures.c.key, failures.c.reason != purge.PURGED, update(failures).values(reason=purge.PURGED)),
        (deferred, deferred.c.arrival, deferred.c.body.is_not(None), delete(deferred)),
    )
    for table, key, holds, statement in work:
        old = table.c.job_id <= job_id
        if rows := tx.execute(select(table.c.job_id, key).where(old, holds).limit(limit)).all():
            tx.execute(statement.where(table.c.job_id.in_({row[0] for row in rows}), key.in_([row[1] for row in rows])))
            return True
    return False
