"""CSV of any length, safe to open in a spreadsheet."""

import codecs
from collections.abc import Iterator
from itertools import islice

from mappings.sheets import Table, write_csv


def csv_chunks(rows: Table) -> Iterator[bytes]:
    remaining = iter(rows)
    yield codecs.BOM_UTF8
    while batch := list(islice(remaining, 1000)):
        yield write_csv(batch).removeprefix(codecs.BOM_UTF8)
