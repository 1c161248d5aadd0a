"""The sessions of people who are signed in."""

from msgspec import Struct
from sqlalchemy import delete, insert, select, update

from adapter.store.bulk import insert_new
from adapter.store.database import Transaction
from adapter.store.schema.access import sessions, signing_keys, users


class Session(Struct, frozen=True, kw_only=True):
    name: str
    role: str
    started: float
    used: float


def start(tx: Transaction, digest: str, user_id: str, now: float) -> None:
    tx.execute(insert(sessions), {"digest": digest, "user_id": user_id, "started": now, "used": now})
    tx.execute(update(users).filter_by(id=user_id).values(signed_in=now))


def find(tx: Transaction, digest: str) -> Session | None:
    wanted = select(users.c.name, users.c.role, sessions.c.started, sessions.c.used).join_from(sessions, users)
    row = tx.execute(wanted.where(sessions.c.digest == digest)).first()
    return Session(**row._asdict()) if row else None


def note_use(tx: Transaction, digest: str, now: float) -> None:
    tx.execute(update(sessions).filter_by(digest=digest).values(used=now))


def end(tx: Transaction, digest: str) -> None:
    tx.execute(delete(sessions).filter_by(digest=digest))


def expire(tx: Transaction, started_before: float) -> None:
    tx.execute(delete(sessions).where(sessions.c.started < started_before))


def signing_key(tx: Transaction, proposed: str) -> str:
    """The first that was ever proposed."""
    insert_new(tx, signing_keys, [{"name": "console", "value": proposed}])
    return str(tx.scalar(select(signing_keys.c.value).filter_by(name="console")))
