"""Writing many rows at once. The rows of one call all have the same keys; none at all is fine."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Table, UniqueConstraint, insert
from sqlalchemy.dialects import postgresql, sqlite

from adapter.store.database import Transaction

Rows = Sequence[Mapping[str, Any]]


def insert_all(tx: Transaction, table: Table, rows: Rows) -> None:
    """A conflict is an error."""
    if rows:
        tx.execute(insert(table), rows)


def insert_new(tx: Transaction, table: Table, rows: Rows) -> None:
    """A row that conflicts with a stored or an earlier one is left out."""
    if rows:
        tx.execute(_insert(tx, table).on_conflict_do_nothing(), rows)


def upsert(tx: Transaction, table: Table, rows: Rows) -> None:
    """Matches by the primary key, or by a unique constraint if the rows lack it. Columns not given are kept."""
    if not rows:
        return
    given, statement = rows[0].keys(), _insert(tx, table)
    constraints = (table.primary_key, *(each for each in table.constraints if isinstance(each, UniqueConstraint)))
    key = next(names for each in constraints if (names := each.columns.keys()) and given >= set(names))
    changes = {name: statement.excluded[name] for name in given if name not in key}
    if changes:
        tx.execute(statement.on_conflict_do_update(index_elements=key, set_=changes), rows)
    else:
        insert_new(tx, table, rows)


def _insert(tx: Transaction, table: Table) -> postgresql.Insert | sqlite.Insert:
    return postgresql.insert(table) if tx.dialect.name == "postgresql" else sqlite.insert(table)
