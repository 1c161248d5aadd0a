"""The versions of the site's mapping rules. Rows are only added, and the last is in force."""

from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct, convert, json
from sqlalchemy import func, insert, select

from adapter.store.database import Transaction
from adapter.store.schema import overlays
from mappings.overlay import Rule

_LATEST = select(func.max(overlays.c.number))


class Edition(Struct, frozen=True, kw_only=True):
    """Who made a version, when and why."""

    number: int
    created: datetime
    author: str
    comment: str
    size: int  # rules
    mappings: str  # the content hash that Devices showed for it, with the tables shipped at that time


def latest(tx: Transaction) -> int:
    """0 stands for the shipped tables alone."""
    return tx.scalar(_LATEST) or 0


def rules(tx: Transaction, number: int) -> tuple[Rule, ...] | None:
    body = tx.scalar(select(overlays.c.rules).where(overlays.c.number == number)) if number else b"[]"
    return json.decode(body, type=tuple[Rule, ...]) if body else None


def add(tx: Transaction, content: Sequence[Rule], *, author: str, comment: str, mappings: str, now: float) -> int:
    number = latest(tx) + 1
    row = {"number": number, "created": now, "author": author, "comment": comment, "mappings": mappings}
    tx.execute(insert(overlays), row | {"size": len(content), "rules": json.encode(content)})
    return number


def history(tx: Transaction) -> list[Edition]:
    """The newest first."""
    query = select(*(overlays.c[name] for name in Edition.__struct_fields__)).order_by(overlays.c.number.desc())
    return [convert(row, Edition, strict=False, from_attributes=True) for row in tx.execute(query)]
