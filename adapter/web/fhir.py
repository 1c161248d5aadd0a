"""The FHIR routes that read: Observations, and what the service can do."""

from fastapi import APIRouter, Request, Response

from adapter.access.roles import Action
from adapter.pipeline import RELEASE
from adapter.store import search
from adapter.web import query
from adapter.web.responses import as_fhir, outcome
from adapter.web.visit import Caller, Viewer
from fhir_profiles import package
from fhir_profiles.elements import Json, filled

router = APIRouter(prefix="/fhir")


@router.get("/metadata")
def capabilities(visit: Caller) -> Response:
    """A sender may read it too, as HAPI's client does before it sends."""
    return as_fhir(_statement(visit.request))


@router.get("/Observation")
def find(visit: Viewer) -> Response:
    parameters = visit.request.query_params.multi_items()
    try:
        wanted = query.parse(parameters)
    except ValueError as error:
        return outcome(400, str(error))
    with visit.database.read() as tx:
        page = search.find(tx, wanted)
    criteria = "&".join(f"{name}={value}" for name, value in parameters)
    visit.audit(Action.SEARCH, "Observation", criteria=criteria, returned=len(page.observations))
    return as_fhir(_searchset(page, visit.request))


@router.get("/{kind}/{resource_id}")
def read(visit: Viewer, kind: str, resource_id: str) -> Response:
    with visit.database.read() as tx:
        resource = search.read(tx, kind, resource_id)
    if not resource:
        return outcome(404, "there is no such resource")
    subject = resource.get("subject", {})
    patient = subject.get("identifier", {}).get("value") or subject.get("reference")
    visit.audit(Action.VIEW, f"{kind} {resource_id}", patient=patient)
    return as_fhir(resource)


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
