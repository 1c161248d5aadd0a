"""The mappings and the stored reports: what has no code, and what remapping changes."""

from functools import partial
from typing import Literal
from weakref import WeakKeyDictionary

from fastapi import APIRouter, HTTPException, Response
from msgspec import Struct
from msgspec.structs import asdict

from adapter.access.roles import Actor
from adapter.mapping import editing, remap, scans, worklist
from adapter.mapping.scans import Scan
from adapter.web.console import Action, Admin, Viewer, Visit, as_json, redirect, render, returns
from adapter.web.console.answers import PAGE, Limit, Start, attachment, in_force, refusing
from adapter.web.console.pages.mappings_changes import Number
from mappings import files

REMAP = "/console/mappings/remap"

_WATCHING: WeakKeyDictionary[Scan[list[worklist.Unmapped]], set[Actor]] = WeakKeyDictionary()

router, api = APIRouter(), APIRouter()


class Scanned(Struct, frozen=True, kw_only=True):
    done: bool
    examined: int  # reports
    problem: str | None


class Worklist(Scanned, frozen=True, kw_only=True):
    phrases: list[worklist.Unmapped]


class Counted(remap.Effect, frozen=True, kw_only=True):
    observations: int


class Remapping(Scanned, frozen=True, kw_only=True):
    applying: bool  # else it is a preview
    affected: int  # reports
    effects: list[Counted]


@router.get("/mappings/unmapped")
def unmapped(visit: Viewer, start: Start = 0) -> Response:
    scan = _worklist(visit)
    shown = {"scan": scan, "found": scan.found or [], "start": start, "size": PAGE}
    return render(visit, "mappings_unmapped.html", version=in_force(visit), **shown)


@router.get("/mappings/unmapped/download")
def worklist_file(visit: Viewer, format: Literal["xlsx", "csv"] = "xlsx") -> Response:
    scan, name = scans.current(visit.database, "worklist"), f"radobs-unmapped.{format}"
    if not (scan and scan.ended and not scan.problem):
        return redirect(visit, "/console/mappings/unmapped", "Download it once the list is complete.", "warn")
    visit.audit(Action.EXPORT, "unmapped phrases", format=format)
    return attachment(name, [files.write_table(worklist.as_rules(scan.found or []), name)])


@router.get("/mappings/draft/{key}")
def draft_effects(visit: Admin, key: str) -> Response:
    scan = scans.current(visit.database, "draft")
    return render(visit, "mappings_draft.html", scan=scan if scan and scan.key == key else None)


@router.get("/mappings/remap")
def remap_page(visit: Viewer) -> Response:
    scan, applying = _remapping(visit)
    return render(visit, "mappings_remap.html", version=in_force(visit), scan=scan, applying=applying)


@router.post("/mappings/remap")
def start_remap(visit: Admin, base: Number) -> Response:
    _apply(visit, base)
    return redirect(visit, REMAP)


@api.get("/mappings/unmapped", responses=returns(Worklist))
def unmapped_phrases(visit: Viewer, limit: Limit = PAGE) -> Response:
    """What has no code, the most frequent first. Ask again until it is `done`. The examples are report text."""
    scan = _worklist(visit)
    return as_json(Worklist(**asdict(_state(scan)), phrases=(scan.found or [])[:limit]))


@api.get("/mappings/remap", responses=returns(Remapping))
def remapping(visit: Viewer) -> Response:
    """What remapping past reports would change, or how far it is. Ask again until it is `done`."""
    return as_json(_summary(*_remapping(visit)))


@api.post("/mappings/remap", responses=returns(Remapping))
def remap_reports(visit: Admin, base: int) -> Response:
    """Starts to bring past reports to the version `base`, which must be in force. Changes go to the destinations."""
    return as_json(_summary(_apply(visit, base), applying=True))


def _worklist(visit: Visit) -> Scan[list[worklist.Unmapped]]:
    """The page refreshes itself while the scan runs, which is one view in the audit log."""
    with refusing():
        coder = in_force(visit).coder
    scan = scans.ensure(visit.database, "worklist", coder.version, partial(worklist.unmapped, visit.database, coder))
    watching = _WATCHING.setdefault(scan, set())
    if scan.ended or visit.who not in watching:
        visit.audit(Action.VIEW, "unmapped phrases")
        watching.add(visit.who)
    return scan


def _remapping(visit: Visit) -> tuple[Scan[remap.Summary], bool]:
    """The remapping to the version in force if there has been one, else its preview."""
    version, applied = in_force(visit), scans.current(visit.database, "remap")
    if applied and applied.key == str(version.number):
        return applied, True
    with refusing():
        work = partial(remap.preview, visit.database, version.coder)
    return scans.ensure(visit.database, "preview", str(version.number), work), False


def _apply(visit: Visit, base: int) -> Scan[remap.Summary]:
    if (number := in_force(visit).number) != base:
        raise HTTPException(409, f"version {number} was stored meanwhile: see what it would change, and try again")
    if preview := scans.current(visit.database, "preview"):
        preview.replaced = True
    work = partial(editing.remap_past, visit.database, visit.who)
    return scans.ensure(visit.database, "remap", str(base), work, again=True)


def _state(scan: Scan[remap.Summary] | Scan[list[worklist.Unmapped]]) -> Scanned:
    return Scanned(done=scan.ended is not None, examined=scan.examined, problem=scan.problem)


def _summary(scan: Scan[remap.Summary], applying: bool) -> Remapping:
    state, found = asdict(_state(scan)), scan.found
    effects = [Counted(**asdict(each), observations=n) for each, n in (found.effects.most_common() if found else ())]
    return Remapping(**state, applying=applying, affected=found.affected if found else 0, effects=effects)
