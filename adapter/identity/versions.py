"""The order of a report's versions, and the text that stands after all of them."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from msgspec import Struct
from msgspec.structs import replace

from adapter.digest import digest
from adapter.report import NEEDS_PURGED_TEXT, Report
from adapter.report_text import as_addendum

_LONG_AGO = datetime.min.replace(tzinfo=UTC)
_IN_DOUBT = (
    "the report came again for its earlier patient with no new time, so it is either a replay or a move back: "
    "have the source send it as a correction"
)
_NO_BASE = "an addendum waits for the report of this patient that it adds to"
_NOTHING_TO_SIGN = "a change of status waits for the text that it signs"
_WHICH_ADDENDUM = "an addendum was deleted, but it is not clear which: have the source send the whole report"


class Version(Struct, frozen=True, kw_only=True):
    report: Report
    arrival: int
    received: datetime = _LONG_AGO  # only live traffic sets it, so undated old data supersedes nothing

    @property
    def signed(self) -> bool:
        return self.report.status != "unsigned"

    @property
    def live(self) -> bool:
        return self.received.year > 1970

    @property
    def time(self) -> datetime:
        return self.report.changed or self.report.sent or self.received

    @property
    def rank(self) -> tuple[bool, datetime, datetime, int]:
        return self.signed, self.time, self.report.sent or self.received, self.arrival


def standing(versions: Sequence[Version]) -> Report:
    """The latest whole version with the addenda that followed it. It is `unreadable` if nothing may stand."""
    report = _standing(versions)
    if not report.frozen or report == _standing([each for each in versions if each.report.purged]):
        return report
    restored = _standing(_restored(versions))  # something has changed since the purge, and it takes the old text
    return replace(report, unreadable=NEEDS_PURGED_TEXT) if restored.frozen else restored


def _restored(versions: Sequence[Version]) -> list[Version]:
    """A purged version gets its text back from any that has brought the same again."""
    texts = {digest(each.report.text): each.report.text for each in versions}
    return [
        replace(each, report=replace(each.report, text=texts[gone], purged=None))
        if (gone := each.report.purged) and gone in texts
        else each
        for each in versions
    ]


def _standing(versions: Sequence[Version]) -> Report:
    versions = _behind_live(versions)
    ordered = _addenda_settled(_confirmed(sorted(_without_repeats(versions), key=_rank)))
    wholes = [version for version in ordered if not version.report.addendum_only]
    if not wholes:
        return _without_base(ordered, versions)
    base = _current(wholes)
    report = base.report
    rivals = [each for each in versions if each.report.document == report.document and each.signed >= base.signed]
    latest = max([base, *(v for v in rivals if not v.report.addendum_only and not v.report.confirms)], key=_rank)
    if not latest.report.patient.same_as(report.patient):
        return replace(report, unreadable=_IN_DOUBT)
    for version in ordered:
        if version.report.addendum_only and _follows(version, base):
            report = _amended(report, version.report)
    return report


def _behind_live(versions: Sequence[Version]) -> Sequence[Version]:
    """An archive's version counts only if it was made after the live text. Its time of sending may be an export's."""
    texts = [each for each in versions if each.live and not each.report.addendum_only and not each.report.confirms]
    return [each for each in versions if each.live or all(_is_later(each, text) for text in texts)]


def _is_later(archived: Version, live: Version) -> bool:
    report = archived.report
    if archived.signed > live.signed or (report.addendum_only and report.parent):
        return True
    if report.changed is None:
        return False
    return report.changed >= live.time if report.addendum_only else report.changed > live.time


def _without_base(addenda: Sequence[Version], versions: Sequence[Version]) -> Report:
    if waiting := [each.report for each in addenda if each.report.status != "cancelled"]:
        return replace(waiting[-1], unreadable=_NO_BASE)
    if signing := [each.report for each in versions if each.report.confirms]:
        return replace(signing[0], confirms=False, unreadable=_NOTHING_TO_SIGN)
    return Report(status="cancelled")


def _rank(version: Version) -> tuple[bool, datetime, datetime, int]:
    return version.rank


def _current(wholes: Sequence[Version]) -> Version:
    """A document that a signed one has replaced stays replaced, whatever is said of it later."""
    replaced = {each.report.parent for each in wholes if each.signed and each.report.parent}
    return max([each for each in wholes if each.report.document not in replaced] or wholes, key=_rank)


def _confirmed(ordered: Sequence[Version]) -> list[Version]:
    """A confirmation signs the text that stood when it was made: the last whole version, and the addenda since."""
    texts = sorted((each for each in ordered if not each.report.confirms), key=lambda each: each.rank[1:])
    for signing in (each for each in ordered if each.report.confirms):
        same = [n for n, each in enumerate(texts) if each.report.document == signing.report.document]
        before = [n for n in same if texts[n].rank[1:] < signing.rank[1:]]
        for n in reversed(before or [n for n in same if texts[n].time == signing.time][:1]):
            report = texts[n].report
            if report.status == "unsigned" and report.patient.same_as(signing.report.patient):
                signed = replace(report, status="signed", issued=signing.report.issued or report.issued)
                texts[n] = replace(texts[n], report=signed)
            if not report.addendum_only:
                break
    return sorted(texts, key=_rank)


def _addenda_settled(ordered: Sequence[Version]) -> list[Version]:
    """An addendum that is a document of its own is edited, replaced or cancelled without touching the rest."""
    roots = _addendum_documents([each.report for each in ordered])
    settled = [each for each in ordered if each.report.document not in roots]
    for root in dict.fromkeys(roots.values()):
        last = _current([each for each in ordered if roots.get(each.report.document) == root])
        if last.report.status != "cancelled":
            report = replace(last.report, text=as_addendum(last.report.text), addendum_only=True, parent=root[1])
            settled.append(replace(last, report=report))
    return sorted(settled, key=_rank)


def _addendum_documents(reports: Sequence[Report]) -> dict[str | None, tuple[str, str]]:
    """Each addendum's id, and those of its replacements, with the first id and the document that it adds to."""
    roots: dict[str | None, tuple[str, str]] = {
        each.document: (each.document, each.parent)
        for each in reports
        if each.addendum_only and each.document and each.parent
    }
    links = [each for each in reports if each.document and not each.addendum_only]
    while more := {
        each.document: roots[each.parent] for each in links if each.parent in roots and each.document not in roots
    }:
        roots.update(more.items())
    return roots


