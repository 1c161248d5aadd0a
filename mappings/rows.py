"""The rows of the mapping tables: each gives one key one code."""

import csv
from functools import cache
from importlib.resources import files
from typing import Literal

import msgspec

from mappings import critical

Kind = Literal["concept", "site", "attribute", "value"]


class Row(msgspec.Struct, frozen=True, kw_only=True):
    """The key of a value is its attribute and itself, as in `side.left`."""

    kind: Kind
    key: str
    system: str
    code: str
    display: str


@cache
def shipped_rows() -> tuple[Row, ...]:
    tables = sorted(files("mappings").joinpath("tables").iterdir(), key=lambda table: table.name)
    records = [
        record
        for table in tables
        if table.name.endswith(".csv") and table.name != critical.TABLE
        for record in csv.DictReader(table.read_text("utf-8").splitlines())
    ]
    return msgspec.convert(records, tuple[Row, ...])
