"""The flat results follow the reports."""

import pickle
import random

import pytest
from msgspec.structs import replace

from adapter.identity.versions import Version, standing
from adapter.inbound import diagnostic_report, oru
from adapter.intake import Intake
from adapter.mapping import remap, versions
from adapter.modality import modality_of
from adapter.planner import Planner
from adapter.report import Patient, Report
from adapter.research.cohort import Cohort
from adapter.settings import MAIN, Feed, Settings
from adapter.store import cohorts
from adapter.store.schema.results import study_findings
from fhir_profiles.elements import Identifier
from mappings.overlay import Rule
from tests.adapter import samples
from tests.adapter.result_samples import result, said, store
from tests.adapter.samples import EFFUSION, PNEUMOTHORAX


def stored(database):
    with database.read() as tx:
        found = list(cohorts.stream(tx, Cohort(unsigned=True)))
        assert len(tx.execute(study_findings.select()).all()) == sum(len(each.findings) for each in found)
    return found


@pytest.fixture
def send(any_database, analyzer):
    intake, planner = Intake(any_database, Settings()), Planner(any_database, Settings(), analyzer)

    def run(*lines, **fields):
        intake.keep(MAIN, samples.oru(*lines, **fields))
        while intake.step() or planner.step():
            pass
        return stored(any_database)

    return run


def test_the_rows_follow_the_life_of_a_report(send):
    [draft] = send(EFFUSION, PNEUMOTHORAX, status="P")
    assert (draft.study.signed, draft.study.modality, draft.study.source) == (False, "XR", "live")
    assert [(each.concept, each.side) for each in draft.findings] == [
        ("pleural_effusion", "left"),
        ("pneumothorax", "right"),
    ]
    [signed] = send(EFFUSION, minute=1)
    assert signed.study.signed
    assert [each.finding_id for each in signed.findings] == [draft.findings[0].finding_id]
    [moved] = send(EFFUSION, patient="P2", status="C", minute=2)
    assert (moved.study.patient_id, moved.study.accession) == ("P2", "A1")
    assert moved.study.patient_key != signed.study.patient_key
    assert moved.findings[0].finding_id != signed.findings[0].finding_id
    assert send(EFFUSION, patient="P2^^^NOWHERE", status="C", minute=3) == []  # parked
    assert len(send(EFFUSION, patient="P2", status="C", minute=4)) == 1
    assert send(patient="P2", status="X", minute=5) == []


def test_a_remap_recodes_a_report_of_which_nothing_is_written(send, any_database):
    [before] = send(EFFUSION, status="P")
    rules = [("test", Rule(action="suppress", kind="concept", key="pleural_effusion"))]
    versions.adopt(any_database, versions.propose(versions.stored(any_database), rules), author="it")
    assert remap.apply(any_database).affected == 0
    [after] = stored(any_database)
    assert after.findings == (replace(before.findings[0], withheld="the site suppresses pleural_effusion"),)
    assert after.study.mappings != before.study.mappings


def test_a_record_comes_back_as_it_was_stored_and_the_last_one_counts(any_database):
    first = result("A", said("edema"), said("hemorrhage", size_mm=(6.0, 8.5)), mrn=None, day="2026")
    second, other = result("A", said("infarct")), result("B", procedure="")
    store(any_database, first)
    assert stored(any_database) == [first] == pickle.loads(pickle.dumps([first]))
    assert (first.study.patient_key, first.study.accession, first.study.exam_date) == (None, None, None)
    assert (first.findings[1].size_mm, first.findings[1].sizes_mm) == (8.5, "6 x 8.5")
    store(any_database, first, second, other)
    assert stored(any_database) == [second, other]


def test_a_patient_key_never_joins_different_people():
    rng = random.Random(6)

    def person():
        names = (Identifier(system=rng.choice(("a", "b", None)), value=rng.choice("12")) for _ in range(3))
        identifiers = tuple(names)[: rng.randrange(4)]
        return Patient(identifiers=identifiers, server=rng.choice(("s", "t")), resource_id=rng.choice((None, *"12")))

    people = [person() for _ in range(200)]
    joined = [(a, b) for a in people for b in people if a.key and a.key == b.key]
    assert any(a != b for a, b in joined)
    assert all(a.same_as(b) for a, b in joined)
    assert Patient(identifiers=(Identifier(system=None, value="1"),), resource_id="7").key is None


@pytest.mark.parametrize(
    ("code", "procedure", "modality"),
    [
        ("NMR", "Brain", "MR"),
        ("rus", "", "US"),
        ("RAD", "CT angiogram of the chest", "CT"),
        ("RAD", "PET/CT skull base to thigh", "PT"),
        ("", "CT_HEAD_WO", "CT"),
        ("", "Chest 2 views", "XR"),
        ("", "Breast ultrasound after mammogram", "US"),
        ("", "MG screening bilateral", "MG"),
        ("", "Injection, 40 mg, of the pelvis or duct", ""),
    ],
)
def test_modalities(code, procedure, modality):
    assert modality_of([code], procedure) == modality


def test_the_source_names_the_modality_before_the_procedure_does():
    [by_oru] = oru.read(samples.oru(EFFUSION).replace(b"|RAD|", b"|CT|"), Feed())
    category = [{"coding": [{"code": "RAD"}]}, {"coding": [{"code": "NMR"}]}]
    [by_hook] = diagnostic_report.read(samples.diagnostic_report(EFFUSION, category=category), None)
    assert (by_oru.modality, by_hook.modality) == ("CT", "MR")


def test_a_replay_that_gains_a_modality_is_still_a_replay():
    reports = Report(text="old"), Report(text="new"), Report(text="old", modality="CT")
    assert standing([Version(report=each, arrival=n) for n, each in enumerate(reports)]).text == "new"
