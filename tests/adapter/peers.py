"""Real peers on loopback: sekmet-fhir and python-hl7 as the EHR, and `radobs serve`. The benchmarks use them too."""

import asyncio
import json
import select
import socket
import socketserver
import ssl
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import hl7.mllp
import httpx
import trustme
from hl7.client import MLLPClient

HOST = "127.0.0.1"
SEKMET = Path(__file__).parents[2] / ".peers/sekmet/bin/sekmet"
RADOBS = Path(sys.executable).with_name("radobs")
MRN = "urn:oid:2.999.1"


def free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return probe.getsockname()[1]


def until(condition: Callable[[], object], seconds: float = 60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still not so after {seconds} seconds"
        time.sleep(0.1)
    return result


def mutual_tls(folder: Path) -> ssl.SSLContext:
    """A server's side. A client finds the issuer in the file `ca`, and its certificate in `own`."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(HOST).configure_cert(context)
    authority.configure_trust(context)
    context.verify_mode = ssl.CERT_REQUIRED
    authority.cert_pem.write_to_path(folder / "ca")
    authority.issue_cert("radobs").private_key_and_cert_chain_pem.write_to_path(folder / "own")
    return context


class Peer:
    """An HTTP server that can be stopped and started again on the same port and data."""

    def __init__(self, folder: Path, port: int, health: str, command: list[object]) -> None:
        self.folder, self._health, self._command = folder, health, [str(word) for word in command]
        self.log = folder / "output.log"
        self.http = httpx.Client(base_url=f"http://{HOST}:{port}", trust_env=False, timeout=60)
        self._process: subprocess.Popen | None = None
        folder.mkdir(exist_ok=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        self.http.close()

    def start(self):
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(self._command, cwd=self.folder, stdout=log, stderr=log)
        until(self._answers)
        return self

    @property
    def pid(self) -> int:
        return self._process.pid

    def stop(self, *, kill: bool = False) -> int | None:
        if self._process is None:
            return None
        self._process.kill() if kill else self._process.terminate()
        return self._process.wait(30)

    def get(self, path: str, **parameters) -> dict:
        return self.http.get(path, params=parameters or None).raise_for_status().json()

    def search(self, kind: str, **parameters) -> Iterator[dict]:
        page = self.get(f"/fhir/{kind}", **parameters)
        while page:
            yield from (entry["resource"] for entry in page.get("entry", ()))
            following = [link["url"] for link in page["link"] if link["relation"] == "next"]
            page = following and self.get(following[0])

    def _answers(self) -> bool:
        assert self._process.poll() is None, self.log.read_text()
        try:
            return self.http.get(self._health).is_success
        except httpx.TransportError:
            return False


class Ehr(Peer):
    def __init__(self, folder: Path, **more: object) -> None:
        assert SEKMET.exists(), "`make test` installs the FHIR server"
        port = free_port()
        self.url = f"http://{HOST}:{port}/fhir"
        super().__init__(folder, port, "/fhir/metadata", [SEKMET, "serve", "--config", "sekmet.yaml", "--host", HOST])
        settings = {"base_url": self.url, "host": HOST, "port": port, "data_dir": "data", "log_inbound": False}
        (folder / "sekmet.yaml").write_text(json.dumps(settings | {"simulator": {"enabled": False}} | more))

    def put_patient(self, patient_id: str, mrn: str | None = None, **elements) -> str:
        identifier = [{"system": MRN, "value": mrn or patient_id}]
        body = {"resourceType": "Patient", "id": patient_id, "identifier": identifier, **elements}
        self.http.put(f"/fhir/Patient/{patient_id}", json=body).raise_for_status()
        return patient_id


class Radobs(Peer):
    def __init__(self, folder: Path, *options: object) -> None:
        port, self.mllp_port = free_port(), free_port()
        ports = ["--http-port", port, "--mllp-port", self.mllp_port]
        super().__init__(folder, port, "/healthz", [RADOBS, "serve", *ports, *options])

    def start(self):
        super().start()
        self.token = (self.folder / "radobs-data/api-token").read_text().strip()
        self.http.headers["Authorization"] = f"Bearer {self.token}"
        return self

    def send(self, *messages: bytes) -> list[str]:
        with MLLPClient(HOST, self.mllp_port) as sender:
            answers = [sender.send_message(message) for message in messages]
        return [str(hl7.parse(answer.strip(b"\x0b\x1c\r")).segment("MSA")[1]) for answer in answers]

    def settled(self) -> bool:
        counts = self.get("/api/status")
        return not counts["queued"] and not counts["waiting"]


class Receiver:
    """python-hl7's MLLP server. It accepts a message unless `script` holds other answers for it; None hangs up."""

    def __init__(self, tls: ssl.SSLContext | None = None) -> None:
        self.messages: list[hl7.Message] = []
        self.script: list[Callable[[hl7.Message], list]] = []
        self.connections, self._tls = 0, tls

    def __enter__(self):
        self._thread, self._listening = threading.Thread(target=asyncio.run, args=[self._run()]), threading.Event()
        self._thread.start()
        self._listening.wait(30)
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._stopping.set)
        self._thread.join()

    async def _run(self) -> None:
        self._loop, self._stopping = asyncio.get_running_loop(), asyncio.Event()
        server = await hl7.mllp.start_hl7_server(self._serve, HOST, 0, encoding="utf-8", limit=1 << 24, ssl=self._tls)
        self.port = server.sockets[0].getsockname()[1]
        self._listening.set()
        await self._stopping.wait()
        server.close()

    async def _serve(self, reader, writer) -> None:
        self.connections += 1
        with suppress(asyncio.IncompleteReadError, asyncio.CancelledError, OSError):
            while True:
                self.messages.append(message := await reader.readmessage())
                answers = self.script.pop(0)(message) if self.script else [message.create_ack()]
                for answer in filter(None, answers):
                    writer.writemessage(answer)
                await writer.drain()
                if None in answers:
                    break
        writer.transport.abort()


class HttpsProxy(socketserver.ThreadingTCPServer):
    """Ends TLS in front of a peer, as a hospital's gateway does."""

    daemon_threads = True

    def __init__(self, peer: Peer, tls: ssl.SSLContext) -> None:
        super().__init__((HOST, 0), socketserver.BaseRequestHandler)
        self.url, self._port, self._tls = f"https://{HOST}:{self.server_address[1]}/fhir", peer.http.base_url.port, tls
        threading.Thread(target=self.serve_forever, args=[0.01]).start()

    def server_close(self) -> None:
        self.shutdown()
        super().server_close()

    def finish_request(self, request, client_address) -> None:
        with (
            suppress(OSError),
            self._tls.wrap_socket(request, server_side=True) as front,
            socket.create_connection((HOST, self._port)) as back,
        ):
            while data := (ready := select.select([front, back], [], [])[0][0]).recv(65536):
                (back if ready is front else front).sendall(data)
