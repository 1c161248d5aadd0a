"""Finding messages, and queuing them to be read again."""

from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, time
from typing import Literal

from msgspec import Struct
from sqlalchemy import ColumnElement, and_, func, or_, select, true, union_all, update

from adapter.store.audit import _moment
from adapter.store.database import Transaction
from adapter.store.inbox import UNPURGED
from adapter.store.overview import TROUBLED
from adapter.store.schema import fetches, messages, outbox, reports, versions
from adapter.store.schema.core import message_names

Status = Literal["queued", "read", "undelivered", "waiting", "parked", "refused", "skipped", "purged"]

ANYTHING = "…"  # in the words of an error

_RECEIVED = messages.c.received > 0  # the others stand for an archive's versions, and hold only hashes
_DELIVERIES = versions.join(reports).outerjoin(outbox)
_REPLAYABLE = messages.c.state.in_(("read", "waiting", "parked", "skipped")) & UNPURGED


class Search(Struct, frozen=True, kw_only=True):
    """Numbers match whole and `error` any part, in either case. Days are included, and in the machine's time zone."""

    patient: str | None = None
    accession: str | None = None
    status: Status | None = None
    feed: str | None = None
    since: date | None = None
    until: date | None = None
    error: str | None = None  # of the message, its report or a delivery
    id: int | None = None
    up_to: int | None = None  # an id, to leave out what has come since


class Listed(Struct, frozen=True, kw_only=True):
    id: int
    received: datetime
    feed: str
    status: Status
    error: str | None
    patients: list[str]
    accessions: list[str]
    reports: list[str]
    size: int
    replayable: bool


def find(tx: Transaction, search: Search, limit: int, before: int | None = None) -> list[Listed]:
    """The newest first. `before` is the id of the last one seen."""
    query = select(messages.c.received, messages.c.id).where(*_conditions(search))
    if before:
        seen = tx.scalar(select(messages.c.received).filter_by(id=before)) or 0
        query = query.where(messages.c.received <= seen, or_(messages.c.received < seen, messages.c.id < before))
    query = query.order_by(messages.c.received.desc(), messages.c.id.desc()).limit(limit)
    found = {(row.received, row.id) for way in _with_error(search.error) for row in tx.execute(query.where(way))}
    return _listed(tx, [each for _, each in sorted(found, reverse=True)[:limit]])


def replayable(tx: Transaction, search: Search, limit: int) -> list[int]:
    query = select(messages.c.id).where(*_conditions(search), _REPLAYABLE).limit(limit)
    return sorted({each for way in _with_error(search.error) for each in tx.scalars(query.where(way))})[:limit]


def replay(tx: Transaction, ids: Sequence[int], now: float) -> int:
    """Each keeps its id and its time of arrival, and so its place among the versions. What failed is tried again."""
    chosen = update(messages).where(messages.c.id.in_(ids), _REPLAYABLE)
    queued = tx.scalars(chosen.values(state="new").returning(messages.c.id)).all()
    unfetched = and_(fetches.c.message_id.in_(queued), fetches.c.reason.is_not(None))
    tx.execute(update(fetches).where(unfetched).values(due=now, attempts=0))
    theirs = outbox.c.report_id.in_(select(versions.c.report_id).where(versions.c.message_id.in_(queued)))
    tx.execute(update(outbox).where(theirs, outbox.c.reason.is_not(None)).values(due=now, attempts=0, reason=None))
    return len(queued)


def _conditions(search: Search) -> Iterator[ColumnElement[bool]]:
    yield messages.c.received >= _moment(search.since, time.min) if search.since else _RECEIVED
    if search.until:
        yield messages.c.received <= _moment(search.until, time.max)
    for kind, value in (("patient", search.patient), ("accession", search.accession)):
        if value:
            named = select(message_names.c.message_id).filter_by(kind=kind, folded=value.strip().casefold())
            yield messages.c.id.in_(named)
    if search.status:
        yield _in_status(search.status)
    if search.feed:
        yield messages.c.feed == search.feed
    if search.id:
        yield messages.c.id == search.id
    if search.up_to:
        yield messages.c.id <= search.up_to


