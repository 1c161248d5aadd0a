"""The edges of the service, with faults injected."""

import socket
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from adapter import service, settings
from adapter.errors import NotYetError, RefusedError, SetupError, UnavailableError
from adapter.inbound.framing import framed
from adapter.inbound.mllp import Listener
from adapter.outbound import patients
from adapter.outbound.fhir_server import FhirServer
from adapter.report import Patient
from adapter.store.schema import metadata
from fhir_profiles.elements import Identifier
from nlp.analyzer import Analyzer, ModelError
from tests.adapter.peers import HOST
from tests.adapter.samples import oru


@pytest.fixture
def answering():
    """Makes a destination that gives one request this answer."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.wfile.write(self.server.answer)

        do_POST = do_GET

    with HTTPServer((HOST, 0), Handler) as http:

        def answer(status, body):
            http.answer = f"HTTP/1.0 {status} -\r\nRetry-After: 7\r\n\r\n{body}".encode()
            threading.Thread(target=http.handle_request).start()
            return closing(FhirServer(settings.Destination(url=f"http://{HOST}:{http.server_port}")))

        yield answer


@pytest.mark.parametrize(
    ("status", "body", "kind", "words"),
    [
        (503, "", UnavailableError, "503"),
        (500, "", NotYetError, "500"),
        (422, '{"issue": [{"diagnostics": "bad code"}]}', RefusedError, "bad code"),
        (200, "<html>Sign in</html>", UnavailableError, "not FHIR"),
        (200, '{"resourceType": "Bundle"}', NotYetError, "0 of the 1"),
        (200, '{"resourceType": "Bundle", "entry": [{"response": {"status": "412 No"}}]}', RefusedError, "412"),
    ],
)
def test_failures_are_sorted(answering, status, body, kind, words):
    with answering(status, body) as server, pytest.raises(kind, match=words) as raised:
        server.transact({"entry": [{}]})
    assert raised.type is kind
    assert status != 503 or raised.value.retry_after == 7


def test_a_server_that_ignores_the_search_does_not_choose_the_patient(answering):
    stranger = '{"resourceType": "Patient", "id": "1", "identifier": [{"system": "urn:b", "value": "7"}]}'
    with (
        answering(200, f'{{"resourceType": "Bundle", "entry": [{{"resource": {stranger}}}]}}') as server,
        pytest.raises(NotYetError, match="no patient"),
    ):
        patients.resolve(Patient(identifiers=(Identifier(system="urn:a", value="7"),)), server)


def test_a_message_that_could_not_be_stored_is_not_accepted():
    def keep(raw, refusal):
        raise OSError("disk full")

    listener = Listener(settings.Feed(port=0), keep, 10_000)
    with listener, socket.create_connection((HOST, listener.port)) as sender:
        listener.handle_request()
        sender.sendall(framed(oru("Mass.")))
        assert b"MSA|AR|M1" in sender.recv(1000)


def test_the_service_does_not_start_with_a_model_that_misreads(tmp_path, monkeypatch):
    def check(self):
        raise ModelError("misread")

    monkeypatch.setattr(Analyzer, "check", check)
    with pytest.raises(SetupError, match="misread"), service.running(settings.Settings(data_dir=tmp_path)):
        pass


def test_the_migrations_build_the_schema(any_database):
    with any_database.read() as tx:
        differences = compare_metadata(MigrationContext.configure(tx), metadata)
    # Alembic takes the NULLS FIRST of an index on PostgreSQL for a change.
    changed = [(kind, what.name) for kind, what, *_ in differences]
    assert changed in ([], [("remove_index", "ix_studies_cohort"), ("add_index", "ix_studies_cohort")])


def test_flags_beat_variables_which_beat_the_file(tmp_path, monkeypatch):
    config = tmp_path / "radobs.toml"
    config.write_text('http_port = 1\nthreads = 1\n[feeds.ris]\nport = 1\nack = "original"')
    monkeypatch.setenv("RADOBS_HTTP_PORT", "2")
    monkeypatch.setenv("RADOBS_FEEDS__RIS__PORT", "2")
    loaded = settings.load(config, feed={"port": 3}, http_port=None)
    assert (loaded.threads, loaded.http_port) == (1, 2)
    assert loaded.feeds == {"ris": settings.Feed(port=3, ack="original")}


@pytest.mark.parametrize(
    ("text", "words"),
    [("htp_port = 1", "htp_port"), ("[feeds.a]\ntimezone = 'Mars'", "feeds.a.timezone"), ("a =", "line 1|end of")],
)
def test_wrong_settings_are_named(tmp_path, text, words):
    (tmp_path / "radobs.toml").write_text(text)
    with pytest.raises(SetupError, match=words):
        settings.load(tmp_path / "radobs.toml")
