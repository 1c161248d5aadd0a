"""`radobs serve` as a process, between python-hl7 and sekmet-fhir."""

import subprocess

import pytest
from fhir.resources.R4B.bundle import Bundle
from fhir.resources.R4B.observation import Observation

from tests.adapter.peers import MRN, RADOBS, Ehr, Radobs, until
from tests.adapter.samples import EFFUSION, PNEUMOTHORAX, diagnostic_report, oru, states


def run(service, *words):
    return subprocess.run([RADOBS, *words], cwd=service.folder, capture_output=True, text=True, check=False)


def test_nothing_is_lost_or_doubled_through_an_outage_and_a_kill(tmp_path, monkeypatch):
    monkeypatch.setenv("RADOBS_DESTINATIONS__MAIN__TIMEOUT_SECONDS", "3")  # for the wait after a kill
    patients = [f"MRN77{number:02}" for number in range(20)]
    messages = [oru(EFFUSION, patient=mrn, accession=f"A{mrn}") for mrn in patients]
    with Ehr(tmp_path / "ehr") as ehr, Radobs(tmp_path / "radobs", "--fhir-url", ehr.url) as service:
        ehr.start()
        for mrn in patients:
            ehr.put_patient(mrn)
        ehr.stop()
        assert service.start().send(*messages) == ["AA"] * 20
        service.stop(kill=True)
        service.start()
        assert "cannot be reached" in until(lambda: service.get("/api/problems"))[0]["reason"]
        ehr.start()
        until(service.settled)
        written = list(ehr.search("Observation"))
        assert sorted(Observation.model_validate(each).subject.reference[8:] for each in written) == patients
        assert service.send(*messages) == ["AA"] * 20
        until(service.settled)
        assert list(ehr.search("Observation")) == written
        service.get("/fhir/Observation", **{"patient.identifier": patients[0]})
        assert service.stop() == 0
        for secret in ("MRN77", "QUILLFEATHER", "effusion", service.token):
            assert secret not in service.log.read_text()


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """With no destination."""
    folder = tmp_path_factory.mktemp("radobs")
    (folder / "radobs.toml").write_text("max_message_bytes = 100_000")
    with Radobs(folder, "--config", "radobs.toml") as running:
        running.start()
        running.send(oru(EFFUSION, PNEUMOTHORAX, patient="S1"), oru(EFFUSION, patient="S2,x", accession="A2"))
        report = diagnostic_report(PNEUMOTHORAX, id="9", subject={"reference": "Patient/9"}, effectiveDateTime="2025")
        assert running.http.put("/fhir/DiagnosticReport/9", json=report).status_code == 202
        until(running.settled)
        yield running


@pytest.mark.parametrize(
    ("query", "total"),
    [
        ({}, 4),
        ({"patient.identifier": f"{MRN}|S1"}, 2),
        ({"patient.identifier": "urn:other|S1"}, 0),
        ({"subject:identifier": f"{MRN}|S2\\,x,{MRN}|S1"}, 3),
        ({"patient.identifier": "' OR 1=1 --"}, 0),
        ({"patient": "Patient/9"}, 1),
        ({"date": "2026-03-01"}, 3),
        ({"date": "lt2026"}, 1),
        ({"date": ["ge2026-03-01T14:30:00Z", "le2026-03"]}, 3),
        ({"date": "gt2026-03-01T09:30:00-05:00"}, 0),
        ({"status": "entered-in-error"}, 0),
    ],
)
def test_search(service, query, total):
    assert Bundle.model_validate(service.get("/fhir/Observation", **query)).total == total


def test_search_by_code_and_paging(service):
    everything = list(service.search("Observation", _count=1))
    assert len({each["id"] for each in everything}) == 4
    code = next(each for each in everything if each["note"][0]["text"] == EFFUSION)["code"]["coding"][0]
    found = service.search("Observation", code=f"{code['system']}|{code['code']}")
    assert states(found) == [(EFFUSION, "preliminary")] * 2
    assert service.get("/fhir/" + everything[0]["derivedFrom"][0]["reference"])["status"] == "current"


@pytest.mark.parametrize("query", ["pateint=9", "patient=", "date=yesterday", "date=2026-13", "_count=-1"])
def test_a_search_that_is_not_understood_is_refused(service, query):
    assert service.http.get(f"/fhir/Observation?{query}").status_code == 400


def test_every_route_but_health_needs_the_token(service):
    routes = [(method, path) for path, item in service.get("/openapi.json")["paths"].items() for method in item]
    for method, path in [*routes, ("get", "/openapi.json")]:
        status = service.http.request(method, path, headers={"Authorization": "Bearer wrong"}).status_code
        assert status == (200 if path in ("/healthz", "/readyz") else 401)
    assert (service.folder / "radobs-data/api-token").stat().st_mode & 0o077 == 0


def test_bad_input_is_kept_and_shown(service):
    assert service.send(b"[/bold]", oru("x" * 200_000), oru(EFFUSION, patient="1^^^[/red]", accession="A5")) == [
        "AE",
        "AE",
        "AA",
    ]
    assert service.http.post("/fhir/DiagnosticReport", content=b"{").status_code == 400
    assert service.http.post("/fhir/DiagnosticReport", content=b" " * 100_001).status_code == 413
    until(service.settled)
    assert service.http.get(f"/api/messages/{service.get('/api/problems')[-1]['id']}").content == b"[/bold]"
    shown = run(service, "status").stdout
    for words in ("parked: 4", "not an HL7 message", "over the limit", "'[/red]'", "not a JSON object"):
        assert words in shown
    assert run(service, "retry").stdout == "queued: 3\n"


def test_a_second_service_on_the_same_store_is_refused(service):
    second = run(service, "serve", "--mllp-port", "0", "--http-port", "0")
    assert second.returncode == 2
    assert "another service" in second.stderr
