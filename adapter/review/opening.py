"""A report, read from the store as it now stands."""

from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from adapter import pipeline
from adapter.archive import cases, grouping
from adapter.identity.versions import standing
from adapter.mapping.versions import Version, in_force
from adapter.report import Report
from adapter.review.records import MissingError
from adapter.review.settling import Settled, settle
from adapter.review.view import View, view_of
from adapter.settings import LOCAL
from adapter.store import archive_names, reports, resources, sheets, staging
from adapter.store.database import Transaction
from adapter.store.reports import History
from fhir_profiles.origin import derived_id
from mappings.coder import Coder
from nlp.analysis import Analysis

BEING_READ = "a new version, model or mapping is being applied to it: reload in a moment"
NOT_APPLIED = "it is from an archive job that has not been applied"
ARCHIVE_PURGED = "the report came from an archive, and its text was purged: cohorts and timelines keep its codes"


class Opened(Struct, frozen=True, kw_only=True):
    id: str
    report: Report
    coder: Coder
    history: History | None = None  # none if only an archive has it
    analysis: Analysis | None = None  # the model's
    settled: Settled | None = None
    closed: str | None = None  # why it cannot be reviewed
    view: View


def coder_in_force(tx: Transaction) -> Coder:
    return _remembered(in_force(tx, Version())).coder


@lru_cache(maxsize=2)
def _remembered(version: Version) -> Version:
    """The first of equal versions, whose coder is built already."""
    return version


def open_report(tx: Transaction, report_id: str) -> Opened:
    if (state := sheets.standing(tx, report_id)) is None:
        return _staged(tx, report_id)
    history = reports.history(tx, report_id)
    report = standing(history.versions) if history.versions else Report()
    closed = "the report is cancelled" if report.status == "cancelled" else state.problem
    current = state.analysis and state.analysis.text == report.text and history.findings and not closed
    stored = resources.of_report(tx, report_id, LOCAL)
    return opened(
        report_id,
        report,
        state.analysis if current else None,
        coder_in_force(tx),
        history=history,
        statuses={each.body["id"]: each.body["status"] for each in stored if "status" in each.body},
        closed=BEING_READ if state.stale else closed or (None if current else "its text is no longer kept"),
    )


def opened(
    report_id: str,
    report: Report,
    analysis: Analysis | None,
    coder: Coder,
    *,
    history: History | None = None,
    statuses: dict[str, str] | None = None,
    closed: str | None = None,
    live: bool = False,
) -> Opened:
    """Findings that have no id yet, as under mappings that were not applied to it, get one that lasts until they do."""
    plain = Opened(
        id=report_id, report=report, coder=coder, history=history, closed=closed, view=View(text=report.text)
    )
    if analysis is None:
        return plain
    if problem := pipeline.language_problem(analysis):
        return replace(plain, closed=problem)
    stored, seed = (history.findings, f"{report_id} {history.revision}") if history else ({}, report_id)
    settled = settle(
        analysis,
        report.patient,
        history.reviews if history else (),
        stored,
        coder,
        lambda at: derived_id(seed, str(at)),
    )
    live = any(version.live for version in history.versions) if history else live
    view = view_of(report, settled, coder, statuses or {}, live=live)
    return replace(plain, analysis=analysis, settled=settled, view=view)


def _staged(tx: Transaction, report_id: str) -> Opened:
    """Once it is applied, an archive's id leads to the live report."""
    staged = staging.load(tx, [report_id]).get(report_id)
    if not (staged and (versions := cases.versions_of(staged))):
        raise MissingError(ARCHIVE_PURGED if staged else "there is no such report")
    report = standing(grouping.as_versions(versions))
    for live_id in archive_names.live_owners(tx, report.aliases).values():
        if any(each.report.text == report.text for each in reports.history(tx, live_id).versions):
            return open_report(tx, live_id)
    analysis = cases.staged_analysis(staged, report, staged.model or "")
    closed = f"{NOT_APPLIED}, and {report.problem}" if report.problem else NOT_APPLIED
    return opened(report_id, report, analysis, coder_in_force(tx), closed=closed)
