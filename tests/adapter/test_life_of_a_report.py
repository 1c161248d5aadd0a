"""What a real FHIR server holds after each thing that can happen to a report."""

import json
import random
import uuid

import pytest

from adapter.errors import NotYetError, RefusedError, UnavailableError
from adapter.intake import Intake
from adapter.settings import HOOK, Feed, Settings
from tests.adapter.peers import MRN
from tests.adapter.samples import CLEAR, EFFUSION, PNEUMOTHORAX, diagnostic_report, obr, oru, states

pytestmark = pytest.mark.usefixtures("any_url")

LIVE, GONE = "preliminary", "entered-in-error"


@pytest.fixture
def held(ehr):
    return lambda patient, kind="Observation": list(ehr.search(kind, patient=patient))


def fail_once(monkeypatch, server, error, *, applied=False):
    transact = server.transact

    def failing(bundle):
        monkeypatch.undo()
        if applied:
            transact(bundle)
        raise error

    monkeypatch.setattr(server, "transact", failing)


def test_resends_and_replays_write_nothing(stages, patient, held):
    stages.send(oru(EFFUSION, patient=patient))
    before = held(patient)
    stages.send(oru(EFFUSION, patient=patient), oru(EFFUSION, patient=patient, sent=30))
    assert states(before) == [(EFFUSION, LIVE)]
    assert held(patient) == before


def test_an_observation_leads_back_to_its_text_and_software(stages, patient, held, ehr, analyzer):
    stages.send(oru(EFFUSION, patient=patient))
    (observation,), (document,) = held(patient), held(patient, "DocumentReference")
    assert observation["derivedFrom"][0]["reference"] == f"DocumentReference/{document['id']}"
    device = ehr.get("/fhir/" + observation["device"]["reference"])
    assert analyzer.version in [version["value"] for version in device["version"]]
    (provenance,) = ehr.search("Provenance", target=f"Observation/{observation['id']}")
    assert provenance["entity"][0]["what"]["identifier"]["value"] == "A1"


def test_a_correction_keeps_one_finding_and_withdraws_the_other(stages, patient, held):
    stages.send(oru(EFFUSION, PNEUMOTHORAX, patient=patient))
    ids = {observation["id"] for observation in held(patient)}
    stages.send(oru(PNEUMOTHORAX, patient=patient, status="C", minute=5))
    assert states(held(patient)) == [(PNEUMOTHORAX, LIVE), (EFFUSION, GONE)]
    assert {observation["id"] for observation in held(patient)} == ids


def test_a_finding_that_comes_back_gets_a_new_id(stages, patient, held):
    for minute, text in enumerate((EFFUSION, CLEAR, EFFUSION)):
        stages.send(oru(text, patient=patient, status="C", minute=minute))
    assert states(held(patient)) == [(EFFUSION, GONE), (EFFUSION, LIVE)]


def test_unsigned_reports_are_not_written_and_supersede_nothing(stages, patient, held):
    stages.send(oru(PNEUMOTHORAX, patient=patient, status="P"))
    assert held(patient) == []
    stages.send(oru(EFFUSION, patient=patient, minute=1), oru(CLEAR, patient=patient, status="P", minute=9))
    assert states(held(patient)) == [(EFFUSION, LIVE)]


def test_an_empty_message_erases_nothing_but_a_cancellation_does(stages, patient, held):
    stages.send(oru(EFFUSION, patient=patient))
    stages.send(oru(patient=patient, minute=1))
    assert states(held(patient)) == [(EFFUSION, LIVE)]
    assert stages.problems() == [("parked", "the report has no text")]
    stages.send(oru(patient=patient, status="X", minute=2))
    assert states(held(patient)) == [(EFFUSION, GONE)]


def test_an_addendum_waits_for_its_base(stages, patient, held):
    stages.send(oru(PNEUMOTHORAX, patient=patient, code="&ADT", minute=5))
    assert held(patient) == []
    assert "addendum waits" in stages.problems()[0][1]
    stages.send(oru(EFFUSION, patient=patient))
    assert states(held(patient)) == [(PNEUMOTHORAX, LIVE), (EFFUSION, LIVE)]
    assert stages.problems() == []


