"""What the page of a report needs beyond its history."""

from datetime import UTC, datetime

from msgspec import Struct, json
from sqlalchemy import select

from adapter.store.database import Transaction
from adapter.store.schema import analyses, outbox, reports
from nlp.analysis import Analysis


class Standing(Struct, frozen=True, kw_only=True):
    stale: bool  # it waits for the planner
    problem: str | None
    analysis: Analysis | None  # the last one made, which may be of an earlier text


class Behind(Struct, frozen=True, kw_only=True):
    since: datetime
    attempts: int
    parked: bool
    reason: str | None


def standing(tx: Transaction, report_id: str) -> Standing | None:
    query = select(reports, analyses.c.body).outerjoin(analyses).where(reports.c.id == report_id)
    if (row := tx.execute(query).first()) is None:
        return None
    analysis = json.decode(row.body, type=Analysis) if row.body else None
    return Standing(stale=row.stale_since is not None, problem=row.problem, analysis=analysis)


def behind(tx: Transaction, report_id: str, destination: str) -> Behind | None:
    if (row := tx.execute(select(outbox).filter_by(destination=destination, report_id=report_id)).first()) is None:
        return None
    since = datetime.fromtimestamp(row.queued, UTC)
    return Behind(since=since, attempts=row.attempts, parked=row.due is None, reason=row.reason)
