"""A report with its findings, and reviewing them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, get_args

from fastapi import APIRouter, Form, HTTPException, Response
from msgspec import json
from pydantic import BaseModel, ConfigDict, Field

from adapter.review import sheet
from adapter.review.deciding import Act, decide
from adapter.review.opening import coder_in_force
from adapter.review.records import FIELDS, ConflictError, MissingError, ReviewError
from adapter.store import reviews
from adapter.web.console import Reviewer, Viewer, Visit, as_json, redirect, render, returns
from fhir_profiles.elements import Json
from nlp.labels import Certainty, Change, Side, Significance

CHOICES = {"certainty": Certainty, "change": Change, "significance": Significance, "side": Side}

router, api = APIRouter(), APIRouter()


class Correction(BaseModel):
    """What is left out stays as it is. A concept or site is a key or a name."""

    model_config = ConfigDict(extra="forbid")

    concept: str | None = None
    certainty: Certainty = "present"
    change: Change = "indeterminate"
    significance: Significance = "significant"
    side: Side | None = None
    site: str | None = None
    size_mm: list[float] = []


class Decision(BaseModel):
    model_config = ConfigDict(extra="forbid")

    action: Act
    version: str = Field(description="The finding's `version`, as the reviewer saw it.")
    changes: Correction = Correction()


@router.get("/reports/{report_id}")
def page(visit: Viewer, report_id: str) -> Response:
    return _page(visit, report_id)


@router.post("/reports/{report_id}/findings/{finding_id}")
def review(
    visit: Reviewer,
    report_id: str,
    finding_id: str,
    action: Annotated[Act, Form()],
    version: Annotated[str, Form()],
    concept: Annotated[str, Form()] = "",
    certainty: Annotated[str, Form()] = "",
    change: Annotated[str, Form()] = "",
    significance: Annotated[str, Form()] = "",
    side: Annotated[str, Form()] = "",
    site: Annotated[str, Form()] = "",
    size_mm: Annotated[str, Form()] = "",
) -> Response:
    typed = dict(zip(FIELDS, (concept, certainty, change, significance, side, site, size_mm), strict=True))
    changes = typed if action == "correct" else None
    try:
        made = decide(visit.database, visit.who, report_id, finding_id, action, version=version, changes=changes)
    except ConflictError as error:
        return _page(visit, report_id, 409, error=error)
    except ReviewError as error:
        return _page(visit, report_id, 400, error=error, draft=changes and changes | {"id": finding_id})
    done = "The review is undone." if action == "undo" else f"The finding is {made.verdict}."
    return redirect(visit, f"/console/reports/{report_id}#f-{finding_id}", done)


@api.get("/reports/{report_id}", responses=returns(sheet.Sheet))
def report(visit: Viewer, report_id: str) -> Response:
    """The text, its findings and their reviews, and what each destination was sent."""
    with _answering():
        return as_json(sheet.read(visit.database, visit.settings, visit.who, report_id))


@api.post("/reports/{report_id}/findings/{finding_id}/review", responses=returns(sheet.Sheet))
def review_finding(visit: Reviewer, report_id: str, finding_id: str, given: Decision) -> Response:
    """Confirm, correct or reject a finding, or undo that. 409 if it has changed since `version`."""
    changes = given.changes.model_dump(exclude_unset=True)
    with _answering():
        decide(visit.database, visit.who, report_id, finding_id, given.action, version=given.version, changes=changes)
    return report(visit, report_id)


def _page(
    visit: Visit, report_id: str, status: int = 200, error: Exception | None = None, draft: dict[str, str] | None = None
) -> Response:
    with _answering():
        found = sheet.read(visit.database, visit.settings, visit.who, report_id)
    form: dict[str, Any] | None = None
    following = None
    if visit.who.may("reviewer") and not found.closed:
        with visit.database.read() as tx:
            names = coder_in_force(tx).displays
            following = reviews.next_report(tx, found.id)
        lists = {kind: sorted({*names[kind].values()}) for kind in ("concept", "site")}
        choices = {name: get_args(kind) for name, kind in CHOICES.items()}
        form = {"to": f"/console/reports/{found.id}/findings", "lists": lists, "choices": choices, "draft": draft}
    return render(visit, "report.html", status, sheet=found, form=form, error=error, following=following, pretty=pretty)


def pretty(resource: Json) -> str:
    """Jinja's own filter would sort the keys, and spell out Chinese."""
    return json.format(json.encode(resource)).decode()


@contextmanager
def _answering() -> Iterator[None]:
    try:
        yield
    except ReviewError as error:
        status = 404 if isinstance(error, MissingError) else 409 if isinstance(error, ConflictError) else 400
        raise HTTPException(status, str(error)) from None
