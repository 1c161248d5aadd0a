"""Writing to sekmet. Faults are injected between the client and the real server."""

import json
import re
import time
import uuid
from contextlib import ExitStack, closing
from email.utils import formatdate

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from fhir.resources.R4B.bundle import Bundle
from pydantic import ValidationError

from adapter.errors import RefusedError, SetupError, UnavailableError
from adapter.fhir_client import FhirClient
from adapter.fhir_client.answers import Answer
from adapter.fhir_client.credentials import public_key
from adapter.outbound.fhir_server import FhirServer
from adapter.outbound.parcels import parcels
from adapter.reconcile import Stored
from adapter.settings import MAIN, Destination, Settings
from adapter.settings.server import Server
from adapter.store import outbox
from tests.adapter.conftest import Stages
from tests.adapter.peers import Ehr
from tests.adapter.samples import EFFUSION, PNEUMOTHORAX, oru, states

LIVE, GONE = "preliminary", "entered-in-error"
NODULES = ["There is a 6 mm nodule in the left lung.", "There is a 6 mm nodule in the right lung."]
MODES = [{}, {"max_entries": 4}, {"writes": "single"}, {"ids": "own"}, {"writes": "single", "ids": "own"}]


class Wire:
    """Records requests. `fault` may answer one in the server's place, or change the server's answer."""

    def __init__(self, monkeypatch):
        self.requests, self.fault = [], lambda method, url, body, forward: forward()
        exchange = FhirClient._exchange

        def tapped(client, method, url, headers, content):
            body = json.loads(content) if content and content.startswith(b"{") else {}
            self.requests.append((method, url, body))
            return self.fault(method, url, body, lambda: exchange(client, method, url, headers, content))

        monkeypatch.setattr(FhirClient, "_exchange", tapped)

    def answer(self, when, status, body=None, **headers):
        canned = reply(status, body, **headers)
        self.fault = lambda *request: canned if when(*request[:3]) else request[3]()

    def mend(self):
        self.answer(lambda *_: False, 0)

    @property
    def writes(self):
        return [body for _, _, body in self.requests if body]


def reply(status, body=None, **headers):
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return Answer(status=status, headers=named, content=json.dumps(body).encode())


def writing(method, url, body):
    return bool(body)


@pytest.fixture
def wire(monkeypatch):
    return Wire(monkeypatch)


@pytest.fixture
def service(database, analyzer, ehr, wire):
    def start(**more):
        destination = Destination(**{"url": ehr.url} | more)
        server = stack.enter_context(closing(FhirServer(destination)))
        return Stages(database, Settings(destinations={MAIN: destination}), analyzer, server)

    with ExitStack() as stack:
        yield start


@pytest.fixture
def ehr(ehr, request):
    """Own ids get a server apart, as one server must not be written to in both ways."""
    mode = getattr(request.node, "callspec", None) and request.node.callspec.params.get("mode")
    return request.getfixturevalue("by_id") if mode and "ids" in mode else ehr


@pytest.fixture(scope="module")
def by_id(tmp_path_factory):
    with Ehr(tmp_path_factory.mktemp("by_id")) as server:
        yield server.start()


@pytest.fixture
def held(ehr, patient):
    return lambda: list(ehr.search("Observation", subject=f"Patient/{patient}"))


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    """A server that takes every kind of credential, and the settings for each."""
    folder, clients = tmp_path_factory.mktemp("guarded"), [{"client_id": "app", "client_secret": "s3cret"}]
    given = {
        "bearer": {"token": "t0ken"},
        "basic": {"username": "user", "password": "pa:ss"},
        "secret": clients[0],
        "posted": clients[0] | {"client_secret_in": "body"},
    }
    for name, key in (
        ("RS384", rsa.generate_private_key(65537, 2048)),
        ("ES384", ec.generate_private_key(ec.SECP384R1())),
    ):
        pem = key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        (folder / name).write_bytes(pem)
        clients.append({"client_id": name, "jwks": {"keys": [public_key(folder / name, None)]}})
        given[name] = {"client_id": name, "private_key": folder / name}
    auth = {"types": ["smart", "basic", "bearer"], "tokens": ["t0ken"], "users": {"user": "pa:ss"}}
    with Ehr(folder, server_auth=auth | {"smart_clients": clients}) as server:
        server.http.headers["Authorization"] = "Bearer t0ken"
        yield server.start(), {name: each | {"url": server.url} for name, each in given.items()}


