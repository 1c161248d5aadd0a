"""Finding Observations in the service's own store."""

from collections.abc import Iterator, Mapping
from typing import Literal

from msgspec import Struct, json
from sqlalchemy import ColumnElement, and_, bindparam, delete, func, insert, or_, select, update

from adapter.inbound.times import fhir_time
from adapter.settings import LOCAL
from adapter.store.database import Transaction
from adapter.store.schema import resources, terms
from fhir_profiles.elements import Json

Prefix = Literal["eq", "ne", "gt", "lt", "ge", "le"]

# Built once, as they run for each report.
_ROWS = bindparam("rows", expanding=True, type_=resources.c.number.type)
_FORGET = delete(terms).where(terms.c.number.in_(_ROWS))
_ADD = insert(terms)
_DATE = update(resources).where(resources.c.number.in_(_ROWS))


class Token(Struct, frozen=True, kw_only=True):
    """None matches any system, or any value."""

    name: str
    system: str | None
    value: str | None


class Period(Struct, frozen=True, kw_only=True):
    prefix: Prefix
    start: float
    end: float


class Query(Struct, frozen=True, kw_only=True):
    """Every group of `criteria` must hold, each through any one of its members."""

    criteria: tuple[tuple[Token | Period, ...], ...] = ()
    count: int = 100
    after: int = 0


class Page(Struct, frozen=True, kw_only=True):
    total: int
    observations: list[Json]
    next_after: int | None


def index(tx: Transaction, saved: Mapping[int, Json]) -> None:
    observations = {number: body for number, body in saved.items() if body["resourceType"] == "Observation"}
    if not observations:
        return
    tx.execute(_FORGET, {"rows": [*observations]})
    rows = [
        {"number": number, "name": name, "system": system or "", "value": value}
        for number, body in observations.items()
        for name, system, value in _terms(body)
    ]
    tx.execute(_ADD, rows)
    times = {number: body.get("effectiveDateTime", "") for number, body in observations.items()}
    for time in set(times.values()):
        moment = fhir_time(time)
        same = [number for number in times if times[number] == time]
        start, end = (moment.start.timestamp(), moment.end.timestamp()) if moment else (None, None)
        tx.execute(_DATE, {"rows": same, "effective_start": start, "effective_end": end})


def find(tx: Transaction, query: Query) -> Page:
    """Pages follow row numbers, so writes between two pages neither repeat nor skip a result."""
    matching = and_(_own("Observation"), *(or_(*map(_condition, group)) for group in query.criteria))
    page = select(resources.c.number, resources.c.body).where(matching, resources.c.number > query.after)
    rows = tx.execute(page.order_by(resources.c.number).limit(query.count + 1)).all()
    return Page(
        total=tx.execute(select(func.count()).where(matching)).scalar_one(),
        observations=[json.decode(row.body) for row in rows[: query.count]],
        next_after=rows[-2].number if len(rows) > query.count > 0 else None,
    )


def read(tx: Transaction, kind: str, resource_id: str) -> Json | None:
    rows = tx.execute(select(resources).where(resources.c.id == resource_id))
    return next((json.decode(row.body) for row in rows if (row.destination, row.type) == (LOCAL, kind)), None)


def _own(kind: str) -> ColumnElement[bool]:
    return and_(resources.c.destination == LOCAL, resources.c.type == kind)


def _terms(observation: Json) -> Iterator[tuple[str, str | None, str]]:
    yield "status", "http://hl7.org/fhir/observation-status", observation["status"]
    concepts = {"code": "code", "value-concept": "valueCodeableConcept"}
    for name, element in concepts.items():
        yield from ((name, each["system"], each["code"]) for each in observation.get(element, {}).get("coding", ()))
    yield from (("category", each["system"], each["code"]) for each in observation["category"][0]["coding"])
    subject = observation["subject"]
    if "reference" in subject:
        yield "patient", None, subject["reference"].removeprefix("Patient/")
    if "identifier" in subject:
        yield "patient.identifier", subject["identifier"].get("system"), subject["identifier"]["value"]


def _condition(criterion: Token | Period) -> ColumnElement[bool]:
    if isinstance(criterion, Period):
        return _within(criterion)
    wanted = {"name": criterion.name, "system": criterion.system, "value": criterion.value}
    found = select(terms.c.number).where(*(terms.c[name] == each for name, each in wanted.items() if each is not None))
    return resources.c.number.in_(found)


def _within(period: Period) -> ColumnElement[bool]:
    earlier, later = resources.c.effective_start < period.start, resources.c.effective_end > period.end
    inside = ~(earlier | later)
    tests = {"eq": inside, "ne": ~inside, "gt": later, "lt": earlier, "ge": later | inside, "le": earlier | inside}
    return tests[period.prefix]