def test_an_unreadable_correction_withdraws_until_it_can_be_read(stages, patient, held, database):
    stages.send(oru(EFFUSION, patient=patient))
    correction = oru(PNEUMOTHORAX, "Signed: Dr M?ller", patient=patient, status="C", minute=5).replace(b"?", b"\xfc")
    stages.send(correction.replace(b"2.5.1\r", b"2.5.1||||||UNICODE UTF-8\r"))
    assert states(held(patient)) == [(EFFUSION, GONE)]
    ((state, reason),) = stages.problems()
    assert state == "parked" and "character set" in reason
    stages.intake = Intake(database, Settings(feeds={"main": Feed(encoding="cp1252")}))
    stages.retry()
    assert states(held(patient)) == [(PNEUMOTHORAX, LIVE), (EFFUSION, GONE)]
    assert stages.problems() == []


def test_another_language_is_parked(stages, patient, held):
    stages.send(oru("Kein Nachweis eines Pneumothorax. Erguss rechts.", patient=patient))
    assert held(patient) == []
    assert "not in English" in stages.problems()[0][1]


def test_a_move_withdraws_at_once_though_the_new_patient_is_unknown(stages, patient, held, ehr):
    other = uuid.uuid4().hex
    stages.send(oru(EFFUSION, patient=patient))
    stages.send(oru(EFFUSION, patient=other, status="C", minute=5))
    assert states(held(patient)) == [(EFFUSION, GONE)]
    assert [document["status"] for document in held(patient, "DocumentReference")] == [GONE]
    assert stages.problems() == [("waiting", f"no patient has the identifier {MRN}|{other}")]
    ehr.put_patient(other)
    stages.retry()
    assert states(held(other)) == [(EFFUSION, LIVE)]
    assert held(other)[0]["identifier"] != held(patient)[0]["identifier"]


def test_a_merge_is_followed_and_no_subject_is_rewritten(stages, patient, held, ehr):
    stages.send(oru(EFFUSION, patient=patient))
    survivor = ehr.put_patient(uuid.uuid4().hex)
    ehr.put_patient(patient, link=[{"type": "replaced-by", "other": {"reference": f"Patient/{survivor}"}}])
    stages.send(oru(EFFUSION, PNEUMOTHORAX, patient=patient, status="C", minute=5))
    assert states(held(patient)) == [(EFFUSION, GONE)]
    assert states(held(survivor)) == [(PNEUMOTHORAX, LIVE), (EFFUSION, LIVE)]


def test_doubtful_patients_wait_and_hold_up_nobody(stages, patient, held, ehr):
    twin = ehr.put_patient(uuid.uuid4().hex)
    ehr.put_patient(uuid.uuid4().hex, mrn=twin)
    stages.send(
        oru(EFFUSION, patient=twin, accession="A1"),
        oru(EFFUSION, patient=f"{patient}^^^ELSEWHERE", accession="A2"),
        oru(EFFUSION, patient=f"nobody,{patient}", accession="A3"),
        b"not a message",
        oru(PNEUMOTHORAX, patient=patient, accession="A4"),
    )
    assert (held(twin), states(held(patient))) == ([], [(PNEUMOTHORAX, LIVE)])
    reasons = " / ".join(reason for _, reason in stages.problems())
    for cause in ("several patients", "'ELSEWHERE'", "no patient has", "not an HL7 message"):
        assert cause in reasons


def test_a_message_over_a_limit_is_parked_alone(stages, patient, held):
    hundreds = "".join(obr(f"B{number}") + "\r" for number in range(400)).encode()
    stages.send(oru(EFFUSION, patient=patient) + hundreds, oru(PNEUMOTHORAX, patient=patient, accession="A2"))
    assert states(held(patient)) == [(PNEUMOTHORAX, LIVE)]
    assert stages.problems() == [("parked", "there are more than 200 OBR segments")]


def test_one_accession_from_two_issuers_is_two_reports(stages, patient, held):
    stages.send(oru(EFFUSION, patient=patient, facility="NORTH"), oru(PNEUMOTHORAX, patient=patient, facility="SOUTH"))
    assert states(held(patient)) == [(PNEUMOTHORAX, LIVE), (EFFUSION, LIVE)]


def test_aliases_of_two_reports_park_the_message(stages, patient, held):
    stages.send(oru(EFFUSION, patient=patient, accession="A1"), oru(PNEUMOTHORAX, patient=patient, accession="A2"))
    stages.send(oru(CLEAR, patient=patient, accession="A1", minute=5) + obr("A2", minute=5).encode())
    assert "different reports" in stages.problems()[0][1]
    assert states(held(patient)) == [(PNEUMOTHORAX, LIVE), (EFFUSION, LIVE)]