@pytest.mark.parametrize("kind", ["RS384", "ES384", "secret", "posted", "bearer", "basic"])
@pytest.mark.parametrize("mode", [{"writes": "single"}, {"scope": "system/*.cruds"}], ids=["single", "transaction"])
def test_each_credential_writes(guarded, service, wire, kind, mode):
    server, given = guarded
    patient, stages = server.put_patient(uuid.uuid4().hex), service(**given[kind], **mode)
    stages.send(oru(EFFUSION, patient=patient))
    assert stages.problems() == []
    assert states(server.search("Observation", subject=f"Patient/{patient}")) == [(EFFUSION, LIVE)]
    assert sum(url.endswith("/token") for _, url, _ in wire.requests) == ("client_id" in given[kind])


def test_a_token_is_renewed_when_it_is_refused_or_nearly_expired(guarded, wire, monkeypatch):
    stale = [reply(200, {"access_token": "revoked", "expires_in": 300})]
    wire.fault = lambda method, url, body, forward: stale.pop() if stale and url.endswith("/token") else forward()
    with closing(FhirClient(Server(**guarded[1]["secret"]))) as client:
        client.get("Patient")
        later = time.time() + 3000
        monkeypatch.setattr(time, "time", lambda: later)
        client.get("Patient")
    assert sum(url.endswith("/token") for _, url, _ in wire.requests) == 3


def test_a_bare_400_from_the_token_endpoint_parks_nothing(guarded, service, wire):
    server, given = guarded
    stages = service(**given["RS384"], writes="single", max_attempts=1)
    wire.answer(lambda method, url, body: url.endswith("/token"), 400)
    stages.send(oru(EFFUSION, patient=server.put_patient("p400")))
    assert stages.problems() == [("waiting", "the token endpoint answered 400 and gave no token")]
    wire.mend()
    stages.retry()
    assert stages.problems() == []


def test_credentials_go_only_to_configured_systems(guarded, wire):
    server, given = guarded
    elsewhere = server.url.replace("127.0.0.1", "localhost")
    wire.answer(lambda *_: True, 200, {"token_endpoint": elsewhere})
    with closing(FhirClient(Server(**given["secret"]))) as client:
        for path in (f"{elsewhere}/Binary/1", f"{server.url}2/Binary/1", "../auth/token", "%2e%2e/auth"):
            with pytest.raises(RefusedError, match="not on the configured server"):
                client.get(path)
        with pytest.raises(UnavailableError, match="set `token_url`"):
            client.get("Patient")
    assert len(wire.requests) == 1


def test_an_answer_over_the_limit_is_refused(ehr):
    with closing(FhirClient(Server(url=ehr.url), max_answer=100)) as client, pytest.raises(RefusedError, match="limit"):
        client.get("metadata")


def test_a_file_that_is_no_private_key_is_named(tmp_path):
    (tmp_path / "key").write_text("-----BEGIN PUBLIC KEY-----")
    with pytest.raises(SetupError, match="RSA or P-384"):
        public_key(tmp_path / "key", None)


