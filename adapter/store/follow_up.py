"""The lists of recommendations and of critical findings."""

from collections.abc import Iterator
from datetime import date
from typing import Any, Generic, Literal, TypeVar

from msgspec import Struct
from sqlalchemy import Select, Table, func, select, true

from adapter.results import FlatRecommendation
from adapter.store.cohorts import BATCH, NEWEST_FIRST, Condition
from adapter.store.database import Transaction
from adapter.store.schema.results import studies, study_findings, study_recommendations

Due = Literal["all", "overdue", "upcoming", "undated"]
T = TypeVar("T", bound=Struct)


class Recommended(FlatRecommendation, frozen=True, kw_only=True):
    report_id: str
    patient_key: str | None
    patient_id: str | None
    accession: str | None
    exam_date: date | None
    source: str
    overdue: bool  # the period has passed; whether the test was done is not known
    seen_again: date | None  # the patient's latest exam of any kind, if there is a later one


class Critical(Struct, frozen=True, kw_only=True):
    report_id: str
    patient_key: str | None
    patient_id: str | None
    accession: str | None
    procedure: str
    exam_date: date | None
    exam_time: str | None
    signed: bool
    finding_id: str
    concept: str | None
    phrase: str | None
    site: str | None
    side: str | None
    state: str
    change: str
    withheld: str | None


class Page(Struct, Generic[T], frozen=True, kw_only=True):
    total: int
    rows: list[T]


def recommendations(tx: Transaction, today: date, due: Due = "all") -> Iterator[Recommended]:
    """Of signed reports: the soonest due first, and the undated last."""
    return _read(tx, Recommended, _recommended(today, _falling(due, today)))


def recommendations_page(
    tx: Transaction, today: date, due: Due = "all", limit: int = 50, offset: int = 0
) -> Page[Recommended]:
    which = _falling(due, today)
    total = _count(tx, study_recommendations, study_recommendations.c.signed, which)
    return Page(total=total, rows=[*_read(tx, Recommended, _recommended(today, which).limit(limit).offset(offset))])


def critical(tx: Transaction) -> Iterator[Critical]:
    """The newest exams first. Unsigned reports and held findings are among them, as they cannot wait."""
    return _read(tx, Critical, _critical())


def critical_page(tx: Transaction, limit: int = 50, offset: int = 0) -> Page[Critical]:
    total = _count(tx, study_findings, study_findings.c.critical.is_not(None))
    return Page(total=total, rows=[*_read(tx, Critical, _critical().limit(limit).offset(offset))])


def _falling(due: Due, today: date) -> Condition:
    last = study_recommendations.c.due_by
    return {"all": true(), "overdue": last < today, "upcoming": last >= today, "undated": last.is_(None)}[due]


def _recommended(today: date, which: Condition) -> Select[Any]:
    own, later = study_recommendations, studies.alias()
    again = select(func.max(later.c.exam_date)).where(
        later.c.patient_key == studies.c.patient_key, later.c.exam_date > studies.c.exam_date
    )
    overdue = own.c.due_by.is_not(None) & (own.c.due_by < today)
    query = _joined(Recommended, own).add_columns(overdue.label("overdue"), again.scalar_subquery().label("seen_again"))
    return query.where(own.c.signed, which).order_by(own.c.due_by.nulls_last(), own.c.study, own.c.position)


def _critical() -> Select[Any]:
    day, arrival = NEWEST_FIRST
    order = (day, studies.c.exam_time.desc().nulls_last(), arrival, study_findings.c.position)
    return _joined(Critical, study_findings).where(study_findings.c.critical.is_not(None)).order_by(*order)


def _joined(record: type[Struct], table: Table) -> Select[Any]:
    columns = {**studies.c, **table.c}
    query = select(*(columns[name] for name in record.__struct_fields__ if name in columns))
    return query.join_from(table, studies, table.c.study == studies.c.number)


def _count(tx: Transaction, table: Table, *conditions: Condition) -> int:
    return tx.execute(select(func.count()).select_from(table).where(*conditions)).scalar_one()


def _read(tx: Transaction, record: type[T], query: Select[Any]) -> Iterator[T]:
    with tx.execute(query.execution_options(yield_per=BATCH)) as rows:
        yield from (record(**row) for row in rows.mappings())
