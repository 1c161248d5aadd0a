"""What an operator asks: how much is queued, what is stuck and why, and to try it again."""

from datetime import UTC, datetime
from typing import Any, Literal

from msgspec import Struct
from sqlalchemy import ColumnElement, Row, Table, exists, func, null, select, update

from adapter.store.database import Transaction
from adapter.store.fetches import retry as retry_fetches
from adapter.store.inbox import UNPURGED
from adapter.store.reports import mark_stale
from adapter.store.schema import messages, outbox, reports, sweeps, versions
from adapter.store.sweeps import retry as retry_sweeps

State = Literal["parked", "refused", "waiting", "skipped"]
Kind = Literal["message", "report", "delivery", "sweep"]

_STOPPED = messages.c.state.in_(("parked", "refused"))
_WAITING = messages.c.state == "waiting"
_COMING = messages.c.state.in_(("new", "fetching"))
# Not `IS NOT NULL`, for which SQLite reads every report.
STALE, TROUBLED = reports.c.stale_since >= 0, reports.c.problem > ""
# A report that is parked because its message is, is listed once, as the message.
_PARKED_REPORT = TROUBLED & ~exists().where(
    versions.c.report_id == reports.c.id, versions.c.message_id == messages.c.id, messages.c.reason == reports.c.problem
)


class Counts(Struct, frozen=True, kw_only=True):
    messages: int
    reports: int
    queued: int  # on its way, with no failure so far
    waiting: int  # failed, and will be tried again
    parked: int  # needs a person
    skipped: int


class Problem(Struct, frozen=True, kw_only=True):
    state: State
    kind: Kind
    id: str
    where: str | None  # the feed or the destination
    accession: str | None
    since: datetime
    reason: str


class Cause(Struct, frozen=True, kw_only=True):
    kind: Kind
    where: str | None
    reason: str
    count: int
    since: float  # of the oldest


def counts(tx: Transaction) -> Counts:
    def count(table: Table, *conditions: ColumnElement[bool]) -> int:
        return tx.execute(select(func.count()).select_from(table).where(*conditions)).scalar_one()

    unplanned = count(messages, _COMING) + count(reports, STALE)
    unfetched = count(messages, _WAITING) + count(sweeps, sweeps.c.reason.is_not(None))
    return Counts(
        messages=count(messages),
        reports=count(reports),
        queued=unplanned + count(outbox, outbox.c.reason.is_(None)),
        waiting=unfetched + count(outbox, outbox.c.reason.is_not(None), outbox.c.due.is_not(None)),
        parked=count(messages, _STOPPED) + count(reports, _PARKED_REPORT) + count(outbox, outbox.c.due.is_(None)),
        skipped=count(messages, messages.c.state == "skipped"),
    )


def problems(tx: Transaction, limit: int, *, skipped: bool = False) -> list[Problem]:
    """The newest first."""
    found = _messages(tx, messages.c.state == "skipped" if skipped else _STOPPED | _WAITING, limit)
    if not skipped:
        found += _reports(tx, limit) + _deliveries(tx, limit) + _sweeps(tx)
    return sorted(found, key=lambda problem: problem.since, reverse=True)[:limit]


def causes(tx: Transaction, limit: int) -> list[Cause]:
    """What needs a person, by its exact reason: the `limit` commonest of each kind."""
    sources: dict[Kind, tuple[Any, ...]] = {
        "message": (messages.c.feed, messages.c.reason, messages.c.received, _STOPPED),
        "report": (None, reports.c.problem, reports.c.planned, _PARKED_REPORT),
        "delivery": (outbox.c.destination, outbox.c.reason, outbox.c.queued, outbox.c.due.is_(None)),
    }
    found = []
    for kind, (place, reason, time, which) in sources.items():
        grouped = [reason] if place is None else [reason, place]
        query = select(func.count(), func.min(time), *grouped).where(which).group_by(*grouped)
        for count, since, text, *where in tx.execute(query.order_by(func.count().desc()).limit(limit)):
            found.append(Cause(kind=kind, where=next(iter(where), None), reason=text, count=count, since=since))
    return found


def planning(tx: Transaction) -> tuple[int, float | None, int]:
    """The reports that wait for the model, since when the first has, and those that are parked."""
    count, since = tx.execute(select(func.count(), func.min(reports.c.stale_since)).where(STALE)).one()
    return count, since, tx.execute(select(func.count()).select_from(reports).where(_PARKED_REPORT)).scalar_one()


def sweep_error(tx: Transaction) -> str | None:
    return next((each.reason for each in _sweeps(tx)), None)


def retry(tx: Transaction, now: float, *, skipped: bool = False) -> int:
    """Queues everything that is parked or waiting. What is still wrong comes back."""
    states = ("parked", "waiting", "skipped") if skipped else ("parked", "waiting")
    retry_fetches(tx, now)
    retry_sweeps(tx, now)
    queued = mark_stale(tx, _PARKED_REPORT, now)
    queued += tx.execute(update(messages).where(messages.c.state.in_(states), UNPURGED).values(state="new")).rowcount
    failed = update(outbox).where(outbox.c.reason.is_not(None))
    return queued + tx.execute(failed.values(due=now, attempts=0, reason=None)).rowcount


def _messages(tx: Transaction, which: ColumnElement[bool], limit: int) -> list[Problem]:
    accession = (
        select(reports.c.accession).join_from(reports, versions).where(versions.c.message_id == messages.c.id).limit(1)
    )
    columns = (messages.c.id, messages.c.reason, messages.c.state, messages.c.received.label("since"))
    query = select(*columns, messages.c.feed, accession.scalar_subquery().label("accession")).where(which)
    rows = tx.execute(query.order_by(messages.c.id.desc()).limit(limit))
    return [_problem(row, row.state, "message", row.feed) for row in rows]


def _reports(tx: Transaction, limit: int) -> list[Problem]:
    columns = (reports.c.id, reports.c.accession, reports.c.problem.label("reason"), reports.c.planned.label("since"))
    rows = tx.execute(select(*columns).where(_PARKED_REPORT).order_by(reports.c.planned.desc()).limit(limit))
    return [_problem(row, "parked", "report", None) for row in rows]


def _deliveries(tx: Transaction, limit: int) -> list[Problem]:
    query = select(outbox, reports.c.id, reports.c.accession, outbox.c.queued.label("since")).join(reports)
    rows = tx.execute(query.where(outbox.c.reason.is_not(None)).order_by(outbox.c.queued.desc()).limit(limit))
    return [_problem(row, "parked" if row.due is None else "waiting", "delivery", row.destination) for row in rows]


def _sweeps(tx: Transaction) -> list[Problem]:
    columns = (sweeps.c.server.label("id"), sweeps.c.watermark.label("since"), null().label("accession"))
    rows = tx.execute(select(*columns, sweeps.c.reason).where(sweeps.c.reason.is_not(None)))
    return [_problem(row, "waiting", "sweep", None) for row in rows]


def _problem(row: Row[*tuple[Any, ...]], state: State, kind: Kind, where: str | None) -> Problem:
    since = datetime.fromtimestamp(row.since, UTC)
    return Problem(
        state=state, kind=kind, id=str(row.id), where=where, accession=row.accession, since=since, reason=row.reason
    )