def _in_status(status: Status) -> ColumnElement[bool]:
    if status == "queued":
        return messages.c.state.in_(("new", "fetching"))
    if status not in ("read", "undelivered"):
        return messages.c.state == status
    if status == "read":
        own = select(reports.c.id).select_from(_DELIVERIES).where(versions.c.message_id == messages.c.id)
        return (messages.c.state == "read") & ~own.where(TROUBLED | outbox.c.report_id.is_not(None)).exists()
    behind = union_all(select(reports.c.id).where(TROUBLED), select(outbox.c.report_id))
    held_up = select(versions.c.message_id).where(versions.c.report_id.in_(behind))
    return (messages.c.state + "" == "read") & messages.c.id.in_(held_up)  # `+ ""` keeps SQLite off that index


def _with_error(words: str | None) -> list[ColumnElement[bool]]:
    """Either will do. They are asked apart, as with `OR` neither database would use an index."""
    if not words:
        return [true()]
    literal = words.strip().replace("/", "//").replace("%", "/%").replace("_", "/_")
    pattern = f"%{literal.replace(ANYTHING, '%', 12)}%"
    stopped = messages.c.state.in_(("waiting", "parked", "refused", "skipped"))
    stuck = union_all(
        select(reports.c.id).where(TROUBLED, reports.c.problem.ilike(pattern, escape="/")),
        select(outbox.c.report_id).where(outbox.c.reason.ilike(pattern, escape="/")),
    )
    held_up = select(versions.c.message_id).where(versions.c.report_id.in_(stuck))
    return [stopped & messages.c.reason.ilike(pattern, escape="/"), messages.c.id.in_(held_up)]


def _listed(tx: Transaction, ids: Sequence[int]) -> list[Listed]:
    names, (owners, troubles) = _names(tx, ids), _reports(tx, ids)
    columns = [messages.c[name] for name in ("id", "received", "feed", "state", "reason")]
    query = select(*columns, func.length(messages.c.raw).label("size"), _REPLAYABLE.label("replayable"))
    rows = {row.id: row for row in tx.execute(query.where(messages.c.id.in_(ids)))}
    return [
        Listed(
            id=row.id,
            received=datetime.fromtimestamp(row.received, UTC),
            feed=row.feed,
            status=_status(row.state, row.id in troubles) if row.size or row.state == "refused" else "purged",
            error=row.reason or troubles.get(row.id),
            patients=names.get((row.id, "patient"), []),
            accessions=names.get((row.id, "accession"), []),
            reports=list(dict.fromkeys(owners.get(row.id, []))),
            size=row.size,
            replayable=row.replayable,
        )
        for row in map(rows.__getitem__, ids)
    ]


def _status(state: Literal["new", "fetching"] | Status, troubled: bool) -> Status:
    if state == "new" or state == "fetching":
        return "queued"
    return "undelivered" if state == "read" and troubled else state


def _names(tx: Transaction, ids: Sequence[int]) -> dict[tuple[int, str], list[str]]:
    names: dict[tuple[int, str], list[str]] = {}
    query = select(message_names).where(message_names.c.message_id.in_(ids))
    for row in tx.execute(query.order_by(message_names.c.message_id, message_names.c.position)):
        names.setdefault((row.message_id, row.kind), []).append(row.value)
    return names


def _reports(tx: Transaction, ids: Sequence[int]) -> tuple[dict[int, list[str]], dict[int, str]]:
    """Each message's reports, and what holds one of them up."""
    owners: dict[int, list[str]] = {}
    troubles: dict[int, str] = {}
    query = select(versions.c.message_id, reports.c.id, reports.c.problem, outbox.c.destination, outbox.c.reason)
    query = query.select_from(_DELIVERIES).where(versions.c.message_id.in_(ids))
    for row in tx.execute(query.order_by(versions.c.message_id, versions.c.position)):
        owners.setdefault(row.message_id, []).append(row.id)
        if row.problem or row.reason:
            troubles[row.message_id] = row.problem or f"delivery to {row.destination}: {row.reason}"
        elif row.destination:
            troubles.setdefault(row.message_id, f"in the queue of {row.destination}")
    return owners, troubles
