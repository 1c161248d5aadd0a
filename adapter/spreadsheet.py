"""CSV of any length, safe to open in a spreadsheet."""

import codecs
import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from mappings.sheets import Table, inert_cell


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """No cell can become a formula."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(inert_cell, row) for row in rows)
    return text.getvalue()


def csv_chunks(rows: Table, *, bom: bool = True) -> Iterator[bytes]:
    """In UTF-8, which Excel reads only after a BOM."""
    if bom:
        yield codecs.BOM_UTF8
    yield from (csv_text(batch).encode() for batch in batches(rows, 1000))


def batches(rows: Table, size: int) -> Iterator[list[Sequence[object]]]:
    remaining = iter(rows)
    while batch := list(islice(remaining, size)):
        yield batch
