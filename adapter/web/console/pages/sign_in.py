"""Signing in and out, and making the first admin."""

from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Response
from fastapi.concurrency import run_in_threadpool

from adapter.access import claims, names, passwords, sessions, users
from adapter.access.roles import AccessError, Actor
from adapter.web.console import Role, Viewer, Visit, redirect, render
from adapter.web.oidc import Provider
from adapter.web.visit import CONSOLE, SIGN_IN, SSO_CALLBACK, Anyone

Field = Annotated[str, Form()]

router = APIRouter()


@router.get("/sign-in")
def sign_in_form(visit: Anyone, next: str = CONSOLE) -> Response:
    return redirect(visit, next) if visit.who.session else _form(visit, next)


@router.post("/sign-in")
def sign_in(visit: Anyone, name: Field = "", password: Field = "", next: Field = CONSOLE) -> Response:
    try:
        secret = sessions.sign_in(visit.database, name, password, visit.who.address)
    except AccessError as error:
        return _form(visit, next, 429 if isinstance(error, sessions.ThrottledError) else 400, error, name)
    return entered(visit, secret, next)


@router.post("/sign-out")
def sign_out(visit: Viewer) -> Response:
    sessions.sign_out(visit.database, visit.who)
    visit.request.session.clear()
    return redirect(visit, SIGN_IN, "You are signed out.")


@router.get("/sso")
async def start_sso(visit: Anyone, next: str = CONSOLE) -> Response:
    base = visit.settings.access.url or str(visit.request.base_url).rstrip("/")
    visit.request.session["next"] = next if len(next) < 1000 else CONSOLE
    try:
        return await _provider(visit).start(visit.request, base + SSO_CALLBACK)
    except AccessError as error:
        return _form(visit, next, 502, error)


@router.get("/sso/callback")
async def finish_sso(visit: Anyone) -> Response:
    provider, wanted = _provider(visit), visit.request.session.get("next", CONSOLE)
    try:
        said = await provider.finish(visit.request)
        person = (said["iss"], said["sub"]), claims.name(said), claims.role(said, provider.oidc)
        secret = await run_in_threadpool(sessions.sign_in_vouched, visit.database, *person, visit.who.address)
    except AccessError as error:
        return _form(visit, wanted, 403, error)
    return entered(visit, secret, wanted)


@router.get("/setup")
def setup_form(visit: Anyone, code: str = "") -> Response:
    _check_code(visit, code)
    return render(visit, "setup.html", code=code, name="", error=None, shortest=passwords.SHORTEST)


@router.post("/setup")
def set_up(visit: Anyone, code: Field = "", name: Field = "", password: Field = "", again: Field = "") -> Response:
    _check_code(visit, code)
    by = Actor(name=names.folded(name), address=visit.who.address)
    try:
        users.add(visit.database, by, name, Role.ADMIN, passwords.confirmed(password, again), code)
    except AccessError as error:
        return render(visit, "setup.html", 400, code=code, name=name, error=error, shortest=passwords.SHORTEST)
    return entered(visit, sessions.sign_in(visit.database, name, password, by.address), CONSOLE, "You are the admin.")


def entered(visit: Visit, secret: str, path: str, message: str | None = None) -> Response:
    """Nothing of the cookie from before is kept, so a CSRF token that someone planted is worthless."""
    visit.request.session.clear()
    visit.request.session["id"] = secret
    return redirect(visit, path, message)


def _form(visit: Visit, next: str, status: int = 200, error: Exception | None = None, name: str = "") -> Response:
    return render(visit, "sign_in.html", status, next=next, error=error, name=name)


def _provider(visit: Visit) -> Provider:
    provider: Provider | None = visit.request.app.state.provider
    if provider is None:
        raise HTTPException(404, "single sign-on is not set up")
    return provider


def _check_code(visit: Visit, code: str) -> None:
    if not users.is_setup_code(visit.database, code):
        raise HTTPException(404, "this link is used or expired. While there is no admin, each start prints a new one")
