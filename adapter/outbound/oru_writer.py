"""Bringing an ORU receiver up to date on one report."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from msgspec import json
from msgspec.structs import replace

from adapter import reconcile
from adapter.errors import NotYetError, RefusedError
from adapter.identity.versions import standing
from adapter.outbound.oru_message import message, pid_for, text_of
from adapter.outbound.oru_orders import Order, Revision, new_order, revised
from adapter.outbound.oru_receiver import OruReceiver, RejectedError
from adapter.outbound.oru_results import lines_of
from adapter.reconcile import Stored
from adapter.store import orders, reports, resources
from adapter.store.database import Database
from adapter.store.outbox import Delivery


class OruWriter:
    def __init__(self, database: Database, receiver: OruReceiver) -> None:
        self._database, self._receiver, self._to = database, receiver, receiver.settings

    def deliver(self, delivery: Delivery, stored: Sequence[Stored]) -> None:
        writes = reconcile.writes_due(stored)
        for revision in self._revisions(delivery, stored):
            raw = self._message(revision)
            self._receiver.open()  # what could not leave needs no withdrawal
            filed = [replace(each, subject=each.subject or revision.order.filler) for each in writes]
            self._save(delivery, revision.order, filed if revision.acknowledged else ())
            self._send(delivery, revision, raw)
        with self._database.write() as tx:
            resources.confirmed(tx, [*reconcile.withdrawals_due(stored), *writes])

    def rehearse(self, delivery: Delivery, stored: Sequence[Stored]) -> list[str]:
        return [text_of(self._message(revision)) for revision in self._revisions(delivery, stored)]

    def _revisions(self, delivery: Delivery, stored: Sequence[Stored]) -> Iterator[Revision]:
        """The order of a patient whom the report has left is cancelled first, under that patient's PID."""
        with self._database.read() as tx:
            saved = orders.standing(tx, delivery.destination, delivery.report_id)
            report = standing(reports.history(tx, delivery.report_id).versions)
        order = json.decode(saved, type=Order) if saved else None
        current = [each.body for each in stored if each.live or each.body["resourceType"] == "Device"]
        lines, patient = lines_of(current, self._to), delivery.patient
        if order and not (lines and order.patient.same_as(patient)):
            yield from filter(None, [revised(order, [], self._to.statuses)])
            order = None
        if lines and report.patient != patient:  # its PID must not go with these findings
            raise NotYetError("a newer version of the report has come")
        if lines:
            pid = report.pid or (order and order.pid) or pid_for(patient, self._to)
            order = replace(order or new_order(patient), patient=patient, pid=pid, effective=report.effective)
            yield from filter(None, [revised(order, lines, self._to.statuses)])

    def _message(self, revision: Revision) -> bytes:
        return message(revision, self._to, datetime.now().astimezone())

    def _send(self, delivery: Delivery, revision: Revision, raw: bytes) -> None:
        try:
            self._receiver.send(raw, revision.order.control_id)
        except (RefusedError, RejectedError):
            # A receiver that never took the order may refuse to cancel it, which must not stop the next patient's.
            if revision.acknowledged or revision.order.accepted:
                self._save(delivery, replace(revision.order, content=""))  # a replay gets a new control id
                raise
        self._save(delivery, revision.acknowledged)

    def _save(self, delivery: Delivery, order: Order | None, attempting: Sequence[Stored] = ()) -> None:
        with self._database.write() as tx:
            orders.save(tx, delivery.destination, delivery.report_id, json.encode(order) if order else None)
            resources.attempting(tx, attempting)
