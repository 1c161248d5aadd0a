"""The HTTP application."""

from collections.abc import Awaitable, Callable

from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException

from adapter.intake import Intake
from adapter.logs import log_failure
from adapter.pipeline import RELEASE
from adapter.settings import Settings
from adapter.store.database import Database
from adapter.web import fhir, hook, operations
from adapter.web.credential import hook_token, is_authorised
from adapter.web.responses import as_json, outcome

HEALTH = "/healthz"


def create(database: Database, intake: Intake, token: str, settings: Settings) -> FastAPI:
    app = FastAPI(title="radobs", version=RELEASE, docs_url=None, redoc_url=None)  # those pages load from a CDN
    app.include_router(fhir.routes(database))
    app.include_router(hook.routes(database, intake, settings))
    app.include_router(operations.routes(database))

    @app.get(HEALTH)
    async def health() -> Response:
        return as_json({"status": "ok"})

    @app.exception_handler(HTTPException)
    async def refuse(_request: Request, error: HTTPException) -> Response:
        return outcome(error.status_code, error.detail)

    @app.middleware("http")
    async def guard(request: Request, call_next: Callable[[Request], Awaitable[Response]]) -> Response:
        """Around the whole application, so that a route cannot be added without it."""
        if request.scope["path"] != HEALTH and not _is_allowed(request, token):
            refusal = outcome(401, "send the API token as `Authorization: Bearer TOKEN`")
            refusal.headers["WWW-Authenticate"] = "Bearer"
            return refusal
        try:
            return await call_next(request)
        except Exception as error:  # the server would log its message, which may quote the request
            log_failure("request failed", error)
            return outcome(500, "the request failed: send it again")

    return app


def _is_allowed(request: Request, token: str) -> bool:
    """HAPI's client reads the CapabilityStatement before it sends."""
    header, path = request.headers.get("Authorization", ""), request.scope["path"]
    notifying = request.method in ("POST", "PUT", "DELETE") and f"{path}/".startswith("/fhir/")
    tokens = (token, hook_token(token)) if notifying or path == "/fhir/metadata" else (token,)
    return any(is_authorised(header, each) for each in tokens)
