"""A FHIR DiagnosticReport, or a Bundle of them, as reports. Only the elements that are used are checked."""

import base64
import re
from email.message import Message
from typing import Any, Literal

import msgspec
from msgspec import Struct

from adapter.errors import UnreadableError
from adapter.inbound.oru import LABORATORY
from adapter.inbound.times import Moment, fhir_time
from adapter.report import Alias, Patient, Report, Skipped, Status, is_bare_addendum, text_problem, without_formatting
from fhir_profiles import urls
from fhir_profiles.elements import Identifier, Json

_STATUSES: dict[str, Status] = {
    **dict.fromkeys(("registered", "partial", "preliminary"), "unsigned"),
    "final": "signed",
    **dict.fromkeys(("amended", "corrected", "appended"), "corrected"),
    **dict.fromkeys(("cancelled", "entered-in-error"), "cancelled"),
}
_KINDS: dict[str, Literal["accession", "filler", "document"]] = {"ACSN": "accession", "FILL": "filler", "": "document"}
_PATIENT = re.compile(r"(?:(https?://.+)/)?Patient/(\w[\w.-]{0,63})(?:/_history/[\w.-]+)?", re.ASCII)


class _Element(Struct, frozen=True, kw_only=True, rename="camel"):
    pass


class _Coding(_Element, frozen=True):
    code: str = ""
    display: str = ""


class _Concept(_Element, frozen=True):
    coding: tuple[_Coding, ...] = ()
    text: str = ""


class _Identifier(_Element, frozen=True):
    system: str | None = None
    value: str = ""
    type: _Concept = _Concept()

    @property
    def kind(self) -> str:
        codes = [coding.code for coding in self.type.coding]
        return next((code for code in codes if code in _KINDS), codes[0] if codes else "")

    def plain(self) -> Identifier:
        return Identifier(system=self.system or None, value=self.value)


class _Reference(_Element, frozen=True):
    reference: str = ""
    type: str = "Patient"
    identifier: _Identifier = _Identifier()


class _Attachment(_Element, frozen=True):
    content_type: str = ""
    data: str = ""


class _Times(_Element, frozen=True):
    start: str = ""
    last_updated: str = ""


class _Resource(_Element, frozen=True):
    id: str = ""
    meta: _Times = _Times()
    identifier: tuple[_Identifier, ...] = ()
    based_on: tuple[_Reference, ...] = ()
    status: str = ""
    category: tuple[_Concept, ...] | _Concept = ()
    code: _Concept = _Concept()
    subject: _Reference = _Reference()
    effective_date_time: str = ""
    effective_period: _Times = _Times()
    issued: str = ""
    conclusion: str = ""
    presented_form: tuple[_Attachment, ...] = ()


def decode(raw: bytes | str) -> Json:
    try:
        return msgspec.json.decode(raw.decode("utf-8-sig") if isinstance(raw, bytes) else raw, type=dict[str, Any])
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise UnreadableError(f"it is not a JSON object: {error}") from error


def read(resource: Json, server: str | None) -> list[Report] | Skipped:
    """`server` is the base URL to which the resource's id and relative references belong."""
    resources = _entries(resource) if resource.get("resourceType") == "Bundle" else [resource]
    try:
        found = [msgspec.convert(r, _Resource) for r in resources if r.get("resourceType") == "DiagnosticReport"]
    except msgspec.ValidationError as error:
        raise UnreadableError(f"it is not an R4 DiagnosticReport: {error}") from error
    if not found:
        return Skipped(reason="it holds no DiagnosticReport")
    reports = [_report(each, server) for each in found if not _is_laboratory(each)]
    return reports or Skipped(reason="it is a laboratory result (category)")


def _entries(bundle: Json) -> list[Json]:
    try:
        entries = msgspec.convert(bundle.get("entry", []), list[dict[str, Any]])
        return msgspec.convert([entry.get("resource", {}) for entry in entries], list[dict[str, Any]])
    except msgspec.ValidationError as error:
        raise UnreadableError(f"the Bundle's entries are malformed: {error}") from error


