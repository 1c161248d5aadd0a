"""How far the FHIR source has been swept, and the Subscription that radobs has there."""

from msgspec import Struct
from sqlalchemy import case, insert, select, update

from adapter.store.database import Transaction
from adapter.store.schema import sweeps
from adapter.store.text import legible


class Sweep(Struct, frozen=True, kw_only=True):
    watermark: float  # what was saved before this has been seen
    subscription: str | None


def ask_for_sweep(tx: Transaction, server: str, now: float) -> None:
    """The first time, the watermark is set to now: what the server already holds is the archive's business."""
    if not tx.execute(update(sweeps).filter_by(server=server).values(due=now)).rowcount:
        tx.execute(insert(sweeps), {"server": server, "watermark": now, "due": now})


def resume_sweeps(tx: Transaction, server: str, now: float) -> None:
    """At start-up, for what was missed while the service was down. Another server's failure no longer matters."""
    tx.execute(update(sweeps).values(due=case((sweeps.c.server == server, now)), reason=None))


def sweep(tx: Transaction, server: str, due_by: float | None = None) -> Sweep | None:
    query = select(sweeps.c.watermark, sweeps.c.subscription).filter_by(server=server)
    row = tx.execute(query if due_by is None else query.where(sweeps.c.due <= due_by)).first()
    return Sweep(**row._asdict()) if row else None


def start_sweep(tx: Transaction, server: str, next_due: float | None) -> None:
    """Before the search, so that a notification during it calls for another."""
    tx.execute(update(sweeps).filter_by(server=server).values(due=next_due))


def finish_sweep(tx: Transaction, server: str, watermark: float) -> None:
    tx.execute(update(sweeps).filter_by(server=server).values(watermark=watermark, reason=None))


def postpone_sweep(tx: Transaction, server: str, reason: str, again: float) -> None:
    tx.execute(update(sweeps).filter_by(server=server).values(reason=legible(reason), due=again))


def save_subscription(tx: Transaction, server: str, subscription: str | None) -> None:
    tx.execute(update(sweeps).filter_by(server=server).values(subscription=subscription))


def retry(tx: Transaction, now: float) -> None:
    tx.execute(update(sweeps).where(sweeps.c.reason.is_not(None)).values(due=now))
