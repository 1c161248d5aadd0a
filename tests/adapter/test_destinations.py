"""Several destinations, shadow mode and `radobs check`, as an operator meets them."""

import json
import socket
from contextlib import ExitStack, closing

import pytest
import trustme
from typer.testing import CliRunner

from adapter import service, settings
from adapter.cli import app
from adapter.inbound.framing import framed
from adapter.outbound.courier import peer_of
from tests.adapter.conftest import Stages
from tests.adapter.peers import HOST, HttpsProxy, Receiver, free_port, mutual_tls, until
from tests.adapter.samples import EFFUSION, PNEUMOTHORAX, oru, states


@pytest.fixture
def receiver():
    with Receiver() as running:
        yield running


@pytest.fixture
def configure(tmp_path, monkeypatch):
    def write(port=0, source=None, **destinations):
        lines = [f"data_dir = '{tmp_path}'", "http_port = 0", "threads = 1", f"feeds.main.port = {port}"]
        for name, section in destinations.items():
            lines += (f"destinations.{name}.{key} = {json.dumps(value)}" for key, value in section.items())
        lines += (f"fhir_source.{key} = {json.dumps(value)}" for key, value in (source or {}).items())
        (tmp_path / "radobs.toml").write_text("\n".join(lines))
        return settings.load(tmp_path / "radobs.toml")

    monkeypatch.setenv("RADOBS_CONFIG", str(tmp_path / "radobs.toml"))
    return write


@pytest.fixture(params=["fhir", "oru"])
def site(request, configure, database, analyzer, ehr, receiver, patient):
    """Starts the service in or out of shadow mode, and tells which sentences the destination was ever sent."""
    address = {"url": ehr.url} if request.param == "fhir" else {"host": HOST, "port": receiver.port}

    def start(shadow):
        chosen = configure(main=address | {"shadow": shadow})
        return Stages(database, chosen, analyzer, stack.enter_context(closing(peer_of(chosen.destinations["main"]))))

    def received():
        everything = str([*ehr.search("Observation", subject=f"Patient/{patient}"), *map(str, receiver.messages)])
        return {text for text in (EFFUSION, PNEUMOTHORAX) if text in everything}

    with ExitStack() as stack:
        yield start, received


def radobs(*words):
    result = CliRunner().invoke(app, words, catch_exceptions=False)
    return result.exit_code, result.output


def test_shadow_mode_shows_what_it_would_send_and_going_live_sends_no_backlog(site, patient):
    start, received = site
    start(shadow=True).send(oru(EFFUSION, patient=patient))
    assert EFFUSION in radobs("shadow", "main")[1] and patient in radobs("shadow", "main", "--accession", "A1")[1]
    assert json.loads(radobs("shadow", "main", "-f", "jsonl")[1])["accession"] == "A1"
    assert radobs("shadow", "main", "--release")[0] == radobs("shadow", "mian")[0] == 2
    live = start(shadow=False)
    live.send(oru(PNEUMOTHORAX, patient=patient, accession="A2"))
    assert received() == {PNEUMOTHORAX}
    assert radobs("shadow", "main", "--release") == (0, "queued: 1\n")
    live.send()
    assert (received(), radobs("shadow", "main")) == ({EFFUSION, PNEUMOTHORAX}, (0, ""))


def test_a_correction_after_going_live_withdraws_nothing_that_was_only_rehearsed(site, patient, receiver):
    start, received = site
    start(shadow=True).send(oru(EFFUSION, patient=patient))
    start(shadow=False).send(oru(PNEUMOTHORAX, patient=patient, status="C", minute=5))
    assert received() == {PNEUMOTHORAX} and "|W|" not in str([*map(str, receiver.messages)])


def test_a_spell_in_shadow_mode_loses_no_correction_of_what_was_really_sent(site, patient):
    start, received = site
    start(shadow=False).send(oru(EFFUSION, patient=patient))
    start(shadow=True).send(oru(PNEUMOTHORAX, patient=patient, status="C", minute=5))
    assert received() == {EFFUSION}
    start(shadow=False).send()
    assert received() == {EFFUSION, PNEUMOTHORAX}


def test_a_destination_that_is_down_holds_up_no_other(configure, ehr, receiver, patient):
    down = {"host": HOST, "port": free_port()}
    chosen = configure(free_port(), down=down, ehr={"url": ehr.url}, oru=down | {"port": receiver.port})
    with service.running(chosen) as running, socket.create_connection((HOST, running.mllp_ports["main"])) as sender:
        sender.sendall(framed(oru(EFFUSION, patient=patient)))
        assert b"MSA|AA" in sender.recv(1000)
        found = until(lambda: receiver.messages and list(ehr.search("Observation", subject=f"Patient/{patient}")))
        until(lambda: "cannot be reached" in radobs("status")[1])
        assert "the service is running" in radobs("check")[1]
    assert states(found) == [(EFFUSION, "preliminary")]
    assert found[0]["identifier"][0]["value"].endswith(str(receiver.messages[0].segment("OBX")[4])[-12:])


