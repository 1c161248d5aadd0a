"""The traffic and the queue of each feed and destination. It reads only a day's traffic, and the queues."""

from functools import cache
from typing import Any

from msgspec import Struct
from sqlalchemy import Column, Double, Select, bindparam, case, func, literal, select

from adapter.store.database import Transaction
from adapter.store.schema import messages, outbox, shadows
from adapter.store.schema.core import deliveries, tallies

HOURS = 24

_FAILED = ("waiting", "parked", "refused")


class Flow(Struct, frozen=True, kw_only=True):
    """Times are seconds since the epoch."""

    hourly: list[int]  # messages received or reports delivered, the last 60 minutes last
    latest: float | None
    backlog: int  # on its way, or to be tried again
    failing: int  # of the backlog, those whose last attempt failed
    oldest: float | None  # of the backlog
    parked: int
    error: str | None  # the latest that still stands; it may quote a patient's number
    down: bool = False  # the destination took nothing at the last attempt


def answers(tx: Transaction) -> bool:
    return bool(tx.scalar(select(literal(1))))


def received(tx: Transaction) -> dict[str, int]:
    return {row.feed: row.messages for row in tx.execute(select(tallies).order_by(tallies.c.feed))}


def feed(tx: Transaction, name: str, now: float) -> Flow:
    latest, *hourly = tx.execute(_traffic(messages.c.feed, messages.c.received), {"name": name, "now": now}).one()
    # With `+ ""`, SQLite goes by the few messages in these states, and not by all those of the feed.
    ours = messages.c.feed + "" == name
    query = select(messages.c.state, func.count(), func.min(messages.c.received), func.max(messages.c.id))
    rows = tx.execute(query.where(messages.c.state.in_(("new", "fetching", *_FAILED)), ours).group_by("state")).all()
    coming = [row for row in rows if row.state not in ("parked", "refused")]
    last_failed = max((row[3] for row in rows if row.state in _FAILED), default=0)
    return Flow(
        hourly=hourly,
        latest=latest,
        backlog=sum(row[1] for row in coming),
        failing=sum(row[1] for row in coming if row.state == "waiting"),
        oldest=min((row[2] for row in coming), default=None),
        parked=sum(row[1] for row in rows if row not in coming),
        error=tx.scalar(select(messages.c.reason).filter_by(id=last_failed)),
    )


def destination(tx: Transaction, name: str, now: float, *, shadow: bool) -> Flow:
    done = shadows if shadow else deliveries
    latest, *hourly = tx.execute(_traffic(done.c.destination, done.c.time), {"name": name, "now": now}).one()
    live, failed = outbox.c.due.is_not(None), outbox.c.reason.is_not(None)
    figures = select(
        func.count(),
        func.count(outbox.c.due),
        func.count(case((live & failed, 1))),
        func.min(case((live, outbox.c.queued))),
        func.max(case((outbox.c.pausing & failed, outbox.c.due))),
    )
    count, backlog, failing, oldest, paused = tx.execute(figures.where(outbox.c.destination == name)).one()
    newest_first = func.coalesce(outbox.c.due, outbox.c.queued).desc()
    errors = select(outbox.c.reason).where(outbox.c.destination == name, failed).order_by(newest_first).limit(1)
    return Flow(
        hourly=hourly,
        latest=latest,
        backlog=backlog,
        failing=failing,
        oldest=oldest,
        parked=count - backlog,
        error=tx.scalar(errors) if failing or count > backlog else None,
        down=paused is not None and paused > (latest or 0),
    )


@cache
def _traffic(name: Column[str], time: Column[float]) -> Select[*tuple[Any, ...]]:
    """The latest time, then each hour's count. The last has no end, as another replica's clock may be ahead."""
    ours, now = name == bindparam("name"), bindparam("now", type_=Double)
    hours = [(time > now - 3600 * (ago + 1)) & (time <= now - 3600 * ago) for ago in range(HOURS - 1, 0, -1)]
    counts = [select(func.count()).where(ours, hour).scalar_subquery() for hour in (*hours, time > now - 3600)]
    return select(select(func.max(time)).where(ours).scalar_subquery(), *counts)
