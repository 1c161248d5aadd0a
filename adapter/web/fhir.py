"""The FHIR routes: DiagnosticReports in, Observations out."""

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool

from adapter.errors import UnreadableError
from adapter.intake import Intake
from adapter.report import Skipped
from adapter.settings import HOOK
from adapter.store import search
from adapter.store.database import Database
from adapter.web import query
from adapter.web.responses import as_fhir, outcome
from fhir_profiles.elements import Json, filled


def routes(database: Database, intake: Intake, limit: int) -> APIRouter:
    router = APIRouter(prefix="/fhir")

    @router.post("/DiagnosticReport")
    @router.put("/DiagnosticReport/{resource_id}")
    async def receive(request: Request) -> Response:
        return await run_in_threadpool(_keep, intake, await _body(request, limit))

    @router.get("/Observation")
    def find(request: Request) -> Response:
        try:
            wanted = query.parse(request.query_params.multi_items())
        except ValueError as error:
            return outcome(400, str(error))
        with database.read() as tx:
            return as_fhir(_searchset(search.find(tx, wanted), request))

    @router.get("/{kind}/{resource_id}")
    def read(kind: str, resource_id: str) -> Response:
        with database.read() as tx:
            resource = search.read(tx, kind, resource_id)
        return as_fhir(resource) if resource else outcome(404, "there is no such resource")

    return router


async def _body(request: Request, limit: int) -> bytes:
    too_long = HTTPException(413, f"the body is over the limit of {limit:,} bytes")
    if int(request.headers.get("Content-Length", 0)) > limit:
        raise too_long
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise too_long
    return bytes(body)


def _keep(intake: Intake, raw: bytes) -> Response:
    """The body is kept whatever it is. It is read here only to tell the sender what will become of it."""
    kept = f"stored as message {intake.keep(HOOK, raw)}"
    reading = intake.read(HOOK, raw)
    if isinstance(reading, UnreadableError):
        return outcome(400, f"{kept} and parked: {reading}")
    if isinstance(reading, Skipped):
        return outcome(202, f"{kept} and skipped: {reading.reason}", "warning")
    if obstacles := [report.obstacle for report in reading if report.obstacle]:
        return outcome(202, f"{kept} and parked: {'; '.join(obstacles)}", "warning")
    return outcome(202, kept, "information")


def _searchset(page: search.Page, request: Request) -> Json:
    links = [{"relation": "self", "url": str(request.url)}]
    if page.next_after:
        links.append({"relation": "next", "url": str(request.url.include_query_params(_after=page.next_after))})
    entries = [
        {"fullUrl": f"{request.base_url}fhir/Observation/{each['id']}", "resource": each, "search": {"mode": "match"}}
        for each in page.observations
    ]
    return {"resourceType": "Bundle", "type": "searchset", "total": page.total, **filled(link=links, entry=entries)}
