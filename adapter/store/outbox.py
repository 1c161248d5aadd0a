"""The reports that each destination is behind on."""

from msgspec import Struct, json
from sqlalchemy import ColumnElement, and_, delete, insert, select, update

from adapter.report import Patient
from adapter.store.database import Transaction
from adapter.store.schema import destinations, outbox, reports
from adapter.store.text import legible


class Delivery(Struct, frozen=True, kw_only=True):
    destination: str
    report_id: str
    revision: int
    queued: float
    attempts: int
    patient: Patient


def enqueue(tx: Transaction, destination: str, report_id: str, revision: int, now: float) -> None:
    """A new version takes the place of one that waits or is parked. A removed destination has no queue."""
    if tx.scalar(select(destinations.c.removed).filter_by(name=destination)):
        return
    tx.execute(delete(outbox).where(outbox.c.destination == destination, outbox.c.report_id == report_id))
    row = {"destination": destination, "report_id": report_id, "revision": revision}
    tx.execute(insert(outbox), row | {"queued": now, "due": now, "attempts": 0})


def next_due(tx: Transaction, destination: str, now: float) -> Delivery | None:
    """A report with a newer version in hand is passed over, so that superseded findings are not sent."""
    if tx.scalar(select(outbox.c.due).where(outbox.c.due > now).filter_by(destination=destination, pausing=True)):
        return None
    ready = and_(outbox.c.destination == destination, outbox.c.due <= now, reports.c.stale_since.is_(None))
    query = select(outbox, reports.c.patient).join(reports).where(ready).order_by(outbox.c.due).limit(1)
    row = tx.execute(query).first()
    if row is None:
        return None
    return Delivery(
        destination=destination,
        report_id=row.report_id,
        revision=row.revision,
        queued=row.queued,
        attempts=row.attempts,
        patient=json.decode(row.patient, type=Patient),
    )


def finish(tx: Transaction, delivery: Delivery) -> None:
    tx.execute(delete(outbox).where(_still(delivery)))


def postpone(tx: Transaction, delivery: Delivery, reason: str, due: float | None, *, pausing: bool = False) -> None:
    """With no `due` it is parked until someone retries it. An outage pauses the destination, and is no attempt."""
    attempts = outbox.c.attempts + int(not pausing)
    values = {"reason": legible(reason), "due": due, "attempts": attempts, "pausing": pausing}
    tx.execute(update(outbox).where(_still(delivery)).values(values))


def _still(delivery: Delivery) -> ColumnElement[bool]:
    """Matches nothing if a newer version was queued during the attempt."""
    return and_(
        outbox.c.destination == delivery.destination,
        outbox.c.report_id == delivery.report_id,
        outbox.c.revision == delivery.revision,
    )
