"""The destinations that the service has run with."""

from msgspec import Struct
from sqlalchemy import delete, exists, insert, select, update

from adapter.store import outbox as queue
from adapter.store.database import Transaction
from adapter.store.schema import destinations, outbox, reports, resources, shadows


class Known(Struct, frozen=True, kw_only=True):
    name: str
    address: str
    test: bool
    removed: bool
    written: bool  # it may hold findings


def known(tx: Transaction) -> dict[str, Known]:
    written = exists().where(resources.c.destination == destinations.c.name, resources.c.subject.is_not(None))
    return {row.name: Known(**row._asdict()) for row in tx.execute(select(destinations, written.label("written")))}


def save(tx: Transaction, name: str, address: str, *, test: bool) -> None:
    tx.execute(delete(destinations).filter_by(name=name))
    tx.execute(insert(destinations), {"name": name, "address": address, "test": test, "removed": False})


def remove(tx: Transaction, name: str) -> None:
    tx.execute(update(destinations).filter_by(name=name).values(removed=True))
    tx.execute(delete(outbox).filter_by(destination=name))


def catch_up(tx: Transaction, name: str, now: float) -> None:
    """Queues what a destination that is back has not confirmed, but for what only passed in shadow mode."""
    rehearsed = exists().where(shadows.c.destination == name, shadows.c.report_id == reports.c.id, ~shadows.c.owed)
    unconfirmed = resources.c.sent.is_distinct_from(resources.c.digest) & (resources.c.type != "Device")
    behind = select(resources.c.report_id).where(resources.c.destination == name, unconfirmed)
    for row in tx.execute(select(reports.c.id, reports.c.revision).where(reports.c.id.in_(behind), ~rehearsed)).all():
        queue.enqueue(tx, name, row.id, row.revision, now)
