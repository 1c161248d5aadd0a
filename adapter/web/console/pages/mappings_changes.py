"""Changing the mappings. A form, a file and a rollback all give a draft, which is shown before it is saved."""

import base64
import zlib
from functools import partial
from typing import Annotated

import msgspec
from fastapi import APIRouter, Depends, Form, HTTPException, Request, Response, UploadFile

from adapter.mapping import editing, remap, scans, versions
from adapter.mapping.editing import ConflictError, Draft
from adapter.mapping.versions import Proposal, Version
from adapter.web.console import Admin, Visit, redirect, render
from adapter.web.console.answers import in_force, refusing
from adapter.web.console.pages.mappings import stored
from mappings import checks, files, overlay, sheets
from mappings.coder import load
from mappings.overlay import ORGANS, MappingError, Rule

MOST_UNPACKED = 5 * files.MOST_BYTES

Number = Annotated[int, Form()]
Place = Annotated[int | None, Form()]
Comment = Annotated[str, Form(max_length=checks.LONGEST_CELL)]

router = APIRouter()


async def _cells(request: Request) -> dict[str, str]:
    form = await request.form()
    return {name: sheets.clean(str(form.get(name, ""))) for name in sheets.COLUMNS}


@router.get("/mappings/rule")
def rule_form(visit: Admin, base: int | None = None, place: int | None = None) -> Response:
    """Parameters that are named like a rule's cells fill them in."""
    version, given = stored(visit, base), visit.request.query_params
    cells = {name: getattr(rule, name) for rule in _rule_at(version, place) for name in sheets.COLUMNS}
    return _form(visit, version.number, place, cells | {name: given[name] for name in sheets.COLUMNS if name in given})


@router.post("/mappings/rule")
def edit(
    visit: Admin, cells: Annotated[dict[str, str], Depends(_cells)], base: Number, place: Place = None
) -> Response:
    version = stored(visit, base)
    try:
        proposal = editing.edited(version, checks.parse([("this rule", cells)]), _rule_at(version, place))
    except MappingError as error:
        return _form(visit, base, place, cells, tuple(each.removeprefix("this rule: ") for each in error.problems))
    return _review(visit, editing.draft_of(proposal))


@router.post("/mappings/delete")
def delete(visit: Admin, base: Number, place: Number) -> Response:
    return _review(visit, Draft(base=base, drop=_rule_at(stored(visit, base), place)))


@router.get("/mappings/upload")
def upload_form(visit: Admin) -> Response:
    return render(visit, "mappings_upload.html", version=in_force(visit), problems=())


@router.post("/mappings/upload")
def upload(visit: Admin, file: UploadFile, base: Number, replace: Annotated[bool, Form()] = False) -> Response:
    try:
        proposal = versions.propose(stored(visit, base), read(file), replace=replace)
    except MappingError as error:
        return render(visit, "mappings_upload.html", 400, version=in_force(visit), problems=error.problems)
    return _review(visit, editing.draft_of(proposal), f"import of {file.filename}")


@router.post("/mappings/rollback")
def rollback(visit: Admin, base: Number, to: Number) -> Response:
    proposal = Proposal(base=stored(visit, base), rules=stored(visit, to).rules)
    return _review(visit, editing.draft_of(proposal), f"rollback to {to}")


@router.post("/mappings/save")
def save(visit: Admin, draft: Annotated[str, Form()], comment: Comment = "") -> Response:
    change = _unpacked(draft)
    with refusing():
        try:
            proposal = editing.laid_over(stored(visit, change.base), change)
            number = editing.save(visit.database, visit.who, proposal, sheets.clean(comment))
        except ConflictError:
            return _review(visit, change, comment)
    done = f"Version {number} is in force. Past reports keep their codes until you remap them."
    return redirect(visit, "/console/mappings", done)


def read(file: UploadFile) -> list[checks.Placed]:
    return files.read(file.file.read(files.MOST_BYTES + 1), file.filename or "")


def _review(visit: Visit, draft: Draft, comment: str = "") -> Response:
    """If the rules have moved on, it shows how, and the draft as it would lie over them."""
    version = in_force(visit)
    meanwhile = overlay.differences(stored(visit, draft.base).rules, version.rules)
    shown = {"version": version, "conflict": version.number != draft.base, "meanwhile": meanwhile, "comment": comment}
    try:
        proposal = editing.laid_over(version, draft)
        checks.check(proposal.rules)
    except MappingError as error:
        return render(visit, "mappings_review.html", 409, problems=error.problems, differences=[], **shown)
    if differences := proposal.differences:
        coder = overlay.build(proposal.rules)
        scan = scans.ensure(visit.database, "draft", coder.version, partial(remap.preview, visit.database, coder))
        rebased = editing.draft_of(proposal)
        shown |= {"scan": scan, "draft": _packed(rebased), "reach": editing.reach(rebased.add)}
    status = 409 if shown["conflict"] else 200
    return render(visit, "mappings_review.html", status, problems=(), differences=differences, **shown)


def _form(
    visit: Visit, base: int, place: int | None, cells: dict[str, str], problems: tuple[str, ...] = ()
) -> Response:
    shown = {"cells": dict.fromkeys(sheets.COLUMNS, "") | cells, "keys": load().displays, "organs": sorted(ORGANS)}
    status = 400 if problems else 200
    return render(visit, "mappings_rule.html", status, base=base, place=place, problems=problems, **shown)


def _rule_at(version: Version, place: int | None) -> tuple[Rule, ...]:
    if place is not None and not 0 <= place < len(version.rules):
        raise HTTPException(404, "there is no such rule")
    return () if place is None else (version.rules[place],)


def _packed(draft: Draft) -> str:
    """It travels in the form, so any replica can save it. A field may have a megabyte."""
    return base64.urlsafe_b64encode(zlib.compress(msgspec.json.encode(draft))).decode()


def _unpacked(text: str) -> Draft:
    try:
        body = zlib.decompressobj().decompress(base64.urlsafe_b64decode(text), MOST_UNPACKED)
        draft = msgspec.json.decode(body, type=Draft)
        checks.check(draft.add)
    except (ValueError, zlib.error, msgspec.DecodeError):
        raise HTTPException(400, "the draft is damaged: make the change again") from None
    return draft
