"""What a route is given. It says who may call it by the type of a parameter: `def route(visit: Viewer)`.

The role and the CSRF token are checked here and nowhere else, and the application does not start with a route that has
no such parameter.
"""

import secrets
from typing import Annotated

from fastapi import Depends, FastAPI, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import RouteContext, iter_route_contexts
from fastapi.security import HTTPBearer
from msgspec import Struct

from adapter.access import audit
from adapter.access.roles import Action, Actor, Role
from adapter.intake import Intake
from adapter.settings import Settings
from adapter.store.database import Database

CONSOLE, STATIC = "/console", "/static"
SIGN_IN, SSO, SSO_CALLBACK, SETUP = (f"{CONSOLE}/{name}" for name in ("sign-in", "sso", "sso/callback", "setup"))
HEALTH, READINESS = "/healthz", "/readyz"
OPEN = frozenset({HEALTH, READINESS, SIGN_IN, SSO, SSO_CALLBACK, SETUP})

_READING = ("GET", "HEAD", "OPTIONS")
_FORMS = ("application/x-www-form-urlencoded", "multipart/form-data")
_BEARER = HTTPBearer(auto_error=False, scheme_name="token")  # only for the OpenAPI description: the guard reads it


class Visit(Struct, frozen=True, kw_only=True):
    request: Request
    who: Actor
    database: Database
    intake: Intake
    settings: Settings

    def audit(self, action: Action, what: str, /, **details: object) -> None:
        """Not inside `database.write()`: there, call `audit.record(tx, visit.who, ...)`."""
        audit.record(self.database, self.who, action, what, **details)


class Needs:
    """Any one of the roles. With none, the route is open, provided that its path is in `OPEN`."""

    def __init__(self, *roles: Role) -> None:
        self.roles = roles

    async def __call__(self, request: Request, _described: Annotated[object, Depends(_BEARER)]) -> Visit:
        visit = visit_of(request)
        who = visit.who
        if self.roles and not any(map(who.may, self.roles)):
            if who.role == Role.SENDER:
                raise HTTPException(401, "this token can only hand in reports")
            route = f"{request.method} {request.url.path}"
            await run_in_threadpool(visit.audit, Action.REFUSED, route, role=who.role)
            raise HTTPException(403, f"this needs the role {self.roles[0]}, and you have {who.role}")
        if self.roles == (Role.SENDER,) and who.session:
            raise HTTPException(403, "reports are handed in with a token, not from a browser's session")
        if request.method not in _READING and (who.session or not who.role):
            await _check_csrf(request)
        return visit


Anyone = Annotated[Visit, Depends(Needs())]
Caller = Annotated[Visit, Depends(Needs(Role.VIEWER, Role.SENDER))]
Monitor = Annotated[Visit, Depends(Needs(Role.MONITOR, Role.VIEWER))]
Sender = Annotated[Visit, Depends(Needs(Role.SENDER))]
Viewer = Annotated[Visit, Depends(Needs(Role.VIEWER))]
Reviewer = Annotated[Visit, Depends(Needs(Role.REVIEWER))]
Admin = Annotated[Visit, Depends(Needs(Role.ADMIN))]


def visit_of(request: Request) -> Visit:
    state, who = request.app.state, request.scope.get("user") or Actor()
    return Visit(request=request, who=who, database=state.database, intake=state.intake, settings=state.settings)


def csrf_token(request: Request) -> str:
    if "csrf" not in request.session:
        request.session["csrf"] = secrets.token_urlsafe(24)
    return str(request.session["csrf"])


def needs_of(route: RouteContext) -> Needs | None:
    dependencies = route.dependant.dependencies if hasattr(route, "dependant") else ()
    return next((each.call for each in dependencies if isinstance(each.call, Needs)), None)


def check_routes(app: FastAPI) -> None:
    for route in iter_route_contexts(app.routes):
        needs = needs_of(route)
        probe = route.path in (HEALTH, READINESS) and (route.methods or set()) <= set(_READING)
        if not (probe or route.path == STATIC or (needs and (needs.roles or route.path in OPEN))):
            raise TypeError(f"the route {route.path} names no role: give it a parameter such as `visit: Viewer`")


async def _check_csrf(request: Request) -> None:
    given = request.headers.get("X-CSRF-Token")
    if given is None and request.headers.get("Content-Type", "").startswith(_FORMS):
        given = str((await request.form()).get("csrf"))
    if not secrets.compare_digest((given or "").encode(errors="replace"), csrf_token(request).encode()):
        raise HTTPException(403, "the form is out of date, or came from another site: reload the page and try again")
