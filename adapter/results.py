"""A report's findings as flat records, for research, the console and the follow-up lists."""

from collections.abc import Sequence
from datetime import date
from typing import Literal

from msgspec import Struct

from adapter import follow_up, pipeline
from adapter.modality import normalised
from adapter.report import Report
from mappings.coder import Coder
from mappings.denial import denies_whole
from mappings.systems import RADLEX, SNOMED
from nlp.analysis import Analysis, Finding, Recommendation
from nlp.labels import Injury

Source = Literal["live", "archive"]
State = Literal["present", "possible", "absent", "partly_absent", "resolved", "no_new", "held"]
SummaryState = Literal["positive", "possible", "negative", "unsettled"]


class Study(Struct, frozen=True, kw_only=True):
    report_id: str
    patient_key: str | None
    patient_id: str | None  # for display and search; `patient_key` identifies
    accession: str | None
    procedure: str
    modality: str
    exam_time: str | None  # in FHIR's notation
    exam_date: date | None  # as the source wrote it, in its own zone
    language: str
    source: Source
    signed: bool
    head: bool  # it has a brain injury summary
    model: str
    mappings: str


class FlatFinding(Struct, frozen=True, kw_only=True):
    finding_id: str
    state: State  # what the report lets one conclude; `certainty` alone would make "no new X" absent
    concept: str | None
    site: str | None
    organ: str
    certainty: str
    change: str
    significance: str
    side: str | None
    acuity: str | None
    texture: str | None
    injury: str | None
    pulmonary_nodular: bool
    size_mm: float | None  # the longest
    sizes_mm: str | None  # all of them, as in "8 x 6"
    prior_size_mm: float | None  # the longest that this report gives for an earlier exam
    confidence: float
    snomed: str | None
    radlex: str | None
    phrase: str | None  # report text, which a purge removes
    withheld: str | None  # why no Observation is written
    critical: str | None = None  # the concept whose rule makes it urgent; never for an archive's


class FlatRecommendation(Struct, frozen=True, kw_only=True):
    recommendation_id: str
    modality: str | None
    due_from: date | None
    due_by: date | None
    months_low: float | None
    months_high: float | None
    concepts: str | None  # of the findings that it is for, with "; " between
    finding_ids: str | None  # with spaces between
    words: str | None  # this and the next three are report text, which a purge removes
    timing: str | None
    after: str | None
    condition: str | None
    confidence: float
    withheld: str | None


class FlatScore(Struct, frozen=True, kw_only=True):
    score_id: str
    system: str
    value: str
    side: str | None


class FlatTriplet(Struct, frozen=True, kw_only=True, array_like=True):
    """Report text, which a purge removes."""

    primary: str | None
    subsidiary: str | None
    attribute: str | None
    value: str
    location: str | None


class Result(Struct, frozen=True, kw_only=True):
    study: Study
    findings: tuple[FlatFinding, ...]
    injuries: dict[Injury, SummaryState]  # the categories that it mentions
    recommendations: tuple[FlatRecommendation, ...] = ()
    scores: tuple[FlatScore, ...] = ()
    triplets: tuple[FlatTriplet, ...] = ()


def result_of(
    report: Report, analysis: Analysis, ids: Sequence[str], coder: Coder, *, report_id: str, source: Source = "live"
) -> Result:
    """`analysis` is as `coder.apply` gave it, and `ids` has one for each of `pipeline.signatures(analysis)`."""
    parts = pipeline.named(analysis, ids)
    study = Study(
        report_id=report_id,
        patient_key=report.patient.key,
        patient_id=report.patient.label,
        accession=report.accession,
        procedure=report.procedure,
        modality=report.modality or normalised(report.procedure),
        exam_time=report.effective,
        exam_date=pipeline.exam_date(report),
        language=analysis.language,
        source=source,
        signed=report.status != "unsigned",
        head=analysis.brain_injuries is not None,
        model=analysis.model,
        mappings=coder.version,
    )
    findings = tuple(_flat(*each, analysis, coder, source) for each in parts.findings.items())
    return Result(
        study=study,
        findings=findings,
        injuries=_injuries(analysis, coder),
        recommendations=tuple(_asked(*each, findings, study.exam_date) for each in parts.recommendations.items()),
        scores=tuple(
            FlatScore(score_id=k, system=s.system, value=s.value, side=s.side) for k, s in parts.scores.items()
        ),
        triplets=tuple(
            FlatTriplet(**{n: getattr(each, n) for n in FlatTriplet.__struct_fields__}) for each in analysis.triplets
        ),
    )


