"""A row of an export, or a line of JSON Lines, as a report."""

import re

from adapter.errors import UnreadableError
from adapter.inbound import columns
from adapter.inbound.columns import WORDS, Layout
from adapter.inbound.dates import written_time
from adapter.inbound.times import Moment
from adapter.modality import modality_of
from adapter.report import Alias, Patient, Report
from adapter.report_text import as_addendum, is_bare_addendum, text_problem, without_formatting
from adapter.settings.feed import Feed, Meaning
from fhir_profiles.elements import Identifier, Json

_STATUSES: dict[str, Meaning] = {
    **dict.fromkeys(("", "P", "R", "I", "PRELIM", "PRELIMINARY", "DRAFT", "DICTATED", "TRANSCRIBED"), "unsigned"),
    **dict.fromkeys(("UNSIGNED", "PENDING", "PARTIAL", "REGISTERED", "IN PROGRESS", "WET READ"), "unsigned"),
    **dict.fromkeys(("F", "FINAL", "FINALIZED", "FINALISED", "FINAL RESULT", "SIGNED", "VERIFIED"), "signed"),
    **dict.fromkeys(("APPROVED", "AUTHORIZED", "AUTHORISED"), "signed"),
    **dict.fromkeys(("C", "A", "CORRECTED", "AMENDED", "APPENDED", "ADDENDED"), "corrected"),
    **dict.fromkeys(("X", "D", "W", "CANCELLED", "CANCELED", "DELETED", "ENTERED-IN-ERROR"), "cancelled"),
    "ADDENDUM": "addendum",
}
_NOTHING = ("NULL", "N/A", "#N/A", "NA", "NAN", "\\N", "-")  # how databases and spreadsheets write no value
_AS_FLOAT = re.compile(r"^(\d+)\.0$")  # as a data frame writes whole numbers in a column with gaps
_ROUNDED = re.compile(r"\d(?:[.,]\d+)?E\+\d+", re.I)


def own_id(row: Json, layout: Layout) -> str | int | None:
    """As it was given, so that a number stays one."""
    found = columns.roles(tuple(row), layout)
    given = (row[found[role]] for role in ("id", "accession") if role in found)
    return next((each for each in given if isinstance(each, str | int) and each != ""), None)


def read(row: Json, feed: Feed, layout: Layout) -> Report:
    found = columns.roles(tuple(row), layout)
    if not columns.has_text(found):
        raise UnreadableError("it has no `text`, `findings` or `impression`: name the key with --column text=NAME")
    cells = dict.fromkeys(columns.ROLES, "") | {role: _cell(row[name], role) for role, name in found.items()}
    meaning = _meaning(cells["status"], feed) if "status" in found else "signed"
    text = as_addendum(_text(cells)) if meaning == "addendum" else _text(cells)
    exam, signed = (_time(cells[role], found.get(role), feed, layout) for role in ("date", "signed"))
    accession = _identifier(cells["accession"], feed.accession_system)
    patient = _identifier(cells["patient"], feed.patient_system)
    issued = accession and accession.system
    return Report(
        text=text,
        unreadable=text_problem(without_formatting(text)),  # the analyser reads past a stray <br>
        status="corrected" if meaning == "addendum" else meaning,
        addendum_only=meaning in ("addendum", "corrected") and is_bare_addendum(text),
        aliases=(Alias(kind="accession", issuer=issued, value=cells["accession"]),) if issued else (),
        patient=Patient(identifiers=(patient,) if patient else ()),
        identifier=accession,
        accessions=(accession,) if accession else (),
        procedure=cells["procedure"][:500],
        modality=modality_of([cells["modality"]], cells["procedure"]),
        effective=exam.date_time if exam else None,
        issued=signed.instant if signed else None,
        changed=signed.start if signed else None,
    )


def _cell(value: object, role: str) -> str:
    if role == "text" and not isinstance(value, str | None):
        raise UnreadableError("its text is not a string")
    if not isinstance(value, str | int | float) or str(value).strip().upper() in _NOTHING:
        return ""
    text = str(int(value) if isinstance(value, float) and value.is_integer() and value < 1e15 else value)
    if role in ("id", "accession", "patient") and _ROUNDED.fullmatch(text.strip()):
        raise UnreadableError(f"a spreadsheet has rounded the {role} to {text}: export that column as text")
    return text if role in WORDS else _AS_FLOAT.sub(r"\1", text.strip())


def _text(cells: dict[str, str]) -> str:
    """A whole text stays as it was given, so that offsets hold. A section that it lacks follows it."""
    text = cells["text"]
    for role in WORDS[1:]:
        section = cells[role].strip()
        if section and (not cells["text"] or columns.key(section) not in columns.key(cells["text"])):
            heading = "" if re.match(rf"{role}s?\s*(?::|\n)", section, re.I) else f"{role.upper()}: "
            text += f"\n\n{heading}{section}" if text else heading + section
    return text


def _meaning(status: str, feed: Feed) -> Meaning:
    """An unknown status is never signed."""
    if meaning := feed.statuses.get(status.upper()) or _STATUSES.get(status.upper()):
        return meaning
    raise UnreadableError(f"the status {status[:40]!r} is not known: add it to the feed's `statuses`")


def _time(value: str, column: str | None, feed: Feed, layout: Layout) -> Moment | None:
    try:
        return written_time(value, feed.timezone, layout.date_order)
    except ValueError as error:
        raise UnreadableError(f"{column}: {error}") from None


def _identifier(value: str, system: str | None) -> Identifier | None:
    return Identifier(system=system, value=value) if value else None
