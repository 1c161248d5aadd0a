"""Messages, as they arrived."""

import hashlib
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct
from sqlalchemy import bindparam, delete, func, insert, select, update

from adapter.store import bulk
from adapter.store.database import Transaction
from adapter.store.schema import messages
from adapter.store.schema.core import message_names, tallies
from adapter.store.text import encoded

State = Literal["new", "fetching", "waiting", "read", "skipped", "parked", "purged"]
Name = tuple[Literal["patient", "accession"], str]

UNPURGED = func.length(messages.c.raw) > 0

# Built once, as senders wait for them.
_FIND = select(messages.c.id).where(messages.c.feed == bindparam("feed"), messages.c.digest == bindparam("digest"))
_ADD = insert(messages).returning(messages.c.id)
_TALLY = update(tallies).where(tallies.c.feed == bindparam("name")).values(messages=tallies.c.messages + 1)
_MARK = update(messages).where(messages.c.id == bindparam("message"))
_UNNAME = delete(message_names).filter_by(message_id=bindparam("message"))


class Message(Struct, frozen=True, kw_only=True):
    id: int
    feed: str
    raw: bytes
    received: float


def add(tx: Transaction, feed: str, raw: bytes, now: float, refusal: str | None = None) -> int:
    """A resend of the same bytes is the same message. A refused fragment never stands in for a whole one."""
    key = {"feed": feed, "digest": hashlib.sha256(raw + encoded(refusal or "")).hexdigest()}
    row = key | {"raw": raw, "received": now, "state": "refused" if refusal else "new", "reason": refusal}
    if known := tx.scalar(_FIND, key):
        return int(known)
    if now and not tx.execute(_TALLY, {"name": feed}).rowcount:  # an archive's versions have no time, and no feed
        tx.execute(insert(tallies), {"feed": feed, "messages": 1})
    return int(tx.execute(_ADD, row).scalar_one())


def unread(tx: Transaction, limit: int) -> list[Message]:
    query = select(messages).where(messages.c.state == "new").order_by(messages.c.id).limit(limit)
    return [Message(id=row.id, feed=row.feed, raw=row.raw, received=row.received) for row in tx.execute(query)]


def mark(tx: Transaction, message_id: int, state: State, reason: str | None) -> None:
    tx.execute(_MARK, {"message": message_id, "state": state, "reason": reason})


def name(tx: Transaction, message_id: int, names: Iterable[Name]) -> None:
    """Sets the numbers that a search finds it by."""
    tx.execute(_UNNAME, {"message": message_id})
    rows = [
        {"message_id": message_id, "position": position, "kind": kind, "value": value, "folded": value.casefold()}
        for position, (kind, value) in enumerate(dict.fromkeys(names))
    ]
    bulk.insert_all(tx, message_names, rows)


def raw(tx: Transaction, message_id: int) -> bytes | None:
    data: bytes | None = tx.scalar(select(messages.c.raw).where(messages.c.id == message_id))
    return data
