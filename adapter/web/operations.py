"""The operator's routes."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from adapter import monitoring
from adapter.access.roles import Action
from adapter.store import overview
from adapter.web.responses import as_json, returns
from adapter.web.visit import Admin, Viewer

router = APIRouter(prefix="/api")


@router.get("/status", responses=returns(overview.Counts))
def status(visit: Viewer) -> Response:
    with visit.database.read() as tx:
        return as_json(overview.counts(tx))


@router.get("/problems", responses=returns(list[overview.Problem]))
def problems(visit: Viewer, limit: Annotated[int, Query(ge=1, le=10_000)] = 100, skipped: bool = False) -> Response:
    with visit.database.read() as tx:
        found = overview.problems(tx, limit, skipped=skipped)
    visit.audit(Action.SEARCH, "skipped messages" if skipped else "problems", returned=len(found))
    return as_json(found)


@router.post("/retry", responses=returns(dict[str, int]))
def retry(visit: Admin, skipped: bool = False) -> Response:
    return as_json({"queued": monitoring.retry(visit.database, visit.who, skipped=skipped)})
