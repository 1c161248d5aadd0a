"""The operator's routes."""

import time
from typing import Annotated

from fastapi import APIRouter, Path, Query, Response

from adapter.access import audit
from adapter.access.roles import Action
from adapter.store import inbox, overview
from adapter.web.responses import as_json, outcome, returns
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
    with visit.database.write() as tx:
        queued = overview.retry(tx, time.time(), skipped=skipped)
        audit.record(tx, visit.who, Action.CHANGE, "queues", retried=queued)
    return as_json({"queued": queued})


@router.get("/messages/{message_id}")
def message(visit: Viewer, message_id: Annotated[int, Path(ge=1, lt=2**63)]) -> Response:
    with visit.database.read() as tx:
        raw = inbox.raw(tx, message_id)
    if raw is None:
        return outcome(404, "there is no such message")
    visit.audit(Action.VIEW, f"message {message_id}")
    return Response(raw, media_type="application/octet-stream")
