"""Where a report stands with each destination."""

from datetime import UTC, datetime
from typing import Literal

from msgspec import Struct
from sqlalchemy import func, select

from adapter.store.database import Transaction
from adapter.store.schema import outbox, reports, resources, shadows
from adapter.store.schema.core import deliveries

State = Literal["delivered", "queued", "waiting", "parked", "shadow", "not sent"]


class Standing(Struct, frozen=True, kw_only=True):
    destination: str
    state: State
    observations: int  # withdrawn ones too
    delivered: datetime | None  # this version or an earlier one
    attempts: int = 0
    due: datetime | None = None
    error: str | None = None


def problem(tx: Transaction, report_id: str) -> str | None:
    reason: str | None = tx.scalar(select(reports.c.problem).filter_by(id=report_id))
    return reason


def of_report(tx: Transaction, report_id: str) -> list[Standing]:
    """Every destination that has something to hold, the service's own store among them."""
    queued, sent, rehearsed = (
        {row.destination: row for row in tx.execute(select(table).filter_by(report_id=report_id))}
        for table in (outbox, deliveries, shadows)
    )
    held = select(resources.c.destination, func.count().filter(resources.c.type == "Observation"))
    found = []
    for name, count in tx.execute(held.filter_by(report_id=report_id).group_by("destination").order_by("destination")):
        state: State = "shadow" if name in rehearsed else "delivered" if name in sent else "not sent"
        attempt = {}
        if row := queued.get(name):
            state = "parked" if row.due is None else "waiting" if row.reason else "queued"
            attempt = {"attempts": row.attempts, "due": _time(row.due), "error": row.reason}
        delivered = _time(sent[name].time) if name in sent else None
        found.append(Standing(destination=name, state=state, observations=count, delivered=delivered, **attempt))
    return found


def _time(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)
