"""The orders that ORU destinations hold. The records belong to `adapter.outbound.oru_orders`."""

from sqlalchemy import delete, insert, select

from adapter.store.database import Transaction
from adapter.store.schema import orders


def standing(tx: Transaction, destination: str, report_id: str) -> bytes | None:
    body: bytes | None = tx.scalar(select(orders.c.body).filter_by(destination=destination, report_id=report_id))
    return body


def save(tx: Transaction, destination: str, report_id: str, body: bytes | None) -> None:
    """None, once the order has been cancelled."""
    key = {"destination": destination, "report_id": report_id}
    tx.execute(delete(orders).filter_by(**key))
    if body:
        tx.execute(insert(orders), key | {"body": body})
