"""Archive jobs: their schedules and progress, and starting, stopping and applying them."""

import time
from datetime import date
from typing import Annotated, Literal

from fastapi import APIRouter, Body, Form, Response
from msgspec import Struct
from msgspec.structs import replace

from adapter.archive import control, offers, wording
from adapter.archive.job import Job, Request, Totals
from adapter.errors import SetupError
from adapter.modality import MODALITIES
from adapter.web.console import Action, Admin, Entry, Viewer, Visit, as_json, redirect, render, returns
from adapter.web.console.answers import PAGE, Limit, refusing

NAVIGATION = Entry(title="Archive", path="/console/archive")

Move = Literal["pause", "resume", "cancel", "apply"]
Day = Annotated[date | None, Form()]
DayInBody = Annotated[date | None, Body()]

router, api = APIRouter(), APIRouter()


class Account(Struct, frozen=True, kw_only=True):
    job: Job
    status: str
    progress: str  # in words, with the rate and the time left
    totals: Totals


@router.get("/archive")
def overview(visit: Viewer) -> Response:
    return _overview(visit)


@router.post("/archive")
def start(
    visit: Admin,
    source: Annotated[str, Form()],
    since: Day = None,
    until: Day = None,
    modality: Annotated[str, Form()] = "",
) -> Response:
    try:
        job = _start(visit, source, since, until, tuple(filter(None, [modality])))
    except SetupError as error:
        typed = {"source": source, "since": since or "", "until": until or "", "modality": modality}
        return _overview(visit, 400, error=error, typed=typed)
    return redirect(visit, f"{NAVIGATION.path}/{job.id}")


@router.get("/archive/{job_id}")
def one(visit: Viewer, job_id: int) -> Response:
    return job_page(visit, "archive_job.html", job_id)


@router.get("/archive/{job_id}/apply")
def confirmation(visit: Admin, job_id: int) -> Response:
    return job_page(visit, "archive_apply.html", job_id)


@router.post("/archive/{job_id}/{move}")
def steer(visit: Admin, job_id: int, move: Move, rate: Annotated[float | None, Form()] = None) -> Response:
    try:
        _move(visit, job_id, move, rate)
    except SetupError as error:
        return job_page(visit, "archive_job.html", job_id, 409, error=error)
    return redirect(visit, f"{NAVIGATION.path}/{job_id}")


@api.get("/archive/schedules", responses=returns(list[offers.Planned]))
def schedules(visit: Viewer) -> Response:
    """The schedules of the settings, each with its next run."""
    return as_json(offers.timetable(visit.settings, time.time()))


@api.get("/archive/jobs", responses=returns(list[Job]))
def jobs(visit: Viewer, limit: Limit = PAGE) -> Response:
    """The newest first."""
    return as_json(control.latest(visit.database, limit))


@api.post("/archive/jobs", responses=returns(Account))
def start_job(
    visit: Admin,
    source: Annotated[str, Body(description="`store`, `fhir`, or `schedule:NAME` for what that schedule reads.")],
    since: DayInBody = None,
    until: DayInBody = None,
    modalities: Annotated[tuple[str, ...], Body()] = (),
) -> Response:
    """Queues a job. It sends nothing until it is applied."""
    with refusing():
        return as_json(account(visit, _start(visit, source, since, until, modalities).id))


@api.get("/archive/jobs/{job_id}", responses=returns(Account))
def job(visit: Viewer, job_id: int) -> Response:
    """Its state, progress and totals."""
    return as_json(account(visit, job_id))


@api.post("/archive/jobs/{job_id}/{move}", responses=returns(Account))
def steer_job(visit: Admin, job_id: int, move: Move, rate: float | None = None) -> Response:
    """`apply` sends the diff to the destinations, at up to `rate` reports a second."""
    with refusing(409):
        _move(visit, job_id, move, rate)
    return as_json(account(visit, job_id))


def account(visit: Visit, job_id: int) -> Account:
    found = existing(visit, job_id)
    totals = control.totals(visit.database, job_id)
    return Account(job=found, status=found.status, progress=wording.progress(found), totals=totals)


def existing(visit: Visit, job_id: int) -> Job:
    with refusing(404):
        return control.get(visit.database, job_id)


def job_page(visit: Visit, template: str, job_id: int, status: int = 200, **shown: object) -> Response:
    found = account(visit, job_id)
    frame = {"job": found.job, "totals": found.totals, "worded": wording.progress, "error": None}
    return render(visit, template, status, **frame | shown)


def _overview(visit: Visit, status: int = 200, **shown: object) -> Response:
    lists = {"jobs": control.latest(visit.database, PAGE), "schedules": offers.timetable(visit.settings, time.time())}
    form = {"sources": offers.offered(visit.settings), "modalities": MODALITIES, "error": None, "typed": {}}
    return render(visit, "archive.html", status, worded=wording.progress, **lists | form | shown)


def _start(visit: Visit, source: str, since: date | None, until: date | None, modalities: tuple[str, ...]) -> Job:
    given = {name: value for name, value in (("since", since), ("until", until), ("modalities", modalities)) if value}
    selection = replace(offers.chosen(visit.settings, source), **given)
    queued = control.queue(visit.database, visit.settings, Request(selection=selection))
    visit.audit(Action.CHANGE, f"archive job {queued.id}", did="start", source=source, **given)
    return queued


def _move(visit: Visit, job_id: int, move: Move, rate: float | None) -> None:
    existing(visit, job_id)
    if move == "apply":
        control.apply(visit.database, visit.settings, job_id, rate)
    else:
        {"pause": control.pause, "resume": control.resume, "cancel": control.cancel}[move](visit.database, job_id)
    visit.audit(Action.CHANGE, f"archive job {job_id}", did=move, rate=rate)
