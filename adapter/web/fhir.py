"""The FHIR routes that read: Observations, and what the service can do."""

from fastapi import APIRouter, Request, Response

from adapter.pipeline import RELEASE
from adapter.store import search
from adapter.store.database import Database
from adapter.web import query
from adapter.web.responses import as_fhir, outcome
from fhir_profiles import package
from fhir_profiles.elements import Json, filled


def routes(database: Database) -> APIRouter:
    router = APIRouter(prefix="/fhir")

    @router.get("/metadata")
    def capabilities(request: Request) -> Response:
        return as_fhir(_statement(request))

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


def _statement(request: Request) -> Json:
    """As an instance it is not the definition that the package holds, so it drops that one's URL."""
    statement = package.compiled("CapabilityStatement-radobs-service")
    return {name: value for name, value in statement.items() if name not in ("id", "url", "version")} | {
        "kind": "instance",
        "instantiates": [statement["url"]],
        "software": statement["software"] | {"version": RELEASE},
        "implementation": {"description": statement["title"], "url": f"{request.base_url}fhir"},
    }


def _searchset(page: search.Page, request: Request) -> Json:
    links = [{"relation": "self", "url": str(request.url)}]
    if page.next_after:
        links.append({"relation": "next", "url": str(request.url.include_query_params(_after=page.next_after))})
    entries = [
        {"fullUrl": f"{request.base_url}fhir/Observation/{each['id']}", "resource": each, "search": {"mode": "match"}}
        for each in page.observations
    ]
    return {"resourceType": "Bundle", "type": "searchset", "total": page.total, **filled(link=links, entry=entries)}
