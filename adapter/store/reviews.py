"""Reviews, and the queue of findings that wait for one."""

from collections.abc import Sequence
from datetime import UTC, date, datetime
from typing import Any

from msgspec import Struct, json
from msgspec.structs import asdict, replace
from sqlalchemy import and_, bindparam, delete, func, select, update

from adapter.review.records import Reason, Review, Waiting
from adapter.store.bulk import insert_all, upsert
from adapter.store.database import Transaction
from adapter.store.schema.results import studies, study_findings
from adapter.store.schema.reviews import queue, reviews

_ROUTINE = 2**52  # added to the place of a finding that is not critical; JavaScript can still count to it
_LOOK_AHEAD = 100  # findings, which is more than one report has waiting

# Built once, as they run for each report.
_MADE = select(reviews.c.body).filter_by(report_id=bindparam("report")).order_by(reviews.c.number)
_WAITING = select(queue).filter_by(report_id=bindparam("report"))


class Queued(Struct, frozen=True, kw_only=True):
    place: int  # pass the last one seen as `after`
    report_id: str
    finding_id: str
    critical: bool
    reason: Reason
    since: datetime
    patient_id: str | None
    accession: str | None
    procedure: str
    exam_date: date | None
    concept: str | None
    phrase: str | None
    certainty: str
    side: str | None
    confidence: float


def of_report(tx: Transaction, report_id: str) -> tuple[Review, ...]:
    return tuple(json.decode(body, type=Review) for body in tx.scalars(_MADE, {"report": report_id}))


def save(tx: Transaction, report_id: str, made: Sequence[Review]) -> None:
    rows = [{"number": each.number, "state": each.state, "body": json.encode(each)} for each in made]
    upsert(tx, reviews, [row | {"report_id": report_id} for row in rows])


def end(tx: Transaction, report_id: str) -> None:
    """When a destination comes to know the report's patient as someone else."""
    open_ones = (each for each in of_report(tx, report_id) if each.state in ("standing", "reopened"))
    save(tx, report_id, [replace(each, state="moved") for each in open_ones])


def reviewed_reports(tx: Transaction, after: str, limit: int) -> list[str]:
    query = select(reviews.c.report_id).distinct().where(reviews.c.report_id > after).filter_by(state="standing")
    return [*tx.scalars(query.order_by(reviews.c.report_id).limit(limit))]


def set_waiting(tx: Transaction, report_id: str, waiting: Sequence[Waiting], now: float) -> None:
    """A finding that still waits keeps its place."""
    wanted = {each.finding_id: asdict(each) for each in waiting}
    for row in tx.execute(_WAITING, {"report": report_id}).all():
        values = wanted.pop(row.finding_id, None)
        if values is None:
            tx.execute(delete(queue).filter_by(number=row.number))
        elif (values["reason"], values["critical"]) != (row.reason, row.critical):
            tx.execute(update(queue).filter_by(number=row.number).values(values))
    insert_all(tx, queue, [values | {"report_id": report_id, "since": now} for values in wanted.values()])


def queued(tx: Transaction, limit: int, after: int = 0) -> list[Queued]:
    """The critical ones first, then the others; each oldest first."""
    first = _part(tx, limit, after, critical=True) if after < _ROUTINE else []
    return first + _part(tx, limit - len(first), after - _ROUTINE, critical=False)


def next_report(tx: Transaction, report_id: str) -> str | None:
    """The report that follows this one in the queue, so that one can be passed over. After the last, the first."""
    own = tx.execute(select(queue.c.number, queue.c.critical).filter_by(report_id=report_id))
    place = min((_place(*each) for each in own), default=0)
    others = (each for after in (place, 0) for each in queued(tx, _LOOK_AHEAD, after) if each.report_id != report_id)
    return next((each.report_id for each in others), None)


def counts(tx: Transaction) -> tuple[int, int]:
    """Of the critical findings that wait, and of the others."""
    critical, others = (tx.scalar(select(func.count()).where(queue.c.critical == each)) for each in (True, False))
    return critical or 0, others or 0


def _part(tx: Transaction, limit: int, after: int, *, critical: bool) -> list[Queued]:
    page = select(queue).where(queue.c.critical == critical, queue.c.number > after)
    some = page.order_by(queue.c.number).limit(limit).subquery()
    own = and_(study_findings.c.study == studies.c.number, study_findings.c.finding_id == some.c.finding_id)
    study = studies.c["patient_id", "accession", "procedure", "exam_date"]
    finding = study_findings.c["concept", "phrase", "certainty", "side", "confidence"]
    query = select(some, *study, *finding).join_from(some, studies, studies.c.report_id == some.c.report_id)
    rows = tx.execute(query.join(study_findings, own).order_by(some.c.number))
    return [_queued(row._asdict()) for row in rows]


def _place(number: int, critical: bool) -> int:
    return number + (0 if critical else _ROUTINE)


def _queued(row: dict[str, Any]) -> Queued:
    place = _place(row.pop("number"), row["critical"])
    return Queued(place=place, since=datetime.fromtimestamp(row.pop("since"), UTC), **row)
