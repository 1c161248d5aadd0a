"""The knowledge network of a cohort's Chinese reports."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response

from adapter.modality import MODALITIES
from adapter.network import files
from adapter.network.graph import Tally
from adapter.research.cohort import FilterError, Filters, cohort_of
from adapter.research.wording import described
from adapter.store import cohorts
from adapter.web.console import Action, Entry, Viewer, Visit, render
from adapter.web.console.answers import in_force, refusing
from adapter.web.console.pages.cohorts import Wanted

NAVIGATION = Entry(title="Network", path="/console/network")

_MEDIA = {"html": "text/html", "graphml": "application/graphml+xml"}

router, api = APIRouter(), APIRouter()


@router.get("/network")
def page(visit: Viewer, wanted: Wanted) -> Response:
    form = {"wanted": wanted, "modalities": MODALITIES, "keys": sorted(in_force(visit).coder.vocabulary.concepts)}
    try:
        tally = _tally(visit, wanted)
    except FilterError as error:
        return render(visit, "network.html", 400, error=error, network=None, **form)
    visit.audit(Action.SEARCH, "network", **described(wanted))
    return render(visit, "network.html", error=None, network=files.drawing(tally) if tally.reports else None, **form)


@router.get("/network/download")
@api.get("/network")
def export_network(
    visit: Viewer,
    wanted: Wanted,
    format: Literal["graphml", "html"] = "graphml",
    threshold: Annotated[int, Query(ge=1, le=10**9, description="Leave out the paths that fewer reports have.")] = 1,
) -> Response:
    """What the cohort's Chinese reports say of each structure, as GraphML or as a page that works offline."""
    with refusing():
        tally = _tally(visit, wanted)
    with refusing(404):
        content = files.WRITERS[f".{format}"](tally, threshold)
    visit.audit(Action.EXPORT, "network", format=format, **described(wanted))
    headers = {"Content-Disposition": f'attachment; filename="radobs-network.{format}"'}
    return Response(content, headers=headers, media_type=_MEDIA[format])


def _tally(visit: Visit, wanted: Filters) -> Tally:
    cohort = cohort_of(wanted, in_force(visit).coder.vocabulary)
    with visit.database.read() as tx:
        return Tally(cohorts.triplets(tx, cohort))
