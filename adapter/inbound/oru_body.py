"""The text of a report, from the OBX segments of one order."""

import re
from collections.abc import Sequence
from itertools import groupby

from msgspec import Struct

from adapter.inbound.er7 import Segment
from adapter.report import is_bare_addendum, text_problem, without_formatting

_TEXT_TYPES = ("TX", "FT", "ST", "")
_DELETED = ("D", "W", "X")
_HEADINGS = {"IMP": "IMPRESSION", "ADT": "ADDENDUM", "ADN": "ADDENDUM"}  # by the suffix of OBX-3
_TECHNOLOGIST = "TCM"
_REQUEST = re.compile(r"indication|history|reason for|question", re.I)
_UID = re.compile(r"\d+(?:\.\d+){4,}")


class Body(Struct, frozen=True, kw_only=True):
    text: str
    problem: str | None
    addendum_only: bool


def body_of(results: Sequence[Segment]) -> Body:
    lines = [obx for obx in results if _is_report_text(obx)]
    parts = [(name, "\n".join(obx.text(5) for obx in group)) for name, group in groupby(lines, _section)]
    parts = [(name, without_formatting(text)) for name, text in parts if text.strip()]
    text = "\n\n".join(_headed(name, text, index) for index, (name, text) in enumerate(parts))
    sections = {name for name, _ in parts}
    return Body(
        text=text,
        problem=_problem(text, lines, results),
        addendum_only=sections == {"ADDENDUM"} or (len(sections) == 1 and is_bare_addendum(text)),
    )


def _is_report_text(obx: Segment) -> bool:
    return (
        obx.raw(2).strip() in _TEXT_TYPES
        and obx.raw(11) not in _DELETED
        and obx.get(3, 1, 2) != _TECHNOLOGIST
        and not _UID.fullmatch(obx.raw(5))
    )


def _section(obx: Segment) -> str:
    if obx.raw(11) == "QST" or obx.raw(29) == "QST" or _REQUEST.search(obx.raw(3)):
        return "INDICATION"
    return _HEADINGS.get(obx.get(3, 1, 2), "FINDINGS")


def _headed(name: str, text: str, index: int) -> str:
    """The analyser sees only text, so a section that the sender marked in OBX-3 gets a heading."""
    if (index == 0 and name == "FINDINGS") or text.lstrip(" \n*-").upper().startswith(name):
        return text
    return f"{name}:\n{text}"


def _problem(text: str, lines: Sequence[Segment], results: Sequence[Segment]) -> str | None:
    if any(map(_is_cut_short, lines)):
        return "an unescaped field delimiter cuts the text of an OBX short"
    if not text and any(obx.get(2) in ("ED", "RP") and obx.raw(5) for obx in results):
        return "the report is an attachment (OBX-2 is ED or RP), and only TX, FT and ST are read"
    return text_problem(text)


def _is_cut_short(obx: Segment) -> bool:
    """The rest of the text then stands where the unit belongs, and the status has moved on from its field."""
    return bool(obx.raw(6).strip()) and not obx.raw(11)
