"""A site's rules from and to the bytes of a file, in the format that its name says."""

import csv
from collections.abc import Iterable
from pathlib import PurePath

from msgspec.structs import astuple

from mappings import checks, concept_map, sheets
from mappings.checks import Placed
from mappings.overlay import MappingError, Rule

MOST_BYTES = 10_000_000

_FORMATS = {".csv": "csv", ".tsv": "csv", ".txt": "csv", ".xlsx": "xlsx", ".json": "json"}
_READERS = {"csv": sheets.read_csv, "xlsx": sheets.read_xlsx, "json": concept_map.read}


def read(data: bytes, name: str) -> list[Placed]:
    if len(data) > MOST_BYTES:
        raise MappingError(f"{name}: it is over the limit of {MOST_BYTES:,} bytes")
    try:
        return checks.parse(list(_READERS[format_of(name)](data, name)))
    except csv.Error as error:
        raise MappingError(f"{name}: it is not CSV: {error}") from error


def write(rules: Iterable[Rule], name: str) -> bytes:
    if format_of(name) == "json":
        return concept_map.write(rules)
    return write_table([sheets.COLUMNS, *map(astuple, rules)], name)


def write_table(table: sheets.Table, name: str) -> bytes:
    if format_of(name) == "json":
        raise MappingError(f"{name}: a table is saved as .csv or .xlsx")
    return sheets.write_xlsx(table) if format_of(name) == "xlsx" else sheets.write_csv(table)


def format_of(name: str) -> str:
    if known := _FORMATS.get(PurePath(name).suffix.lower()):
        return known
    raise MappingError(f"{name}: the name must end in .csv, .xlsx, or .json for a FHIR ConceptMap")