def test_one_report_by_oru_and_by_hook_is_written_once(stages, patient, held):
    stages.send(oru(EFFUSION, patient=patient, accession="A1^RIS^2.999.5^ISO"))
    number = {"type": {"coding": [{"code": "ACSN"}]}, "system": "urn:oid:2.999.5", "value": "A1"}
    stages.send(json.dumps(diagnostic_report(EFFUSION, patient, id="7", identifier=[number])).encode(), feed=HOOK)
    assert states(held(patient)) == [(EFFUSION, LIVE)]


def test_a_patient_id_is_used_only_on_its_own_server(stages, patient, held):
    for text, base in ((EFFUSION, ""), (PNEUMOTHORAX, "https://other.example/fhir/")):
        report = diagnostic_report(text, subject={"reference": f"{base}Patient/{patient}"})
        stages.send(json.dumps(report).encode(), feed=HOOK)
    assert states(held(patient)) == [(EFFUSION, LIVE)]
    assert "another server" in stages.problems()[0][1]


def test_what_was_never_sent_is_not_sent_to_be_withdrawn(stages, patient, held):
    stages.send(oru(EFFUSION, patient=patient), deliver=False)
    stages.send(oru(CLEAR, patient=patient, status="C", minute=5))
    assert held(patient) == []


@pytest.mark.parametrize(("then", "status"), [(EFFUSION, LIVE), (CLEAR, GONE)])
def test_a_write_whose_answer_was_lost(stages, patient, held, monkeypatch, then, status):
    fail_once(monkeypatch, stages.server, NotYetError("no answer"), applied=True)
    stages.send(oru(EFFUSION, patient=patient))
    stages.send(oru(then, patient=patient, status="C", minute=5))
    assert states(held(patient)) == [(EFFUSION, status)]


def test_a_refusal_parks_one_report_until_it_is_retried(stages, patient, held, monkeypatch):
    fail_once(monkeypatch, stages.server, RefusedError("422"))
    stages.send(oru(EFFUSION, patient=patient), oru(PNEUMOTHORAX, patient=patient, accession="A2"))
    assert (stages.problems(), states(held(patient))) == ([("parked", "422")], [(PNEUMOTHORAX, LIVE)])
    stages.retry()
    assert (stages.problems(), len(held(patient))) == ([], 2)


def test_a_server_that_asks_for_a_pause_gets_it(stages, patient, held, monkeypatch):
    fail_once(monkeypatch, stages.server, UnavailableError("429", retry_after=60))
    stages.send(oru(EFFUSION, patient=patient), oru(PNEUMOTHORAX, patient=patient, accession="A2"))
    assert held(patient) == []


def test_a_report_that_breaks_the_analyser_is_parked_alone(stages, patient, held, analyzer, monkeypatch, capsys):
    analyze = analyzer.analyze

    def fragile(texts, procedures):
        if EFFUSION in texts:
            raise IndexError(EFFUSION)
        return analyze(texts, procedures)

    monkeypatch.setattr(analyzer, "analyze", fragile)
    stages.send(oru(EFFUSION, patient=patient), oru(PNEUMOTHORAX, patient=patient, accession="A2"))
    assert states(held(patient)) == [(PNEUMOTHORAX, LIVE)]
    assert stages.problems() == [("parked", "the analyser failed with IndexError")]
    assert "effusion" not in capsys.readouterr().err


@pytest.mark.parametrize("seed", range(8))
def test_in_any_order_and_with_resends_the_latest_signed_version_stands(stages, patient, held, ehr, seed):
    chance, patients = random.Random(seed), [patient, ehr.put_patient(uuid.uuid4().hex)]
    versions = [
        (minute, chance.choice("PFFCX"), chance.choice(patients), chance.sample([EFFUSION, PNEUMOTHORAX], size))
        for minute, size in enumerate(chance.choices((1, 2), k=6))
    ]
    arrived = []
    for version in chance.choices(versions, k=10):
        minute, status, whose, lines = version
        arrived.append(version)
        stages.send(oru(*lines, patient=whose, status=status, minute=minute), deliver=chance.random() < 0.7)
    stages.send()
    _, status, whose, lines = max(arrived, key=lambda version: (version[1] != "P", version[0]))
    live = sorted((each, text) for each in patients for text, state in states(held(each)) if state == LIVE)
    assert live == (sorted((whose, line) for line in lines) if status in "FC" else [])
