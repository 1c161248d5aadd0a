"""The output formats of `radobs analyze`: a function for each, given one report at a time."""

import sys
from collections.abc import Callable
from datetime import UTC, datetime
from urllib.parse import quote

import msgspec
from msgspec import Struct

from adapter import follow_up, pipeline
from adapter.cli import entity_formats
from adapter.cli.terminal import print_line, print_table
from adapter.digest import digest
from adapter.report import Patient, Report
from adapter.takes import OWN_STORE
from fhir_profiles.elements import Json, codeable
from fhir_profiles.follow_up import category
from fhir_profiles.observation import finding_text
from fhir_profiles.origin import derived_id
from fhir_profiles.transaction import addressed_to, transaction
from mappings.coder import Coder
from mappings.systems import SNOMED
from nlp.analysis import Analysis, Described, Finding, Recommendation

_CHANGES = ("new", "worse", "improved", "resolved", "unchanged", "indeterminate")
_SIGNIFICANCES = ("significant", "indeterminate", "insignificant")


class Result(Struct, frozen=True, kw_only=True):
    """With a `problem`, the analysis says nothing about what the report found."""

    id: str | int
    report: Report
    analysis: Analysis
    problem: str | None = None


def table(result: Result, coder: Coder) -> None:
    if result.problem:
        return
    status = result.report.status if result.report.status != "signed" else ""
    print_line("  ".join(filter(None, (str(result.id), result.report.procedure, status and f"({status})"))), "bold")
    findings = result.analysis.findings
    positive = (f for f in findings if f.certainty != "absent" or f.change == "resolved")
    shown = sorted(positive, key=lambda finding: (not coder.is_critical(finding), _urgency(finding)))
    if shown:
        headings = ("Finding", "Change", "Significance", "Side", "Site", "Size (mm)", "SNOMED CT")
        print_table(headings, (_row(finding, coder) for finding in shown))
    else:
        print_line(" No positive findings.")
    for label, nothing_new in (("Absent", False), ("No new", True)):
        negated = [f for f in findings if f not in shown and f.says_nothing_new == nothing_new]
        if negated:
            names = (_marked(finding.phrase.removeprefix("new "), finding) for finding in negated)
            print_line(f" {label}: {'; '.join(dict.fromkeys(names))}", "dim")
    if injuries := {k: v for k, v in (result.analysis.brain_injuries or {}).items() if v != "not_mentioned"}:
        print_line(" Brain injuries: " + "; ".join(f"{k.replace('_', ' ')} {v}" for k, v in injuries.items()))
    _print_follow_up(result, coder)
    if triplets := result.analysis.triplets:
        rows = ((t.primary, t.subsidiary, t.attribute, t.value, t.location) for t in triplets)
        print_table(("Primary", "Subsidiary", "Attribute", "Value", "Location"), rows)
    print_line()


def jsonl(result: Result, coder: Coder) -> None:
    line = {"id": result.id, **msgspec.structs.asdict(result.analysis), "mappings": coder.version}
    line["mentions"] = [_with_codes(mention, coder) for mention in result.analysis.mentions]
    line["findings"] = [_with_codes(f, coder) | {"critical": coder.is_critical(f)} for f in result.analysis.findings]
    line["scores"] = [
        msgspec.structs.asdict(score) | {"codes": codeable(category(score, coder))["coding"]}
        for score in result.analysis.scores
    ]
    _print_json(line | {"error": result.problem} if result.problem else line)


def fhir(result: Result, coder: Coder) -> None:
    """The ids follow from the input, so that posting the output of two runs makes no duplicates."""
    report, analysis = result.report, result.analysis
    seed = digest([report.aliases or result.id, report.patient, report.text])
    ids = [derived_id(seed, str(number)) for number in range(pipeline.count_ids(analysis))]
    wanted = [] if result.problem else pipeline.resources(report, analysis, ids, coder, OWN_STORE)
    subject = _conditional_reference(report.patient)
    bodies = [addressed_to(body, subject) for body in wanted]
    changed = [body for body in bodies if body["resourceType"] != "Device"]
    _print_json(transaction(changed, bodies, report.issued or datetime.now(UTC).isoformat(timespec="seconds")))


def long(result: Result, _: Coder) -> None:
    entity_formats.write_rows(entity_formats.long_rows(result.id, result.analysis))


def wide(result: Result, _: Coder) -> None:
    entity_formats.write_rows(entity_formats.wide_rows(result.id, result.analysis))


def html(result: Result, _: Coder) -> None:
    if not result.problem:
        sys.stdout.buffer.write(entity_formats.html_section(result.id, result.analysis).encode())


FORMATS: dict[str, Callable[[Result, Coder], None]] = {f.__name__: f for f in (table, jsonl, fhir, long, wide, html)}
OPENINGS = {
    "long": ",".join(entity_formats.LONG_HEADER) + "\n",
    "wide": ",".join(entity_formats.WIDE_HEADER) + "\n",
    "html": entity_formats.HTML_HEAD,
}


def _print_follow_up(result: Result, coder: Coder) -> None:
    analysis = result.analysis
    if scores := [category(s, coder).text + (f" ({s.side})" if s.side else "") for s in analysis.scores]:
        print_line(f" Scores: {'; '.join(scores)}")
    for asked in follow_up.standing(analysis):
        print_line(f" Recommended: {asked.text} {_details(asked, result, coder)}".rstrip())


def _details(asked: Recommendation, result: Result, coder: Coder) -> str:
    findings = dict.fromkeys(finding_text(result.analysis.findings[index], coder) for index in asked.findings)
    due = follow_up.due(asked, pipeline.exam_date(result.report))
    parts = (
        asked.modality,
        "due " + " to ".join(map(str, dict.fromkeys(due))) if due else asked.timing,
        asked.condition,
        f"for {', '.join(findings)}" if findings else None,
        follow_up.withheld(asked) and "held: low confidence",
    )
    return f"[{said}]" if (said := "; ".join(filter(None, parts))) else ""


def _print_json(value: object) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")


def _with_codes(described: Described, coder: Coder) -> Json:
    codes = (
        codeable(coder.concept(described.concept, exact=described.certainty == "absent")).get("coding", [])
        if described.concept
        else []
    )
    return msgspec.structs.asdict(described) | {"codes": codes}


def _conditional_reference(patient: Patient) -> str | None:
    if patient.resource_id or not patient.matchable:
        return None
    return "Patient?identifier=" + ",".join(quote(identifier.token, safe=":") for identifier in patient.matchable)


def _urgency(finding: Finding) -> tuple[int, int]:
    return _SIGNIFICANCES.index(finding.significance), _CHANGES.index(finding.change)


def _row(finding: Finding, coder: Coder) -> tuple[str | None, ...]:
    codings = coder.concept(finding.concept, exact=finding.certainty == "absent").codings if finding.concept else ()
    return (
        _marked(finding_text(finding, coder), finding) + " [critical]" * coder.is_critical(finding),
        None if finding.change == "indeterminate" else finding.change,
        finding.significance,
        finding.side,
        finding.site and coder.site(finding.site).text,
        " x ".join(f"{size:g}" for size in finding.size_mm),
        next((coding.code for coding in codings if coding.system == SNOMED), None),
    )


def _marked(name: str, finding: Finding) -> str:
    return f"{name} [held: {finding.held.replace('_', ' ')}]" if finding.held else name