def _asked(own_id: str, asked: Recommendation, flat: Sequence[FlatFinding], exam: date | None) -> FlatRecommendation:
    findings = [flat[index] for index in asked.findings]
    due_from, due_by = follow_up.due(asked, exam) or (None, None)
    months_low, months_high = asked.interval_months or (None, None)
    return FlatRecommendation(
        recommendation_id=own_id,
        modality=asked.modality,
        due_from=due_from,
        due_by=due_by,
        months_low=months_low,
        months_high=months_high,
        concepts="; ".join(dict.fromkeys(each.concept for each in findings if each.concept)) or None,
        finding_ids=" ".join(each.finding_id for each in findings) or None,
        words=asked.text,
        timing=asked.timing,
        after=asked.after,
        condition=asked.condition,
        confidence=asked.confidence,
        withheld=follow_up.withheld(asked),
    )


def _flat(finding_id: str, finding: Finding, analysis: Analysis, coder: Coder, source: Source) -> FlatFinding:
    codings = coder.concept(finding.concept, exact=finding.certainty == "absent").codings if finding.concept else ()
    codes = {coding.system: coding.code for coding in codings}
    prior = [size for index in finding.mentions for size in analysis.mentions[index].prior_size_mm]
    return FlatFinding(
        finding_id=finding_id,
        state=_state(finding, analysis, coder),
        concept=finding.concept,
        site=finding.site,
        organ=finding.organ,
        certainty=finding.certainty,
        change=finding.change,
        significance=finding.significance,
        side=finding.side,
        acuity=finding.acuity,
        texture=finding.texture,
        injury=finding.injury,
        pulmonary_nodular=finding.pulmonary_nodular,
        size_mm=max(finding.size_mm, default=None),
        sizes_mm=" x ".join(f"{size:g}" for size in finding.size_mm) or None,
        prior_size_mm=max(prior, default=None),
        confidence=finding.confidence,
        snomed=codes.get(SNOMED),
        radlex=codes.get(RADLEX),
        phrase=finding.phrase,
        withheld=pipeline.withheld(finding, analysis, coder),
        critical=coder.critical_by(finding) if source == "live" else None,
    )


def _state(finding: Finding, analysis: Analysis, coder: Coder) -> State:
    if finding.held:
        return "held"
    if finding.says_nothing_new:
        return "no_new"
    if finding.change == "resolved":
        return "resolved"
    if finding.certainty != "absent":
        return finding.certainty
    return "absent" if finding.concept and denies_whole(finding, analysis, coder) else "partly_absent"


def _injuries(analysis: Analysis, coder: Coder) -> dict[Injury, SummaryState]:
    """The summary as it is written. What that leaves out though the report does not deny it is unsettled."""
    if analysis.brain_injuries is None:
        return {}
    undenied = (each for each in analysis.findings if each.held or each.says_nothing_new or each.certainty != "absent")
    states: dict[Injury, SummaryState] = {each.injury: "unsettled" for each in undenied if each.injury}
    states |= {name: "unsettled" for name, state in analysis.brain_injuries.items() if state != "not_mentioned"}
    written = pipeline.summary(analysis, coder)
    return states | {name: state for name, state in written.items() if state != "not_mentioned"}
