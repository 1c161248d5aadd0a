"""Reports to analyses, and analyses to the resources that a destination should hold."""

from collections.abc import Sequence
from datetime import date
from importlib.metadata import version
from pathlib import Path

from msgspec import Struct

from adapter import follow_up
from adapter.digest import digest
from adapter.errors import SetupError, UnreadableError
from adapter.identity.matching import Signature, recommendation_signature, score_signature, signature
from adapter.logs import log_failure
from adapter.report import Patient, Report
from adapter.takes import Takes
from fhir_profiles.elements import Json, filled
from fhir_profiles.follow_up import recommendation_observation, score_observation
from fhir_profiles.observation import CRITICAL, SUMMARY, finding_observation, summary_observation
from fhir_profiles.origin import Origin, device, document
from mappings.coder import Coder
from mappings.denial import denies_whole
from nlp import brain
from nlp.analysis import Analysis, Finding, Recommendation, Score
from nlp.analyzer import Analyzer, ModelError
from nlp.labels import Injury, InjuryState

RELEASE = version("radobs")

Outcome = Analysis | UnreadableError


def load_analyzer(folder: Path | None, threads: int | None, device: str = "cpu") -> Analyzer:
    """A model that has just read known sentences correctly."""
    try:
        analyzer = Analyzer(folder, threads, device)
        analyzer.check()
    except (ModelError, OSError) as error:
        raise SetupError(f"the model cannot be used: {error}") from error
    return analyzer


def analyze(analyzer: Analyzer, reports: Sequence[Report]) -> list[Outcome]:
    """A report that the analyser fails on does not take the rest of its batch with it."""
    if not reports:
        return []
    try:
        return [*analyzer.analyze([report.text for report in reports], [report.procedure for report in reports])]
    except Exception as error:
        if len(reports) > 1:
            return [analyze(analyzer, [report])[0] for report in reports]
        log_failure("analysis failed", error)
        return [UnreadableError(f"the analyser failed with {type(error).__name__}")]


def language_problem(analysis: Analysis) -> str | None:
    """Normal statements are triplets too, so a Chinese report with none was not understood."""
    if analysis.language == "zh":
        return None if analysis.triplets or analysis.mentions else "no statement could be read in the Chinese report"
    if analysis.language == "en":
        return None
    return f"the report is not in English or Simplified Chinese (language: {analysis.language})"


class Named(Struct, frozen=True, kw_only=True):
    """The parts of an analysis, by their ids."""

    document: str
    summary: str
    findings: dict[str, Finding]
    scores: dict[str, Score]
    recommendations: dict[str, Recommendation]


def signatures(analysis: Analysis) -> list[Signature]:
    """One for everything that needs an id, in the order of `Named`."""
    text = digest(analysis.text)
    return [
        Signature(evidence=text, concept=text),
        Signature(evidence=SUMMARY, concept=SUMMARY),
        *(signature(finding, analysis) for finding in analysis.findings),
        *map(score_signature, analysis.scores),
        *(recommendation_signature(each, analysis) for each in follow_up.standing(analysis)),
    ]


def count_ids(analysis: Analysis) -> int:
    return 2 + len(analysis.findings) + len(analysis.scores) + len(follow_up.standing(analysis))


def named(analysis: Analysis, ids: Sequence[str]) -> Named:
    """Given an id for each of `signatures(analysis)`."""
    rest = iter(ids)
    return Named(
        document=next(rest),
        summary=next(rest),
        findings={next(rest): each for each in analysis.findings},
        scores={next(rest): each for each in analysis.scores},
        recommendations=dict(zip(rest, follow_up.standing(analysis), strict=True)),
    )


def exam_date(report: Report) -> date | None:
    """As the source wrote it, in its own zone."""
    day = (report.effective or "")[:10]
    return date.fromisoformat(day) if day.count("-") == 2 else None


def resources(report: Report, analysis: Analysis, ids: Sequence[str], coder: Coder, takes: Takes) -> list[Json]:
    """What should be written, given an id for each of `signatures(analysis)`."""
    unwanted = (report.status == "unsigned" and not takes.unsigned) or (analysis.language == "zh" and not takes.chinese)
    if report.status == "cancelled" or unwanted:
        return []
    parts = named(analysis, ids)
    software = device(release=RELEASE, model=analysis.model, mappings=coder.version)
    origin = _origin(report, parts.document, software["id"])
    observations = [
        finding_observation(finding_id, finding, analysis, origin, coder)
        | filled(interpretation=takes.critical_flags and coder.is_critical(finding) and CRITICAL)
        for finding_id, finding in parts.findings.items()
        if not withheld(finding, analysis, coder)
    ]
    asked = _recommendations(parts, {each["id"] for each in observations}, exam_date(report), origin, coder)
    if injuries := summary(analysis, coder):
        observations.append(summary_observation(parts.summary, injuries, analysis, origin, coder))
    observations += (score_observation(*each, analysis, origin, coder) for each in parts.scores.items())
    observations += asked
    return [software, document(analysis.text, origin), *observations] if observations else []


def _recommendations(parts: Named, written: set[str], exam: date | None, origin: Origin, coder: Coder) -> list[Json]:
    ids = list(parts.findings)
    return [
        recommendation_observation(own_id, each, findings, follow_up.due(each, exam), origin, coder)
        for own_id, each in parts.recommendations.items()
        for findings in [[ids[index] for index in each.findings if ids[index] in written]]
        if not follow_up.withheld(each)
    ]


def withheld(finding: Finding, analysis: Analysis, coder: Coder) -> str | None:
    """Why the finding is not written, if it is not."""
    if suppressed := coder.suppressed_by(finding.concept):
        return f"the site suppresses {suppressed}"
    if finding.held:
        return f"it is held for review: {finding.held.replace('_', ' ')}"
    if finding.says_nothing_new:
        return "the report says only that there is no new one"
    if finding.certainty != "absent" or finding.change == "resolved":
        return None
    if not coder.writes_negative(finding.concept):
        return "it is absent, and not a listed negative"
    return None if denies_whole(finding, analysis, coder) else "the words may not deny the whole concept"


def summary(analysis: Analysis, coder: Coder) -> dict[Injury, InjuryState]:
    """A finding that is held for review or suppressed must not reach the record by way of the summary."""
    hidden = [each for each in analysis.findings if each.held or coder.suppressed_by(each.concept)]
    shown = [each for each in analysis.findings if each not in hidden]
    doubtful, sure = (brain.summarise(analysis.text, each, analysis.mentions) for each in (hidden, shown))
    held = {each.injury for each in hidden if each.held}
    # "Stroke: negative" must not stand beside an old infarct, nor beside "no new infarct".
    undenied = {each.injury for each in analysis.findings if each.certainty != "absent" or each.says_nothing_new}
    return {
        injury: state
        for injury, state in (analysis.brain_injuries or {}).items()
        if state != "not_mentioned"
        and (doubtful[injury] == "not_mentioned" or sure[injury] == state)
        and (injury not in held or state == "positive")
        and (injury not in undenied or state != "negative")
    }


def _origin(report: Report, document_id: str, device_id: str) -> Origin:
    return Origin(
        document_id=document_id,
        device_id=device_id,
        subject=_subject(report.patient),
        report=report.identifier,
        accessions=report.accessions,
        effective=report.effective,
        issued=report.issued,
    )


def _subject(patient: Patient) -> Json:
    identifier = next(iter(patient.matchable or patient.identifiers), None)
    return filled(
        reference=patient.resource_id and f"Patient/{patient.resource_id}",
        identifier=identifier and identifier.element(),
    )
