"""A FHIR DiagnosticReport, or a Bundle or notification of them, as reports."""

from contextlib import suppress
from datetime import datetime
from typing import Literal

from msgspec.structs import replace

from adapter.errors import UnreadableError
from adapter.inbound import fhir_elements as fhir
from adapter.inbound.fhir_elements import DiagnosticReport, address, parsed
from adapter.inbound.fhir_parts import Answers, FailingError, GoneError, Parts, PendingError, by_reference
from adapter.inbound.fhir_selection import ECHO, passed_over
from adapter.inbound.fhir_text import EchoError, text_of
from adapter.inbound.notifications import REPORT, Change, notice
from adapter.inbound.times import Moment, fhir_time
from adapter.modality import modality_of
from adapter.report import Alias, Patient, Report, Skipped, Status
from adapter.report_text import is_bare_addendum, text_problem
from fhir_profiles import urls
from fhir_profiles.elements import Identifier, Json

_STATUSES: dict[str, Status] = {
    **dict.fromkeys(("registered", "partial", "preliminary", "modified"), "unsigned"),
    "final": "signed",
    **dict.fromkeys(("amended", "corrected", "appended"), "corrected"),
    **dict.fromkeys(("cancelled", "entered-in-error"), "cancelled"),
}
_KINDS: dict[str, Literal["accession", "filler", "document"]] = {"ACSN": "accession", "FILL": "filler", "": "document"}


def read(
    body: Json, server: str | None, answers: Answers | None = None, patient_system: str | None = None
) -> list[Report] | Skipped:
    """`server` is the base URL to which ids and relative references belong.

    A report that needs what the server has not been asked for is left out, and `answers.asked` says what that is.
    With `patient_system`, the Patient is looked up for its identifier in that system.
    """
    told = notice(body)
    if told.signal:
        return Skipped(reason=f"it is a Subscription's {told.signal[:40]}, which names no report")
    if not told.changes:
        return Skipped(reason="it holds no DiagnosticReport")
    parts = Parts(answers=answers or Answers(), bundled=by_reference(told.entries), server=server)
    found = [_outcome(change, parts, patient_system) for change in told.changes]
    skipped = [each for each in found if isinstance(each, Skipped)]
    return skipped[0] if len(skipped) == len(found) else [each for each in found if isinstance(each, Report)]


def resource_alias(resource_id: str, server: str | None) -> Alias:
    return Alias(kind="resource", issuer=server or "", value=resource_id)


def saved(resource: fhir.Resource) -> datetime | None:
    return _start(resource.meta.last_updated)


def _outcome(change: Change, parts: Parts, patient_system: str | None) -> Report | Skipped | None:
    if parts.server and change.server:  # another server's Patient/7 is not this one's
        parts = replace(parts, server=change.server)
    try:
        if change.kind == "deleted":
            return _deleted(change, parts.server)
        resource = change.resource or parts.resource(f"{REPORT}/{change.id}", REPORT)
        return _held(resource, parts, patient_system)
    except PendingError:
        return None
    except GoneError:
        return _deleted(change, parts.server)
    except (UnreadableError, FailingError) as error:
        return Report(unreadable=str(error))


def _deleted(change: Change, server: str | None) -> Report:
    return Report(status="cancelled", aliases=(resource_alias(change.id, server),), changed=_start(change.time))


def _held(content: Json, parts: Parts, patient_system: str | None) -> Report | Skipped:
    try:
        resource = parsed(content, DiagnosticReport)
    except UnreadableError as error:  # it still supersedes the versions before it
        head = parsed(content, fhir.Resource)
        aliases = (resource_alias(head.id, parts.server),) if head.id else ()
        return Report(unreadable=str(error), aliases=aliases, changed=saved(head), sent=saved(head))
    if reason := passed_over(resource):
        return Skipped(reason=reason)
    report = _described(resource, parts.server)
    if report.status == "cancelled":
        return replace(report, unreadable=None)
    try:
        return _completed(report, resource, replace(parts, contained=resource.contained), patient_system)
    except EchoError:
        return Skipped(reason=ECHO)
    except (UnreadableError, FailingError) as error:
        return replace(report, unreadable=str(error))