@pytest.mark.parametrize("mode", MODES, ids=str)
def test_every_mode_follows_a_correction_with_links_that_resolve(service, ehr, patient, held, wire, mode):
    stages = service(**mode)
    stages.send(oru(*NODULES, EFFUSION, patient=patient))
    stages.send(oru(*NODULES, PNEUMOTHORAX, patient=patient, status="C", minute=5))
    assert states(held()) == sorted([(EFFUSION, GONE), *((text, LIVE) for text in (*NODULES, PNEUMOTHORAX))])
    for each in held():
        text = ehr.get(f"/fhir/{each['derivedFrom'][0]['reference']}")
        assert (text["status"], text["subject"]) == ({LIVE: "current", GONE: GONE}[each["status"]], each["subject"])
        assert ehr.get(f"/fhir/{each['device']['reference']}")
        assert list(ehr.search("Provenance", target=f"Observation/{each['id']}"))
    assert len(list(ehr.search("DocumentReference", subject=f"Patient/{patient}"))) == 2
    bundles = [Bundle.model_validate(body) for body in wire.writes if body["resourceType"] == "Bundle"]
    assert bool(bundles) == ("writes" not in mode)
    assert all(len(each.entry) <= mode.get("max_entries", 500) for each in bundles)


def test_single_writes_reach_a_server_that_refuses_bundles_and_answers_with_no_body(service, patient, held, wire):
    def terse(method, url, body, forward):
        return reply(422) if body.get("resourceType") == "Bundle" else reply(forward().status) if body else forward()

    wire.fault, stages = terse, service()
    stages.send(oru(EFFUSION, patient=patient))
    [(state, reason)] = stages.problems()
    assert state == "parked" and 'writes = "single"' in reason
    service(writes="single", provenance=False).retry()
    assert (states(held()), stages.problems()) == ([(EFFUSION, LIVE)], [])
    assert "Provenance" not in {body["resourceType"] for body in wire.writes}


@pytest.mark.parametrize("mode", MODES[1:3], ids=str)
def test_what_was_confirmed_is_not_written_again(service, patient, held, wire, mode):
    stages = service(**mode)
    wire.answer(lambda method, url, body: PNEUMOTHORAX in str(body), 422)
    stages.send(oru(EFFUSION, PNEUMOTHORAX, patient=patient))
    wire.mend()
    stages.retry()
    stages.send(oru(EFFUSION, PNEUMOTHORAX, patient=patient, sent=9))
    assert [each["meta"]["versionId"] for each in held()] == ["1", "1"]


def test_a_failed_entry_in_a_successful_answer_is_noticed(service, patient, wire):
    def last_fails(method, url, body, forward):
        if not body:
            return forward()
        answer = forward().body
        answer["entry"][-1]["response"] = {"status": "400 Bad Request"}
        return reply(200, answer)

    wire.fault, stages = last_fails, service()
    stages.send(oru(EFFUSION, patient=patient))
    assert stages.problems() == [("parked", "the server answered 400")]


def test_a_destination_has_its_own_statuses(service, patient, held):
    stages = service(statuses={"machine_read": "final", "withdrawn": "cancelled"})
    stages.send(oru(EFFUSION, patient=patient))
    stages.send(oru(PNEUMOTHORAX, patient=patient, status="C", minute=5))
    assert states(held()) == [(PNEUMOTHORAX, "final"), (EFFUSION, "cancelled")]
    with pytest.raises(ValidationError):
        service(statuses={"withdrawn": "amended"})


def test_several_matches_park_the_report(service, ehr, patient, held):
    stages = service()
    stages.send(oru(EFFUSION, patient=patient))
    ehr.http.post("/fhir/Observation", json={k: v for k, v in held()[0].items() if k != "id"}).raise_for_status()
    stages.send(oru(EFFUSION, patient=patient, status="X", minute=5))
    [(state, reason)] = stages.problems()
    assert state == "parked" and "412" in reason


def test_two_destinations_cannot_race_on_one_server():
    with pytest.raises(ValidationError, match="same `url`"):
        Settings(destinations={"a": {"url": "http://127.0.0.1/fhir"}, "b": {"url": "http://127.0.0.1/fhir/"}})


