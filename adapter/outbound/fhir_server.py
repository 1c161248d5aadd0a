"""A FHIR server as a destination. Every failure is sorted by what the courier can do about it."""

import ssl
from collections.abc import Iterator
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

import httpx
import msgspec

from adapter.errors import DeliveryError, NotYetError, RefusedError, UnavailableError
from adapter.settings import Destination
from fhir_profiles.elements import Json

FHIR_JSON = "application/fhir+json"

_UNAVAILABLE = (401, 429, 502, 503, 504)
_PASSING = (403, 404, 408, 409, 410, 423)


class FhirServer:
    def __init__(self, destination: Destination) -> None:
        self.url = destination.url
        headers = {"Accept": FHIR_JSON, "Content-Type": FHIR_JSON, "Cache-Control": "no-cache"}
        if destination.token:
            headers["Authorization"] = f"Bearer {destination.token.get_secret_value()}"
        # A proxy named in the environment is not a configured system.
        self._client = httpx.Client(
            headers=headers, timeout=destination.timeout_seconds, trust_env=False, verify=ssl.create_default_context()
        )

    def get(self, path: str, **parameters: str) -> Json:
        return self._request("GET", f"{self.url}/{path}", params=parameters)

    def transact(self, bundle: Json) -> None:
        """A server that treats a transaction as a batch answers 200 even when entries fail."""
        entries = self._request("POST", self.url, content=msgspec.json.encode(bundle)).get("entry", [])
        if len(entries) != len(bundle["entry"]):
            raise NotYetError(f"the server answered {len(entries)} of the {len(bundle['entry'])} entries")
        for response in (entry.get("response", {}) for entry in entries):
            code = str(response.get("status"))[:3]
            if not code.startswith("2"):
                raise _failure(int(code) if code.isdigit() else 500, response.get("outcome", {}))

    def close(self) -> None:
        self._client.close()

    def _request(self, method: str, url: str, **options: Any) -> Json:
        try:
            response = self._client.request(method, url, **options)
        except httpx.ReadTimeout as error:
            raise NotYetError("the server did not answer in time") from error
        except httpx.RequestError as error:
            raise UnavailableError(f"the server cannot be reached: {error or type(error).__name__}") from error
        body = _json(response.content)
        if not response.is_success:
            raise _failure(response.status_code, body, _seconds(response.headers.get("Retry-After", "0")))
        if "resourceType" not in body:
            raise UnavailableError("the server's answer is not FHIR JSON: check the destination's URL")
        return body


def _json(content: bytes) -> Json:
    try:
        return msgspec.json.decode(content, type=Json)
    except (ValueError, msgspec.DecodeError):
        return {}


def _failure(status: int, outcome: Json, retry_after: float = 0) -> DeliveryError:
    reason = ": ".join([f"the server answered {status}", *_diagnostics(outcome)])[:1000]
    if status in _UNAVAILABLE or 300 <= status < 400:
        return UnavailableError(reason, retry_after)
    return NotYetError(reason) if status in _PASSING or status >= 500 else RefusedError(reason)


def _diagnostics(outcome: Json) -> Iterator[str]:
    for issue in outcome.get("issue", ()):
        if text := issue.get("diagnostics") or issue.get("details", {}).get("text"):
            yield text


def _seconds(retry_after: str) -> float:
    if retry_after.isdecimal():
        return float(retry_after)
    try:
        return (parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds()
    except (ValueError, TypeError):
        return 0
