"""The text of a DiagnosticReport: its presented form, else its results, else its narrative; and its conclusion."""

import re
from contextlib import suppress
from itertools import groupby

from adapter.errors import UnreadableError
from adapter.fhir_client import FHIR_JSON
from adapter.inbound import documents
from adapter.inbound.documents.limits import check
from adapter.inbound.fhir_elements import Attachment, DiagnosticReport, Observation, address, decode, parsed
from adapter.inbound.fhir_parts import FailingError, GoneError, Parts, PendingError
from adapter.inbound.fhir_selection import is_own
from adapter.report_text import points_elsewhere
from fhir_profiles.elements import Json

MAX_PARTS = 200  # attachments, or results, of one report

_SHORT = 200  # characters: a longer conclusion is more than a pointer
_PREFERRED = ("text/plain", "html", "rtf", "xml", "pdf")
_NOT_TEXT = ("image/", "audio/", "video/", "application/dicom")
_WITHDRAWN = ("cancelled", "entered-in-error")
_MEDIA_TYPE = re.compile(r"[\w.+-]+/[\w.+-]+", re.ASCII)
_GENERATED = re.compile(r"Generated Narrative|hapiHeaderText|hapiPropertyTable")
_HEADING = re.compile(r"^(?:findings?|impressions?|conclusions?|opinion)\s*(?::|$)", re.I | re.M)
_SENTENCE = re.compile(r"^[^:\n]*? [^:\s]*[a-z]{2}\.(?:\s|$)", re.I | re.M)


class EchoError(UnreadableError):
    """All its results are radobs's own, and it says nothing else."""


def text_of(report: DiagnosticReport, parts: Parts) -> str:
    """Empty if there is none. What can never be read gives way to the next source; what is late does not."""
    body, causes = "", []
    for source in (_presented, _results, _narrative):
        try:
            if body := source(report, parts):
                break
        except EchoError:
            if not report.conclusion.strip():
                raise
        except UnreadableError as error:
            causes.append(error)
    text = _with_conclusion(body, documents.rendered(report.conclusion))
    if causes and (not text.strip() or points_elsewhere(text, _SHORT)):
        raise causes[0]
    return text


def _with_conclusion(body: str, conclusion: str) -> str:
    """After an addendum, the conclusion may be the one that it overrules."""
    if not body:
        return conclusion
    said, concluded = (re.sub(r"\W+", "", text.casefold()) for text in (body, conclusion))
    if concluded in said or "addend" in said:
        return body
    return f"{body.rstrip()}\n\n{'' if _HEADING.match(conclusion) else 'IMPRESSION: '}{conclusion}"


def _presented(report: DiagnosticReport, parts: Parts) -> str:
    """Forms of different types say the same, so the best is read. Those of one type are pieces of the report."""
    forms = [each for each in report.presented_form if (each.data or each.url) and not _is_media(each)]
    check(len(forms), MAX_PARTS, "attachments")
    groups = [list(group) for _, group in groupby(sorted(forms, key=_preference), _preference)]
    failures: list[FailingError | UnreadableError] = []
    for group in sorted(groups, key=lambda group: not all(form.data for form in group)):
        try:
            return "\n\n".join(dict.fromkeys(_document(form, parts) for form in group))
        except FailingError as error:
            failures.insert(0, error)
        except UnreadableError as error:
            failures.append(UnreadableError(f"presentedForm: {error}"))
    if failures:
        raise failures[0]
    return ""


def _is_media(form: Attachment) -> bool:
    return form.content_type.lower().startswith(_NOT_TEXT)


def _preference(form: Attachment) -> int:
    return next((rank for rank, kind in enumerate(_PREFERRED) if kind in form.content_type.lower()), len(_PREFERRED))


def _document(form: Attachment, parts: Parts) -> str:
    if form.data:
        return documents.text_of(documents.from_base64(form.data), form.content_type)
    if binary := parts.at_hand(form.url):
        return _binary(binary, form)
    # Oracle gives the document only to a request that accepts its type. Other servers always wrap it in a Binary.
    named = _MEDIA_TYPE.match(form.content_type)
    answer = parts.fetched(form.url, f"{named[0] if named else '*/*'}, {FHIR_JSON};q=0.9")
    if "json" in answer.content_type or "fhir" in answer.content_type:
        return _binary(decode(answer.content), form)
    if "html" in answer.content_type and named and "html" not in named[0].lower():
        raise UnreadableError(f"the server answered with a web page, not with {named[0]}")
    return documents.text_of(answer.content, _media_type(answer.content_type, form))


def _binary(resource: Json, form: Attachment) -> str:
    if resource.get("resourceType") != "Binary":
        raise UnreadableError(f"{form.url[:200]!r} is no Binary")
    binary = parsed(resource, Attachment)
    data = documents.from_base64(binary.data or binary.content)
    return documents.text_of(data, _media_type(binary.content_type, form))


def _media_type(served: str, form: Attachment) -> str:
    """Web servers add a charset of their own, so the report's word comes first."""
    vague = not served or "octet-stream" in served
    return form.content_type if vague or "charset" in form.content_type.lower() else served


def _results(report: DiagnosticReport, parts: Parts) -> str:
    results = _observations(report, parts)
    theirs = [each for each in results if not is_own(each)]
    if results and not theirs:
        raise EchoError
    texts = [each for each in theirs if each.value_string.strip() and each.status not in _WITHDRAWN]
    patients = {found.id for each in (report, *texts) if (found := address(each.subject.reference, "Patient"))}
    if len(patients) > 1:
        raise UnreadableError("a result Observation belongs to another patient")
    return "\n\n".join(_labelled(each.code.name, documents.rendered(each.value_string)) for each in texts)


def _observations(report: DiagnosticReport, parts: Parts) -> list[Observation]:
    """All are asked for at once."""
    check(len(report.result), MAX_PARTS, "results")
    found, late = [], list[PendingError | FailingError]()
    for reference in dict.fromkeys(each.reference for each in report.result if each.reference):
        try:
            with suppress(GoneError):
                found.append(parsed(parts.resource(reference, "Observation"), Observation))
        except (PendingError, FailingError) as error:
            late.append(error)
    if late:
        raise late[0]
    return found


def _labelled(label: str, text: str) -> str:
    """The label may be a section's name, or what the value is about: `Pneumothorax: None`."""
    label = label.strip().rstrip(":")
    if not label or text.lstrip().casefold().startswith(f"{label.casefold()}:"):
        return text
    return f"{label}:\n{text}" if "\n" in text.strip() else f"{label}: {text}"


def _narrative(report: DiagnosticReport, _parts: Parts) -> str:
    """Most narratives only list the resource's elements. Read as a report, such a list would mean no findings."""
    if not report.text.div.strip() or _GENERATED.search(report.text.div):
        return ""
    try:
        text = documents.text_of(report.text.div.encode(), "text/html;charset=utf-8")
    except UnreadableError as error:
        raise UnreadableError(f"the narrative: {error}") from error
    return text if _HEADING.search(text) or _SENTENCE.search(text) else ""
