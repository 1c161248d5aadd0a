import base64
import json

import pytest
from fhir.resources.R4B.bundle import Bundle
from pydantic import ValidationError

from adapter import pipeline
from adapter.report import Patient, Report
from adapter.takes import Takes
from fhir_profiles import urls
from fhir_profiles.elements import Identifier
from fhir_profiles.transaction import transaction
from mappings import coder, overlay
from nlp import brain
from nlp.analysis import Analysis, Finding, Mention

TEXT = "𝛼 scan. An 8 x 6 mm\nnodule."
NUMBER = Identifier(system="urn:oid:2.999.1", value="7")
REPORT = Report(
    patient=Patient(identifiers=(NUMBER,)),
    identifier=NUMBER,
    accessions=(NUMBER,),
    effective="2026-03-01",
    issued="2026-03-01T12:00:00-05:00",
)


def built(injuries=None, **attributes):
    finding = Finding(**{"phrase": "odd nodule", "mentions": (0,)} | attributes)
    mention = Mention(phrase="nodule", text="nodule", start=20, end=26, sentence=(8, 27), injury=finding.injury)
    analysis = Analysis(
        text=TEXT, language="en", model="m", mentions=(mention,), findings=(finding,), brain_injuries=injuries
    )
    ids = [f"00000000-0000-4000-8000-00000000000{number}" for number in range(3)]
    return pipeline.resources(REPORT, analysis, ids, coder.load(), Takes())


def bundle_of(resources):
    return transaction(resources[1:], resources, REPORT.issued)


def test_a_transaction_is_valid_and_its_references_stay_inside_it():
    bundle = bundle_of(built({"edema": "negative"}, concept="pulmonary_nodule", side="left", size_mm=(8, 6)))
    Bundle.model_validate(bundle)
    kinds = [entry["resource"]["resourceType"] for entry in bundle["entry"]]
    assert kinds == ["Device", "DocumentReference", "Observation", "Observation", "Provenance"]
    references = {piece.split('"')[0] for piece in json.dumps(bundle).split('"reference": "')[1:]}
    assert references == {entry["fullUrl"] for entry in bundle["entry"][:-1]}


def test_the_validator_refuses_a_wrong_control():
    resources = built()
    resources[2]["effectiveDateTime"] = "20260301"
    with pytest.raises(ValidationError):
        Bundle.model_validate(bundle_of(resources))


def test_offsets_are_code_points_in_the_document():
    _, document, observation = built()
    text = base64.b64decode(document["content"][0]["attachment"]["data"]).decode()
    offset, length = (part["valueInteger"] for part in observation["derivedFrom"][0]["extension"][0]["extension"])
    assert text[offset : offset + length] == "nodule"
    assert observation["note"] == [{"text": "An 8 x 6 mm nodule."}]


@pytest.mark.parametrize(
    ("attributes", "text"),
    [
        ({}, "odd nodule"),
        ({"certainty": "possible"}, "odd nodule (possible)"),
        ({"certainty": "absent", "change": "resolved"}, "odd nodule (resolved)"),
    ],
)
def test_an_unmapped_finding_has_no_code_and_its_text_tells_its_certainty(attributes, text):
    assert built(**attributes)[2]["code"] == {"text": text}


@pytest.mark.parametrize(
    "attributes", [{"certainty": "absent"}, {"certainty": "absent", "change": "unchanged"}, {"held": "contradicted"}]
)
def test_what_is_not_written(attributes):
    assert built(concept="pulmonary_nodule", **attributes) == []


def test_a_held_finding_stays_out_of_the_summary():
    injuries = {"hemorrhage": "positive", "fracture": "negative", "edema": "not_mentioned"}
    *_, summary = built(injuries, injury="hemorrhage", held="low_confidence")
    assert [each["code"]["text"] for each in summary["component"]] == [coder.load().value("injury", "fracture").text]


SUBDURAL = {"concept": "subdural_hematoma", "injury": "hemorrhage", "phrase": "hyperdense subdural hematoma"}
OLD_INFARCT = {"concept": "brain_infarct", "injury": "stroke", "acuity": "chronic"}
STROKE = {"concept": "cerebral_infarct", "injury": "stroke"}


@pytest.mark.parametrize(
    "said",
    [
        [SUBDURAL],
        [SUBDURAL | {"concept": "epidural_hemorrhage", "held": "low_confidence"}],
        [STROKE, OLD_INFARCT],
        [OLD_INFARCT, {"injury": "stroke", "certainty": "absent"}],
        [{"injury": "edema", "certainty": "absent", "change": change} for change in ("unchanged", "indeterminate")],
    ],
    ids=["suppressed density", "held density", "suppressed beside old", "negative beside old", "beside no new"],
)
def test_the_summary_says_nothing_that_the_written_findings_do_not_bear_out(said):
    said = [{"phrase": "x", "organ": "brain"} | each for each in said]
    place = {"text": "x", "start": 20, "end": 26, "sentence": (8, 27)}
    mentions = tuple(Mention(**place, **{k: v for k, v in each.items() if k != "held"}) for each in said)
    findings = tuple(Finding(mentions=(index,), **each) for index, each in enumerate(said))
    injuries = brain.summarise(TEXT, findings, mentions)
    analysis = Analysis(
        text=TEXT, language="en", model="m", mentions=mentions, findings=findings, brain_injuries=injuries
    )
    codes = overlay.build([overlay.Rule(action="suppress", key=each["concept"]) for each in (SUBDURAL, STROKE)])
    written = pipeline.resources(REPORT, analysis, "abcd"[: 2 + len(said)], codes, Takes())
    assert urls.SUMMARY_PROFILE not in str(written)


@pytest.mark.parametrize(
    ("attributes", "profile"),
    [
        ({}, urls.FINDING_PROFILE),
        ({"concept": "thyroid_nodule"}, urls.FINDING_PROFILE),
        ({"concept": "lung_mass", "pulmonary_nodular": True}, urls.FINDING_PROFILE),
        ({"concept": "pulmonary_nodule"}, urls.NODULE_PROFILE),
        ({"concept": "subdural_hematoma", "injury": "hemorrhage"}, urls.INJURY_PROFILE),
        ({"injury": "lesion"}, urls.INJURY_PROFILE),
    ],
)
def test_a_finding_claims_the_narrowest_profile(attributes, profile):
    assert built(**attributes)[2]["meta"]["profile"] == [profile]


def test_the_document_names_its_report_and_its_order():
    assert [each["type"] for each in built()[1]["context"]["related"]] == ["DiagnosticReport", "ServiceRequest"]
