"""Which column of an export holds what."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from msgspec import Struct

from adapter.errors import SetupError, UnreadableError
from adapter.inbound.dates import DateOrder

# Of two columns that fit a role, the one named first here has it.
_USUAL = {
    "text": "text, report text, full report, full text, result text, report body, report content, narrative, "
    "report narrative, radiology report, note text, report",
    "findings": "findings, findings text, report findings, finding",
    "impression": "impression, impressions, impression text, report impression, conclusion, conclusions",
    "addendum": "addendum, addenda, addendum text",
    "id": "id, report id, report number, document id, note id, result id, exam id, study id, uid",
    "accession": "accession, accession number, accession no, accession num, accession nbr, accession id, acc, "
    "acc number, acc no, acc num",
    "patient": "mrn, patient mrn, pat mrn, medical record number, patient id, pat id, patient number, patient no, pid, "
    "subject id, patient",
    "date": "exam date, exam date time, examination date, study date, study date time, date of exam, procedure date, "
    "service date, date of service, performed date, exam completed date, date, date time, report date",
    "signed": "signed date, date signed, signed date time, signed at, finalized date, finalised date, result date, "
    "report date",
    "procedure": "procedure, procedure name, procedure description, exam description, exam name, study description, "
    "exam, examination, exam type, study",
    "modality": "modality, modality code, exam modality",
    "status": "report status, result status, status",
}
ROLES = tuple(_USUAL)
WORDS = ("text", "findings", "impression", "addendum")


class Layout(Struct, frozen=True, kw_only=True):
    """What a file cannot say of itself."""

    columns: tuple[tuple[str, str], ...] = ()  # a role and its column's name; with no name, no column has the role
    date_order: DateOrder | None = None


def named(options: Iterable[str]) -> dict[str, str]:
    """From `ROLE=NAME` options."""
    columns = {}
    for option in options:
        role, equals, name = option.partition("=")
        if not equals or role.strip().lower() not in ROLES:
            raise SetupError(f"a column is named as ROLE=NAME, not {option!r}; the roles are {', '.join(ROLES)}")
        columns[role.strip().lower()] = name.strip()
    return columns


def key(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


_KEYS = {role: [*map(key, names.split(","))] for role, names in _USUAL.items()}


@lru_cache(maxsize=256)
def roles(header: tuple[str, ...], layout: Layout) -> dict[str, str]:
    """Each role's column, as `header` spells it."""
    present = {key(name): name for name in reversed(header) if key(name)}
    given = {role: key(name) for role, name in layout.columns}
    free = present.keys() - given.values()
    usual = {role: next((each for each in keys if each in free), "") for role, keys in _KEYS.items()}
    return {role: present[each] for role, each in (usual | given).items() if each in present}


def has_text(found: dict[str, str]) -> bool:
    return not found.keys().isdisjoint(WORDS[:3])


def check(header: Sequence[str], layout: Layout) -> None:
    """A table's header, whose faults would spoil every row."""
    found, keys = roles(tuple(header), layout), [*map(key, header)]
    for role, name in layout.columns:
        if name and role not in found:
            raise UnreadableError(f"there is no column {name!r}, which --column names as the {role}")
    for name in found.values():
        if keys.count(key(name)) > 1:
            raise UnreadableError(f"there are two columns {name!r}: rename one")
    if {"line", "lineno", "linenum", "linenumber"} & {*keys}:
        raise UnreadableError("its `line` column says that a row is one line of a report: export each report as a row")
