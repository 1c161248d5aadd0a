"""JSON and FHIR responses."""

from typing import Any

import msgspec
from fastapi import Response

from adapter.fhir_client import FHIR_JSON
from fhir_profiles.elements import Json

_ISSUE_CODES = {400: "invalid", 401: "login", 403: "forbidden", 404: "not-found", 405: "not-supported", 413: "too-long"}


def as_json(content: object, status: int = 200, media_type: str = "application/json") -> Response:
    return Response(msgspec.json.encode(content), status, media_type=media_type)


def as_fhir(resource: object, status: int = 200) -> Response:
    return as_json(resource, status, FHIR_JSON)


def outcome(status: int, text: str, severity: str = "error") -> Response:
    return as_fhir(issue(status, text, severity), status)


def issue(status: int, text: str, severity: str) -> Json:
    code = _ISSUE_CODES.get(status, "informational" if status < 300 else "exception")
    return {"resourceType": "OperationOutcome", "issue": [{"severity": severity, "code": code, "diagnostics": text}]}


def returns(kind: object) -> dict[int | str, dict[str, Any]]:
    """A route's `responses`, for one that answers with a msgspec type. The type must not contain itself."""
    (schema,), named = msgspec.json.schema_components([kind], ref_template="{name}")
    return {200: {"content": {"application/json": {"schema": _inlined(schema, named)}}}}


def _inlined(schema: Any, named: Json) -> Any:
    """Types of different modules may share a name, so they cannot go among the description's components."""
    if isinstance(schema, dict):
        plain = {key: _inlined(value, named) for key, value in schema.items() if key != "$ref"}
        return _inlined(named[schema["$ref"]], named) | plain if "$ref" in schema else plain
    return [_inlined(each, named) for each in schema] if isinstance(schema, list) else schema
