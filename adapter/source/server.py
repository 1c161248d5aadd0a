"""A FHIR server as the source of reports."""

from urllib.parse import urljoin

from adapter.errors import RefusedError
from adapter.fhir_client import FhirClient
from adapter.fhir_client.answers import Answer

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
