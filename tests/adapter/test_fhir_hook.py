"""The running service as a subscriber: of sekmet, and of requests shaped as HAPI and Medplum send them."""

import hmac
import json
import uuid

import pytest
from fhir.resources.R4B.bundle import Bundle
from fhir.resources.R4B.capabilitystatement import CapabilityStatement
from fhir.resources.R4B.operationoutcome import OperationOutcome
from fhir.resources.R4B.subscription import Subscription
from typer.testing import CliRunner

from adapter.cli import app
from adapter.web.credential import hook_token
from tests.adapter.fhir_samples import notification
from tests.adapter.peers import MRN, Ehr, Radobs, until
from tests.adapter.samples import CLEAR, EFFUSION, PNEUMOTHORAX, diagnostic_report, states

LIVE, GONE = "preliminary", "entered-in-error"
TOPIC = "http://sekmet.dev/fhir/SubscriptionTopic/diagnosticreport-final"
SECRET = "shared with the server"


@pytest.fixture(scope="module")
def ehr(tmp_path_factory):
    with Ehr(tmp_path_factory.mktemp("ehr"), subscriptions={"retries": 1}) as server:
        yield server.start()


@pytest.fixture(scope="module")
def service(tmp_path_factory, ehr):
    with Radobs(tmp_path_factory.mktemp("radobs"), "--fhir-url", ehr.url) as running:
        yield running.start()


@pytest.fixture(scope="module")
def signed(tmp_path_factory, ehr):
    folder = tmp_path_factory.mktemp("signed")
    (folder / "radobs.toml").write_text(
        f'[fhir_source]\nurl = "{ehr.url}"\nhook_secret = "{SECRET}"\nsweep_seconds = 0'
    )
    with Radobs(folder, "--config", "radobs.toml") as running:
        yield running.start()


@pytest.fixture
def subscribe(service, ehr):
    def run(*options, url=str(service.http.base_url)):
        where = ["--fhir-url", ehr.url, "--data-dir", str(service.folder / "radobs-data")]
        return CliRunner().invoke(app, ["subscribe", url, *where, *options])

    yield run
    assert run("--remove").exit_code == 0
    assert list(ehr.search("Subscription")) == []


def save(ehr, patient, text, **elements):
    report = diagnostic_report(text, id=patient, subject={"reference": f"Patient/{patient}"}, **elements)
    ehr.http.put(f"/fhir/DiagnosticReport/{patient}", json=report).raise_for_status()


def comes_to(ehr, patient, *expected):
    until(lambda: states(ehr.search("Observation", patient=patient)) == list(expected))


def kept(service, patient, *expected):
    until(lambda: states(service.search("Observation", **{"patient.identifier": f"{MRN}|{patient}"})) == list(expected))


@pytest.mark.parametrize(
    "options",
    [(), ("--payload", "empty"), *(("--topic", TOPIC, "--payload", p) for p in ("id-only", "full-resource", "empty"))],
)
def test_a_real_subscription_brings_a_report_and_its_correction(subscribe, ehr, patient, options):
    for _ in range(2):
        assert subscribe(*options).output.endswith("/fhir is active\n")
    (made,) = ehr.search("Subscription")
    Subscription.model_validate(made)
    save(ehr, patient, EFFUSION)
    comes_to(ehr, patient, (EFFUSION, LIVE))
    save(ehr, patient, PNEUMOTHORAX, status="corrected")
    comes_to(ehr, patient, (PNEUMOTHORAX, LIVE), (EFFUSION, GONE))


def test_an_outage_is_made_up_for_and_a_retraction_withdraws(subscribe, service, ehr, patient):
    assert subscribe().exit_code == 0
    service.stop(kill=True)
    save(ehr, patient, EFFUSION)
    until(lambda: next(ehr.search("Subscription"))["status"] == "error")
    service.start()
    comes_to(ehr, patient, (EFFUSION, LIVE))
    until(lambda: next(ehr.search("Subscription"))["status"] == "active")
    save(ehr, patient, EFFUSION, status="entered-in-error")
    comes_to(ehr, patient, (EFFUSION, GONE))
    assert patient not in service.log.read_text()


