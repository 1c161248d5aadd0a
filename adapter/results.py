"""A report's findings as flat records, for research, the console and the follow-up lists."""

from collections.abc import Sequence
from datetime import date
from typing import Literal

from msgspec import Struct

from adapter import pipeline
from adapter.modality import normalised
from adapter.report import Report
from mappings.coder import Coder
from mappings.denial import denies_whole
from mappings.systems import RADLEX, SNOMED
from nlp.analysis import Analysis, Finding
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


class Result(Struct, frozen=True, kw_only=True):
    study: Study
    findings: tuple[FlatFinding, ...]
    injuries: dict[Injury, SummaryState]  # the categories that it mentions


def result_of(
    report: Report, analysis: Analysis, ids: Sequence[str], coder: Coder, *, report_id: str, source: Source = "live"
) -> Result:
    """`analysis` is as `coder.apply` gave it, and `ids` has one for each of `pipeline.signatures(analysis)`."""
    _document, _summary, *finding_ids = ids
    day = (report.effective or "")[:10]
    study = Study(
        report_id=report_id,
        patient_key=report.patient.key,
        patient_id=report.patient.label,
        accession=report.accession,
        procedure=report.procedure,
        modality=report.modality or normalised(report.procedure),
        exam_time=report.effective,
        exam_date=date.fromisoformat(day) if day.count("-") == 2 else None,
        language=analysis.language,
        source=source,
        signed=report.status != "unsigned",
        head=analysis.brain_injuries is not None,
        model=analysis.model,
        mappings=coder.version,
    )
    findings = (_flat(*each, analysis, coder) for each in zip(finding_ids, analysis.findings, strict=True))
    return Result(study=study, findings=tuple(findings), injuries=_injuries(analysis, coder))


def _flat(finding_id: str, finding: Finding, analysis: Analysis, coder: Coder) -> FlatFinding:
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
