"""Rows as CSV or Parquet, a batch at a time, so that memory does not grow with their number."""

import io
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from itertools import chain
from typing import IO, get_args

from msgspec import Struct
from msgspec.structs import astuple, fields

from adapter import spreadsheet

BATCH = 10_000  # rows


class Sheet(Struct, frozen=True, kw_only=True):
    columns: dict[str, object]  # each name with its type annotation
    rows: Iterable[Sequence[object]]  # read once


def columns_of(*records: type[Struct]) -> dict[str, object]:
    return {field.name: field.type for record in records for field in fields(record)}


def sheet_of(record: type[Struct], records: Iterable[Struct]) -> Sheet:
    return Sheet(columns=columns_of(record), rows=map(astuple, records))


def csv_chunks(sheet: Sheet, *, bom: bool = False) -> Iterator[bytes]:
    return spreadsheet.csv_chunks(chain([[*sheet.columns]], sheet.rows), bom=bom)


def parquet_chunks(sheet: Sheet) -> Iterator[bytes]:
    import pyarrow as pa
    from pyarrow import parquet

    kinds = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), date: pa.date32()}
    schema = pa.schema(
        (name, next((kinds[each] for each in (kind, *get_args(kind)) if each in kinds), pa.string()))
        for name, kind in sheet.columns.items()
    )
    written = io.BytesIO()
    with parquet.ParquetWriter(written, schema) as writer:
        for rows in spreadsheet.batches(sheet.rows, BATCH):
            writer.write_batch(pa.record_batch([*zip(*rows, strict=True)], schema=schema))
            yield written.getvalue()
            written.seek(0)  # Arrow counts its position itself
            written.truncate()
    yield written.getvalue()


def write_parquet(sheet: Sheet, file: IO[bytes]) -> None:
    file.writelines(parquet_chunks(sheet))
