"""The first stage: stored messages become versions of reports."""

import time

from msgspec.structs import replace

from adapter.digest import digest
from adapter.errors import UnreadableError
from adapter.inbound import diagnostic_report, oru
from adapter.logs import log, log_failure
from adapter.report import Alias, Report, Skipped
from adapter.settings import HOOK, Settings
from adapter.store import inbox, reports
from adapter.store.database import Database, Transaction

BATCH = 32

Reading = list[Report] | Skipped | UnreadableError


class Intake:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings = database, settings

    def keep(self, feed: str, raw: bytes, refusal: str | None = None) -> int:
        """Returns once the message is on disk."""
        with self._database.write(urgent=True) as tx:
            message_id = inbox.add(tx, feed, raw, time.time(), refusal)
        if refusal:
            log.warning("message refused", message=message_id, feed=feed)
        return message_id

    def step(self) -> bool:
        """Reads a batch. False if there was nothing to do."""
        with self._database.read() as tx:
            messages = inbox.unread(tx, BATCH)
        for message in messages:
            reading = self.read(message.feed, message.raw)
            try:
                self._commit(message, reading)
            except Exception as error:  # if the store is at fault and not the message, parking it fails too
                log_failure("recording failed", error, message=message.id)
                self._commit(message, UnreadableError(f"recording it failed with {type(error).__name__}"))
        return bool(messages)

    def read(self, feed: str, raw: bytes) -> Reading:
        try:
            return self._read(feed, raw)
        except UnreadableError as error:
            return error
        except Exception as error:  # a fault that one message provokes must not stop the feed
            log_failure("reading failed", error)
            return UnreadableError(f"the reader failed with {type(error).__name__}")

    def _commit(self, message: inbox.Message, reading: Reading) -> None:
        with self._database.write() as tx:
            state, reason = _record(tx, message.id, reading)
            inbox.mark(tx, message.id, state, reason)
        if state == "parked":
            log.warning("message parked", message=message.id, feed=message.feed)

    def _read(self, feed: str, raw: bytes) -> list[Report] | Skipped:
        if feed == HOOK:
            found = diagnostic_report.read(diagnostic_report.decode(raw), self._settings.source_server)
            return found if isinstance(found, Skipped) else [_named(report) for report in found]
        if feed not in self._settings.feeds:
            raise UnreadableError(f"its feed, {feed!r}, is no longer in the settings")
        return oru.read(raw, self._settings.feeds[feed])


def _named(report: Report) -> Report:
    """A DiagnosticReport may be posted with no id. Its content then names it, so that a resend is no duplicate."""
    content = Alias(kind="document", issuer="", value=digest([report.patient, report.effective, report.text]))
    return replace(report, aliases=report.aliases or (content,))


def _record(tx: Transaction, message_id: int, reading: Reading) -> tuple[inbox.State, str | None]:
    reports.forget_versions(tx, message_id, time.time())
    if isinstance(reading, Skipped):
        return "skipped", reading.reason
    if isinstance(reading, UnreadableError):
        return "parked", str(reading)
    problems = [_add(tx, message_id, position, report) for position, report in enumerate(reading)]
    reason = "; ".join(dict.fromkeys(filter(None, problems)))
    return ("parked", reason) if reason else ("read", None)


def _add(tx: Transaction, message_id: int, position: int, report: Report) -> str | None:
    """An unreadable version is added all the same, as it supersedes what came before. An empty one erases nothing."""
    if not report.aliases:
        return "there is no filler or accession number, so a correction could not be followed: see `accession_field`"
    if report.problem and not report.unreadable:
        return report.problem
    try:
        reports.add_version(tx, message_id, position, report, time.time())
    except UnreadableError as error:
        return str(error)
    return report.obstacle
