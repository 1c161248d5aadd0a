"""Reading the flat results: a cohort's reports, a page or all of them, and their tally."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, TypeVar, get_args

from msgspec import Struct, json
from sqlalchemy import ColumnElement, Row, Table, and_, exists, func, or_, select

from adapter.research.cohort import Cohort, Family, known
from adapter.results import FlatFinding, FlatRecommendation, FlatScore, FlatTriplet, Result, Study
from adapter.store.database import Transaction
from adapter.store.schema.results import (
    studies,
    study_findings,
    study_injuries,
    study_recommendations,
    study_scores,
    study_triplets,
)

By = Literal["concept", "injury", "modality", "month"]
Condition = ColumnElement[bool]
Has = Callable[[Table, Condition], Condition]  # whether a report has such a row in the table
T = TypeVar("T", bound=Struct)

BATCH = 1000  # reports that a stream holds at a time
COMMON = 100  # pages, above which one is filled sooner by trying the newest reports than by listing all
NEWEST_FIRST = (studies.c.exam_date.desc().nulls_last(), studies.c.number.desc())

_STUDY = select(studies.c.number, *studies.c[Study.__struct_fields__])
_TRIPLETS = json.Decoder(tuple[FlatTriplet, ...])
_IN_SUMMARY = {"present": "positive", "possible": "possible", "absent": "negative"}
_OPEN = ("no_new", "held")


class Page(Struct, frozen=True, kw_only=True):
    total: int  # reports in the whole cohort
    results: list[Result]


class Count(Struct, frozen=True, kw_only=True):
    name: str  # empty for what has no concept, modality or date
    state: str  # empty for a modality or a month
    reports: int


def page(tx: Transaction, cohort: Cohort, limit: int = 50, offset: int = 0) -> Page:
    """The newest exams first, and the undated last."""
    total = size(tx, cohort)
    wanted = _conditions(cohort, _probed if total > COMMON * (offset + limit) else _among(studies.c.number))
    numbers = select(studies.c.number).where(*wanted).order_by(*NEWEST_FIRST).limit(limit).offset(offset)
    rows = tx.execute(_STUDY.where(studies.c.number.in_(numbers)).order_by(*NEWEST_FIRST)).all()
    return Page(total=total, results=_results(tx, rows))


def size(tx: Transaction, cohort: Cohort) -> int:
    return tx.execute(select(func.count()).select_from(studies).where(*_conditions(cohort))).scalar_one()


def stream(tx: Transaction, cohort: Cohort) -> Iterator[Result]:
    """All of the cohort, in the order in which it was stored."""
    query = _STUDY.where(*_conditions(cohort)).order_by(studies.c.number).execution_options(yield_per=BATCH)
    with tx.execute(query) as rows:
        for batch in rows.partitions():
            yield from _results(tx, batch)


def triplets(tx: Transaction, cohort: Cohort) -> Iterator[tuple[FlatTriplet, ...]]:
    """Those of each Chinese report in the cohort."""
    query = select(study_triplets.c.body).join(studies, studies.c.number == study_triplets.c.study)
    with tx.execute(query.where(*_conditions(cohort)).execution_options(yield_per=BATCH)) as rows:
        yield from map(_TRIPLETS.decode, rows.scalars())


def of_report(tx: Transaction, report_id: str) -> Result | None:
    return next(iter(_results(tx, tx.execute(_STUDY.where(studies.c.report_id == report_id)).all())), None)


def tally(tx: Transaction, cohort: Cohort, by: str = "concept") -> list[Count]:
    """How many of the cohort's reports have each value: months in order, the rest with the most frequent first."""
    [by] = known("tally", [by.strip() or "concept"], get_args(By))
    counts = _by_study(tx, cohort, by) if by in ("modality", "month") else _by_finding(tx, cohort, by)
    totals: Counter[str] = Counter()
    for each in counts if by != "month" else ():
        totals[each.name] += each.reports * (each.state in ("", "present", "positive"))
    return sorted(counts, key=lambda each: (-totals[each.name], each.name, -each.reports, each.state))


def _by_study(tx: Transaction, cohort: Cohort, by: str) -> list[Count]:
    column = studies.c.exam_date if by == "month" else studies.c.modality
    counts: Counter[str] = Counter()
    for value, reports in tx.execute(select(column, func.count()).where(*_conditions(cohort)).group_by(column)):
        counts[str(value or "")[: len("2026-03")]] += reports
    return [Count(name=name, state="", reports=reports) for name, reports in counts.items()]


def _by_finding(tx: Transaction, cohort: Cohort, by: str) -> list[Count]:
    table = study_injuries if by == "injury" else study_findings
    query = select(table.c[by], table.c.state, func.count())
    if by == "injury":
        query = query.group_by(table.c.injury, table.c.state)
    else:
        query = query.where(table.c.state.in_(("present", "possible")), ~table.c.repeats)
        query = query.group_by(table.c.state, table.c.concept)
    rows = tx.execute(query.where(*_of_members(table, cohort)))
    return [Count(name=name or "", state=state, reports=reports) for name, state, reports in rows]


