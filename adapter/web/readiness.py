"""Whether the service is alive and can take work, and its answer while the store is away."""

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from adapter.errors import StoreError
from adapter.store import flows
from adapter.store.database import Database
from adapter.web.refusals import refusal
from adapter.web.responses import as_json
from adapter.web.visit import HEALTH, READINESS

RETRY_AFTER = 10  # seconds

router = APIRouter()


@router.get(HEALTH)
async def health() -> Response:
    """The process answers. It does not look at the store, as a restart would not bring that back."""
    return as_json({"status": "ok"})


@router.get(READINESS, responses={503: {"description": "The store is away, or the service is stopping."}})
def readiness(request: Request) -> Response:
    if request.app.state.stopping.is_set():
        return as_json({"status": "stopping"}, 503)
    if not _answers(request.app.state.database):
        return as_json({"status": "the store is away"}, 503)
    return as_json({"status": "ok"})


def unavailable(request: Request, _error: Exception | None = None) -> Response:
    answer = refusal(request, 503, "the store is away: try again shortly")
    answer.headers["Retry-After"] = str(RETRY_AFTER)
    return answer


class Outages:
    """Around the guard, which needs the store to look a token up and answers 500 for whatever fails."""

    def __init__(self, app: ASGIApp, database: Database) -> None:
        self._app, self._database = app, database

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        away = False

        async def sending(message: Message) -> None:
            nonlocal away
            if message.get("status") == 500:
                away = not await run_in_threadpool(_answers, self._database)
            if not away:
                await send(message)

        await self._app(scope, receive, sending)
        if away:
            await unavailable(Request(scope))(scope, receive, send)


def _answers(database: Database) -> bool:
    try:
        with database.read() as tx:
            return flows.answers(tx)
    except StoreError:
        return False
