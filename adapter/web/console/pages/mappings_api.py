"""Changing the mappings over the JSON API. `base` is the version that the caller saw; if it is not in force, 409."""

from typing import Annotated

from fastapi import APIRouter, Body, HTTPException, Query, Response, UploadFile
from msgspec import Struct

from adapter.mapping import editing, versions
from adapter.mapping.versions import Proposal
from adapter.web.console import Admin, Visit, as_json, returns
from adapter.web.console.answers import refusing
from adapter.web.console.pages.mappings import stored
from adapter.web.console.pages.mappings_changes import read
from mappings import checks, sheets
from mappings.overlay import Difference

Base = Annotated[int, Query(ge=0, description="The version that you saw. If another is in force, the answer is 409.")]
Comment = Annotated[str, Query(max_length=checks.LONGEST_CELL)]
Preview = Annotated[bool, Query(description="Check and compare, but store nothing.")]
Rules = Annotated[tuple[dict[str, str], ...], Body(description="Each has the cells of a file's row.")]

api = APIRouter(responses={400: {"description": "The problems, by row"}, 409: {"description": "A conflict"}})


class Changed(Struct, frozen=True, kw_only=True):
    version: int  # in force
    differences: list[Difference]
    suppressions: list[editing.Reach]


@api.post("/mappings/rules", responses=returns(Changed))
def change_rules(
    visit: Admin, base: Base, add: Rules = (), drop: Rules = (), comment: Comment = "", preview: Preview = False
) -> Response:
    """Adds or overrides some rules, and drops others."""
    with refusing():
        proposal = editing.edited(stored(visit, base), _parsed("add", add), (rule for _, rule in _parsed("drop", drop)))
    return _settle(visit, proposal, comment, preview)


@api.post("/mappings/import", responses=returns(Changed))
def import_rules(
    visit: Admin, base: Base, file: UploadFile, replace: bool = False, comment: Comment = "", preview: Preview = False
) -> Response:
    """Adds the rules of a CSV, xlsx or ConceptMap file. With `replace`, they are all that remain."""
    with refusing():
        proposal = versions.propose(stored(visit, base), read(file), replace=replace)
    return _settle(visit, proposal, comment or f"import of {file.filename}", preview)


@api.post("/mappings/rollback", responses=returns(Changed))
def roll_back(visit: Admin, base: Base, to: int, preview: Preview = False) -> Response:
    """Stores the rules of an earlier version as the newest."""
    proposal = Proposal(base=stored(visit, base), rules=stored(visit, to).rules)
    return _settle(visit, proposal, f"rollback to {to}", preview)


def _settle(visit: Visit, proposal: Proposal, comment: str, preview: bool) -> Response:
    with refusing():
        try:
            number = stored(visit, None).number
            number = number if preview else editing.save(visit.database, visit.who, proposal, sheets.clean(comment))
        except editing.ConflictError as error:
            raise HTTPException(409, str(error)) from None
    reach = editing.reach(editing.draft_of(proposal).add)
    return as_json(Changed(version=number, differences=proposal.differences, suppressions=reach))


def _parsed(name: str, rows: tuple[dict[str, str], ...]) -> list[checks.Placed]:
    cleaned = ({column: sheets.clean(cell) for column, cell in row.items()} for row in rows)
    return checks.parse((f"{name} {number}", cells) for number, cells in enumerate(cleaned, 1))
