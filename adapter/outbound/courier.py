"""The third stage: one destination is brought up to date, a report at a time."""

import time
from collections.abc import Sequence
from datetime import UTC, datetime

from msgspec.structs import replace

from adapter import reconcile
from adapter.errors import DeliveryError, NotYetError, RefusedError, UnavailableError
from adapter.logs import log, log_failure
from adapter.outbound import patients
from adapter.outbound.fhir_server import FhirServer
from adapter.reconcile import Stored
from adapter.store import outbox, reports, resources
from adapter.store.database import Database
from adapter.store.outbox import Delivery
from fhir_profiles.transaction import addressed_to, transaction

LONGEST_PAUSE = 30  # seconds between tries of a server that is down
LONGEST_WAIT = 900  # seconds between tries of one report, and the most that Retry-After is honoured for


class Courier:
    def __init__(self, database: Database, destination: str, server: FhirServer) -> None:
        self._database, self._destination, self._server = database, destination, server
        self._outages = 0
        self._paused_until = 0.0

    def step(self) -> bool:
        """Attempts one report. False if there was nothing to do."""
        if time.time() < self._paused_until:
            return False
        with self._database.read() as tx:
            delivery = outbox.next_due(tx, self._destination, time.time())
            if delivery is None:
                return False
            stored = resources.of_report(tx, delivery.report_id, self._destination)
        try:
            self._deliver(delivery, stored)
            self._outages = 0
        except DeliveryError as error:
            self._postpone(delivery, error)
        except Exception as error:  # a fault that one report provokes must not hold up the others
            log_failure("delivery failed", error, report=delivery.report_id)
            self._postpone(delivery, NotYetError(f"delivery failed with {type(error).__name__}"))
        return True

    def _deliver(self, delivery: Delivery, stored: Sequence[Stored]) -> None:
        """Withdrawals go first and alone: they must not wait for the new patient to be found."""
        if withdrawals := reconcile.withdrawals_due(stored):
            self._send(delivery, withdrawals, stored)
        if writes := reconcile.writes_due(stored):
            subject = patients.resolve(delivery.patient, self._server)
            if reconcile.has_moved(stored, subject):
                with self._database.write() as tx:
                    reports.reissue(tx, delivery.report_id, time.time())
                return
            self._send(delivery, [replace(each, subject=subject) for each in writes], stored)
        with self._database.write() as tx:
            outbox.finish(tx, delivery)

    def _send(self, delivery: Delivery, sending: Sequence[Stored], stored: Sequence[Stored]) -> None:
        with self._database.write() as tx:
            resources.attempting(tx, sending)
        changed, known = ([addressed_to(each.body, each.subject) for each in group] for group in (sending, stored))
        self._server.transact(transaction(changed, known, datetime.fromtimestamp(delivery.queued, UTC).isoformat()))
        with self._database.write() as tx:
            resources.confirmed(tx, sending)

    def _postpone(self, delivery: Delivery, error: DeliveryError) -> None:
        due: float | None = time.time() + _backoff(delivery.attempts, LONGEST_WAIT)
        if isinstance(error, RefusedError):
            due = None
        elif isinstance(error, UnavailableError):
            pause = max(_backoff(self._outages, LONGEST_PAUSE), min(error.retry_after, LONGEST_WAIT))
            self._outages += 1
            due = self._paused_until = time.time() + pause  # behind the others, in case this report is the cause
        with self._database.write() as tx:
            outbox.postpone(tx, delivery, str(error), due)
        log.warning("not delivered", report=delivery.report_id, to=self._destination, error=type(error).__name__)


def _backoff(failures: int, longest: float) -> float:
    return min(float(1 << min(failures, 16)), longest)
