"""An authenticated client of one FHIR server. Every failure is a DeliveryError, sorted by what can be done next."""

import time
from collections.abc import Iterator, Mapping
from urllib.parse import unquote, urlencode, urlsplit

import httpx
import msgspec

from adapter.errors import DeliveryError, NotYetError, RefusedError, UnavailableError
from adapter.fhir_client.answers import Answer, failure
from adapter.fhir_client.credentials import Credentials
from adapter.settings.server import Server
from adapter.tls import client_context
from fhir_profiles.elements import Json

FHIR_JSON = "application/fhir+json"
MAX_ANSWER = 100_000_000  # bytes

_UNANSWERED = (httpx.ReadTimeout, httpx.ReadError, httpx.RemoteProtocolError)


class FhirClient:
    """A path is relative to the base URL, or is a whole URL under it. The credential goes nowhere else."""

    def __init__(self, server: Server, max_answer: int = MAX_ANSWER) -> None:
        self.url, self._max_answer = server.url, max_answer
        self._credentials = Credentials(server, self._exchange)
        # A proxy named in the environment is not a configured system, and nor is the target of a redirect.
        self._http = httpx.Client(
            headers={"Cache-Control": "no-cache", "Accept-Encoding": "identity"},
            timeout=server.timeout_seconds,
            trust_env=False,
            verify=client_context(server.tls),
        )

    def get(self, path: str, /, **parameters: str) -> Json:
        return self.resource("GET", f"{path}?{urlencode(parameters)}" if parameters else path)

    def pages(self, path: str, /, **parameters: str) -> Iterator[Json]:
        """The Bundles of a search."""
        page = self.get(path, **parameters)
        yield page
        while following := [link["url"] for link in page.get("link", ()) if link.get("relation") == "next"]:
            page = self.get(following[0])
            yield page

    def resource(self, method: str, path: str, body: Json | None = None, headers: Mapping[str, str] = {}) -> Json:
        answer = self.request(method, path, body, headers).body
        if "resourceType" not in answer:
            raise UnavailableError("the server's answer is not FHIR JSON: check its `url`")
        return answer

    def request(self, method: str, path: str, body: Json | None = None, headers: Mapping[str, str] = {}) -> Answer:
        """A successful answer of any content type. The error of a failed one has its `status`."""
        started = time.monotonic()
        try:
            return self._request(method, path, body, headers)
        except DeliveryError as error:
            if method != "GET" and (error.status in (502, 504) or isinstance(error.__cause__, _UNANSWERED)):
                error.in_doubt_since = started
            raise

    def _request(self, method: str, path: str, body: Json | None, headers: Mapping[str, str]) -> Answer:
        url, content = self._absolute(path), msgspec.json.encode(body) if body else None
        sent = {"Accept": FHIR_JSON, **({"Content-Type": FHIR_JSON} if body else {}), **headers}
        answer = self._exchange(method, url, sent | self._credentials.header(), content)
        if answer.status == 401 and self._credentials.forget():
            answer = self._exchange(method, url, sent | self._credentials.header(), content)
        if not answer.ok:
            raise failure(answer.status, answer.body, answer.retry_after)
        return answer

    def close(self) -> None:
        self._http.close()

    def _absolute(self, path: str) -> str:
        url = path if urlsplit(path).scheme else f"{self.url}/{path}".removesuffix("/")
        under = url.startswith(self.url) and url[len(self.url) :][:1] in ("", "/", "?")
        if not under or ".." in unquote(urlsplit(url).path).replace("\\", "/").split("/"):
            raise RefusedError(f"{path[:200]!r} is not on the configured server, {self.url}")
        return url

    def _exchange(self, method: str, url: str, headers: dict[str, str], content: bytes | None) -> Answer:
        received = bytearray()
        try:
            with self._http.stream(method, url, headers=headers, content=content) as response:
                for chunk in response.iter_bytes():
                    received += chunk
                    if len(received) > self._max_answer:
                        raise RefusedError(f"the server's answer is over the limit of {self._max_answer:,} bytes")
        except httpx.InvalidURL as error:
            raise RefusedError(f"the URL cannot be used: {error}") from error
        except httpx.ReadTimeout as error:
            raise NotYetError("the server did not answer in time") from error
        except httpx.RequestError as error:
            raise UnavailableError(f"the server cannot be reached: {error or type(error).__name__}") from error
        return Answer(status=response.status_code, headers=response.headers, content=bytes(received))
