"""Where an Observation comes from: the exam, the text that was read, and the software that read it."""

import base64
import uuid
from collections.abc import Sequence

from msgspec import Struct

from fhir_profiles import urls
from fhir_profiles.elements import Identifier, Json, coded_as, filled, own_identifier

_ACCESSION = coded_as(urls.IDENTIFIER_TYPES, "ACSN", "Accession ID")
_REPORT = coded_as(urls.LOINC, "18748-4", "Diagnostic imaging study")


class Origin(Struct, frozen=True, kw_only=True):
    """What all the Observations of one report share. Times are in FHIR's notation."""

    document_id: str
    device_id: str
    subject: Json | None = None
    report: Identifier | None = None
    accessions: tuple[Identifier, ...] = ()
    effective: str | None = None
    issued: str | None = None

    def orders(self) -> list[Json]:
        return [
            {"type": "ServiceRequest", "identifier": {"type": _ACCESSION, **accession.element()}}
            for accession in self.accessions
        ]

    def reports(self) -> list[Json]:
        return [{"type": "DiagnosticReport", "identifier": self.report.element()}] if self.report else []

    def report_extension(self) -> list[Json]:
        """For an Observation only. R4 does not let its `derivedFrom` point at a DiagnosticReport."""
        return [{"url": urls.SUPPORTING_INFO, "valueReference": report} for report in self.reports()]


def derived_id(*parts: str) -> str:
    """An id that is the same whenever the parts are."""
    return str(uuid.uuid5(uuid.NAMESPACE_URL, "\0".join((urls.RESOURCE_IDS, *parts))))


def document(text: str, origin: Origin) -> Json:
    attachment = {"contentType": "text/plain; charset=utf-8", "data": base64.b64encode(text.encode()).decode()}
    return filled(
        resourceType="DocumentReference",
        id=origin.document_id,
        identifier=own_identifier(origin.document_id),
        status="current",
        type=_REPORT,
        subject=origin.subject,
        date=origin.issued,
        description="The text of a radiology report as radobs read it. This is not the signed report.",
        content=[{"attachment": attachment}],
        context=filled(related=[*origin.reports(), *origin.orders()]),
    )


def device(*, release: str, model: str, mappings: str) -> Json:
    versions = {"release": release, "model": model, "mappings": mappings}
    device_id = derived_id("Device", *versions.values())
    return {
        "resourceType": "Device",
        "id": device_id,
        "identifier": own_identifier(device_id),
        "deviceName": [{"name": "radobs", "type": "model-name"}],
        "version": [{"type": {"text": name}, "value": value} for name, value in versions.items()],
    }


def provenance(observations: Sequence[Json], recorded: str) -> Json:
    """The record of one write of Observations that were read from the same text."""
    first = observations[0]
    reports = [each["valueReference"] for each in first.get("extension", ()) if each["url"] == urls.SUPPORTING_INFO]
    text = {"reference": first["derivedFrom"][0]["reference"]}
    return {
        "resourceType": "Provenance",
        "id": derived_id("Provenance", recorded, *(each["id"] for each in observations)),
        "target": [{"reference": f"Observation/{each['id']}"} for each in observations],
        "recorded": recorded,
        "agent": [
            {"who": {"reference": who}} for who in sorted({each["device"]["reference"] for each in observations})
        ],
        "entity": [{"role": "source", "what": source} for source in (*reports, text)],
    }
