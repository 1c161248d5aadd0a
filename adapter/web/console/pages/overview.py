"""The first page: what needs a person, then each feed and destination."""

from fastapi import APIRouter, Response
from msgspec import Struct
from msgspec.structs import asdict

from adapter import monitoring
from adapter.store.critical import newest_open
from adapter.store.follow_up import Critical, Page
from adapter.store.overview import Cause
from adapter.web.console import Action, Admin, Entry, Viewer, Visit, as_json, redirect, render, returns

NAVIGATION = Entry(title="Overview", path="/console/overview")
CRITICAL = 4  # findings shown

router, api = APIRouter(), APIRouter()


class Overview(Struct, frozen=True, kw_only=True):
    critical: Page[Critical]
    state: monitoring.Snapshot
    causes: list[Cause]


@router.get("/overview")
def page(visit: Viewer) -> Response:
    return render(visit, "overview.html", **asdict(_overview(visit)))


@router.post("/overview/retry")
def retry(visit: Admin) -> Response:
    return redirect(visit, NAVIGATION.path, f"Queued {monitoring.retry(visit.database, visit.who):,} to try again.")


@api.get("/overview", responses=returns(Overview))
def overview(visit: Viewer) -> Response:
    """The newest open critical findings, each feed and destination, and what is parked, by cause."""
    return as_json(_overview(visit))


def _overview(visit: Visit) -> Overview:
    database = visit.database
    with database.read() as tx:
        critical = newest_open(tx, CRITICAL)
    patients = dict.fromkeys(each.patient_id or each.report_id for each in critical.rows)
    visit.audit(Action.VIEW, "overview", patients=", ".join(patients))
    return Overview(
        critical=critical, state=monitoring.snapshot(database, visit.settings), causes=monitoring.causes(database)
    )
