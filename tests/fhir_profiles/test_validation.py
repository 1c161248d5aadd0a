"""What radobs writes, before two independent validators that have loaded the exported package.

Each is started once, as loading takes it longer than validating.
"""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from adapter.pipeline import RELEASE
from fhir_profiles import urls
from fhir_profiles.examples import examples
from mappings import coder
from mappings.systems import OWN
from tests.adapter.peers import RADOBS
from tests.adapter.samples import EFFUSION, oru
from tests.fhir_profiles.test_resources import built

PYTHON = Path(__file__).parents[2] / ".peers/validators/bin/python"
BOTH = ("pyrofile", "fhircraft")
PYROFILE = ("pyrofile",)

EXAMPLES = {each["id"]: each for each in examples(RELEASE, coder.load())}
FINDING, NODULE, INJURY, SUMMARY = (
    EXAMPLES[name] for name in ("radiology-finding", "pulmonary-nodule", "brain-injury", "brain-injury-summary")
)
CHANGE, *_, SIZE = NODULE["component"]
CATEGORY = SUMMARY["component"][0]
RARE = {
    "unmapped": built()[2],
    "unmapped injury": built(injury="lesion")[2],
    "resolved": built(concept="pulmonary_nodule", certainty="absent", change="resolved")[2],
    "withdrawn": FINDING | {"status": "entered-in-error"},
}


def own(code):
    return {"coding": [{"system": OWN, "code": code}], "text": "x"}


def changed(resource, **elements):
    return {name: value for name, value in (resource | elements).items() if value is not None}


def valued(component, code):
    return [component | {"valueCodeableConcept": own(code)}]


# A wrong resource, a word of the error that it must get, and the validators that can see the fault.
CONTROLS = {
    "a status that R4 lacks": (changed(FINDING, status="done"), "status", PYROFILE),
    "an HL7 v2 time": (changed(FINDING, effectiveDateTime="20260301"), "effective", BOTH),
    "an unknown element": (changed(FINDING, laterality="left"), "laterality", BOTH),
    "no device": (changed(FINDING, device=None), "device", BOTH),
    "another category": (changed(FINDING, category=[own("side.left")]), "category", BOTH),
    "a code outside the code system": (changed(FINDING, bodySite=own("site.nowhere")), "site.nowhere", PYROFILE),
    "a value that is no certainty": (changed(FINDING, valueCodeableConcept=own("side.left")), "rad-1", BOTH),
    "possible, but reads as present": (changed(FINDING, code={"text": "Pleural effusion"}), "rad-2", BOTH),
    "a size in cm": (
        changed(NODULE, component=[SIZE | {"valueQuantity": SIZE["valueQuantity"] | {"code": "cm"}}]),
        "rad-3",
        BOTH,
    ),
    "a side as the change": (changed(NODULE, component=valued(CHANGE, "side.left")), "rad-4", BOTH),
    "a confidence in percent": (
        changed(FINDING, extension=[{"url": urls.CONFIDENCE, "valueDecimal": 95}]),
        "rad-5",
        BOTH,
    ),
    "a nodule with no code": (changed(NODULE, code={"text": "Nodule"}), "coding", BOTH),
    "a brain injury as a nodule": (changed(INJURY, meta=NODULE["meta"]), "injury", PYROFILE),
    "a brain injury with no category": (changed(NODULE, meta=INJURY["meta"]), "injury", PYROFILE),
    "an empty summary": (changed(SUMMARY, component=None), "component", BOTH),
    "a category twice": (changed(SUMMARY, component=[CATEGORY, CATEGORY]), "rad-6", BOTH),
    "a category not mentioned": (
        changed(SUMMARY, component=valued(CATEGORY, "injury_state.not_mentioned")),
        "rad-7",
        BOTH,
    ),
}


def run(*command, given=b""):
    done = subprocess.run(command, input=given, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.splitlines()


@pytest.fixture(scope="module")
def transactions(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    (folder / "chest.hl7").write_bytes(oru(EFFUSION, "There is an 8 mm nodule in the right upper lobe."))
    (folder / "head.txt").write_text("CT HEAD\nFINDINGS: There is an acute left subdural hematoma. No midline shift.")
    return [json.loads(line) for line in run(RADOBS, "analyze", folder, "--format", "fhir")]


@pytest.fixture(scope="module")
def errors(transactions, tmp_path_factory):
    """By validator, then by the name of the resource."""
    assert PYTHON.exists(), "`make test` installs the validators"
    exported = tmp_path_factory.mktemp("package") / "radobs.tgz"
    run(RADOBS, "profiles", exported)
    named = dict(enumerate(transactions)) | EXAMPLES | RARE | {name: each[0] for name, each in CONTROLS.items()}
    lines = "\n".join(map(json.dumps, named.values())).encode()

    def ask(validator):
        answers = run(PYTHON, Path(__file__).with_name("validate.py"), validator, exported, given=lines)
        return dict(zip(named, map(json.loads, answers), strict=True))

    with ThreadPoolExecutor() as pool:
        return dict(zip(BOTH, pool.map(ask, BOTH), strict=True))


def test_the_reports_give_every_profile(transactions):
    resources = [entry["resource"] for bundle in transactions for entry in bundle["entry"]]
    claimed = {url for each in resources if each["resourceType"] == "Observation" for url in each["meta"]["profile"]}
    assert claimed == {urls.FINDING_PROFILE, urls.NODULE_PROFILE, urls.INJURY_PROFILE, urls.SUMMARY_PROFILE}


@pytest.mark.parametrize("validator", BOTH)
def test_all_but_the_controls_is_valid(errors, validator):
    assert {name: found for name, found in errors[validator].items() if found and name not in CONTROLS} == {}


@pytest.mark.parametrize(("name", "validator"), [(name, each) for name in CONTROLS for each in CONTROLS[name][2]])
def test_a_control_fails_for_its_own_fault(errors, name, validator):
    assert CONTROLS[name][1].lower() in " ".join(errors[validator][name]).lower()