def _described(resource: DiagnosticReport, server: str | None) -> Report:
    """Servers keep `issued` through corrections and retractions, so the time of saving orders the versions."""
    exam, exam_problem = _time("effective", resource.effective_date_time or resource.effective_period.start)
    issued, issue_problem = _time("issued", resource.issued)
    _, save_problem = _time("meta.lastUpdated", resource.meta.last_updated)
    unknown = f"status is {resource.status[:20]!r}, not one of {', '.join(_STATUSES)}"
    orders = [order.identifier for order in resource.based_on if _kind(order.identifier) == "ACSN"]
    names = [name for name in (*resource.identifier, *orders) if name.value]
    kinds = [kind for each in resource.categories for kind in (*(coding.code for coding in each.coding), each.name)]
    return Report(
        unreadable=exam_problem or issue_problem or save_problem or (None if resource.status in _STATUSES else unknown),
        status=_STATUSES.get(resource.status, "unsigned"),
        aliases=_aliases(resource.id, names, server),
        patient=_patient(resource.subject, server),
        identifier=_identifier(resource.id, names, server),
        accessions=tuple(dict.fromkeys(name.plain() for name in names if _kind(name) == "ACSN")),
        procedure=resource.code.name,
        modality=modality_of(kinds, resource.code.name),
        effective=exam.date_time if exam else None,
        issued=issued.instant if issued else None,
        changed=saved(resource) or _start(resource.issued),
        sent=saved(resource),
    )


def _completed(report: Report, resource: DiagnosticReport, parts: Parts, patient_system: str | None) -> Report:
    text = text_of(resource, parts)
    if not text.strip():
        return replace(report, unreadable=None)  # so it erases nothing
    patient, reference = report.patient, resource.subject.reference
    if patient_system and reference and all(each.system != patient_system for each in patient.identifiers):
        named = parsed(parts.resource(reference, "Patient"), fhir.Identified).identifier
        found = [each.plain() for each in named if each.system == patient_system and each.value]
        patient = replace(patient, identifiers=(*patient.identifiers, *found))
    problem = report.unreadable or text_problem(text)
    return replace(report, text=text, unreadable=problem, addendum_only=is_bare_addendum(text), patient=patient)


def _time(name: str, value: str) -> tuple[Moment | None, str | None]:
    try:
        return fhir_time(value), None
    except ValueError as error:
        return None, f"{name}: {error}"


def _start(value: str) -> datetime | None:
    with suppress(ValueError):
        if moment := fhir_time(value):
            return moment.start
    return None


def _kind(name: fhir.Identifier) -> str:
    """Oracle gives an accession number no type, only a system of its own."""
    codes = [coding.code for coding in name.type.coding] or ["ACSN" if name.system.endswith("/acsn") else ""]
    return next((code for code in codes if code in _KINDS), codes[0])


def _aliases(resource_id: str, names: list[fhir.Identifier], server: str | None) -> tuple[Alias, ...]:
    aliases = [resource_alias(resource_id, server)] if resource_id else []
    for name in names:
        if name.system and _kind(name) in _KINDS:
            aliases.append(Alias(kind=_KINDS[_kind(name)], issuer=name.system, value=name.value))
    return tuple(dict.fromkeys(aliases))


def _identifier(resource_id: str, names: list[fhir.Identifier], server: str | None) -> Identifier | None:
    if resource_id and server:
        return Identifier(system=urls.URI, value=f"{server}/{REPORT}/{resource_id}")
    return names[0].plain() if names else Identifier(system=None, value=resource_id) if resource_id else None


def _patient(subject: fhir.Reference, server: str | None) -> Patient:
    literal = address(subject.reference, "Patient")
    identifiers = (subject.identifier.plain(),) if subject.identifier.value and subject.type == "Patient" else ()
    if not literal:
        return Patient(identifiers=identifiers)
    return Patient(identifiers=identifiers, server=literal.server or server, resource_id=literal.id)
