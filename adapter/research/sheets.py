"""Rows as CSV or Parquet, a batch at a time, so that memory does not grow with their number."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from itertools import islice
from typing import IO, get_args

from msgspec import Struct
from msgspec.structs import astuple, fields

from mappings.sheets import inert_cell

BATCH = 10_000  # rows


class Sheet(Struct, frozen=True, kw_only=True):
    columns: dict[str, object]  # each name with its type annotation
    rows: Iterable[Sequence[object]]  # read once


def columns_of(*records: type[Struct]) -> dict[str, object]:
    return {field.name: field.type for record in records for field in fields(record)}


def sheet_of(record: type[Struct], records: Iterable[Struct]) -> Sheet:
    return Sheet(columns=columns_of(record), rows=map(astuple, records))


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """No cell can become a formula."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(inert_cell, row) for row in rows)
    return text.getvalue()


def csv_chunks(sheet: Sheet) -> Iterator[bytes]:
    """In UTF-8, the header first."""
    yield csv_text([sheet.columns]).encode()
    yield from (csv_text(rows).encode() for rows in _batches(sheet))


def write_parquet(sheet: Sheet, file: IO[bytes]) -> None:
    import pyarrow as pa
    from pyarrow import parquet

    kinds = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), date: pa.date32()}
    schema = pa.schema(
        (name, next((kinds[each] for each in (kind, *get_args(kind)) if each in kinds), pa.string()))
        for name, kind in sheet.columns.items()
    )
    with parquet.ParquetWriter(file, schema) as writer:
        for rows in _batches(sheet):
            writer.write_batch(pa.record_batch([*zip(*rows, strict=True)], schema=schema))


def _batches(sheet: Sheet) -> Iterator[list[Sequence[object]]]:
    rows = iter(sheet.rows)
    while batch := list(islice(rows, BATCH)):
        yield batch
