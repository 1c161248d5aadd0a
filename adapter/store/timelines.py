"""The pulmonary nodules and brain injuries of signed reports."""

from collections.abc import Collection, Iterator
from typing import Any

from sqlalchemy import Select, exists, or_, select

from adapter.research.linking import NODULES, Point
from adapter.store.cohorts import NEWEST_FIRST, Condition
from adapter.store.database import Transaction
from adapter.store.schema.results import studies, study_findings

BATCH = 100

_SEEN = ("present", "possible")
# The label also covers consolidation and opacities, which are followed only where they are measured.
_NODULE = study_findings.c.pulmonary_nodular & (
    study_findings.c.concept.in_(NODULES) | study_findings.c.size_mm.is_not(None)
)


def patient_keys(tx: Transaction, name: str) -> list[str]:
    """Of everyone with this key or patient id, or with a report of this accession number or id."""
    named = or_(*(column == name for column in studies.c["patient_key", "patient_id", "accession", "report_id"]))
    return sorted(filter(None, tx.scalars(select(studies.c.patient_key).where(named).distinct())))


def points(tx: Transaction, keys: Collection[str]) -> list[Point]:
    followed = or_(_NODULE, study_findings.c.injury.is_not(None))
    # Not `state IN`, for which SQLite would go through that index and so through every patient's findings.
    seen = (study_findings.c.state + "").in_((*_SEEN, "resolved"))
    return [Point(**row) for row in tx.execute(_points(studies.c.patient_key.in_(keys), followed, seen)).mappings()]


def may_have_grown(tx: Transaction, offset: int) -> Iterator[list[Point]]:
    """Batches of nodules, the newest first, that are said to be worse or whose patient has had a smaller one."""
    other, smaller = studies.alias(), study_findings.alias()
    had_smaller = exists().where(
        other.c.patient_key == studies.c.patient_key,
        other.c.exam_date <= studies.c.exam_date,
        other.c.number != studies.c.number,
        smaller.c.study == other.c.number,
        smaller.c.pulmonary_nodular,
        smaller.c.size_mm < study_findings.c.size_mm,
    )
    seen, worse = (study_findings.c.state + "").in_(_SEEN), study_findings.c.change == "worse"
    # The small index of nodules rules most reports out before their rows are read.
    listed = select(study_findings.c.study).where(study_findings.c.pulmonary_nodular).correlate(None)
    query = _points((studies.c.number + 0).in_(listed), _NODULE, seen, or_(worse, had_smaller))
    query = query.order_by(*NEWEST_FIRST, study_findings.c.position).offset(offset)
    with tx.execute(query.execution_options(yield_per=BATCH)) as rows:
        for batch in rows.mappings().partitions():
            yield [Point(**row) for row in batch]


def _points(*conditions: Condition) -> Select[Any]:
    columns = (studies.c[name] if name in studies.c else study_findings.c[name] for name in Point.__struct_fields__)
    # The sum makes SQLite start from the reports, in the order of their index, so that a page stops early.
    return select(*columns).where(study_findings.c.study == studies.c.number + 0, studies.c.signed, *conditions)
