"""Cohorts: the reports that meet some filters, counted, listed and exported."""

from typing import Annotated, Literal, get_args

from fastapi import APIRouter, Depends, Query, Response
from msgspec import Struct

from adapter.modality import MODALITIES
from adapter.research.cohort import INJURIES, Cohort, FilterError, Filters, cohort_of
from adapter.research.export import concepts, long, wide
from adapter.research.wording import described
from adapter.results import Source, State
from adapter.store import cohorts
from adapter.web.console import Action, Entry, Viewer, Visit, as_json, charts, render, returns
from adapter.web.console.answers import PAGE, Format, Limit, Start, export, in_force, refusing
from nlp.labels import Change, Side

NAVIGATION = Entry(title="Cohorts", path="/console/cohorts")

Names = Annotated[tuple[str, ...], Query(description="Repeat it, or put commas between names.")]

_CHOICES = {"injury": INJURIES, "modality": MODALITIES} | {
    name: get_args(kind)
    for name, kind in (("certainty", State), ("change", Change), ("side", Side), ("source", Source))
}

router, api = APIRouter(), APIRouter()


class Tally(Struct, frozen=True, kw_only=True):
    total: int  # reports
    counts: list[cohorts.Count]


def _filters(
    injury: Names = (),
    concept: Names = (),
    without_injury: Names = (),
    without_concept: Names = (),
    certainty: Names = (),
    change: Names = (),
    side: Names = (),
    modality: Names = (),
    source: Names = (),
    since: str = "",
    until: str = "",
    unsigned: bool = False,
) -> Filters:
    return Filters(
        injury=_split(injury),
        concept=_split(concept),
        without_injury=_split(without_injury),
        without_concept=_split(without_concept),
        certainty=_split(certainty),
        change=_split(change),
        side=_split(side),
        modality=_split(modality),
        source=_split(source),
        since=since,
        until=until,
        unsigned=unsigned,
    )


Wanted = Annotated[Filters, Depends(_filters)]


@router.get("/cohorts")
def page(visit: Viewer, wanted: Wanted, by: cohorts.By = "concept", start: Start = 0) -> Response:
    vocabulary = in_force(visit).coder.vocabulary
    form = {"wanted": wanted, "by": by, "choices": _CHOICES, "keys": sorted(vocabulary.concepts)}
    try:
        cohort = cohort_of(wanted, vocabulary)
    except FilterError as error:
        return render(visit, "cohorts.html", 400, error=error, found=None, **form)
    with visit.database.read() as tx:
        found, counts = cohorts.page(tx, cohort, PAGE, start), cohorts.tally(tx, cohort, by)
    visit.audit(Action.SEARCH, "cohort", **described(wanted))
    chart = charts.calendar(counts) if by == "month" else charts.ranking(counts)
    return render(visit, "cohorts.html", error=None, found=found, chart=chart, start=start, concepts=concepts, **form)


@router.get("/cohorts/download")
@api.get("/cohorts/export")
def export_cohort(
    visit: Viewer, wanted: Wanted, shape: Literal["long", "wide"] = "long", format: Format = "csv"
) -> Response:
    """The whole cohort, with a row for each finding (long) or each report (wide)."""
    cohort, table = _cohort(visit, wanted), long if shape == "long" else wide
    return export(visit, f"cohort {shape}", format, lambda tx: table(cohorts.stream(tx, cohort)), **described(wanted))


@api.get("/cohorts", responses=returns(cohorts.Page))
def cohort(visit: Viewer, wanted: Wanted, limit: Limit = PAGE, start: Start = 0) -> Response:
    """The reports that meet the filters, the newest exam first."""
    chosen = _cohort(visit, wanted)
    visit.audit(Action.SEARCH, "cohort", **described(wanted))
    with visit.database.read() as tx:
        return as_json(cohorts.page(tx, chosen, limit, start))


@api.get("/cohorts/tally", responses=returns(Tally))
def tally(visit: Viewer, wanted: Wanted, by: cohorts.By = "concept") -> Response:
    """How many of those reports have each concept, injury, modality or month."""
    chosen = _cohort(visit, wanted)
    visit.audit(Action.SEARCH, "cohort", by=by, **described(wanted))
    with visit.database.read() as tx:
        return as_json(Tally(total=cohorts.size(tx, chosen), counts=cohorts.tally(tx, chosen, by)))


def _cohort(visit: Visit, wanted: Filters) -> Cohort:
    with refusing():
        return cohort_of(wanted, in_force(visit).coder.vocabulary)


def _split(given: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name.strip() for each in given for name in each.split(",") if name.strip())
