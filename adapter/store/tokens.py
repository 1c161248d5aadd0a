"""The named tokens of machines."""

from msgspec import Struct
from sqlalchemy import delete, exists, insert, select, update

from adapter.store.database import Transaction
from adapter.store.schema.access import tokens

_SHOWN = select(tokens.c.name, tokens.c.role, tokens.c.created, tokens.c.used)


class Token(Struct, frozen=True, kw_only=True):
    name: str
    role: str
    created: float
    used: float | None


def every(tx: Transaction) -> list[Token]:
    return [Token(**row._asdict()) for row in tx.execute(_SHOWN.order_by(tokens.c.name))]


def find(tx: Transaction, digest: str) -> Token | None:
    row = tx.execute(_SHOWN.where(tokens.c.digest == digest)).first()
    return Token(**row._asdict()) if row else None


def add(tx: Transaction, name: str, digest: str, role: str, now: float) -> bool:
    """False if the name is taken."""
    if tx.scalar(select(exists().where(tokens.c.name == name))):
        return False
    tx.execute(insert(tokens), {"name": name, "digest": digest, "role": str(role), "created": now})
    return True


def note_use(tx: Transaction, name: str, now: float) -> None:
    tx.execute(update(tokens).filter_by(name=name).values(used=now))


def remove(tx: Transaction, name: str) -> bool:
    return bool(tx.execute(delete(tokens).filter_by(name=name)).rowcount)
