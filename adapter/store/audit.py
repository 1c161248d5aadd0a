"""The audit log. Nothing here changes or removes an entry."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, time
from typing import Any

from msgspec import Struct
from sqlalchemy import ColumnElement, insert, or_, select

from adapter.store.database import Transaction
from adapter.store.schema.access import audit

_EARLIEST, _LATEST = date(1971, 1, 1), date(2999, 1, 1)  # beyond these, local time cannot be worked out everywhere


class Event(Struct, frozen=True, kw_only=True):
    id: int
    at: datetime
    actor: str
    address: str
    action: str
    what: str
    detail: str


class Search(Struct, frozen=True, kw_only=True):
    """`actor` and `text` match any part. Both days are included, and are in the machine's time zone."""

    actor: str | None = None
    action: str | None = None
    text: str | None = None
    since: date | None = None
    until: date | None = None
    before: int | None = None  # an id


def add(tx: Transaction, now: float, actor: str, address: str, action: str, what: str, detail: str) -> None:
    row = {"at": now, "actor": actor, "address": address, "action": str(action), "what": what, "detail": detail}
    tx.execute(insert(audit), row)


def find(tx: Transaction, search: Search, limit: int) -> list[Event]:
    rows = tx.execute(select(audit).where(*_conditions(search)).order_by(audit.c.id.desc()).limit(limit))
    return [_event(**row._asdict()) for row in rows]


def _event(at: float, **rest: Any) -> Event:
    return Event(at=datetime.fromtimestamp(at, UTC), **rest)


def _conditions(search: Search) -> Iterator[ColumnElement[bool]]:
    for words, names in ((search.actor, ["actor"]), (search.text, ["what", "detail", "address"])):
        if words:
            yield or_(*(audit.c[name].icontains(words.strip(), autoescape=True) for name in names))
    if search.action:
        yield audit.c.action == str(search.action)
    if search.since:
        yield audit.c.at >= _moment(search.since, time.min)
    if search.until:
        yield audit.c.at <= _moment(search.until, time.max)
    if search.before:
        yield audit.c.id < search.before


def _moment(day: date, clock: time) -> float:
    return datetime.combine(min(max(day, _EARLIEST), _LATEST), clock).timestamp()