def test_what_radobs_wrote_does_not_trigger_it(service, ehr, patient):
    service.http.post("/fhir", json=diagnostic_report(EFFUSION, patient)).raise_for_status()
    comes_to(ehr, patient, (EFFUSION, LIVE))
    written = [each for kind in ("Observation", "DocumentReference") for each in ehr.search(kind, patient=patient)]
    for each in written:
        answer = service.http.put(f"/fhir/{each['resourceType']}/{each['id']}", json=each)
        assert (answer.status_code, "skipped" in answer.text) == (202, True)
    until(service.settled)
    assert [each["meta"]["versionId"] for each in ehr.search("Observation", patient=patient)] == ["1"]


def test_subscribe_says_why_it_failed(subscribe):
    unknown = subscribe("--topic", "urn:none")
    assert (unknown.exit_code, "Unknown SubscriptionTopic" in unknown.output) == (1, True)
    assert subscribe("--payload", "id-only").exit_code == subscribe(url="radobs:8080").exit_code == 2


@pytest.mark.parametrize("endpoint", ["/fhir", "/fhir/DiagnosticReport"])
def test_hapi_puts_and_deletes(service, ehr, patient, endpoint):
    path, auth = f"{endpoint}/DiagnosticReport/{patient}", {"Authorization": f"Bearer {hook_token(service.token)}"}
    for text in (EFFUSION, PNEUMOTHORAX):  # the same id is used again after the deletion
        answer = service.http.put(path, json=diagnostic_report(text, patient), headers=auth).raise_for_status()
        OperationOutcome.model_validate(answer.json())
        until(lambda text=text: (text, LIVE) in states(ehr.search("Observation", patient=patient)))
        service.http.delete(f"{endpoint}/Observation/{patient}", headers=auth).raise_for_status()
        service.http.delete(path, headers=auth).raise_for_status()
        until(lambda text=text: (text, GONE) in states(ehr.search("Observation", patient=patient)))


def test_medplum_signs_and_deletes(signed):
    patient = uuid.uuid4().hex
    body = json.dumps(diagnostic_report(EFFUSION, patient, id=patient)).encode()
    signature = {"X-Signature": hmac.new(SECRET.encode(), body, "sha256").hexdigest()}
    assert signed.http.post("/fhir", content=body).status_code == 401
    assert signed.http.post("/fhir", content=body + b" ", headers=signature).status_code == 401
    assert signed.http.post("/fhir", content=body, headers=signature).status_code == 202
    kept(signed, patient, (EFFUSION, LIVE))
    deleted = signature | {"X-Medplum-Deleted-Resource": f"DiagnosticReport/{patient}"}
    assert signed.http.post("/fhir", content=b"{}", headers=deleted | {"Authorization": ""}).status_code == 401
    assert signed.http.post("/fhir", content=b"{}", headers=deleted).status_code == 202
    kept(signed, patient, (EFFUSION, GONE))


@pytest.mark.parametrize("dialect", ["r4", "r4b", "r5", "hapi"])
def test_a_notification_bundle_is_answered_with_a_bundle(service, dialect):
    malformed = diagnostic_report(CLEAR, id=dialect, conclusion=7)
    for sent in (notification(dialect, "heartbeat"), notification(dialect, focus="x", resource=malformed)):
        answer = service.http.post("/fhir/", json=sent)
        bundle = Bundle.model_validate(answer.json())
        assert (answer.status_code, bundle.type, len(bundle.entry)) == (200, "transaction-response", len(sent["entry"]))
    assert "malformed" in answer.text


def test_the_subscriptions_token_reads_nothing_but_the_statement(service):
    auth = {"Authorization": f"Bearer {hook_token(service.token)}"}
    for method, path in (("GET", "/fhir/Observation"), ("GET", "/api/messages/1"), ("POST", "/api/retry")):
        assert service.http.request(method, path, headers=auth).status_code == 401
    statement = CapabilityStatement.model_validate(service.http.get("/fhir/metadata", headers=auth).json())
    assert (statement.kind, str(statement.implementation.url)) == ("instance", f"{service.http.base_url}/fhir")
    assert "delete" in {each.code for each in statement.rest[0].resource[0].interaction}
