"""Whole lives of reports that come by ORU and by hook, and go to a FHIR server and an ORU receiver at once."""

import uuid

import pytest

from tests.adapter.peers import HOST, Radobs, Receiver, until
from tests.adapter.samples import EFFUSION, PNEUMOTHORAX, diagnostic_report, oru, states

LIVE, GONE = "preliminary", "entered-in-error"
SECRET = "hunter2hunter2"
ACCESSION = {"type": {"coding": [{"code": "ACSN"}]}, "system": "urn:oid:2.999.5"}


@pytest.fixture(scope="module")
def receiver():
    with Receiver() as running:
        yield running


@pytest.fixture(scope="module")
def service(tmp_path_factory, ehr, receiver):
    folder = tmp_path_factory.mktemp("seams")
    (folder / "radobs.toml").write_text(
        f"threads = 1\ndestinations.fhir_out = {{ url = '{ehr.url}', token = '{SECRET}', timeout_seconds = 3 }}\n"
        f"destinations.oru_out = {{ host = '{HOST}', port = {receiver.port}, timeout_seconds = 3 }}"
    )
    with Radobs(folder, "--config", "radobs.toml") as running:
        yield running.start()
    for private in (SECRET, running.token, "MRN77", "QUILLFEATHER", "effusion", "ACC77"):
        assert private not in running.log.read_text()


@pytest.fixture
def new_patient(ehr):
    return lambda: ehr.put_patient(f"MRN77{uuid.uuid4().hex}")


def result(patient, *lines, to=None, **options):
    return oru(*lines, patient=to or patient, accession=f"ACC77{patient}^RIS^2.999.5^ISO", **options)


def filed(receiver, patient):
    """The findings of a receiver that files each OBX under its order and OBX-4."""
    held = {}
    for message in (each for each in receiver.messages if patient in str(each.segment("PID"))):
        for obx in (each for each in message.segments("OBX") if "certainty" in str(each[5]) or str(each[11]) == "W"):
            key, name = (str(message.segment("OBR")[3]), str(obx[4]), str(obx[3])), str(obx[3]).split("^")[1]
            held[key] = None if str(obx[11]) == "W" else name
    return sorted(filter(None, held.values()))


@pytest.mark.parametrize("hook_first", [False, True])
def test_a_report_by_oru_and_by_a_hook_that_has_only_the_patients_id(service, ehr, receiver, new_patient, hook_first):
    patient = new_patient()
    names = {"identifier": [ACCESSION | {"value": f"ACC77{patient}"}], "subject": {"reference": f"Patient/{patient}"}}
    saved = {"lastUpdated": "2026-03-01T12:00:02-05:00"}
    ways = [
        lambda: service.send(result(patient, EFFUSION)),
        lambda: service.http.post("/fhir", json=diagnostic_report(EFFUSION, id=patient, meta=saved, **names)),
    ]
    for way in reversed(ways) if hook_first else ways:
        way()
        until(service.settled)
    assert states(ehr.search("Observation", patient=patient)) == [(EFFUSION, LIVE)]
    assert (filed(receiver, patient), service.get("/api/problems")) == (["Pleural effusion"], [])


def test_a_kill_amid_corrections_moves_and_addenda_leaves_both_with_the_latest(service, ehr, receiver, new_patient):
    lives = [[new_patient() for _ in range(4)] for _ in range(3)]
    service.send(*(result(each, EFFUSION) for life in lives for each in life[:3]))
    until(service.settled)
    later, count = [], len(receiver.messages)
    for corrected, amended, moved, target in lives:
        later.append(result(corrected, PNEUMOTHORAX, status="C", minute=5))
        later.append(result(amended, "ADDENDUM: There is no pleural effusion.", status="C", minute=5))
        later.append(result(moved, EFFUSION, to=target, status="C", minute=5))
    receiver.script += [lambda message: [message.create_ack()]] * 2 + [lambda _: []]
    service.send(*later)
    until(lambda: len(receiver.messages) == count + 3)
    service.stop(kill=True)
    service.start().send(*later)
    until(service.settled)
    for life in lives:
        held = [states(ehr.search("Observation", patient=each)) for each in life]
        gone = (EFFUSION, GONE)
        assert held == [[(PNEUMOTHORAX, LIVE), gone], [gone], [gone], [(EFFUSION, LIVE)]]
        assert [filed(receiver, each) for each in life] == [["Pneumothorax"], [], [], ["Pleural effusion"]]


def test_what_is_echoed_back_changes_nothing(service, receiver, new_patient):
    service.send(result(new_patient(), EFFUSION))
    until(service.settled)
    sent, before = [str(each).encode() for each in receiver.messages], service.get("/api/status")
    service.send(sent[-1], sent[-1].replace(b"|RADOBS|", b"|ENGINE|"))
    until(service.settled)
    assert service.get("/api/status") == before | {name: before[name] + 2 for name in ("messages", "skipped")}
    assert len(receiver.messages) == len(sent)