def _without_repeats(versions: Iterable[Version]) -> Iterable[Version]:
    """An interface engine stamps a new time on a replay, which must not lift old text above newer."""
    first: dict[object, Version] = {}
    for version in sorted(versions, key=lambda version: version.arrival):
        first.setdefault(_content(version), version)
    return first.values()


def _content(version: Version) -> object:
    """A correction may restore what an earlier one said, so there the time of sending counts."""
    report = replace(version.report, pid="", modality="")  # a replay may carry a newer address, or be read by new rules
    report = replace(report, text=report.text_digest, purged=None)
    if report.unreadable and not report.confirms:
        return version.arrival
    return digest(report if report.status == "corrected" else replace(report, sent=None))


def _follows(addendum: Version, base: Version) -> bool:
    """Arrival does not count: an addendum may overtake its base, and both may bear the same time."""
    if addendum.report.parent and addendum.report.parent == base.report.document:
        return addendum.signed >= base.signed  # the parent's text never holds it, however often that is sent
    if addendum.live and not base.live and not base.report.changed:
        return addendum.signed >= base.signed
    return (addendum.signed, addendum.time) >= (base.signed, base.time)


def _amended(base: Report, addendum: Report) -> Report:
    if base.status == "cancelled" or base.unreadable:
        return base
    if not base.patient.same_as(addendum.patient):
        return base if addendum.status == "cancelled" else replace(addendum, unreadable=_NO_BASE)
    if base.purged or addendum.purged:
        return replace(base, text="", purged=digest([base.text_digest, addendum.text_digest, addendum.status]))
    if addendum.status == "cancelled":
        return _retracted(base, addendum.text)
    if addendum.unreadable:
        return replace(base, unreadable=addendum.unreadable)
    return replace(base, text=_joined(base.text, addendum.text), issued=addendum.issued or base.issued)


def _joined(base: str, addendum: str) -> str:
    old, new = (f" {' '.join(text.split())} " for text in (base, addendum))
    if new in old:
        return base
    return addendum if old in new else f"{base.rstrip()}\n\n{addendum}"


def _retracted(base: Report, addendum: str) -> Report:
    """An addendum that never arrived leaves nothing to take back."""
    words = addendum.split()
    if words and (found := re.search(r"\s+".join(map(re.escape, words)), base.text)):
        return replace(base, text=(base.text[: found.start()].rstrip() + base.text[found.end() :]).strip())
    return replace(base, unreadable=_WHICH_ADDENDUM) if "addend" in base.text.lower() else base
