"""The text of a report, from the OBX segments of one order."""

import re
from collections.abc import Sequence
from itertools import groupby

from msgspec import Struct

from adapter.errors import UnreadableError
from adapter.inbound import documents
from adapter.inbound.er7 import Segment
from adapter.inbound.orders import Order
from adapter.inbound.oru_attachments import BASE64_START, MAX_DOCUMENTS, attached_text
from adapter.report_text import MAX_TEXT, is_bare_addendum, points_elsewhere, text_problem

_TEXT_TYPES = ("TX", "FT", "ST", "")
_DELETED = frozenset(("D", "W", "X"))
_HEADINGS = {"IMP": "IMPRESSION", "ADT": "ADDENDUM", "ADN": "ADDENDUM"}  # by the suffix of OBX-3
_TECHNOLOGIST = "TCM"
_REQUEST = re.compile(r"indication|history|reason for|question", re.I)
_UID = re.compile(r"\d+(?:\.\d+){4,}+")
_NEXT_RTF = re.compile(r"(?<=\})\s++(?=\{\\rtf)")
_DOCUMENT = re.compile(r"report|document|pdf|rtf", re.I)
_SHORT = 120  # characters: beside an attachment, no more than this may be a mere pointer to it
_COPY = 0.9  # the share of an attachment's words that the text must have for it to be a copy

_Parts = list[tuple[str, str]]  # the name of a section, and its text


class Body(Struct, frozen=True, kw_only=True):
    text: str
    problem: str | None
    addendum_only: bool
    statuses: frozenset[str]  # OBX-11, where it bears on the text

    @property
    def deleted(self) -> bool:
        return bool(self.statuses) and self.statuses <= _DELETED


def body_of(order: Order) -> Body:
    """Deleted segments are left out, unless all are deleted: the text then says what is to go."""
    results = order.results
    lines = _without_enclosures([obx for obx in results if _is_content(obx)], order)
    proper = [obx for obx in lines if _section(obx) != "INDICATION"]
    statuses = frozenset(map(_status, proper))
    if not statuses <= _DELETED:
        lines = [obx for obx in lines if _status(obx) not in _DELETED]
    try:
        parts, problem = _parts(lines, linked=any(map(_links_to_document, results))), None
    except UnreadableError as error:
        parts, problem = [], str(error)
    names = {name for name, _ in parts} - {"INDICATION"}
    text = "\n\n".join(_headed(name, text, index) for index, (name, text) in enumerate(parts)) if names else ""
    addendum_only = (names or set(map(_section, proper))) == {"ADDENDUM"}
    addendum_only = addendum_only or (len(names) == 1 and is_bare_addendum(dict(parts)[min(names)]))
    problem = problem or _problem(text, lines, addendum_only)
    return Body(text=text, problem=problem, addendum_only=addendum_only, statuses=statuses)


def _headed(name: str, text: str, index: int) -> str:
    """The analyser sees only text, so a section that the sender marked in OBX-3 gets a heading."""
    if (index == 0 and name == "FINDINGS") or text.lstrip(" \n*-")[: len(name)].upper() == name:
        return text
    return f"{name}:\n{text}"


def _status(obx: Segment) -> str:
    return obx.raw(11).strip().upper()


def _is_content(obx: Segment) -> bool:
    kind = obx.raw(2).strip().upper()
    return kind in (*_TEXT_TYPES, "ED") and obx.get(3, 1, 2) != _TECHNOLOGIST and not _UID.fullmatch(obx.raw(5))


def _is_attachment(obx: Segment) -> bool:
    return obx.raw(2).strip().upper() == "ED"


def _without_enclosures(lines: list[Segment], order: Order) -> list[Segment]:
    """If an attachment bears the code of the exam or document, then others, such as a letter, are not the report."""
    own = {order.value("OBR-4"), order.value("TXA-2")} - {""}
    if not any(_is_attachment(obx) and obx.get(3) in own and _section(obx) == "FINDINGS" for obx in lines):
        return lines
    return [obx for obx in lines if not _is_attachment(obx) or obx.get(3) in own or _section(obx) == "ADDENDUM"]


def _links_to_document(obx: Segment) -> bool:
    """Most links lead to the images."""
    return obx.raw(2) == "RP" and bool(_DOCUMENT.search(obx.raw(5)[:2000]))


def _section(obx: Segment) -> str:
    if obx.raw(11) == "QST" or obx.raw(29) == "QST" or _REQUEST.search(obx.raw(3)[:500]):
        return "INDICATION"
    return _HEADINGS.get(obx.get(3, 1, 2), "FINDINGS")


def _parts(lines: Sequence[Segment], *, linked: bool) -> _Parts:
    groups = groupby((obx for obx in lines if not _is_attachment(obx)), _section)
    parts = [(name, _plain("\n".join(obx.text(5) for obx in group))) for name, group in groups]
    attachments = [obx for obx in lines if _is_attachment(obx)]
    parts = [part for part in parts if part[1].strip() and not ((attachments or linked) and _only_points(*part))]
    written = {name for name, _ in parts}
    by_code = [(key[0], [*group]) for key, group in groupby(attachments, lambda obx: (_section(obx), obx.get(3)))]
    if len(by_code) > MAX_DOCUMENTS:
        raise UnreadableError(f"there are more than {MAX_DOCUMENTS} attachments")
    for name, group in by_code:
        try:
            parts = _with_attachment(parts, name, attached_text(group))
        except UnreadableError:
            if name not in written:  # else it is taken for a copy, such as a scan of the signed page
                raise
    if not parts and linked:
        raise UnreadableError("the report is only a link (OBX-2 is RP), which is not followed")
    return parts


def _with_attachment(parts: _Parts, name: str, text: str) -> _Parts:
    """An attachment may be a copy of the text, or the text a title or an excerpt of it. Neither is read twice."""
    kin = {part for part in parts if (part[0] == "ADDENDUM") == (name == "ADDENDUM")}
    words = _words(text)
    if not words or len(words & _words(" ".join(old for _, old in kin))) >= _COPY * len(words):
        return parts
    return [*(part for part in parts if part not in kin or not _words(part[1]) <= words), (name, text)]


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text[:MAX_TEXT].lower()))


def _only_points(name: str, text: str) -> bool:
    return name == "FINDINGS" and points_elsewhere(text, _SHORT)


def _plain(text: str) -> str:
    if BASE64_START.match(text):
        return documents.text_of(documents.from_base64(text), "text/plain")
    return "\n".join(map(documents.rendered, _NEXT_RTF.split(text, 5000)))


def _problem(text: str, lines: Sequence[Segment], addendum_only: bool) -> str | None:
    if any(map(_is_cut_short, lines)):
        return "an unescaped field delimiter cuts the text of an OBX short"
    unchanged = [obx.raw(5).strip() for obx in lines if _status(obx) == "U"]
    if text and unchanged and not any(unchanged) and not addendum_only:
        return "part of the text is left out (OBX-11 is U) and part is new: have the source send the whole report"
    return text_problem(text)


def _is_cut_short(obx: Segment) -> bool:
    """The rest of the text then stands where the unit belongs, and the status has moved on from its field."""
    return bool(obx.raw(6).strip()) and not obx.raw(11)
