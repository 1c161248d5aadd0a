"""A FHIR server as a job calls it: patiently, as nobody waits for the answer."""

import time
from collections.abc import Callable, Iterator
from itertools import count
from typing import TypeVar
from urllib.parse import urljoin, urlsplit

import httpx

from adapter.backoff import pause_after
from adapter.errors import DeliveryError, NotYetError, RefusedError, UnavailableError
from adapter.fhir_client.answers import Answer, failure
from adapter.source.server import MOST_REDIRECTS, SourceServer

ATTEMPTS = 6  # about half a minute, unless the server asks for longer
RESTARTS = 2  # of an export or a search that has expired

T = TypeVar("T")


def patiently(call: Callable[[], T]) -> T:
    failures = count()
    while True:
        try:
            return call()
        except DeliveryError as error:
            wait_or_raise(error, next(failures))


def wait_or_raise(error: DeliveryError, failures: int) -> None:
    """Only a server that is busy, down or slow is tried again."""
    busy = error.status in (408, 429, 502, 503, 504) or (error.status is None and isinstance(error, NotYetError))
    if not busy or failures + 1 >= ATTEMPTS:
        raise error
    time.sleep(pause_after(error, failures))


class ExportServer(SourceServer):
    """An export's status and files may lie outside the base URL, but not on another origin."""

    def download(self, url: str, *, signed: bool) -> Iterator[bytes]:
        """The credential is sent only if `signed`."""
        for attempt in range(MOST_REDIRECTS + 1):
            url, headers = self._absolute(url), self._credentials.header() if signed else {}
            try:
                with self._http.stream("GET", url, headers={"Accept": "application/fhir+ndjson", **headers}) as reply:
                    if reply.is_success:
                        yield from reply.iter_bytes()
                        return
            except (httpx.RequestError, httpx.InvalidURL) as error:
                raise UnavailableError(f"the export's file cannot be read: {error or type(error).__name__}") from error
            if reply.has_redirect_location:
                url = urljoin(url, reply.headers["location"])
            elif attempt or reply.status_code != 401 or not self._credentials.forget():
                answer = Answer(status=reply.status_code, headers=reply.headers, content=b"")
                raise failure(answer.status, {}, answer.retry_after)
        raise RefusedError(f"the server redirects more than {MOST_REDIRECTS} times")

    def _absolute(self, path: str) -> str:
        url = urljoin(f"{self.url}/", path)
        if _origin(url) != _origin(self.url):
            elsewhere = urlsplit(url).netloc[:200]  # the rest may be a signed link
            raise RefusedError(f"the export is kept on {elsewhere!r}, not on the configured server, {self.url}")
        return url


def _origin(url: str) -> tuple[str, str]:
    parts = urlsplit(url)
    return parts.scheme, parts.netloc.lower().removesuffix(":443" if parts.scheme == "https" else ":80")
