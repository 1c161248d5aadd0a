"""What archive jobs have read and analysed, which stays apart from the live reports until it is applied."""

from collections.abc import Collection, Sequence

from msgspec import json
from msgspec.structs import asdict
from sqlalchemy import ColumnElement, and_, delete, exists, func, select

from adapter.archive.batch import Arrived, Prepared, Staged
from adapter.store import archive_names, results
from adapter.store.archive_names import AT_ONCE, SAME_NAME, slices
from adapter.store.bulk import insert_all, upsert
from adapter.store.database import Transaction
from adapter.store.reports import mark_stale
from adapter.store.schema import analyses, destinations, messages, outbox, reports
from adapter.store.schema.archive import deferred, names, staged
from adapter.store.schema.results import studies


def load(tx: Transaction, report_ids: Sequence[str]) -> dict[str, Staged]:
    rows = (row for some in slices(report_ids) for row in tx.execute(select(staged).where(staged.c.id.in_(some))))
    return {row.id: Staged(**row._asdict()) for row in rows}


def save(tx: Transaction, prepared: Sequence[Prepared]) -> None:
    """A report that the service has come to hold meanwhile keeps the service's results."""
    for start in range(0, len(prepared), AT_ONCE):
        some = prepared[start : start + AT_ONCE]
        upsert(tx, staged, [asdict(each.staged) for each in some if each.staged])
        archive_names.add(tx, ((name, each.id) for each in some for name in each.names))
        fresh = {each.id: each for each in some if each.staged and not each.held}
        held = archive_names.held(tx, fresh)
        results.remove(tx, [each.id for each in fresh.values() if each.known and (each.id in held or not each.result)])
        results.replace(tx, [each.result for each in fresh.values() if each.result and each.id not in held])


def remove(tx: Transaction, report_ids: Sequence[str]) -> None:
    for some in slices(report_ids):
        tx.execute(delete(staged).where(staged.c.id.in_(some)))
        tx.execute(delete(names).where(names.c.report_id.in_(some)))
        results.remove(tx, some)


def replan(tx: Transaction, report_id: str, now: float) -> None:
    mark_stale(tx, reports.c.id == report_id, now)


def defer(tx: Transaction, job_id: int, prepared: Sequence[Prepared]) -> None:
    insert_all(tx, deferred, [{"job_id": job_id, "arrival": each.arrival, "body": each.arrived} for each in prepared])


def deferred_after(tx: Transaction, job_id: int, after: int, limit: int) -> dict[int, list[Arrived]]:
    query = select(deferred).where(deferred.c.job_id == job_id, deferred.c.arrival > after)
    rows = tx.execute(query.order_by(deferred.c.arrival).limit(limit))
    return {row.arrival: json.decode(row.body, type=list[Arrived]) for row in rows}


def undefer(tx: Transaction, job_id: int, arrivals: Collection[int]) -> None:
    if arrivals:
        tx.execute(delete(deferred).where(deferred.c.job_id == job_id, deferred.c.arrival.in_(arrivals)))


def outdated(tx: Transaction, model: str, after: str, limit: int, *, live: bool) -> list[str]:
    """The reports that another model analysed, in the order of their ids."""
    column, which = _outdated(model, after, live)
    return [*tx.scalars(select(column).where(which).order_by(column).limit(limit))]


def count_outdated(tx: Transaction, model: str, after: str, *, live: bool) -> int:
    column, which = _outdated(model, after, live)
    return tx.execute(select(func.count(column)).where(which)).scalar_one()


def coded_otherwise(tx: Transaction, mappings: str, after: str, limit: int) -> list[Staged]:
    """Those whose own research rows other mappings made, in the order of their ids."""
    other = exists().where(studies.c.report_id == staged.c.id, studies.c.mappings != mappings)
    live = exists().where(reports.c.id == staged.c.id)
    query = select(staged).where(staged.c.id > after, staged.c.analysis.is_not(None), other, ~live)
    return [Staged(**row._asdict()) for row in tx.execute(query.order_by(staged.c.id).limit(limit))]


def paused_destinations(tx: Transaction) -> list[str]:
    paused = exists().where(outbox.c.destination == destinations.c.name, outbox.c.pausing)
    return [*tx.scalars(select(destinations.c.name).where(paused).order_by(destinations.c.name))]


def backlog(tx: Transaction, now: float, limit: int) -> int:
    """What the service's stages have before them, each counted up to `limit`."""
    queues = (
        select(messages.c.id).where(messages.c.state == "new"),
        select(reports.c.id).where(reports.c.stale_since > 0),  # for IS NOT NULL, SQLite would scan the table
        select(outbox.c.report_id).where(outbox.c.destination.in_(select(destinations.c.name)), outbox.c.due <= now),
    )
    return sum(len(tx.execute(queue.limit(limit)).all()) for queue in queues)


def _outdated(model: str, after: str, live: bool) -> tuple[ColumnElement[str], ColumnElement[bool]]:
    if live:
        return analyses.c.report_id, and_(analyses.c.model != model, analyses.c.report_id > after)
    held = exists().where(names.c.report_id == staged.c.id, SAME_NAME) | exists().where(reports.c.id == staged.c.id)
    return staged.c.id, and_(staged.c.model != model, staged.c.id > after, ~held)
