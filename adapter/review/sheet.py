"""All that the page of a report shows."""

from typing import Literal

from msgspec import Struct

from adapter.access import audit
from adapter.access.roles import Action, Actor
from adapter.outbound.states import state_of
from adapter.reconcile import Stored
from adapter.review.opening import Opened, open_report
from adapter.review.view import View
from adapter.settings import LOCAL, Destination, Settings
from adapter.store import resources, results, sheets
from adapter.store.database import Database, Transaction
from adapter.store.sheets import Behind
from fhir_profiles.elements import Json
from fhir_profiles.transaction import addressed_to


class Written(Struct, frozen=True, kw_only=True):
    state: Literal["stored", "delivered", "not delivered"]
    resource: Json  # the latest version, with the destination's patient and status


class Delivery(Struct, frozen=True, kw_only=True):
    destination: str
    kind: Literal["store", "fhir", "oru", "removed"]
    state: Literal["stored", "delivered", "nothing to send", "waiting", "parked", "shadow", "not delivered"]
    behind: Behind | None
    resources: tuple[Written, ...]


class Sheet(Struct, frozen=True, kw_only=True):
    id: str
    patient: str | None
    accession: str | None
    procedure: str
    exam_time: str | None
    status: str
    closed: str | None  # why it cannot be reviewed
    purged: bool
    remap_due: bool  # it is shown under the mappings in force, but was written under others
    analysis: View
    deliveries: tuple[Delivery, ...] = ()


def read(database: Database, settings: Settings, by: Actor, report_id: str) -> Sheet:
    with database.read() as tx:
        found = open_report(tx, report_id)
        names = found.history.destinations if found.history else ()
        deliveries = tuple(_delivery(tx, found.id, name, settings) for name in sorted(names, key=LOCAL.__eq__))
        remap_due = bool(names and found.settled) and results.coded_with(tx, found.id) not in (
            None,
            found.coder.version,
        )
    audit.record(database, by, Action.VIEW, f"report {found.id}", patient=found.report.patient.label)
    return sheet_of(found, deliveries, remap_due=remap_due)


def sheet_of(found: Opened, deliveries: tuple[Delivery, ...] = (), *, remap_due: bool = False) -> Sheet:
    report = found.report
    return Sheet(
        id=found.id,
        patient=report.patient.label,
        accession=report.accession,
        procedure=report.procedure,
        exam_time=report.effective,
        status=report.status,
        closed=found.closed,
        purged=bool(report.purged),
        remap_due=remap_due,
        analysis=found.view,
        deliveries=deliveries,
    )


def _delivery(tx: Transaction, report_id: str, name: str, settings: Settings) -> Delivery:
    stored = resources.of_report(tx, report_id, name)
    if name == LOCAL:
        own = tuple(Written(state="stored", resource=each.body) for each in stored)
        return Delivery(destination=name, kind="store", state="stored", behind=None, resources=own)
    to, behind = settings.destinations.get(name), sheets.behind(tx, report_id, name)
    written = tuple(_written(each, to) for each in stored if each.live or each.subject)
    state: Literal["delivered", "nothing to send", "waiting", "parked", "shadow", "not delivered"]
    if behind:
        state = "parked" if behind.parked else "waiting"
    elif any(each.state != "delivered" for each in written):
        state = "shadow" if to and to.shadow else "not delivered"
    else:
        state = "delivered" if written else "nothing to send"
    kind: Literal["fhir", "oru", "removed"] = "fhir" if isinstance(to, Destination) else "oru" if to else "removed"
    return Delivery(destination=name, kind=kind, state=state, behind=behind, resources=written)


def _written(stored: Stored, to: object) -> Written:
    body = addressed_to(stored.body, stored.subject)
    if isinstance(to, Destination) and body["resourceType"] == "Observation":
        body = body | {"status": getattr(to.statuses, state_of(body))}
    return Written(state="delivered" if stored.sent == stored.digest else "not delivered", resource=body)
