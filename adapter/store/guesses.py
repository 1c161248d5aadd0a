"""How often a password has been guessed at, lately."""

from sqlalchemy import delete, update

from adapter.store.bulk import insert_new
from adapter.store.database import Transaction
from adapter.store.schema.access import guesses


def count(tx: Transaction, key: str, expires: float) -> tuple[int, float]:
    """The number of this guess, and when the count ends: `expires`, if it is the first."""
    insert_new(tx, guesses, [{"key": key, "number": 0, "expires": expires}])
    one_more = update(guesses).filter_by(key=key).values(number=guesses.c.number + 1)
    row = tx.execute(one_more.returning(guesses)).one()
    return row.number, row.expires


def uncount(tx: Transaction, key: str) -> None:
    tx.execute(update(guesses).filter_by(key=key).values(number=guesses.c.number - 1))


def forget(tx: Transaction, key: str) -> None:
    tx.execute(delete(guesses).filter_by(key=key))


def expire(tx: Transaction, now: float) -> None:
    tx.execute(delete(guesses).where(guesses.c.expires <= now))
