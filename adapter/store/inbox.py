"""Messages, as they arrived."""

import hashlib
from typing import Literal

from msgspec import Struct
from sqlalchemy import bindparam, insert, select, update

from adapter.store.database import Transaction
from adapter.store.schema import messages
from adapter.store.text import encoded

State = Literal["new", "fetching", "waiting", "read", "skipped", "parked"]

# Built once, as the sender waits for them.
_FIND = select(messages.c.id).where(messages.c.feed == bindparam("feed"), messages.c.digest == bindparam("digest"))
_ADD = insert(messages).returning(messages.c.id)


class Message(Struct, frozen=True, kw_only=True):
    id: int
    feed: str
    raw: bytes


def add(tx: Transaction, feed: str, raw: bytes, now: float, refusal: str | None = None) -> int:
    """A resend of the same bytes is the same message. A refused fragment never stands in for a whole one."""
    key = {"feed": feed, "digest": hashlib.sha256(raw + encoded(refusal or "")).hexdigest()}
    row = key | {"raw": raw, "received": now, "state": "refused" if refusal else "new", "reason": refusal}
    return int(tx.scalar(_FIND, key) or tx.execute(_ADD, row).scalar_one())


def unread(tx: Transaction, limit: int) -> list[Message]:
    query = select(messages).where(messages.c.state == "new").order_by(messages.c.id).limit(limit)
    return [Message(id=row.id, feed=row.feed, raw=row.raw) for row in tx.execute(query)]


def mark(tx: Transaction, message_id: int, state: State, reason: str | None) -> None:
    tx.execute(update(messages).where(messages.c.id == message_id).values(state=state, reason=reason))


def raw(tx: Transaction, message_id: int) -> bytes | None:
    data: bytes | None = tx.scalar(select(messages.c.raw).where(messages.c.id == message_id))
    return data
