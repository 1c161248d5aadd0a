"""Reading the mappings: the site's rules, every key's codes, and the history."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response

from adapter.mapping import listing, versions
from adapter.mapping.versions import Version
from adapter.store import overlays
from adapter.web.console import Action, Entry, Viewer, Visit, as_json, render, returns
from adapter.web.console.answers import PAGE, Limit, Start, attachment, in_force, refusing
from mappings import files, overlay

NAVIGATION = Entry(title="Mappings", path="/console/mappings")

Number = Annotated[int | None, Query(ge=0, description="By default the one in force.")]

router, api = APIRouter(), APIRouter()


@router.get("/mappings")
def rules(visit: Viewer, search: str = "", start: Start = 0) -> Response:
    version = in_force(visit)
    places = {rule: place for place, rule in enumerate(version.rules)}
    found = listing.rules(version.rules, search)
    return render(visit, "mappings.html", version=version, found=found, places=places, start=start, size=PAGE)


@router.get("/mappings/keys")
def keys(visit: Viewer, search: str = "", start: Start = 0) -> Response:
    version = in_force(visit)
    own = {(rule.kind, rule.key, rule.system) for rule in version.rules}
    with refusing():
        found = listing.keys(version.coder, search)
    return render(visit, "mappings_keys.html", version=version, found=found, own=own, start=start, size=PAGE)


@router.get("/mappings/history")
def history(visit: Viewer, start: Start = 0) -> Response:
    return render(
        visit, "mappings_history.html", version=in_force(visit), found=_history(visit), start=start, size=PAGE
    )


@router.get("/mappings/history/{number}")
def edition(visit: Viewer, number: int) -> Response:
    after, before = stored(visit, number), stored(visit, max(number - 1, 0))
    differences = overlay.differences(before.rules, after.rules)
    return render(visit, "mappings_version.html", version=in_force(visit), number=number, differences=differences)


@router.get("/mappings/download")
@api.get("/mappings/export")
def export_rules(
    visit: Viewer, format: Literal["xlsx", "csv", "json"] = "xlsx", shipped: bool = False, version: Number = None
) -> Response:
    """The site's rules as a file that can be uploaded again. `json` is a FHIR ConceptMap, which holds only codes."""
    chosen = stored(visit, version)
    name = f"radobs-mappings-{chosen.number}.{format}"
    visit.audit(Action.EXPORT, f"mappings version {chosen.number}", format=format)
    return attachment(name, [files.write(overlay.with_shipped_codes(chosen.rules) if shipped else chosen.rules, name)])


@api.get("/mappings", responses=returns(Version))
def site_rules(visit: Viewer, search: str = "", version: Number = None) -> Response:
    """A version's number, and those of its rules that hold the text."""
    chosen = stored(visit, version)
    return as_json(Version(number=chosen.number, rules=tuple(listing.rules(chosen.rules, search))))


@api.get("/mappings/keys", responses=returns(list[listing.Key]))
def coded_keys(visit: Viewer, search: str = "", limit: Limit = PAGE) -> Response:
    """Concepts, sites, attributes and values, with the codes in force."""
    with refusing():
        return as_json(listing.keys(in_force(visit).coder, search)[:limit])


@api.get("/mappings/history", responses=returns(list[overlays.Edition]))
def editions(visit: Viewer) -> Response:
    """The versions. The first is in force."""
    return as_json(_history(visit))


def stored(visit: Visit, number: int | None) -> Version:
    with refusing(404):
        return versions.stored(visit.database, number)


def _history(visit: Visit) -> list[overlays.Edition]:
    with visit.database.read() as tx:
        return overlays.history(tx)
