"""The state of the service, for the overview and the metrics. It all comes from the store, so replicas agree."""

import re
import time
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from adapter.access import audit
from adapter.access.roles import Action, Actor
from adapter.settings import HOOK, Settings
from adapter.store import flows, overview
from adapter.store.browsing import ANYTHING
from adapter.store.database import Database
from adapter.store.flows import Flow
from adapter.store.overview import Cause

REASONS = 1000  # of each kind, that are sorted into causes

# A word with a digit, but for a status, a count of attempts or a field's name, tells of one report only.
_PARTICULAR = re.compile(r"(?<![\w.|/:-])(?![45]\d\d\b|\d+ attempts|HL7|[A-Z]\w\w-\d\d?\b)(?=[\w.|/:-]*\d)[\w.|/:-]*\w")


class Snapshot(Struct, frozen=True, kw_only=True):
    """Times are seconds since the epoch."""

    now: float
    feeds: dict[str, Flow]
    received: dict[str, int]  # ever, by feed
    unplanned: int  # reports that wait for the model
    unplanned_since: float | None
    parked_reports: int
    destinations: dict[str, Flow]
    sweep_error: str | None

    @property
    def flows(self) -> list[Flow]:
        return [*self.feeds.values(), *self.destinations.values()]

    @property
    def backlog(self) -> int:
        return self.unplanned + sum(each.backlog for each in self.flows)

    @property
    def oldest(self) -> float | None:
        return min(filter(None, (self.unplanned_since, *(each.oldest for each in self.flows))), default=None)

    @property
    def parked(self) -> int:
        return self.parked_reports + sum(each.parked for each in self.flows)


def snapshot(database: Database, settings: Settings) -> Snapshot:
    """The FHIR endpoint is among the feeds once it is set up or used."""
    now = time.time()
    with database.read() as tx:
        received = flows.received(tx)
        feeds = dict.fromkeys([*settings.feeds, *([HOOK] if settings.fhir_source else []), *received])
        unplanned, since, parked = overview.planning(tx)
        return Snapshot(
            now=now,
            feeds={name: flows.feed(tx, name, now) for name in feeds},
            received=received,
            unplanned=unplanned,
            unplanned_since=since,
            parked_reports=parked,
            destinations={
                name: flows.destination(tx, name, now, shadow=each.shadow)
                for name, each in settings.destinations.items()
            },
            sweep_error=overview.sweep_error(tx),
        )


def causes(database: Database) -> list[Cause]:
    """What is parked, the commonest cause first."""
    with database.read() as tx:
        return merged(overview.causes(tx, REASONS))


def merged(exact: Iterable[Cause]) -> list[Cause]:
    """Reasons that differ only in their numbers are one cause, whose wording finds them all as a search."""
    found: dict[object, Cause] = {}
    for each in exact:
        general = _PARTICULAR.sub(ANYTHING, each.reason[:300])
        key = each.kind, each.where, general
        if old := found.get(key):
            found[key] = replace(old, reason=general, count=old.count + each.count, since=min(old.since, each.since))
        else:
            found[key] = replace(each, reason=each.reason[:300])
    return sorted(found.values(), key=lambda cause: -cause.count)


def retry(database: Database, who: Actor, *, skipped: bool = False) -> int:
    with database.write() as tx:
        queued = overview.retry(tx, time.time(), skipped=skipped)
        audit.record(tx, who, Action.CHANGE, "queues", retried=queued)
    return queued
