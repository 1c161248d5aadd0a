"""Which courier may have a request on its way to each destination."""

from sqlalchemy import delete, select

from adapter.store import bulk
from adapter.store.database import Transaction
from adapter.store.schema import senders


def begin(tx: Transaction, destination: str, courier: str, seconds: float) -> None:
    bulk.upsert(tx, senders, [{"destination": destination, "courier": courier, "seconds": seconds}])


def end(tx: Transaction, destination: str) -> None:
    tx.execute(delete(senders).filter_by(destination=destination))


def unfinished(tx: Transaction, destination: str, courier: str) -> float:
    """How long the last request of another courier, which was cut off, may take. 0 if there is none."""
    query = select(senders.c.seconds).where(senders.c.destination == destination, senders.c.courier != courier)
    return tx.scalar(query) or 0
