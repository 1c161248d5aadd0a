"""Writing the flat results. A report's rows are replaced as a unit."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from msgspec import Struct, json
from msgspec.structs import asdict
from sqlalchemy import bindparam, delete, select

from adapter.results import Result
from adapter.store.bulk import insert_all
from adapter.store.database import Transaction
from adapter.store.schema.results import (
    studies,
    study_findings,
    study_injuries,
    study_recommendations,
    study_scores,
    study_triplets,
)

_AT_ONCE = 5000  # reports; a statement takes a limited number of parameters

# Built once, as they run for each report.
_AMONG = studies.c.report_id.in_(bindparam("reports", expanding=True))
_NUMBERS = select(studies.c.number, studies.c.report_id).where(_AMONG)
_REMOVE = delete(studies).where(_AMONG).returning(studies.c.number)


def replace(tx: Transaction, records: Sequence[Result]) -> None:
    """Of two records of one report, the last counts."""
    for start in range(0, len(records), _AT_ONCE):
        by_report = {each.study.report_id: each for each in records[start : start + _AT_ONCE]}
        remove(tx, by_report)
        insert_all(tx, studies, [asdict(each.study) for each in by_report.values()])
        numbers = tx.execute(_NUMBERS, {"reports": [*by_report]})
        numbered = [(number, by_report[report_id]) for number, report_id in sorted(map(tuple, numbers))]
        insert_all(tx, study_findings, [row for each in numbered for row in _finding_rows(*each)])
        insert_all(tx, study_injuries, [row for each in numbered for row in _injury_rows(*each)])
        insert_all(tx, study_recommendations, [row for n, r in numbered for row in _rows(n, r, r.recommendations)])
        insert_all(tx, study_scores, [row for n, r in numbered for row in _rows(n, r, r.scores)])
        insert_all(
            tx, study_triplets, [{"study": n, "body": json.encode(r.triplets)} for n, r in numbered if r.triplets]
        )


def remove(tx: Transaction, report_ids: Collection[str]) -> None:
    if numbers := tx.scalars(_REMOVE, {"reports": [*report_ids]}).all():
        for table in (study_findings, study_injuries, study_recommendations, study_scores, study_triplets):
            tx.execute(delete(table).where(table.c.study.in_(numbers)))


def coded_with(tx: Transaction, report_id: str) -> str | None:
    """The version of the mappings that the report's rows were made with."""
    version: str | None = tx.scalar(select(studies.c.mappings).filter_by(report_id=report_id))
    return version


def _finding_rows(study: int, result: Result) -> Iterator[dict[str, Any]]:
    seen, signed = set(), result.study.signed
    for position, finding in enumerate(result.findings):
        kind = finding.concept, finding.state
        yield asdict(finding) | {"study": study, "position": position, "signed": signed, "repeats": kind in seen}
        seen.add(kind)


def _rows(study: int, result: Result, records: Sequence[Struct]) -> Iterator[dict[str, Any]]:
    for position, record in enumerate(records):
        yield asdict(record) | {"study": study, "position": position, "signed": result.study.signed}


def _injury_rows(study: int, result: Result) -> list[dict[str, Any]]:
    shared = {"study": study, "signed": result.study.signed}
    return [shared | {"injury": injury, "state": state} for injury, state in result.injuries.items()]
