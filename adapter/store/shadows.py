"""What a destination in shadow mode would have been sent: the latest for each report."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from msgspec import Struct, json
from sqlalchemy import delete, exists, insert, select

from adapter.store import outbox as queue
from adapter.store.database import Transaction
from adapter.store.outbox import Delivery
from adapter.store.schema import outbox, reports, shadows


class Rehearsal(Struct, frozen=True, kw_only=True):
    report_id: str
    accession: str | None
    time: datetime
    owed: bool
    payloads: list[str]


def record(tx: Transaction, delivery: Delivery, unsent: Sequence[str], now: float, *, owed: bool) -> None:
    """`owed` says that the destination really holds an earlier version, which must not stay uncorrected."""
    key = {"destination": delivery.destination, "report_id": delivery.report_id}
    tx.execute(delete(shadows).filter_by(**key))
    if unsent:
        tx.execute(insert(shadows), key | {"time": now, "owed": owed, "body": json.encode(unsent)})


def latest(tx: Transaction, destination: str, limit: int, accession: str | None = None) -> Iterator[Rehearsal]:
    query = select(shadows, reports.c.accession).join(reports).where(shadows.c.destination == destination)
    if accession:
        query = query.where(reports.c.accession == accession)
    for row in tx.execute(query.order_by(shadows.c.time.desc()).limit(limit)):
        time, payloads = datetime.fromtimestamp(row.time, UTC), json.decode(row.body)
        yield Rehearsal(report_id=row.report_id, accession=row.accession, time=time, owed=row.owed, payloads=payloads)


def release(tx: Transaction, destination: str, now: float, *, owed_only: bool = False) -> int:
    """Queues the reports again. What is then sent is their latest version, not what was rehearsed."""
    queued = exists().where(outbox.c.destination == destination, outbox.c.report_id == reports.c.id)
    query = select(reports.c.id, reports.c.revision).join(shadows).where(shadows.c.destination == destination, ~queued)
    rows = tx.execute(query.where(shadows.c.owed) if owed_only else query).all()
    for row in rows:
        queue.enqueue(tx, destination, row.id, row.revision, now)
    return len(rows)