def _is_laboratory(resource: _Resource) -> bool:
    categories = resource.category if isinstance(resource.category, tuple) else (resource.category,)
    codes = {coding.code for category in categories for coding in category.coding}
    return "RAD" not in codes and bool(codes & LABORATORY)


def _report(resource: _Resource, server: str | None) -> Report:
    status = _STATUSES.get(resource.status, "unsigned")
    written, problem = _text(resource)
    text = without_formatting(written)
    if resource.status not in _STATUSES:
        problem = f"status is {resource.status[:20]!r}, not one of {', '.join(_STATUSES)}"
    problem = problem or text_problem(text)
    exam, exam_problem = _time("effective", resource.effective_date_time or resource.effective_period.start)
    issued, issue_problem = _time("issued", resource.issued)
    saved, save_problem = _time("meta.lastUpdated", resource.meta.last_updated)
    orders = [order.identifier for order in resource.based_on if order.identifier.kind == "ACSN"]
    names = [name for name in (*resource.identifier, *orders) if name.value]
    return Report(
        text=text,
        unreadable=None if status == "cancelled" else problem or exam_problem or issue_problem or save_problem,
        status=status,
        addendum_only=status != "cancelled" and is_bare_addendum(text),
        aliases=_aliases(resource.id, names, server),
        patient=_patient(resource.subject, server),
        identifier=_identifier(resource.id, names, server),
        accessions=tuple(dict.fromkeys(name.plain() for name in names if name.kind == "ACSN")),
        procedure=resource.code.text or next((coding.display for coding in resource.code.coding), ""),
        effective=exam.date_time if exam else None,
        issued=issued.instant if issued else None,
        changed=issued.start if issued else None,
        sent=saved.start if saved else None,
    )


def _time(name: str, value: str) -> tuple[Moment | None, str | None]:
    try:
        return fhir_time(value), None
    except ValueError as error:
        return None, f"{name}: {error}"


def _text(resource: _Resource) -> tuple[str, str | None]:
    for form in resource.presented_form:
        kind = Message()
        kind["Content-Type"] = form.content_type
        if form.data and kind.get_content_type() == "text/plain":
            try:
                data = base64.b64decode("".join(form.data.split()), validate=True)
                text = data.decode(kind.get_content_charset("utf-8"))
            except (ValueError, LookupError):
                return "", f"presentedForm.data is not base64 of {form.content_type[:60] or 'UTF-8 text'}"
            return text, None
    if resource.presented_form and not resource.conclusion.strip():
        return "", "presentedForm holds no text/plain data, and there is no conclusion"
    return resource.conclusion, None


def _aliases(resource_id: str, names: list[_Identifier], server: str | None) -> tuple[Alias, ...]:
    aliases = [Alias(kind="resource", issuer=server or "", value=resource_id)] if resource_id else []
    for name in names:
        if name.system and name.kind in _KINDS:
            aliases.append(Alias(kind=_KINDS[name.kind], issuer=name.system, value=name.value))
    return tuple(dict.fromkeys(aliases))


def _identifier(resource_id: str, names: list[_Identifier], server: str | None) -> Identifier | None:
    if resource_id and server:
        return Identifier(system=urls.URI, value=f"{server}/DiagnosticReport/{resource_id}")
    return names[0].plain() if names else Identifier(system=None, value=resource_id) if resource_id else None


def _patient(subject: _Reference, server: str | None) -> Patient:
    literal = _PATIENT.fullmatch(subject.reference)
    identifiers = (subject.identifier.plain(),) if subject.identifier.value and subject.type == "Patient" else ()
    if not literal:
        return Patient(identifiers=identifiers)
    return Patient(identifiers=identifiers, server=literal[1] or server, resource_id=literal[2])
