"""Users and tokens."""

from collections.abc import Callable
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Form, Response

from adapter.access import names, passwords, tokens, users
from adapter.access.roles import PEOPLE, AccessError
from adapter.web.console import Admin, Entry, Role, Visit, redirect, render
from adapter.web.console.pages.sign_in import Field

NAVIGATION = Entry(title="Users", path="/console/users", role=Role.ADMIN, also=("/console/tokens",))

Chosen = Annotated[Role, Form()]

router = APIRouter()


@router.get("/users")
def everyone(visit: Admin) -> Response:
    return _page(visit)


@router.post("/users")
def add(visit: Admin, role: Chosen, name: Field = "", password: Field = "") -> Response:
    change = partial(users.add, visit.database, visit.who, name, role, password)
    return _attempt(visit, change, f"Added {names.folded(name)} as {role}.", typed={"name": name, "role": role})


@router.post("/users/role")
def set_role(visit: Admin, name: Field, role: Chosen) -> Response:
    return _attempt(visit, partial(users.set_role, visit.database, visit.who, name, role), f"{name} is now {role}.")


@router.post("/users/password")
def set_password(visit: Admin, name: Field, password: Field = "") -> Response:
    if names.folded(name) == visit.who.name:  # else an unattended browser would be enough to take the account
        return _page(visit, 400, error="change your own password on your account's page")
    change = partial(users.set_password, visit.database, visit.who, name, password)
    return _attempt(visit, change, f"{name} has a new password, and is signed out.")


@router.post("/users/remove")
def remove(visit: Admin, name: Field) -> Response:
    return _attempt(visit, partial(users.remove, visit.database, visit.who, name), f"Removed {name}.")


@router.post("/tokens")
def create_token(visit: Admin, role: Chosen, name: Field = "") -> Response:
    try:
        return _page(visit, secret=tokens.create(visit.database, visit.who, name, role))
    except AccessError as error:
        return _page(visit, 400, error=error)


@router.post("/tokens/revoke")
def revoke_token(visit: Admin, name: Field) -> Response:
    return _attempt(visit, partial(tokens.revoke, visit.database, visit.who, name), f"Revoked {name}.")


def _attempt(visit: Visit, change: Callable[[], None], done: str, **kept: object) -> Response:
    try:
        change()
    except AccessError as error:
        return _page(visit, 400, error=error, **kept)
    return redirect(visit, NAVIGATION.path, done)


def _page(visit: Visit, status: int = 200, **shown: object) -> Response:
    lists = {"users": users.listed(visit.database), "tokens": tokens.listed(visit.database)}
    fixed = {"roles": PEOPLE, "token_roles": list(Role), "shortest": passwords.SHORTEST}
    return render(visit, "users.html", status, **{"error": None, "secret": None, "typed": {}} | lists | fixed | shown)
