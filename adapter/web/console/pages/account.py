"""One's own account and password."""

from fastapi import APIRouter, Response
from msgspec import Struct

from adapter.access import passwords, sessions, users
from adapter.access.roles import AccessError
from adapter.web.console import Role, Viewer, Visit, as_json, render, returns
from adapter.web.console.pages.sign_in import Field, entered

router, api = APIRouter(), APIRouter()


class Identity(Struct, frozen=True, kw_only=True):
    name: str
    role: Role | None


@router.get("/account")
def account(visit: Viewer) -> Response:
    return _page(visit)


@router.post("/account")
def change_password(visit: Viewer, current: Field = "", password: Field = "", again: Field = "") -> Response:
    database, who = visit.database, visit.who
    try:
        sessions.verified(database, who.name, current, who.address)
        users.set_password(database, who, who.name, passwords.confirmed(password, again))
    except AccessError as error:
        return _page(visit, 400, "the current password is wrong" if str(error) == sessions.WRONG else str(error))
    secret = sessions.sign_in(database, who.name, password, who.address)
    return entered(visit, secret, "/console/account", "Your password is changed, and your other sessions have ended.")


@api.get("/me", responses=returns(Identity))
def identity(visit: Viewer) -> Response:
    """Whose credential this is."""
    return as_json(Identity(name=visit.who.name, role=visit.who.role))


def _page(visit: Visit, status: int = 200, error: str | None = None) -> Response:
    return render(visit, "account.html", status, error=error, shortest=passwords.SHORTEST)
