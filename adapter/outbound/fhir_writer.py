"""Bringing a FHIR server up to date on one report."""

import time
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from msgspec import json
from msgspec.structs import replace

from adapter import reconcile
from adapter.outbound import patients
from adapter.outbound.fhir_server import FhirServer
from adapter.outbound.parcels import Parcel, parcels
from adapter.reconcile import Stored
from adapter.store import reports, resources
from adapter.store.database import Database
from adapter.store.outbox import Delivery


class FhirWriter:
    def __init__(self, database: Database, server: FhirServer) -> None:
        self._database, self._server = database, server

    def deliver(self, delivery: Delivery, stored: Sequence[Stored]) -> None:
        for sending in self._rounds(delivery, stored):
            packed = self._parcels(delivery, sending, stored)
            with self._database.write() as tx:
                resources.attempting(tx, sending)
            addresses: dict[str, str] = {}
            for parcel in packed:
                if self._server.settings.writes == "single":
                    self._server.write_singly(parcel.bundle, addresses)
                else:
                    self._server.transact(parcel.bundle)
                with self._database.write() as tx:
                    resources.confirmed(tx, parcel.carries)

    def rehearse(self, delivery: Delivery, stored: Sequence[Stored]) -> list[str]:
        rounds = (self._parcels(delivery, sending, stored) for sending in self._rounds(delivery, stored))
        return [json.encode(parcel.bundle).decode() for packed in rounds for parcel in packed]

    def _rounds(self, delivery: Delivery, stored: Sequence[Stored]) -> Iterator[list[Stored]]:
        """Withdrawals go first and alone: they must not wait for the new patient to be found."""
        self._server.check_identities()
        if withdrawals := reconcile.withdrawals_due(stored):
            yield withdrawals
        if writes := reconcile.writes_due(stored):
            subject = patients.resolve(delivery.patient, self._server)
            if reconcile.has_moved(stored, subject):
                with self._database.write() as tx:
                    reports.reissue(tx, delivery.report_id, time.time())
            else:
                yield [replace(each, subject=subject) for each in writes]

    def _parcels(self, delivery: Delivery, sending: Sequence[Stored], stored: Sequence[Stored]) -> list[Parcel]:
        addressed = {each.number: each for each in (*stored, *sending)}
        recorded = datetime.fromtimestamp(delivery.queued, UTC).isoformat()
        return list(parcels(sending, list(addressed.values()), recorded, self._server.settings))
