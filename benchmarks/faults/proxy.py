"""A gateway in front of the FHIR server, which gives out tokens and spoils the writes that it is told to."""

import json
import socketserver
import threading
import time
import uuid
from collections import Counter, deque
from collections.abc import Callable
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from http.server import BaseHTTPRequestHandler

from benchmarks.faults.traffic import MARK
from tests.adapter.peers import HOST, Ehr

TIMEOUT = 1.5  # the service's `timeout_seconds`
LATE = 1.4 * TIMEOUT

Answer = tuple[int, bytes] | None  # None hangs up
Forward = Callable[[], Answer]
Spoiler = Callable[[Forward], Answer]


def refusal(status: int) -> Answer:
    """Servers quote what they were sent."""
    issue = {"severity": "error", "code": "exception", "diagnostics": f"cannot write for {MARK}MRN0"}
    return status, json.dumps({"resourceType": "OperationOutcome", "issue": [issue]}).encode()


def _written_then(answer: Answer, delay: float = 0) -> Spoiler:
    def spoil(forward: Forward) -> Answer:
        forward()
        time.sleep(delay)
        return answer

    return spoil


def _written_late(forward: Forward) -> Answer:
    time.sleep(LATE)
    return forward()


def _given_up(forward: Forward) -> Answer:
    threading.Thread(target=_written_late, args=[forward]).start()
    return refusal(504)


SPOILERS: dict[str, Spoiler] = {
    "429": lambda _: refusal(429),
    "500": lambda _: refusal(500),
    "written, then 500": _written_then(refusal(500)),
    "written, then hung up": _written_then(None),
    "written, then silent": _written_then(None, LATE),
    "written after the timeout": _written_late,
    "504, then written": _given_up,
}


class Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, ehr: Ehr) -> None:
        super().__init__((HOST, 0), _Handler)
        self.url, self._port = f"http://{HOST}:{self.server_address[1]}", ehr.http.base_url.port
        self.armed: deque[tuple[str, Spoiler]] = deque()  # each meets one write
        self.met: Counter[str] = Counter()
        self.token = ""
        threading.Thread(target=self.serve_forever, args=[0.05]).start()

    def server_close(self) -> None:
        self.shutdown()
        super().server_close()

    def answer(self, method: str, path: str, headers: dict[str, str], body: bytes) -> Answer:
        def forward() -> Answer:
            with suppress(OSError, HTTPException), closing(HTTPConnection(HOST, self._port, timeout=60)) as server:
                server.request(method, path, body, headers)
                response = server.getresponse()
                return response.status, response.read()

        if path == "/token":
            self.token = f"{MARK}{uuid.uuid4().hex}"
            return 200, json.dumps({"access_token": self.token, "expires_in": 3600}).encode()
        if headers.pop("Authorization", None) != f"Bearer {self.token}":
            self.met["token expired"] += 1
            return refusal(401)
        if method == "GET" or not self.armed:
            return forward()
        name, spoil = self.armed.popleft()
        self.met[name] += 1
        return spoil(forward)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(ConnectionError):  # the service was killed, or has given up
            super().handle()

    def do_GET(self) -> None:
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        answer = len(body) == length and self.server.answer(self.command, self.path, dict(self.headers), body)
        if not answer:
            self.close_connection = True
            return
        status, content = answer
        self.send_response_only(status)
        self.send_header("Content-Length", str(len(content)))
        if status == 429:
            self.send_header("Retry-After", "1")
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_GET
