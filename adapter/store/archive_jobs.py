"""Archive jobs, with their diffs and failures."""

from collections.abc import Collection, Sequence
from typing import Any, get_args

from msgspec import json
from msgspec.structs import asdict, replace
from sqlalchemy import Row, Select, delete, func, insert, select, update

from adapter.archive.job import Action, Change, Effect, Failure, Job, State, Totals
from adapter.store.bulk import upsert
from adapter.store.database import Transaction
from adapter.store.schema.archive import changes, failures, jobs, schedules

_ACTIONS = get_args(Action)


def add(tx: Transaction, job: Job) -> Job:
    row = {"revision": job.revision, "state": job.state, "body": json.encode(job)}
    return replace(job, id=tx.execute(insert(jobs).returning(jobs.c.id), row).scalar_one())


def save(tx: Transaction, job: Job) -> Job | None:
    """None if someone else has changed it since it was read."""
    saved = replace(job, revision=job.revision + 1)
    statement = update(jobs).filter_by(id=job.id, revision=job.revision)
    row = {"revision": saved.revision, "state": job.state, "body": json.encode(saved)}
    return saved if tx.execute(statement.values(row)).rowcount else None


def get(tx: Transaction, job_id: int) -> Job | None:
    return next(iter(_jobs(tx, select(jobs).filter_by(id=job_id))), None) if 0 < job_id < 2**31 else None


def latest(tx: Transaction, limit: int) -> list[Job]:
    return _jobs(tx, select(jobs).order_by(jobs.c.id.desc()).limit(limit))


def in_states(tx: Transaction, *states: State) -> list[Job]:
    """The oldest first."""
    return _jobs(tx, select(jobs).where(jobs.c.state.in_(states)).order_by(jobs.c.id))


def forget(tx: Transaction, job_id: int, report_ids: Collection[str]) -> None:
    """What the job said of these reports before it read more of them."""
    if report_ids:
        tx.execute(delete(changes).where(changes.c.job_id == job_id, changes.c.report_id.in_(report_ids)))
        tx.execute(delete(failures).where(failures.c.job_id == job_id, failures.c.key.in_(report_ids)))


def add_changes(tx: Transaction, job_id: int, found: Sequence[Change]) -> None:
    upsert(tx, changes, [_change_row(job_id, each) for each in found])


def add_failures(tx: Transaction, job_id: int, found: Sequence[Failure]) -> None:
    upsert(tx, failures, [asdict(each) | {"job_id": job_id} for each in found])


def changes_after(tx: Transaction, job_id: int, after: str, limit: int) -> list[Change]:
    """Those with an effect, in the order of their ids."""
    effective = changes.c.added + changes.c.changed + changes.c.withdrawn > 0
    query = select(changes).where(changes.c.job_id == job_id, changes.c.report_id > after, effective)
    return [_change(row) for row in tx.execute(query.order_by(changes.c.report_id).limit(limit))]


def take_pending(tx: Transaction, job_id: int, limit: int) -> list[Change]:
    query = select(changes).filter_by(job_id=job_id, pending=True).order_by(changes.c.report_id).limit(limit)
    taken = [_change(row) for row in tx.execute(query)]
    which = changes.c.report_id.in_([each.report_id for each in taken])
    tx.execute(update(changes).where(changes.c.job_id == job_id, which).values(pending=False))
    return taken


def failures_of(tx: Transaction, job_id: int, limit: int) -> list[Failure]:
    columns = (failures.c[name] for name in Failure.__struct_fields__)
    query = select(*columns).filter_by(job_id=job_id).order_by(failures.c.arrival).limit(limit)
    return [Failure(**row._asdict()) for row in tx.execute(query)]


def totals(tx: Transaction, job_id: int) -> Totals:
    sums = (func.coalesce(func.sum(changes.c[name]), 0).label(name) for name in _ACTIONS)
    row = tx.execute(select(func.count().label("reports"), *sums).where(changes.c.job_id == job_id)).one()
    failed = tx.execute(select(func.count()).where(failures.c.job_id == job_id)).scalar_one()
    return Totals(**row._asdict(), failed=failed)


def schedule_seen(tx: Transaction, name: str, now: float) -> float | None:
    """Returns the time that it was seen before."""
    before: float | None = tx.scalar(select(schedules.c.seen).filter_by(name=name))
    upsert(tx, schedules, [{"name": name, "seen": max(now, before or now)}])
    return before


def _jobs(tx: Transaction, query: Select[*tuple[Any, ...]]) -> list[Job]:
    return [replace(json.decode(row.body, type=Job), id=row.id) for row in tx.execute(query)]


def _change_row(job_id: int, change: Change) -> dict[str, object]:
    actions = [each.action for each in change.effects]
    counts = {name: actions.count(name) for name in _ACTIONS}
    return asdict(change) | counts | {"job_id": job_id, "effects": json.encode(change.effects), "pending": True}


def _change(row: Row[*tuple[Any, ...]]) -> Change:
    effects = json.decode(row.effects, type=tuple[Effect, ...])
    return Change(report_id=row.report_id, digest=row.digest, accession=row.accession, effects=effects)
