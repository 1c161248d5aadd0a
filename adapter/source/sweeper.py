"""Searching the source for what notifications missed, from a stored watermark."""

import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from urllib.parse import parse_qsl, urlencode

from msgspec import json

from adapter.backoff import pause_after
from adapter.digest import digest
from adapter.errors import DeliveryError, NotYetError, StoreError, UnavailableError
from adapter.inbound.diagnostic_report import resource_alias, saved
from adapter.inbound.fhir_elements import Resource, parsed
from adapter.inbound.notifications import REPORT, as_message, notice
from adapter.logs import log, log_failure
from adapter.settings import HOOK
from adapter.settings.source import Source
from adapter.source import subscription
from adapter.source.server import SourceServer
from adapter.store import inbox, reports, sweeps
from adapter.store.database import Database
from adapter.store.sweeps import Sweep
from fhir_profiles.elements import Json

PAGE = 50
_IGNORED = "the server ignores `_lastUpdated`, or gives no `meta.lastUpdated`, so a sweep would read its whole archive"


class Sweeper:
    def __init__(self, database: Database, settings: Source, server: SourceServer, *, unasked: bool) -> None:
        """Unless `unasked`, sweeps begin with the first empty notification or with `radobs subscribe`."""
        self._database, self._settings, self._server = database, settings, server
        self._running: Iterator[bool] | None = None
        self._failures = 0
        if unasked and settings.sweep_seconds:
            with database.write() as tx:
                sweeps.ask_for_sweep(tx, server.url, time.time())

    @contextmanager
    def turn(self) -> Iterator[None]:
        """It begins with a sweep, as notifications were missed or the last sweep was cut off."""
        self._running = None
        with self._database.write() as tx:
            sweeps.resume_sweeps(tx, self._server.url, time.time())
        yield

    def step(self) -> bool:
        """Reads one page. False if there was nothing to do."""
        if self._running is None:
            with self._database.read() as tx:
                sweep = sweeps.sweep(tx, self._server.url, time.time())
            if sweep is None:
                return False
            self._running = self._sweep(sweep)
        try:
            if next(self._running, False):
                return True
            self._failures = 0
        except DeliveryError as error:
            self._postpone(error)
        except StoreError:
            raise
        except Exception as error:  # such as an answer that is no Bundle
            log_failure("sweep failed", error)
            self._postpone(NotYetError(f"it failed with {type(error).__name__}"))
        self._running = None
        return False  # the pause lets a burst of notifications share one sweep

    def _sweep(self, sweep: Sweep) -> Iterator[bool]:
        """The watermark moves only at the end, and only to a time that the server's own clock has shown."""
        started, period = time.time(), self._settings.sweep_seconds
        with self._database.write() as tx:
            sweeps.start_sweep(tx, self._server.url, started + period if period else None)
        since = datetime.fromtimestamp(int(sweep.watermark - self._settings.overlap_seconds), UTC)
        newest = yield from self._changed(since)
        yield from self._deleted(since)
        with self._database.write() as tx:
            sweeps.finish_sweep(tx, self._server.url, max(sweep.watermark, min(newest.timestamp(), started)))
        if sweep.subscription:
            subscription.revive(self._settings, sweep.subscription)

    def _changed(self, since: datetime) -> Generator[bool, None, datetime]:
        newest = since
        for page in self._pages(search_since(since, self._settings)):
            found = [(each.resource, _saved(each.resource)) for each in notice(page).changes if each.resource]
            recent = [(resource, when) for resource, when in found if when and when >= since]
            self._keep([json.encode(resource) for resource, when in recent if not self._is_known(resource, when)])
            if len(recent) < len(found):
                raise NotYetError(_IGNORED)
            newest = max([newest, *(when for _, when in recent)])
            yield True
        return newest

    def _deleted(self, since: datetime) -> Iterator[bool]:
        """No search shows a deletion. The history does, newest first, on the servers that offer it."""
        seen: set[str] = set()
        try:
            for page in self._pages(f"{REPORT}/_history?{urlencode({'_since': _instant(since), '_count': PAGE})}"):
                for change in notice(page | {"timestamp": ""}).changes:
                    when = _saved(change.resource or {"meta": {"lastUpdated": change.time}})
                    if when and when < since:
                        return
                    if change.kind == "deleted" and change.id not in seen:
                        self._keep([as_message("DELETE", change.id, change.time)])
                    seen.add(change.id)
                yield True
        except DeliveryError as error:
            if isinstance(error, UnavailableError) or error.status is None:
                raise

    def _pages(self, path: str) -> Iterator[Json]:
        links: set[str] = set()
        for page in self._server.pages(path):
            if page["resourceType"] != "Bundle" or digest(page.get("link")) in links:
                raise NotYetError("the server's answer is no Bundle, or its pages go round in a circle")
            links.add(digest(page.get("link")))
            yield page

    def _is_known(self, resource: Json, when: datetime) -> bool:
        """It came in a notification, whose bytes differ."""
        alias = resource_alias(str(resource.get("id")), self._server.url)
        with self._database.read() as tx:
            return any(each.sent == when and alias in each.aliases for each in reports.versions_named(tx, alias))

    def _keep(self, messages: list[bytes]) -> None:
        if messages:
            with self._database.write() as tx:
                for raw in messages:
                    inbox.add(tx, HOOK, raw, time.time())

    def _postpone(self, error: DeliveryError) -> None:
        log.warning("not swept", error=type(error).__name__, status=error.status)
        with self._database.write() as tx:
            sweeps.postpone_sweep(tx, self._server.url, str(error), time.time() + pause_after(error, self._failures))
        self._failures += 1


def search_since(since: datetime, settings: Source) -> str:
    """Newest first: with pages by offset, a report saved meanwhile then repeats another and hides none."""
    own = {"_lastUpdated": f"ge{_instant(since)}", "_sort": "-_lastUpdated", "_count": PAGE}
    return f"{REPORT}?{urlencode([*parse_qsl(settings.search), *own.items()])}"


def _saved(resource: Json) -> datetime | None:
    return saved(parsed(resource, Resource))


def _instant(moment: datetime) -> str:
    return f"{moment:%Y-%m-%dT%H:%M:%S}.000Z"
