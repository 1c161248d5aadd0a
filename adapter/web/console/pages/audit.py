"""The audit log."""

from datetime import date
from itertools import chain, islice
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response
from msgspec.structs import asdict

from adapter.access import audit
from adapter.web.console import Action, Admin, Entry, Role, Visit, as_json, download, render, returns

NAVIGATION = Entry(title="Audit", path="/console/audit", role=Role.ADMIN)
PAGE = 50

router, api = APIRouter(), APIRouter()


def _search(
    who: str | None = None,
    action: Action | None = None,
    text: str | None = None,
    since: date | None = None,
    until: date | None = None,
    before: Annotated[int | None, Query(ge=1, lt=2**63, description="The id of the last entry seen.")] = None,
) -> audit.Search:
    return audit.Search(actor=who, action=action, text=text, since=since, until=until, before=before)


Wanted = Annotated[audit.Search, Depends(_search)]


@router.get("/audit")
def page(visit: Admin, wanted: Wanted) -> Response:
    found = _found(visit, wanted, PAGE + 1)
    older = found[PAGE - 1].id if len(found) > PAGE else None
    return render(visit, "audit.html", events=found[:PAGE], older=older, actions=list(Action))


@router.get("/audit/download")
def as_csv(visit: Admin, wanted: Wanted) -> Response:
    rows = chain([audit.HEADINGS], map(audit.row, audit.events(visit.database, wanted)))
    return download(visit, "audit log", "radobs-audit.csv", rows, **asdict(wanted))


@api.get("/audit", responses=returns(list[audit.Event]))
def audit_log(visit: Admin, wanted: Wanted, limit: Annotated[int, Query(ge=1, le=10_000)] = 100) -> Response:
    """Who viewed, exported or changed what, newest first."""
    return as_json(_found(visit, wanted, limit))


def _found(visit: Visit, wanted: audit.Search, limit: int) -> list[audit.Event]:
    found = list(islice(audit.events(visit.database, wanted, limit), limit))
    visit.audit(Action.SEARCH, "audit log", **asdict(wanted))
    return found
