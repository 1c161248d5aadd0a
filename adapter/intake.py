"""The first stage: stored messages become versions of reports."""

import time
from datetime import UTC, datetime

from msgspec.structs import replace

from adapter.digest import digest
from adapter.errors import StoreError, UnreadableError
from adapter.inbound import diagnostic_report, fhir_elements, oru
from adapter.inbound.fhir_parts import Answers
from adapter.logs import log, log_failure
from adapter.messages.content import names
from adapter.report import Alias, Patient, Report, Skipped
from adapter.settings import HOOK, Settings
from adapter.store import fetches, inbox, reports
from adapter.store.database import Database, Transaction
from fhir_profiles.elements import Json

BATCH = 32

Reading = list[Report] | Skipped | UnreadableError


class Intake:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings, self._source = database, settings, settings.source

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
            if not message.raw:  # purged since it was queued, so what it said stands
                with self._database.write() as tx:
                    inbox.mark(tx, message.id, "purged", None)
                continue
            answers = self._answers(message)
            reading = self.read(message.feed, message.raw, answers)
            try:
                self._commit(message, reading, answers)
            except StoreError:
                raise
            except Exception as error:  # if the store is at fault and not the message, parking it fails too
                log_failure("recording failed", error, message=message.id)
                self._commit(message, UnreadableError(f"recording it failed with {type(error).__name__}"), Answers())
        return bool(messages)

    def read(self, feed: str, raw: bytes, answers: Answers | None = None) -> Reading:
        try:
            return self._read(feed, raw, answers)
        except UnreadableError as error:
            return error
        except StoreError:
            raise
        except Exception as error:  # a fault that one message provokes must not stop the feed
            log_failure("reading failed", error)
            return UnreadableError(f"the reader failed with {type(error).__name__}")

    def _answers(self, message: inbox.Message) -> Answers:
        if message.feed != HOOK or not self._source:
            return Answers()
        with self._database.read() as tx:
            return Answers(fetches.answers(tx, message.id))

    def _commit(self, message: inbox.Message, reading: Reading, answers: Answers) -> None:
        found = names(message.raw, self._settings.feeds.get(message.feed), reading if isinstance(reading, list) else [])
        with self._database.write() as tx:
            state, reason = _record(tx, message, reading)
            if found:
                inbox.name(tx, message.id, found)
            if message.feed == HOOK:
                state = _await(tx, message.id, answers, state)
            elif self._source and state == "read":
                _reread_overtakers(tx, message.id, self._source.url)
            inbox.mark(tx, message.id, state, reason)
        if state == "parked":
            log.warning("message parked", message=message.id, feed=message.feed)

    def _read(self, feed: str, raw: bytes, answers: Answers | None) -> list[Report] | Skipped:
        if feed == HOOK:
            found = self._read_fhir(fhir_elements.decode(raw), answers)
            return found if isinstance(found, Skipped) else [_named(report) for report in found]
        if feed not in self._settings.feeds:
            raise UnreadableError(f"its feed, {feed!r}, is no longer in the settings")
        return oru.read(raw, self._settings.feeds[feed])

    def _read_fhir(self, body: Json, answers: Answers | None) -> list[Report] | Skipped:
        server, system = (self._source.url, self._source.patient_system) if self._source else (None, None)
        found = diagnostic_report.read(body, server, answers, system)
        if server and not system and isinstance(found, list) and (other := self._other_system(found, server)):
            return diagnostic_report.read(body, server, answers, other)
        return found

    def _other_system(self, found: list[Report], server: str) -> str | None:
        """`Patient/7` beside an ORU with an MRN would pass for a move, so that Patient's MRN is looked up."""
        unnamed = (each for each in found if _is_known_by_id(each.patient, server))
        with self._database.read() as tx:
            others = (old for each in unnamed for alias in each.aliases for old in reports.versions_named(tx, alias))
            return next((name.system for old in others for name in old.patient.matchable), None)


def _is_known_by_id(patient: Patient, server: str) -> bool:
    return patient.server == server and not patient.matchable


def _reread_overtakers(tx: Transaction, message_id: int, server: str) -> None:
    """A hook that came before the ORU could not know in which system to look its patient up."""
    for each in reports.versions_beside(tx, message_id):
        if each.live and _is_known_by_id(each.report.patient, server):
            inbox.mark(tx, each.arrival, "new", None)


def _named(report: Report) -> Report:
    """A DiagnosticReport may be posted with no id. Its content then names it, so that a resend is no duplicate."""
    if _is_only_a_cause(report):
        return report
    content = Alias(kind="document", issuer="", value=digest([report.patient, report.effective, report.text]))
    return replace(report, aliases=report.aliases or (content,))


def _is_only_a_cause(report: Report) -> bool:
    """As when a report that a notification names cannot be fetched."""
    return bool(report.unreadable) and report == Report(unreadable=report.unreadable)


def _await(tx: Transaction, message_id: int, answers: Answers, state: inbox.State) -> inbox.State:
    """Queues the fetches that the message needs. Those of its reports that need none have gone ahead."""
    seen = {url: (each.outcome, each.reason) for url, each in (answers.fetched or {}).items()}
    overtaken = answers.fetched is not None and fetches.outcomes(tx, message_id) != seen
    fetches.want(tx, message_id, answers.asked, time.time())
    if overtaken:
        return "new"
    if "wanted" in answers.outcomes:
        return "fetching"
    if state == "parked":
        return "waiting" if "failing" in answers.outcomes else state
    fetches.rest(tx, message_id)
    return state


def _record(tx: Transaction, message: inbox.Message, reading: Reading) -> tuple[inbox.State, str | None]:
    """While it waits for a fetch, or if a replay gives no report, what it said before stands: else older text would."""
    if (reading != []) if message.feed == HOOK else isinstance(reading, list):
        reports.forget_versions(tx, message.id, time.time())
    if isinstance(reading, Skipped):
        return "skipped", reading.reason
    if isinstance(reading, UnreadableError):
        return "parked", str(reading)
    problems = [_add(tx, message, position, report) for position, report in enumerate(reading)]
    reason = "; ".join(dict.fromkeys(filter(None, problems)))
    return ("parked", reason) if reason else ("read", None)


def _add(tx: Transaction, message: inbox.Message, position: int, report: Report) -> str | None:
    """An unreadable version is added all the same, as it supersedes what came before. An empty one erases nothing."""
    if _is_only_a_cause(report):
        return report.unreadable
    if not report.aliases:
        return "there is no filler or accession number, so a correction could not be followed: see `accession_field`"
    if report.problem and not report.unreadable:
        return report.problem
    if report.status == "cancelled" and report.patient == Patient() and report.aliases[0].kind == "resource":
        report = _deletion(report, reports.versions_named(tx, report.aliases[0], message.id), message.received)
    try:
        reports.add_version(tx, message.id, position, report, time.time())
    except UnreadableError as error:
        return str(error)
    return report.obstacle


def _deletion(notice: Report, earlier: list[Report], received: float) -> Report:
    """It says only which resource is gone. It follows the versions before it, even if the server's clock is ahead."""
    times = [notice.changed or datetime.fromtimestamp(received, UTC), *filter(None, (each.changed for each in earlier))]
    known = earlier[-1] if earlier else notice
    named = {"patient": known.patient, "identifier": known.identifier, "accessions": known.accessions}
    return replace(notice, **named, changed=max(times), sent=max(times))
