"""From a report's standing version and its analysis to the ids and resources that follow."""

import uuid
from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from adapter import pipeline
from adapter.identity.matching import Signature, match
from adapter.report import Patient, Report
from adapter.results import Result, Source, result_of
from adapter.takes import Takes
from fhir_profiles.elements import Json
from mappings.coder import Coder
from nlp.analysis import Analysis


class Plan(Struct, frozen=True, kw_only=True):
    """The empty plan withdraws everything."""

    problem: str | None = None
    findings: dict[str, Signature] = {}
    resources: dict[str, list[Json]] = {}  # by destination
    result: Result | None = None


def plan(
    report: Report,
    analysis: Analysis,
    *,
    report_id: str,
    source: Source,
    stored: Mapping[str, Signature],
    stored_for: Patient,
    takes: Mapping[str, Takes],
    coder: Coder,
) -> Plan:
    """Ids are kept where they match, unless the report has moved to another patient."""
    if problem := pipeline.language_problem(analysis):
        return Plan(problem=problem)
    mapped = coder.apply(analysis)
    found = pipeline.signatures(mapped)
    kept = match(stored if stored_for.same_as(report.patient) else {}, found)
    ids = [finding_id or str(uuid.uuid4()) for finding_id in kept]
    if source == "archive":  # an old finding must not set off an alarm
        takes = {name: replace(each, critical_flags=False) for name, each in takes.items()}
    resources = {name: pipeline.resources(report, mapped, ids, coder, each) for name, each in takes.items()}
    result = result_of(report, mapped, ids, coder, report_id=report_id, source=source)
    return Plan(findings=dict(zip(ids, found, strict=True)), resources=resources, result=result)
