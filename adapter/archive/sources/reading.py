"""A piece as reports that a job can record: filtered, and each with a name by which a rerun finds it."""

from msgspec import Struct
from msgspec.structs import replace

from adapter.archive.sources.options import Options
from adapter.archive.sources.selection import Selection
from adapter.digest import digest
from adapter.errors import UnreadableError
from adapter.fhir_client import FHIR_JSON
from adapter.inbound import files
from adapter.inbound.fhir_parts import Answers, Fetched
from adapter.inbound.pieces import Item, Piece
from adapter.report import Alias, Patient, Report, Skipped
from fhir_profiles.elements import Identifier

Content = Report | Skipped | UnreadableError


class Entry(Struct, frozen=True, kw_only=True):
    """One message may hold several reports, which then share `place` and `raw`. A Report always has an alias."""

    place: str
    raw: bytes
    position: int  # among the reports of `raw`
    content: Content
    research_name: Alias | None = None  # what a run without the systems of its numbers called it


class _Answers(Answers):
    """It notes what was needed even if there is no server to ask."""

    def get(self, url: str, accept: str = FHIR_JSON) -> Fetched:
        self.asked[url] = accept
        return super().get(url, accept)


def entries(piece: Piece, options: Options) -> list[Entry]:
    answers = _Answers(piece.fetched)
    found = files.items(piece, options.feed, options.layout, answers, options.patient_system)
    return [_entry(piece, n, item, _content(item, piece, answers, options)) for n, item in enumerate(found)]


def passed_over(report: Report, selection: Selection) -> str | None:
    """A cancellation or a fault may lack what the filters look at, and must not be hidden for that."""
    sound = not report.unreadable and report.status != "cancelled"
    if selection.modalities and report.modality not in selection.modalities and (report.modality or sound):
        return "its modality is not selected" if report.modality else "its modality is not known"
    if not (day := (report.effective or "")[:10]):
        return "it has no exam date" if sound and (selection.since or selection.until) else None
    early = selection.since and day < selection.since.isoformat()[: len(day)]
    late = selection.until and day > selection.until.isoformat()
    return "its exam is outside the dates" if early or late else None


def _entry(piece: Piece, position: int, item: Item, content: Content) -> Entry:
    entry = Entry(place=piece.place, raw=piece.raw, position=position, content=content)
    if (
        piece.kind != "hl7"
        and isinstance(item.content, Report)
        and isinstance(content, Report)
        and not content.obstacle
    ):
        return replace(entry, research_name=_for_research(item.content, item, piece).aliases[0])
    return entry


def _content(item: Item, piece: Piece, answers: Answers, options: Options) -> Content:
    report = item.content
    if not isinstance(report, Report):
        return report
    if reason := passed_over(report, options.selection):
        return Skipped(reason=reason)
    if report.unreadable and (not report.aliases or (piece.server and answers.outcomes - {"done"})):
        return UnreadableError(report.unreadable)  # as a version, a failed fetch would withdraw sound findings
    if piece.kind == "hl7" and not report.aliases:
        return UnreadableError("there is no filler or accession number to follow it by: see `accession_field`")
    if piece.kind == "hl7" or (piece.server and report.aliases):
        return report
    aliases = tuple(alias for alias in report.aliases if alias.issuer)
    if aliases and report.patient.matchable and not answers.asked:
        return replace(report, aliases=aliases, patient=Patient(identifiers=report.patient.identifiers))
    return _for_research(report, item, piece)


def _for_research(report: Report, item: Item, piece: Piece) -> Report:
    """It can neither be written to a patient, nor supersede a report from anywhere but its own file.

    Patient and date are part of its name, as a later export to the same path may number its rows anew.
    """
    values = [*(each.value for each in report.patient.identifiers), *filter(None, [report.patient.resource_id])]
    own = next((alias.value for alias in report.aliases if alias.kind == "resource"), str(item.id))
    if own == piece.place and piece.kind == "json":  # it has no id, and two bare rows may well have the same words
        own = digest([report.text, report.effective if values and report.effective else piece.place])
    day = (report.effective or "")[:10]  # whether the time is kept depends on the options
    alias = Alias(kind="document", issuer=f"{piece.file}#{digest([values, day])[:16]}", value=own)
    patient = Patient(identifiers=tuple(Identifier(system=None, value=value) for value in values))
    given = None if item.id == piece.place else Identifier(system=None, value=str(item.id))
    return replace(report, aliases=(alias,), patient=patient, identifier=report.identifier or given)
