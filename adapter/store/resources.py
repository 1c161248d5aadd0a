"""What each destination should hold for a report, and what it has confirmed."""

from collections.abc import Iterable, Sequence

from msgspec import json
from sqlalchemy import ColumnElement, and_, insert, select, update

from adapter.digest import digest
from adapter.reconcile import Stored
from adapter.store.database import Transaction
from adapter.store.schema import resources
from fhir_profiles.elements import Json


def of_report(tx: Transaction, report_id: str, destination: str) -> list[Stored]:
    query = select(resources).where(_of(report_id, destination)).order_by(resources.c.number)
    return [
        Stored(number=row.number, body=json.decode(row.body), digest=row.digest, sent=row.sent, subject=row.subject)
        for row in tx.execute(query)
    ]


def save(tx: Transaction, report_id: str, destination: str, bodies: Sequence[Json]) -> dict[int, Json]:
    """Adds or replaces them, and returns them by row number."""
    numbers = _numbers(tx, report_id, destination)
    new = []
    for body in bodies:
        values = {"body": json.encode(body), "digest": digest(body), "type": body["resourceType"]}
        if body["id"] in numbers:
            tx.execute(update(resources).where(resources.c.number == numbers[body["id"]]).values(values))
        else:
            new.append(values | {"id": body["id"], "report_id": report_id, "destination": destination})
    if new:
        tx.execute(insert(resources), new)
        numbers = _numbers(tx, report_id, destination)
    return {numbers[body["id"]]: body for body in bodies}


def attempting(tx: Transaction, sending: Iterable[Stored]) -> None:
    """A request with no answer may still have been applied, so from here on these must be withdrawn if dropped."""
    for each in sending:
        tx.execute(update(resources).where(resources.c.number == each.number), {"subject": each.subject, "sent": None})


def confirmed(tx: Transaction, sent: Iterable[Stored]) -> None:
    for each in sent:
        tx.execute(update(resources).where(resources.c.number == each.number), {"sent": each.digest})


def _numbers(tx: Transaction, report_id: str, destination: str) -> dict[str, int]:
    query = select(resources.c.id, resources.c.number).where(_of(report_id, destination))
    return {row.id: row.number for row in tx.execute(query)}


def _of(report_id: str, destination: str) -> ColumnElement[bool]:
    return and_(resources.c.report_id == report_id, resources.c.destination == destination)
