"""The service between a sender that repeats itself and a FHIR server behind the proxy."""

import json
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx

from adapter.inbound.framing import framed, frames
from benchmarks.faults.proxy import TIMEOUT, Proxy
from benchmarks.faults.traffic import MARK, PATIENTS, Message, leaks
from tests.adapter.peers import HOST, Ehr, Radobs, until
from tests.adapter.postgres import PostgresServer


class Site:
    def __init__(self, service: Radobs, proxy: Proxy, ehr: Ehr, postgres: PostgresServer | None) -> None:
        self.service, self.proxy, self.ehr, self.postgres = service, proxy, ehr, postgres
        self.repeats = 0

    def offer(self, message: Message) -> bool:
        """Whether it was acknowledged."""
        with suppress(OSError, httpx.TransportError):
            if message.by_hook:
                return self.service.http.post("/fhir/DiagnosticReport", content=message.body).is_success
            with socket.create_connection((HOST, self.service.mllp_port), 60) as sender:
                sender.sendall(framed(message.body))
                answer = next(frames(iter(lambda: sender.recv(4096), b""), 4096), None)
                return bool(answer and b"MSA|AA|" in answer.data)
        return False

    def send(self, message: Message) -> None:
        if not self.offer(message):
            self.repeats += 1
            until(lambda: self.offer(message), 180)

    def backlog(self) -> float:
        try:
            counts = self.service.get("/api/status")
        except httpx.HTTPError:
            return float("inf")
        return counts["queued"] + counts["waiting"]

    def settle(self) -> None:
        """Nobody presses Retry. A write that the proxy still holds has time to land."""
        until(lambda: not self.backlog(), 900)
        time.sleep(TIMEOUT if self.proxy.met else 0)

    def leaks(self) -> list[str]:
        return leaks(self.service.log.read_text(), self.service.token)


@contextmanager
def site(folder: Path, *, postgres: bool = False) -> Iterator[Site]:
    with ExitStack() as stack:
        (folder / "radobs").mkdir(parents=True, exist_ok=True)
        ehr = stack.enter_context(Ehr(folder / "ehr")).start()
        for patient in PATIENTS:
            ehr.put_patient(patient)
        proxy = stack.enter_context(Proxy(ehr))
        server = stack.enter_context(PostgresServer()).start() if postgres else None
        settings = {
            "threads": 1,
            **({"database_url": server.url()} if server else {}),
            "destinations.main.url": f"{proxy.url}/fhir",
            "destinations.main.token_url": f"{proxy.url}/token",
            "destinations.main.client_id": "radobs",
            "destinations.main.client_secret": f"{MARK}SECRET",
            "destinations.main.client_secret_in": "body",
            "destinations.main.timeout_seconds": TIMEOUT,
        }
        (config := folder / "radobs.toml").write_text("\n".join(f"{k} = {json.dumps(v)}" for k, v in settings.items()))
        service = stack.enter_context(Radobs(folder / "radobs", "--config", config))
        yield Site(service.start(), proxy, ehr, server)
