"""The third stage: one destination is brought up to date, a report at a time."""

import time
from collections.abc import Callable, Sequence

from adapter.backoff import pause_after, wait_after
from adapter.errors import DeliveryError, NotYetError, RefusedError, StoreError, UnavailableError
from adapter.fhir_client.answers import Answer
from adapter.logs import log, log_failure
from adapter.outbound.fhir_server import FhirServer
from adapter.outbound.fhir_writer import FhirWriter
from adapter.outbound.handover import Handover
from adapter.outbound.oru_receiver import OruReceiver
from adapter.outbound.oru_writer import OruWriter
from adapter.reconcile import Stored
from adapter.settings.destination import Destination, OruDestination
from adapter.store import outbox, resources, shadows
from adapter.store.database import Database
from adapter.store.outbox import Delivery


class _GuardedServer(FhirServer):
    def __init__(self, destination: Destination, guard: Callable[[], None]) -> None:
        super().__init__(destination)
        self._guard = guard

    def _exchange(self, method: str, url: str, headers: dict[str, str], content: bytes | None) -> Answer:
        self._guard()
        return super()._exchange(method, url, headers, content)


def peer_of(
    destination: Destination | OruDestination, guard: Callable[[], None] = lambda: None
) -> FhirServer | OruReceiver:
    """Nothing connects until it is used. `guard` can stop each HTTP request; an ORU follows a write, which does so."""
    return _GuardedServer(destination, guard) if isinstance(destination, Destination) else OruReceiver(destination)


class Courier:
    """There is one for each destination, so no two writes of a report can race."""

    def __init__(self, database: Database, destination: str, peer: FhirServer | OruReceiver) -> None:
        self._database, self._destination, self._settings = database, destination, peer.settings
        self._writer = FhirWriter(database, peer) if isinstance(peer, FhirServer) else OruWriter(database, peer)
        self.handover = Handover(database, destination, self._settings.timeout_seconds)
        self._outages = 0
        self._successes = 0
        self._suspects: dict[str, int] = {}  # reports that met an outage, and the successes until then
        if not self._settings.shadow:
            with database.write() as tx:
                shadows.release(tx, destination, time.time(), owed_only=True)

    def step(self) -> bool:
        """Attempts one report. False if there was nothing to do."""
        with self._database.read() as tx:
            delivery = outbox.next_due(tx, self._destination, time.time())
            stored = resources.of_report(tx, delivery.report_id, self._destination) if delivery else []
        if delivery is None:
            self.handover.rest()
            return False
        if not self.handover.may_send():
            return False
        try:
            self._deliver(delivery, stored)
        except DeliveryError as error:
            if error.in_doubt_since is not None:
                self.handover.outwait(error.in_doubt_since)
            self._postpone(delivery, error)
        except StoreError:
            raise
        except Exception as error:  # a fault that one report provokes must not hold up the others
            log_failure("delivery failed", error, report=delivery.report_id)
            self._postpone(delivery, NotYetError(f"delivery failed with {type(error).__name__}"))
        return True

    def _deliver(self, delivery: Delivery, stored: Sequence[Stored]) -> None:
        unsent = []
        if self._settings.shadow:
            unsent = self._writer.rehearse(delivery, stored)
        else:
            self._writer.deliver(delivery, stored)
        with self._database.write() as tx:
            shadows.record(tx, delivery, unsent, time.time(), owed=any(each.subject for each in stored))
            outbox.finish(tx, delivery)
        self._outages, self._successes = 0, self._successes + 1
        self._suspects.pop(delivery.report_id, None)

    def _postpone(self, delivery: Delivery, error: DeliveryError) -> None:
        reason, due, pausing = str(error), None, False
        if isinstance(error, UnavailableError) and not self._is_the_cause(delivery, error):
            pause = pause_after(error, self._outages)
            due, pausing = time.time() + pause, True  # behind the others, in case this report is the cause
            self._outages += 1
            self._suspects[delivery.report_id] = self._successes
        elif not isinstance(error, RefusedError):
            if delivery.attempts + 1 < self._settings.max_attempts:
                due = time.time() + wait_after(delivery.attempts)
            else:
                reason = f"given up after {delivery.attempts + 1} attempts: {error}"
        with self._database.write() as tx:
            outbox.postpone(tx, delivery, reason, due, pausing=pausing)
        log.warning("not delivered", report=delivery.report_id, to=self._destination, error=type(error).__name__)

    def _is_the_cause(self, delivery: Delivery, error: UnavailableError) -> bool:
        """A gateway's error that comes again for one report, when others have gone through, is no outage."""
        others_passed = self._suspects.get(delivery.report_id, self._successes) < self._successes
        return others_passed and (error.status or 0) >= 500 and not error.retry_after
