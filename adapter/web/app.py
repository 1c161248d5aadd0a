"""The HTTP application."""

import threading
from contextlib import closing

from fastapi import FastAPI, Request, Response
from fastapi.exception_handlers import request_validation_exception_handler
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.sessions import SessionMiddleware

from adapter.access import sessions, users
from adapter.access.roles import AccessError
from adapter.digest import digest
from adapter.errors import StoreError, UnreadableError
from adapter.intake import Intake
from adapter.pipeline import RELEASE
from adapter.settings import Settings
from adapter.store.database import Database
from adapter.web import fhir, hook, metrics, operations, readiness
from adapter.web.console import registry
from adapter.web.guard import Guard, Headers
from adapter.web.oidc import Provider
from adapter.web.refusals import is_for_a_person, refusal
from adapter.web.responses import as_json
from adapter.web.sealing import Seal, Unsealing
from adapter.web.visit import SETUP, Viewer, check_routes
from nlp.analyzer import Analyzer


def create(database: Database, intake: Intake, token: str, settings: Settings, analyzer: Analyzer) -> FastAPI:
    key = sessions.signing_key(database)
    seal, cookie = Seal(key), f"radobs-{digest(key)[:8]}"  # two services on one host share their cookies
    middleware = [
        Middleware(Headers, settings.access.url),
        Middleware(SessionMiddleware, key, cookie, max_age=None),
        Middleware(readiness.Outages, database),
        Middleware(Guard, database, token, settings),
        Middleware(Unsealing, seal),
    ]
    # FastAPI's own pages of documentation load from a CDN, and its route for the description has no role.
    app = FastAPI(title="radobs", version=RELEASE, openapi_url=None, middleware=middleware)
    app.state.database, app.state.intake, app.state.settings, app.state.seal = database, intake, settings, seal
    app.state.analyzer = analyzer
    app.state.provider = Provider(settings.access.oidc) if settings.access.oidc else None
    app.state.stopping = threading.Event()  # once it is set, /readyz answers 503
    app.include_router(fhir.router)
    app.include_router(hook.routes(database, intake, settings))
    for module in (operations, metrics, readiness):
        app.include_router(module.router)
    registry.install(app)
    _answer_errors(app)

    @app.get("/openapi.json", include_in_schema=False)
    def description(_visit: Viewer) -> Response:
        return as_json(app.openapi())

    check_routes(app)
    return app


def setup_link(settings: Settings, http_port: int) -> str | None:
    """While there is no admin, a link that makes one. It is a secret: print it, and keep it out of the log."""
    with closing(Database(settings.data_dir, settings.database_url)) as database:
        code = users.new_setup_code(database)
    host = "127.0.0.1" if settings.http_host in ("", "0.0.0.0") else settings.http_host
    return code and f"{settings.access.url or f'http://{host}:{http_port}'}{SETUP}?code={code}"


def _answer_errors(app: FastAPI) -> None:
    app.add_exception_handler(StoreError, readiness.unavailable)

    @app.exception_handler(HTTPException)
    async def refuse(request: Request, error: HTTPException) -> Response:
        answer = refusal(request, error.status_code, error.detail)
        answer.headers.update(error.headers or {})
        return answer

    @app.exception_handler(AccessError)
    @app.exception_handler(UnreadableError)
    async def reject(request: Request, error: Exception) -> Response:
        return refusal(request, 400, str(error))

    @app.exception_handler(RequestValidationError)
    async def correct(request: Request, error: RequestValidationError) -> Response:
        if not is_for_a_person(request):
            return await request_validation_exception_handler(request, error)
        return refusal(request, 400, "; ".join(f"{each['loc'][-1]}: {each['msg']}" for each in error.errors()[:5]))
