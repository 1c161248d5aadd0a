"""Copying a whole store into PostgreSQL."""

from sqlalchemy import Table, func, literal, select

from adapter.errors import SetupError
from adapter.store import bulk
from adapter.store.database import Database, Transaction
from adapter.store.schema import metadata

BATCH = 500  # rows


def copy(source: Database, target: Database) -> int:
    """Every table, or nothing. Returns the number of rows."""
    with source.read() as old, target.write() as new:
        if any(new.scalar(select(literal(True)).select_from(table).limit(1)) for table in metadata.sorted_tables):
            raise SetupError(f"{target.place} already holds a store: copy into an empty database")
        return sum(_copy_table(old, new, table) for table in metadata.sorted_tables)


def _copy_table(old: Transaction, new: Transaction, table: Table) -> int:
    count = 0
    for rows in old.execute(select(table).order_by(*table.primary_key)).partitions(BATCH):
        bulk.insert_all(new, table, [row._asdict() for row in rows])
        count += len(rows)
    if (serial := table.autoincrement_column) is not None:  # or the next row would be given a number that is taken
        new.execute(select(func.setval(func.pg_get_serial_sequence(table.name, serial.name), func.max(serial))))
    return count
