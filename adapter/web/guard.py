"""Around the whole application: who is calling, how much they may send, and the headers of every answer."""

from fastapi import HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from adapter.access import sessions, tokens
from adapter.access.roles import Actor, Role
from adapter.logs import log_failure
from adapter.settings import Settings
from adapter.store.database import Database
from adapter.web.credential import hook_token, is_authorised
from adapter.web.refusals import refusal
from adapter.web.visit import HEALTH, OPEN, READINESS, STATIC

SIGN_IN_BYTES = 20_000

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class Headers:
    def __init__(self, app: ASGIApp, url: str | None) -> None:
        self._app, self._https = app, (url or "").lower().startswith("https:")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                headers["Cache-Control"] = "no-cache" if _is_static(scope["path"]) else "no-store"
                if "Set-Cookie" in headers and (self._https or scope["scheme"] == "https"):
                    headers["Set-Cookie"] += "; secure"
            await send(message)

        await self._app(scope, receive, sending)


class Guard:
    """It turns a stranger away before the body is read. Each route's role is then checked in `visit`."""

    def __init__(self, app: ASGIApp, database: Database, token: str, settings: Settings) -> None:
        self._app, self._database, self._settings = app, database, settings
        self._built_in = {token: ("api-token", Role.ADMIN), hook_token(token): ("hook-token", Role.SENDER)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        started = False

        async def sending(message: Message) -> None:
            nonlocal started
            started = True
            await send(message)

        request = Request(scope)
        try:
            limit = await self._admit(request)
            await RequestBodyLimitMiddleware(self._app, limit)(scope, receive, sending)
            return
        except HTTPException as error:
            answer = refusal(request, error.status_code, error.detail)
        except Exception as error:  # the server would log its message, which may quote the request
            log_failure("request failed", error)
            answer = refusal(request, 500, "the request failed: send it again")
        if not started:  # else the server breaks the connection, so half a download cannot pass for a whole one
            await answer(scope, receive, send)

    async def _admit(self, request: Request) -> int:
        """The most bytes that the body may have."""
        path = request.scope["path"]
        if path in (HEALTH, READINESS) or _is_static(path):
            return 0
        who = request.scope["user"] = await self._caller(request)
        if not who.role and path not in OPEN:
            raise HTTPException(401, "send a token as `Authorization: Bearer TOKEN`")
        if "\0" in path or b"%00" in request.scope["query_string"]:  # PostgreSQL cannot compare it
            raise HTTPException(400, "the address has a NUL character")
        limit = SIGN_IN_BYTES if path in OPEN else self._settings.access.max_form_bytes
        if f"{path}/".startswith("/fhir/"):
            limit = self._settings.max_message_bytes
        if int(request.headers.get("Content-Length", 0)) > limit:
            raise HTTPException(413, f"the body is over the limit of {limit:,} bytes")
        return limit

    async def _caller(self, request: Request) -> Actor:
        """A wrong token is not made good by a cookie."""
        address, header = request.client.host if request.client else "", request.headers.get("Authorization", "")
        for token, (name, role) in self._built_in.items():
            if is_authorised(header, token):
                return Actor(name=f"builtin:{name}", role=role, address=address)
        scheme, _, secret = header.partition(" ")
        found = None
        if scheme.lower() == "bearer":
            found = await run_in_threadpool(tokens.holder, self._database, secret.strip(), address)
        elif secret := request.session.get("id", ""):
            access, idle = self._settings.access, "X-Refresh" in request.headers
            found = await run_in_threadpool(sessions.holder, self._database, access, secret, address, idle=idle)
        return found or Actor(address=address)


def _is_static(path: str) -> bool:
    return path.startswith(f"{STATIC}/")
