"""Searching, opening and replaying messages. Each is written to the audit log."""

import time
from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct
from msgspec.structs import asdict

from adapter.access import audit
from adapter.access.roles import Action, Actor
from adapter.errors import UnreadableError
from adapter.identity.versions import standing
from adapter.messages.content import Content, readable
from adapter.report import Status
from adapter.settings import LOCAL, Settings
from adapter.store import browsing, inbox, reports, standings
from adapter.store.browsing import Listed, Search
from adapter.store.database import Database, Transaction

MOST = 10_000  # messages in one replay, which live traffic waits behind
BATCH = 500  # in one transaction, which an ACK waits for
MAX_REPORTS = 20  # shown of one message

NOT_REPLAYABLE = "it cannot be replayed: it is purged, refused or already queued, or there is no such message"


class Version(Struct, frozen=True, kw_only=True):
    message: int
    received: datetime | None  # none if it came from an archive
    changed: datetime | None
    status: Status
    patient: str | None
    addendum: bool
    current: bool  # it is the whole text that stands


class Report(Struct, frozen=True, kw_only=True):
    id: str
    accession: str | None
    procedure: str
    problem: str | None
    versions: list[Version]
    deliveries: list[standings.Standing]


class Opened(Struct, frozen=True, kw_only=True):
    message: Listed
    content: Content | None  # none once purged
    reports: list[Report]


def search(database: Database, who: Actor, wanted: Search, limit: int, before: int | None = None) -> list[Listed]:
    with database.read() as tx:
        found = browsing.find(tx, wanted, limit, before)
    audit.record(database, who, Action.SEARCH, "messages", **asdict(wanted), returned=len(found))
    return found


def opened(database: Database, who: Actor, settings: Settings, message_id: int) -> Opened | None:
    with database.read() as tx:
        if not (found := browsing.find(tx, Search(id=message_id), 1)):
            return None
        message, raw = found[0], inbox.raw(tx, message_id)
        about = [_report(tx, each) for each in message.reports[:MAX_REPORTS]]
    audit.record(database, who, Action.VIEW, f"message {message_id}", patient=", ".join(message.patients))
    return Opened(
        message=message, content=readable(raw, settings.feeds.get(message.feed)) if raw else None, reports=about
    )


def raw(database: Database, who: Actor, message_id: int, action: Action = Action.VIEW) -> bytes | None:
    """Empty once purged."""
    with database.read() as tx:
        data = inbox.raw(tx, message_id)
    if data:
        audit.record(database, who, action, f"message {message_id}")
    return data


def replayable(database: Database, wanted: Search) -> list[int]:
    """Not those that are purged, refused or already queued."""
    with database.read() as tx:
        ids = browsing.replayable(tx, wanted, MOST + 1)
    if len(ids) > MOST:
        raise UnreadableError(f"more than {MOST:,} messages match, and one replay takes no more: choose fewer days")
    return ids


def replay(database: Database, who: Actor, wanted: Search, ids: Sequence[int]) -> int:
    """`ids` are what `replayable` gave for `wanted`. Returns how many were queued."""
    queued = 0
    for start in range(0, len(ids), BATCH):
        batch = ids[start : start + BATCH]
        with database.write() as tx:
            count = browsing.replay(tx, batch, time.time())
            what = f"message {batch[0]}" if len(batch) == 1 else f"messages {batch[0]} to {batch[-1]}"
            audit.record(tx, who, Action.CHANGE, what, replayed=count, **asdict(wanted))
        queued += count
    return queued


def _report(tx: Transaction, report_id: str) -> Report:
    history = reports.history(tx, report_id).versions
    base = standing([each for each in history if not each.report.addendum_only])
    current = next((each for each in history if each.report == base), None)
    versions = [
        Version(
            message=each.arrival,
            received=each.received if each.live else None,
            changed=each.report.changed,
            status=each.report.status,
            patient=each.report.patient.label,
            addendum=each.report.addendum_only,
            current=each is current,
        )
        for each in reversed(history)
    ]
    return Report(
        id=report_id,
        accession=history[-1].report.accession,
        procedure=history[-1].report.procedure,
        problem=standings.problem(tx, report_id),
        versions=versions,
        deliveries=[each for each in standings.of_report(tx, report_id) if each.destination != LOCAL],
    )