def test_check_passes_a_sound_setup_and_sends_nothing(configure, ehr, receiver):
    configure(source={"url": ehr.url}, ehr={"url": ehr.url}, oru={"host": HOST, "port": receiver.port})
    code, output = radobs("check")
    assert (code, receiver.messages) == (0, []), output
    assert all(f"ok      {subject}:" in output for subject in ("model", "destinations.ehr", "destinations.oru"))
    assert "warning destinations" not in output
    assert "ok      fhir_source:" in output and "destinations.oru: set `patient_system`" in output


def test_check_names_every_fault_with_its_remedy(configure, ehr, receiver, tmp_path):
    configure(
        receiver.port,
        source={"url": f"http://{HOST}:{free_port()}/fhir"},
        path={"url": f"{ehr.url}/wrong"},
        secret={"url": ehr.url, "client_id": "app", "client_secret": "hunter2"},
        key={"url": f"{ehr.url}/2", "client_id": "app", "private_key": str(tmp_path / "lost.pem")},
        down={"host": HOST, "port": free_port()},
    )
    code, output = radobs("check", "--model", str(tmp_path / "lost"))
    failed = dict(line[8:].split(": ", 1) for line in output.splitlines() if line.startswith("FAILED"))
    remedies = {
        "model": "cannot be used",
        "feeds.main": "choose another",
        "fhir_source": "host and port",
        "destinations.path": "FHIR base",
        "destinations.secret": "check the credential",
        "destinations.key": "lost.pem",
        "destinations.down": "host and port",
    }
    assert code == 1 and "hunter2" not in output
    assert {subject: remedy for subject, remedy in remedies.items() if remedy in failed[subject]} == remedies


@pytest.mark.parametrize(
    ("section", "words"),
    [
        ("url = 'http://127.0.0.1'\ntoken = 'a'\nusername = 'b'\npassword = 'c'", "one credential"),
        ("url = 'http://127.0.0.1'\nclient_id = 'a'", "goes together"),
        ("url = 'http://127.0.0.1'\ntoken = 'Bearer hunter2'", "token alone"),
        ("host = '127.0.0.1'", "destinations.ehr.port: Field required"),
        ("host = '127.0.0.1'\nport = 1\nreceiving_facility = 'A|B'", "receiving_facility"),
    ],
)
def test_check_names_wrong_settings(tmp_path, section, words):
    (tmp_path / "radobs.toml").write_text(f"[destinations.ehr]\n{section}")
    code, output = radobs("check", "--config", str(tmp_path / "radobs.toml"))
    assert code == 2 and words in output and "hunter2" not in output


def test_https_checks_the_issuer_and_the_name_and_shows_a_certificate(
    configure, database, analyzer, ehr, patient, tmp_path
):
    context = mutual_tls(tmp_path)
    trusting = {"tls.ca": str(tmp_path / "ca")}
    known = trusting | {"tls.certificate": str(tmp_path / "own")}

    def check(**section):
        configure(main={"url": proxy.url} | section)
        return radobs("check")[1].splitlines()[-1]

    with HttpsProxy(ehr, context) as proxy:
        assert "name the certificate's issuer in `tls.ca`" in check()
        assert "Hostname mismatch" in check(url=proxy.url.replace(HOST, "localhost"), **known)
        assert check(**trusting).startswith("FAILED")
        chosen = configure(source={"url": proxy.url} | known, main={"url": proxy.url} | known)
        assert radobs("check")[0] == 0
        with closing(peer_of(chosen.destinations["main"])) as server:
            Stages(database, chosen, analyzer, server).send(oru(EFFUSION, patient=patient))
    assert states(ehr.search("Observation", patient=patient)) == [(EFFUSION, "preliminary")]


def test_public_keys_has_that_of_the_source(configure, tmp_path):
    key = trustme.CA(key_type=trustme.KeyType.RSA).private_key_pem
    key.write_to_path(tmp_path / "key")
    configure(source={"url": f"http://{HOST}", "client_id": "app", "private_key": str(tmp_path / "key"), "key_id": "k"})
    assert [each["kid"] for each in json.loads(radobs("public-keys")[1])["keys"]] == ["k"]
