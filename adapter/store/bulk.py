"""Writing many rows at once. The rows of one call all have the same keys; none at all is fine."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from sqlalchemy import Insert, Table, UniqueConstraint
from sqlalchemy.dialects import postgresql, sqlite

from adapter.store.database import Transaction

Rows = Sequence[Mapping[str, Any]]


def insert_all(tx: Transaction, table: Table, rows: Rows) -> None:
    """A conflict is an error."""
    if rows:
        tx.execute(_insert(tx.dialect.name, table), rows)


def insert_new(tx: Transaction, table: Table, rows: Rows) -> None:
    """A row that conflicts with a stored or an earlier one is left out."""
    if rows:
        tx.execute(_insert(tx.dialect.name, table).on_conflict_do_nothing(), rows)


def upsert(tx: Transaction, table: Table, rows: Rows) -> None:
    """Matches by the primary key, or by a unique constraint if the rows lack it. Columns not given are kept."""
    if rows:
        tx.execute(_upsert(tx.dialect.name, table, tuple(rows[0])), rows)


@cache
def _upsert(dialect: str, table: Table, given: tuple[str, ...]) -> Insert:
    statement = _insert(dialect, table)
    constraints = (table.primary_key, *(each for each in table.constraints if isinstance(each, UniqueConstraint)))
    key = next(names for each in constraints if (names := each.columns.keys()) and set(given) >= set(names))
    changes = {name: statement.excluded[name] for name in given if name not in key}
    if changes:
        return statement.on_conflict_do_update(index_elements=key, set_=changes)
    return statement.on_conflict_do_nothing()


@cache  # building a statement costs more than running it
def _insert(dialect: str, table: Table) -> postgresql.Insert | sqlite.Insert:
    return postgresql.insert(table) if dialect == "postgresql" else sqlite.insert(table)
