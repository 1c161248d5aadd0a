"""Pasted text, read as the service would read it. Nothing is stored."""

from io import BytesIO
from itertools import islice

from msgspec import Struct

from adapter import pipeline
from adapter.inbound import files
from adapter.report import Report, Skipped
from adapter.review.opening import opened
from adapter.review.records import ReviewError
from adapter.review.sheet import Sheet, sheet_of
from adapter.settings import Settings
from adapter.takes import OWN_STORE
from fhir_profiles.elements import Json
from mappings.coder import Coder
from nlp.analysis import Analysis
from nlp.analyzer import Analyzer

LONGEST = 100_000  # characters, pasted or in all the reports that they hold
MOST_REPORTS = 10
_ELSEWHERE = "use `radobs analyze` for more"


class Trial(Struct, frozen=True, kw_only=True):
    sheet: Sheet  # `closed` says why it could not be read
    resources: list[Json]  # what the service's own store would hold


def try_text(text: str, analyzer: Analyzer, coder: Coder, settings: Settings) -> list[Trial]:
    if len(text) > LONGEST:
        raise ReviewError(f"the text is over the limit of {LONGEST:,} characters: {_ELSEWHERE}")
    if not text.strip():
        raise ReviewError("paste a report, an HL7 message or a FHIR resource")
    # The browser has decoded it, whatever MSH-18 says.
    changes = {"processing_ids": ("P", "T", "D", ""), "encoding": "utf-8"}
    feed = next(iter(settings.feeds.values())).model_copy(update=changes)
    items = files.read(BytesIO(text.encode(errors="replace")), "the text", feed, settings.max_message_bytes)
    reports = [_report(item.content) for item in islice(items, MOST_REPORTS + 1)]
    if len(reports) > MOST_REPORTS or sum(len(each.text) for each in reports) > LONGEST:
        raise ReviewError(f"it holds over {MOST_REPORTS} reports or {LONGEST:,} characters: {_ELSEWHERE}")
    return [_trial(str(number), each, analyzer, coder) for number, each in enumerate(reports, 1)]


def _report(content: Report | Skipped | Exception) -> Report:
    if isinstance(content, Report):
        return content
    return Report(unreadable=f"it would be skipped: {content.reason}" if isinstance(content, Skipped) else str(content))


def _trial(name: str, report: Report, analyzer: Analyzer, coder: Coder) -> Trial:
    problem = "the report is cancelled" if report.status == "cancelled" else report.problem
    outcome = problem or pipeline.analyze(analyzer, [report])[0]
    if not isinstance(outcome, Analysis):
        return Trial(sheet=sheet_of(opened(name, report, None, coder, closed=str(outcome))), resources=[])
    found = opened(name, report, outcome, coder, live=True)
    settled = found.settled
    written = pipeline.resources(report, settled.analysis, [*settled.signatures], coder, OWN_STORE) if settled else []
    return Trial(sheet=sheet_of(found), resources=written)
