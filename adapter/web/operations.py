"""The operator's routes."""

import time
from typing import Annotated

from fastapi import APIRouter, Path, Query, Response

from adapter.store import inbox, overview
from adapter.store.database import Database
from adapter.web.responses import as_json, outcome


def routes(database: Database) -> APIRouter:
    router = APIRouter(prefix="/api")

    @router.get("/status")
    def status() -> Response:
        with database.read() as tx:
            return as_json(overview.counts(tx))

    @router.get("/problems")
    def problems(limit: Annotated[int, Query(ge=1, le=10_000)] = 100, skipped: bool = False) -> Response:
        with database.read() as tx:
            return as_json(overview.problems(tx, limit, skipped=skipped))

    @router.post("/retry")
    def retry(skipped: bool = False) -> Response:
        with database.write() as tx:
            return as_json({"queued": overview.retry(tx, time.time(), skipped=skipped)})

    @router.get("/messages/{message_id}")
    def message(message_id: Annotated[int, Path(ge=1, lt=2**63)]) -> Response:
        with database.read() as tx:
            raw = inbox.raw(tx, message_id)
        if raw is None:
            return outcome(404, "there is no such message")
        return Response(raw, media_type="application/octet-stream", headers={"Cache-Control": "no-store"})

    return router
