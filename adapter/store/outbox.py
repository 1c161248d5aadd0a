"""The reports that each destination is behind on."""

from msgspec import Struct, json
from sqlalchemy import and_, bindparam, delete, insert, select, update

from adapter.report import Patient
from adapter.store.database import Transaction
from adapter.store.schema import destinations, outbox, reports
from adapter.store.text import legible

# Built once, as they run for each report.
_TO = outbox.c.destination == bindparam("to")
_OF = and_(_TO, outbox.c.report_id == bindparam("report"))
_STILL = and_(_OF, outbox.c.revision == bindparam("attempted"))  # no match if a newer version was queued meanwhile
_REMOVED = select(destinations.c.removed).where(destinations.c.name == bindparam("to"))
_PAUSED = select(outbox.c.due).where(_TO, outbox.c.due > bindparam("now")).filter_by(pausing=True)
_READY = and_(_TO, outbox.c.due <= bindparam("now"), reports.c.stale_since.is_(None))
_NEXT = select(outbox, reports.c.patient).join(reports).where(_READY).order_by(outbox.c.due).limit(1)
_ADD, _DROP, _FINISH = insert(outbox), delete(outbox).where(_OF), delete(outbox).where(_STILL)


class Delivery(Struct, frozen=True, kw_only=True):
    destination: str
    report_id: str
    revision: int
    queued: float
    attempts: int
    patient: Patient


def enqueue(tx: Transaction, destination: str, report_id: str, revision: int, now: float) -> None:
    """A new version takes the place of one that waits or is parked. A removed destination has no queue."""
    if tx.scalar(_REMOVED, {"to": destination}):
        return
    tx.execute(_DROP, {"to": destination, "report": report_id})
    row = {"destination": destination, "report_id": report_id, "revision": revision}
    tx.execute(_ADD, row | {"queued": now, "due": now, "attempts": 0})


def next_due(tx: Transaction, destination: str, now: float) -> Delivery | None:
    """A report with a newer version in hand is passed over, so that superseded findings are not sent."""
    given = {"to": destination, "now": now}
    row = None if tx.scalar(_PAUSED, given) else tx.execute(_NEXT, given).first()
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
    tx.execute(_FINISH, _named(delivery))


def postpone(tx: Transaction, delivery: Delivery, reason: str, due: float | None, *, pausing: bool = False) -> None:
    """With no `due` it is parked until someone retries it. An outage pauses the destination, and is no attempt."""
    attempts = outbox.c.attempts + int(not pausing)
    values = {"reason": legible(reason), "due": due, "attempts": attempts, "pausing": pausing}
    tx.execute(update(outbox).where(_STILL).values(values), _named(delivery))


def _named(delivery: Delivery) -> dict[str, object]:
    return {"to": delivery.destination, "report": delivery.report_id, "attempted": delivery.revision}
