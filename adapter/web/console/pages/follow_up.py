"""Follow-up: critical findings, recommendations by due date, growing nodules, and a patient's timelines."""

from datetime import date, datetime
from typing import Annotated

from fastapi import APIRouter, Query, Response

from adapter.research import timelines
from adapter.research.cohort import FilterError
from adapter.research.linking import Timeline
from adapter.research.sheets import sheet_of
from adapter.store import follow_up
from adapter.store.follow_up import Critical, Due, Recommended
from adapter.web.console import Action, Entry, Viewer, Visit, as_json, charts, render, returns
from adapter.web.console.answers import PAGE, Format, Limit, Start, export, in_force, refusing

NAVIGATION = Entry(title="Follow-up", path="/console/follow-up")

Patient = Annotated[str, Query(description="A patient's id or key, or the accession number or id of a report.")]

router, api = APIRouter(), APIRouter()


@router.get("/follow-up")
def critical_page(visit: Viewer, start: Start = 0) -> Response:
    return render(visit, "follow_up_critical.html", found=_critical(visit, PAGE, start), start=start)


@router.get("/follow-up/recommendations")
def recommendations_page(visit: Viewer, due: Due = "all", start: Start = 0) -> Response:
    found = _recommended(visit, due, PAGE, start)
    return render(visit, "follow_up_recommendations.html", found=found, due=due, start=start)


@router.get("/follow-up/growing")
def growing_page(visit: Viewer, start: Start = 0) -> Response:
    return render(visit, "follow_up_growing.html", found=_growing(visit, PAGE, start))


@router.get("/follow-up/timelines")
def timelines_page(visit: Viewer, patient: str = "") -> Response:
    try:
        found = _timelines(visit, patient) if patient else None
    except FilterError as error:
        return render(visit, "follow_up_timelines.html", 400, found=None, error=error)
    return render(visit, "follow_up_timelines.html", found=found, error=None, plotted=charts.sizes)


@router.get("/follow-up/download")
@api.get("/follow-up/critical/export")
def export_critical(visit: Viewer, format: Format = "csv") -> Response:
    """All critical findings."""
    return export(visit, "critical findings", format, lambda tx: sheet_of(Critical, follow_up.critical(tx)))


@router.get("/follow-up/recommendations/download")
@api.get("/follow-up/recommendations/export")
def export_recommendations(visit: Viewer, due: Due = "all", format: Format = "csv") -> Response:
    """All recommendations, or those that are overdue, upcoming or undated."""
    return export(
        visit,
        "recommendations",
        format,
        lambda tx: sheet_of(Recommended, follow_up.recommendations(tx, _today(), due)),
        due=due,
    )


@router.get("/follow-up/growing/download")
@api.get("/follow-up/growing/export")
def export_growing(visit: Viewer, format: Format = "csv") -> Response:
    """All growing nodules."""
    words = in_force(visit).coder.vocabulary
    return export(visit, "growing nodules", format, lambda tx: sheet_of(timelines.Growth, timelines.growing(tx, words)))


@router.get("/follow-up/timelines/download")
def export_timelines(visit: Viewer, patient: str, format: Format = "csv") -> Response:
    with refusing():
        found = _timelines(visit, patient)
    return export(visit, "timelines", format, lambda _tx: timelines.as_sheet(found), patient=patient)


@api.get("/follow-up/critical", responses=returns(follow_up.Page[Critical]))
def critical_findings(visit: Viewer, limit: Limit = PAGE, start: Start = 0) -> Response:
    """The newest exams first. This does not replace the radiologist's own call."""
    return as_json(_critical(visit, limit, start))


@api.get("/follow-up/recommendations", responses=returns(follow_up.Page[Recommended]))
def recommendations(visit: Viewer, due: Due = "all", limit: Limit = PAGE, start: Start = 0) -> Response:
    """What radiologists have recommended, the soonest due first."""
    return as_json(_recommended(visit, due, limit, start))


@api.get("/follow-up/growing", responses=returns(timelines.GrowthPage))
def growing_nodules(visit: Viewer, limit: Limit = PAGE, start: Start = 0) -> Response:
    """Pulmonary nodules that are said to be worse, or are larger than before. `next` is the following `start`."""
    return as_json(_growing(visit, limit, start))


@api.get("/follow-up/timelines", responses=returns(list[Timeline]))
def patient_timelines(visit: Viewer, patient: Patient) -> Response:
    """A patient's pulmonary nodules and brain injuries, each across the reports that it is linked in."""
    with refusing():
        return as_json(_timelines(visit, patient))


def _critical(visit: Visit, limit: int, start: int) -> follow_up.Page[Critical]:
    visit.audit(Action.SEARCH, "critical findings")
    with visit.database.read() as tx:
        return follow_up.critical_page(tx, limit, start)


def _recommended(visit: Visit, due: Due, limit: int, start: int) -> follow_up.Page[Recommended]:
    visit.audit(Action.SEARCH, "recommendations", due=due)
    with visit.database.read() as tx:
        return follow_up.recommendations_page(tx, _today(), due, limit, start)


def _growing(visit: Visit, limit: int, start: int) -> timelines.GrowthPage:
    visit.audit(Action.SEARCH, "growing nodules")
    vocabulary = in_force(visit).coder.vocabulary
    with visit.database.read() as tx:
        return timelines.growing_page(tx, vocabulary, limit, start)


def _timelines(visit: Visit, patient: str) -> list[Timeline]:
    vocabulary = in_force(visit).coder.vocabulary
    with visit.database.read() as tx:
        found = timelines.of_patient(tx, patient, vocabulary)
    visit.audit(Action.VIEW, "timelines", asked=patient, patient=found[0][0].patient_id if found else None)
    return found


def _today() -> date:
    return datetime.now().astimezone().date()
