"""A FHIR server as the source of reports."""

from urllib.parse import urljoin

from adapter.errors import DeliveryError, RefusedError, UnavailableError
from adapter.fhir_client import FhirClient
from adapter.fhir_client.answers import Answer
from adapter.outbound.courier import LONGEST_PAUSE, LONGEST_RETRY_AFTER, LONGEST_WAIT

MOST_REDIRECTS = 5


class SourceServer(FhirClient):
    """A read follows redirects, as long as they stay under the base URL."""

    def _exchange(self, method: str, url: str, headers: dict[str, str], content: bytes | None) -> Answer:
        for _ in range(MOST_REDIRECTS + 1):
            answer = super()._exchange(method, url, headers, content)
            if method != "GET" or not 300 <= answer.status < 400 or "location" not in answer.headers:
                return answer
            url = self._absolute(urljoin(url, answer.headers["location"]))
        raise RefusedError(f"the server redirects more than {MOST_REDIRECTS} times")


def pause_after(error: DeliveryError, failures: int) -> float:
    """In seconds. `failures` counts those before this one."""
    backoff = float(1 << min(failures, 16))
    if isinstance(error, UnavailableError):
        return max(min(backoff, LONGEST_PAUSE), min(error.retry_after, LONGEST_RETRY_AFTER))
    return min(backoff, LONGEST_WAIT)