def _of_members(table: Table, cohort: Cohort) -> list[Condition]:
    """`studies` is left out if the rows themselves say enough, which spares a second list of the reports."""
    study = table.c.study + 0  # keeps SQLite on the covering index: it would fetch one report's rows after another's
    if cohort.unsigned or len([*_on_study(cohort)]) > 1:
        return [study.in_(select(studies.c.number).where(*_conditions(cohort)))]
    return [table.c.signed, *_on_rows(cohort, _among(study))]


def _results(tx: Transaction, rows: Sequence[Row[Any]]) -> list[Result]:
    numbers = [row.number for row in rows]
    findings = _listed(tx, study_findings, FlatFinding, numbers)
    recommendations = _listed(tx, study_recommendations, FlatRecommendation, numbers)
    scores = _listed(tx, study_scores, FlatScore, numbers)
    blobs = tx.execute(select(study_triplets).where(study_triplets.c.study.in_(numbers)))
    statements = {row.study: _TRIPLETS.decode(row.body) for row in blobs}
    injuries: dict[int, dict[Any, Any]] = defaultdict(dict)
    for row in tx.execute(select(study_injuries).where(study_injuries.c.study.in_(numbers))):
        injuries[row.study][row.injury] = row.state
    return [
        Result(
            study=Study(**dict(zip(Study.__struct_fields__, row[1:], strict=True))),
            findings=tuple(findings[number]),
            injuries=injuries[number],
            recommendations=tuple(recommendations[number]),
            scores=tuple(scores[number]),
            triplets=statements.get(number, ()),
        )
        for number, row in zip(numbers, rows, strict=True)
    ]


def _listed(tx: Transaction, table: Table, record: type[T], numbers: Sequence[int]) -> dict[int, list[T]]:
    found: dict[int, list[T]] = defaultdict(list)
    names = record.__struct_fields__
    query = select(table.c.study, *table.c[names]).where(table.c.study.in_(numbers)).order_by(*table.primary_key)
    for row in tx.execute(query):
        found[row.study].append(record(**dict(zip(names, row[1:], strict=True))))
    return found


def _conditions(cohort: Cohort, has: Has | None = None) -> list[Condition]:
    return [*_on_study(cohort), *_on_rows(cohort, has or _among(studies.c.number))]


def _among(number: ColumnElement[int]) -> Has:
    return lambda table, which: number.in_(select(table.c.study).where(which).correlate(None))


def _probed(table: Table, which: Condition) -> Condition:
    return exists().where(table.c.study == studies.c.number, which)


def _on_rows(cohort: Cohort, has: Has) -> Iterator[Condition]:
    for injury in cohort.injuries:
        yield from _with_injury(cohort, injury, has)
    for family in cohort.concepts:
        yield has(study_findings, _qualified(cohort, _of_family(family, cohort.states)))
    if not (cohort.injuries or cohort.concepts) and (cohort.certainties or cohort.changes or cohort.sides):
        yield has(study_findings, _qualified(cohort, study_findings.c.state.in_(cohort.states)))
    for injury in cohort.without_injuries:
        yield ~has(study_injuries, _summarised(injury, ("positive", "possible", "unsettled")))
    for family in cohort.without_concepts:
        yield ~has(study_findings, _undenied(family))


def _on_study(cohort: Cohort) -> Iterator[Condition]:
    if not cohort.unsigned:
        yield studies.c.signed
    if cohort.without_injuries:
        yield studies.c.head
    if cohort.modalities:
        yield studies.c.modality.in_(cohort.modalities)
    if cohort.sources:
        yield studies.c.source.in_(cohort.sources)
    if cohort.since:
        yield studies.c.exam_date >= cohort.since
    if cohort.until:
        yield studies.c.exam_date <= cohort.until


def _with_injury(cohort: Cohort, injury: str, has: Has) -> Iterator[Condition]:
    """The summary decides. Only the findings know of a change, a side, and what is held or resolved."""
    summarised = _IN_SUMMARY.keys() >= set(cohort.states)
    if summarised:
        yield has(study_injuries, _summarised(injury, [_IN_SUMMARY[state] for state in cohort.states]))
    if not summarised or cohort.changes or cohort.sides:
        which = and_(study_findings.c.state.in_(cohort.states), study_findings.c.injury == injury)
        yield has(study_findings, _qualified(cohort, which))


def _of_family(family: Family, states: Sequence[str]) -> Condition:
    """No subdural hemorrhage does not mean no hemorrhage, so a denial counts only for its own concept."""
    found = and_(study_findings.c.state.in_(states), study_findings.c.concept.in_(family.kinds))
    return found & or_(study_findings.c.state != "absent", study_findings.c.concept == family.key)


def _undenied(family: Family) -> Condition:
    """A report that says "no new hemorrhage" leaves open every kind of hemorrhage."""
    state, concept = study_findings.c.state, study_findings.c.concept
    named = and_(state.in_(("present", "possible", *_OPEN)), concept.in_(family.kinds + family.broader))
    return named & or_(state.in_(_OPEN), concept.not_in(family.broader))


def _qualified(cohort: Cohort, which: Condition) -> Condition:
    qualifiers = ((study_findings.c.change, cohort.changes), (study_findings.c.side, cohort.sides))
    return and_(which, *(column.in_(each) for column, each in qualifiers if each))


def _summarised(injury: str, states: Sequence[str]) -> Condition:
    return and_(study_injuries.c.injury == injury, study_injuries.c.state.in_(states))
