"""From a report's standing version and its analysis to the ids and resources that follow."""

import uuid
from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from adapter import pipeline
from adapter.identity.matching import Signature
from adapter.reconcile import Stored
from adapter.report import Patient, Report
from adapter.results import Result, Source, result_of
from adapter.review.records import Review, Waiting
from adapter.review.settling import settle
from adapter.review.statuses import finalised
from adapter.takes import Takes
from fhir_profiles.elements import Json, filled
from mappings.coder import Coder
from nlp.analysis import Analysis


class Plan(Struct, frozen=True, kw_only=True):
    """The empty plan withdraws everything."""

    problem: str | None = None
    findings: dict[str, Signature] = {}
    resources: dict[str, list[Json]] = {}  # by destination
    result: Result | None = None
    reviews: tuple[Review, ...] = ()  # brought up to date; those left out stay as they are
    waiting: tuple[Waiting, ...] = ()
    may_alarm: frozenset[str] | None = None  # the only ids that may gain a critical flag; if none, all may

    def wanted(self, destination: str, stored: Sequence[Stored]) -> list[Json]:
        """What the destination should hold, given what it was to hold so far."""
        bodies = self.resources.get(destination, [])
        if self.may_alarm is None:
            return bodies
        flagged = self.may_alarm | {each.body["id"] for each in stored if each.live and "interpretation" in each.body}
        return [body if body["id"] in flagged else filled(**body | {"interpretation": None}) for body in bodies]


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
    reviews: Sequence[Review] = (),
) -> Plan:
    """Ids are kept where they match, unless the report has moved to another patient."""
    if problem := pipeline.language_problem(analysis):
        return Plan(problem=problem)
    kept = stored if stored_for.same_as(report.patient) else {}
    settled = settle(analysis, report.patient, reviews, kept, coder, lambda _: str(uuid.uuid4()))
    mapped, ids = settled.analysis, list(settled.signatures)
    if source == "archive":  # an old finding must not set off an alarm
        takes = {name: replace(each, critical_flags=False) for name, each in takes.items()}
    resources = {name: pipeline.resources(report, mapped, ids, coder, each) for name, each in takes.items()}
    result = result_of(report, mapped, ids, coder, report_id=report_id, source=source)
    made, resources = (
        (settled.reviews, resources) if report.status == "unsigned" else finalised(settled.reviews, resources)
    )
    waiting = tuple(settled.waiting(coder, live=source == "live"))
    return Plan(findings=settled.signatures, resources=resources, result=result, reviews=made, waiting=waiting)
