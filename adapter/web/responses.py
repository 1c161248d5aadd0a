"""JSON and FHIR responses."""

import msgspec
from fastapi import Response

from adapter.fhir_client import FHIR_JSON
from fhir_profiles.elements import Json

_ISSUE_CODES = {400: "invalid", 401: "login", 404: "not-found", 405: "not-supported", 413: "too-long"}


def as_json(content: object, status: int = 200, media_type: str = "application/json") -> Response:
    return Response(msgspec.json.encode(content), status, {"Cache-Control": "no-store"}, media_type)


def as_fhir(resource: object, status: int = 200) -> Response:
    return as_json(resource, status, FHIR_JSON)


def outcome(status: int, text: str, severity: str = "error") -> Response:
    return as_fhir(issue(status, text, severity), status)


def issue(status: int, text: str, severity: str) -> Json:
    code = _ISSUE_CODES.get(status, "informational" if status < 300 else "exception")
    return {"resourceType": "OperationOutcome", "issue": [{"severity": severity, "code": code, "diagnostics": text}]}