def test_a_condition_is_a_bare_encoded_parameter(service, patient, wire):
    service().send(oru(EFFUSION, patient=patient))
    requests = [entry["request"] for bundle in wire.writes for entry in bundle["entry"]]
    conditions = [each["ifNoneExist"] for each in requests if "ifNoneExist" in each]
    assert conditions and all(re.fullmatch(r"identifier=[\w%.-]+", each) for each in conditions)


def test_two_entries_with_one_identity_are_not_sent():
    twins = [Stored(number=number, body={"resourceType": "Observation", "id": "1"}, digest="") for number in (1, 2)]
    with pytest.raises(RefusedError, match="same identifier"):
        list(parcels(twins, twins, "2026", Destination(url="http://127.0.0.1")))


@pytest.mark.parametrize("mode", [{"ids": "own"}], ids=str)
def test_a_server_that_ignores_identifiers_gets_no_conditional_write(service, patient, held, wire, mode):
    stranger = {"resourceType": "Bundle", "entry": [{"resource": {"resourceType": "Observation", "id": "1"}}]}
    wire.answer(lambda method, url, body: "/Observation?" in url, 200, stranger)
    stages = service()
    stages.send(oru(EFFUSION, patient=patient))
    assert wire.writes == [] and 'set `ids = "own"`' in stages.problems()[0][1]
    service(**mode).retry()
    assert states(held()) == [(EFFUSION, LIVE)]


def test_a_switch_to_own_ids_makes_no_duplicates(service, patient, held):
    service().send(oru(EFFUSION, patient=patient))
    stages = service(ids="own")
    stages.send(oru(EFFUSION, PNEUMOTHORAX, patient=patient, status="C", minute=5))
    assert len(held()) == 1 and 'set `ids = "server"` again' in stages.problems()[0][1]


def test_a_match_with_someone_elses_resource_is_not_linked_to(service, patient, held, wire):
    wire.answer(lambda method, url, body: method == "POST", 200, {"resourceType": "Device", "id": "pacemaker"})
    stages = service(writes="single")
    stages.send(oru(EFFUSION, patient=patient))
    assert held() == [] and "matched Device/pacemaker" in stages.problems()[0][1]


@pytest.mark.parametrize(
    "header",
    [
        lambda: {"retry_after": "7200"},
        lambda: {"retry_after": formatdate(time.time() + 7200, usegmt=True)},
        lambda: {"x_ms_retry_after_ms": "7200000"},
    ],
)
def test_retry_after_outlasts_a_restart(service, database, patient, held, wire, header):
    wire.answer(writing, 429, **header())
    service().send(oru(EFFUSION, patient=patient))
    wire.mend()
    service().send(oru(PNEUMOTHORAX, patient=patient, accession="A2"))
    with database.read() as tx:
        assert [bool(outbox.next_due(tx, MAIN, time.time() + seconds)) for seconds in (7000, 7300)] == [False, True]
    assert held() == []
    service().retry()
    assert len(held()) == 2


@pytest.mark.parametrize("status", [500, 503])
def test_an_error_that_never_passes_is_tried_with_backoff_and_then_parked(
    service, patient, held, wire, monkeypatch, status
):
    clock, stages = [time.time()], service(max_attempts=4)
    monkeypatch.setattr(time, "time", lambda: clock[0])
    wire.answer(lambda method, url, body: EFFUSION in str(body), status)
    stages.send(oru(EFFUSION, patient=patient))
    stages.send(oru(PNEUMOTHORAX, patient=patient, accession="A2"))
    tries = []
    for second in range(1, 20):
        clock[0] += 1
        before = len(wire.writes)
        stages.send()
        tries += [second] * any(EFFUSION in str(body) for body in wire.writes[before:])
    assert tries == ([1, 3, 7] if status == 500 else [1, 2, 4, 8])
    assert stages.problems() == [("parked", f"given up after 4 attempts: the server answered {status}")]
    assert states(held()) == [(PNEUMOTHORAX, LIVE)]
