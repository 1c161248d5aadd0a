"""What an archive job would change, and what it could not read."""

from itertools import chain

from fastapi import APIRouter, Response

from adapter.archive import control
from adapter.archive.job import Change, Failure
from adapter.store import archive_jobs
from adapter.web.console import Action, Viewer, Visit, as_json, download, returns
from adapter.web.console.answers import PAGE, Limit
from adapter.web.console.pages.archive import existing, job_page

MOST_FAILURES = 500

router, api = APIRouter(), APIRouter()


@router.get("/archive/{job_id}/findings")
def by_finding(visit: Viewer, job_id: int) -> Response:
    counts = control.summary(visit.database, existing(visit, job_id).id)
    return job_page(visit, "archive_findings.html", job_id, counts=counts)


@router.get("/archive/{job_id}/diff")
def by_report(visit: Viewer, job_id: int, after: str = "") -> Response:
    found = _changes(visit, job_id, after, PAGE + 1)
    following = found[PAGE - 1].report_id if found[PAGE:] else None
    return job_page(visit, "archive_diff.html", job_id, changes=found[:PAGE], following=following)


@router.get("/archive/{job_id}/diff/download")
def as_csv(visit: Viewer, job_id: int) -> Response:
    changes = control.diff(visit.database, existing(visit, job_id).id)
    rows = ((c.report_id, c.accession, e.action, e.finding, e.detail) for c in changes for e in c.effects)
    headings = ("report_id", "accession", "action", "finding", "change")
    return download(visit, f"archive job {job_id} diff", f"radobs-job-{job_id}-diff.csv", chain([headings], rows))


@router.get("/archive/{job_id}/failures")
def failed(visit: Viewer, job_id: int) -> Response:
    return job_page(visit, "archive_failures.html", job_id, failures=_failures(visit, job_id, MOST_FAILURES))


@api.get("/archive/jobs/{job_id}/diff", responses=returns(list[Change]))
def job_diff(visit: Viewer, job_id: int, after: str = "", limit: Limit = PAGE) -> Response:
    """What applying does, report by report. `after` is the last `report_id` seen."""
    return as_json(_changes(visit, job_id, after, limit))


@api.get("/archive/jobs/{job_id}/failures", responses=returns(list[Failure]))
def job_failures(visit: Viewer, job_id: int, limit: Limit = PAGE) -> Response:
    """The reports that could not be read, each with its place and the cause."""
    return as_json(_failures(visit, job_id, limit))


def _changes(visit: Visit, job_id: int, after: str, limit: int) -> list[Change]:
    visit.audit(Action.VIEW, f"archive job {existing(visit, job_id).id} diff")
    with visit.database.read() as tx:
        return archive_jobs.changes_after(tx, job_id, after, limit)


def _failures(visit: Visit, job_id: int, limit: int) -> list[Failure]:
    visit.audit(Action.VIEW, f"archive job {existing(visit, job_id).id} failures")
    return control.failures(visit.database, job_id, limit)
