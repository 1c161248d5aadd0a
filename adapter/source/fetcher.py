"""Fetching what stored messages refer to. It runs beside the intake, which therefore never waits for a server."""

import threading
import time

from adapter.backoff import pause_after
from adapter.errors import DeliveryError, NotYetError, RefusedError, UnavailableError
from adapter.inbound.fhir_parts import Fetched
from adapter.logs import log, log_failure
from adapter.settings.source import Source
from adapter.source.server import SourceServer
from adapter.store import fetches
from adapter.store.database import Database
from adapter.store.fetches import Fetch

WORKERS = 4
PER_MESSAGE = 2  # fetches at once, so that one report cannot take every worker


class Fetcher:
    """Several threads may call `step`."""

    def __init__(self, database: Database, settings: Source, server: SourceServer) -> None:
        self._database, self._settings, self._server = database, settings, server
        self._lock = threading.Lock()
        self._running: list[Fetch] = []
        self._throttled_until = 0.0

    def step(self, *, untried: bool = False) -> bool:
        """Attempts one fetch. A worker that takes only `untried` ones is never busy with those known to hang."""
        fetch = self._claim(untried)
        if fetch is None:
            return False
        try:
            fetched, again = self._attempt(fetch)
            with self._database.write() as tx:
                fetches.answer(tx, fetch, fetched, again)
        finally:
            with self._lock:
                self._running.remove(fetch)
        return True

    def _claim(self, untried: bool) -> Fetch | None:
        if time.time() < self._throttled_until:
            return None
        with self._lock, self._database.read() as tx:
            messages = [each.message_id for each in self._running]
            busy = {each for each in messages if messages.count(each) >= PER_MESSAGE}
            taken = {(each.message_id, each.url) for each in self._running}
            due = fetches.due(tx, time.time(), untried=untried, excluding=busy, limit=len(taken) + 1)
            fetch = next((each for each in due if (each.message_id, each.url) not in taken), None)
            self._running += [fetch] if fetch else []
            return fetch

    def _attempt(self, fetch: Fetch) -> tuple[Fetched, float | None]:
        """What came of it, and when to try again."""
        try:
            answer = self._server.request("GET", fetch.url, headers={"Accept": fetch.accept})
        except DeliveryError as error:
            return self._failure(fetch, error)
        except Exception as error:  # a fault that one URL provokes must not hold up the others
            log_failure("fetch failed", error, message=fetch.message_id)
            return self._failure(fetch, NotYetError(f"the fetch failed with {type(error).__name__}"))
        kind = answer.headers.get("content-type", "").lower()
        return Fetched(outcome="done", content_type=kind, content=answer.content), None

    def _failure(self, fetch: Fetch, error: DeliveryError) -> tuple[Fetched, float | None]:
        log.warning("not fetched", message=fetch.message_id, error=type(error).__name__, status=error.status)
        if error.status == 410 or isinstance(error, RefusedError):
            return Fetched(outcome="gone" if error.status == 410 else "refused", reason=str(error)), None
        if fetch.attempts + 1 >= self._settings.max_attempts and not isinstance(error, UnavailableError):
            return Fetched(outcome="abandoned", reason=f"given up after {fetch.attempts + 1} attempts: {error}"), None
        again = time.time() + pause_after(error, fetch.attempts)
        if error.status == 429:
            self._throttled_until = again
        advice = ": grant the client leave to read it, and check `scope`" if error.status == 403 else ""
        return Fetched(outcome="failing", reason=f"{error}{advice}"), again
