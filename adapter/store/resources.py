"""What each destination should hold for a report, and what it has confirmed."""

from collections.abc import Iterable, Sequence

from msgspec import json
from sqlalchemy import and_, bindparam, insert, select, update

from adapter.digest import digest
from adapter.reconcile import Stored
from adapter.store.bulk import Rows
from adapter.store.database import Transaction
from adapter.store.schema import resources
from fhir_profiles.elements import Json

# Built once: that costs more than running them, and senders wait for the writer meanwhile.
_OWN = and_(resources.c.report_id == bindparam("report"), resources.c.destination == bindparam("to"))
_STORED = select(resources).where(_OWN).order_by(resources.c.number)
_NUMBERS = select(resources.c.id, resources.c.number).where(_OWN)
_ADD = insert(resources).returning(resources.c.id, resources.c.number)
_CHANGE = update(resources).where(resources.c.number == bindparam("row"))


def of_report(tx: Transaction, report_id: str, destination: str) -> list[Stored]:
    return [
        Stored(number=row.number, body=json.decode(row.body), digest=row.digest, sent=row.sent, subject=row.subject)
        for row in tx.execute(_STORED, {"report": report_id, "to": destination})
    ]


def save(tx: Transaction, report_id: str, destination: str, bodies: Sequence[Json]) -> dict[int, Json]:
    """Adds or replaces them, and returns them by row number."""
    numbers = {row.id: row.number for row in tx.execute(_NUMBERS, {"report": report_id, "to": destination})}
    new, changed = [], []
    for body in bodies:
        values = {"body": json.encode(body), "digest": digest(body), "type": body["resourceType"]}
        if body["id"] in numbers:
            changed.append(values | {"row": numbers[body["id"]]})
        else:
            new.append(values | {"id": body["id"], "report_id": report_id, "destination": destination})
    _change(tx, changed)
    if new:
        numbers |= {row.id: row.number for row in tx.execute(_ADD, new)}
    return {numbers[body["id"]]: body for body in bodies}


def attempting(tx: Transaction, sending: Iterable[Stored]) -> None:
    """A request with no answer may still have been applied, so from here on these must be withdrawn if dropped."""
    _change(tx, [{"row": each.number, "subject": each.subject, "sent": None} for each in sending])


def confirmed(tx: Transaction, sent: Iterable[Stored]) -> None:
    _change(tx, [{"row": each.number, "sent": each.digest} for each in sent])


def _change(tx: Transaction, rows: Rows) -> None:
    if rows:
        tx.execute(_CHANGE, rows)
