"""schemathesis and damaged messages against the running service. FUZZ_EXAMPLES makes the run longer."""

import os
import random
import socket
import subprocess

import pytest

from adapter.inbound.framing import framed
from benchmarks.faults.traffic import MARK, leaks, traffic
from tests.adapter.peers import HOST, RADOBS, Radobs, until
from tests.adapter.test_fuzzing import damaged

EXAMPLES = os.environ.get("FUZZ_EXAMPLES")
MESSAGES = traffic(40, seed=3)


@pytest.fixture(scope="module")
def service(tmp_path_factory, request):
    """With no destination or source, so that no request can make it call another system."""
    folder = tmp_path_factory.mktemp("radobs")
    url = os.environ.get("FUZZ_POSTGRES") and request.getfixturevalue("postgres").new_database()
    (folder / "radobs.toml").write_text(f"threads = 1\narchive.workers = 1\n{f'database_url = {url!r}' if url else ''}")
    with Radobs(folder, "--config", "radobs.toml") as running:
        running.start().send(*(each.body for each in MESSAGES if not each.by_hook))
        until(running.settled)
        yield running


def test_no_request_gives_a_server_error_or_is_answered_without_a_credential(service, tmp_path):
    command = [
        *(RADOBS.with_name("schemathesis"), "run", f"{service.http.base_url}/openapi.json", "--seed=1"),
        *("--header", f"Authorization: Bearer {service.token}", "--checks=not_a_server_error,ignored_auth"),
        *([] if EXAMPLES else ["--phases=fuzzing"]),
        *(f"--max-examples={EXAMPLES or 4}", "--max-redirects=0", "--continue-on-failure", "--no-color"),
        *("--generation-database=none", "--suppress-health-check=all"),
    ]
    done = subprocess.run(command, cwd=tmp_path, env={}, capture_output=True, text=True, check=False)
    print(done.stdout, done.stderr)
    assert done.returncode == 0
    assert leaks(service.log.read_text(), service.token) == []


def test_bad_input_stays_out_of_the_log(service):
    chance, start = random.Random(1), service.log.stat().st_size
    with socket.create_connection((HOST, service.mllp_port)) as sender:
        for message in MESSAGES * 5:
            body = damaged(chance, message.body)
            if message.by_hook:
                assert service.http.post("/fhir/DiagnosticReport", content=body).status_code < 500
            else:
                sender.sendall(framed(body))
        sender.shutdown(socket.SHUT_WR)
        assert b"".join(iter(lambda: sender.recv(65536), b"")).count(b"MSA") > 100
    form = {"Content-Type": "multipart/form-data; boundary=x"}
    for body in (f"--{MARK}", f"--x\r\n{MARK} {MARK}\r\n\r\n", f"--x\r\n\r\n\r\n--x--{MARK}"):
        assert service.http.post("/api/mappings/import?base=0", content=body, headers=form).status_code < 500
    for request in (f"{MARK} \0\r\n\r\n", f"GET /{MARK} HTTP/1.1\r\nHost: a\r\nContent-Length: {MARK}\r\n\r\n"):
        with socket.create_connection((HOST, service.http.base_url.port)) as caller:
            caller.sendall(request.encode())
            assert b" 400 " in caller.recv(1000)
    until(service.settled)
    written = service.log.read_bytes()[start:].decode()
    assert "message parked" in written and "a library warned" in written
    assert leaks(written, service.token) == []
    assert [line for line in written.splitlines() if not line.startswith("timestamp=")] == []


def test_the_link_that_makes_an_admin_is_in_a_file_and_not_in_the_log(service):
    until(lambda: "no admin yet" in service.log.read_text())
    kept = service.folder / "radobs-data/setup-link"
    link = kept.read_text().strip()
    assert service.http.get(link).status_code == 200
    assert kept.stat().st_mode & 0o077 == 0
    assert link.partition("=")[2] not in service.log.read_text()
