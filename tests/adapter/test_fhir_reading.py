"""DiagnosticReports and notifications as reports, with no server."""

import base64
import io
import json
import random

import pytest

from adapter.errors import UnreadableError
from adapter.inbound import diagnostic_report as reader
from adapter.inbound import files
from adapter.inbound.fhir_parts import Answers, Fetched
from adapter.report import Skipped
from adapter.settings import Feed
from fhir_profiles import urls
from tests.adapter.fhir_samples import attachment, notification, result
from tests.adapter.peers import MRN
from tests.adapter.samples import CLEAR, EFFUSION, PNEUMOTHORAX, diagnostic_report

BASE = "https://ehr.example/fhir"
XML = f"""<DiagnosticReport xmlns="http://hl7.org/fhir"><id value="7"/>
  <text><status value="generated"/>
    <div xmlns="http://www.w3.org/1999/xhtml"><p>FINDINGS:</p><p>{EFFUSION}</p></div></text>
  <contained><Observation><id value="o"/><identifier><value value="1"/></identifier></Observation></contained>
  <identifier><type><coding><code value="ACSN"/></coding></type>
    <system value="urn:ris"/><value value="A1"/></identifier>
  <status value="final"/><subject><identifier><system value="{MRN}"/><value value="P1"/></identifier></subject>
  <issued><extension url="urn:absent"><valueCode value="unknown"/></extension></issued>
</DiagnosticReport>"""


def report(**elements):
    return diagnostic_report("", id="7", presentedForm=[]) | elements


def one(resource, fetched=None, **more):
    (found,) = reader.read(resource, BASE, Answers(fetched), **more)
    return found


def narrative(html):
    return {"status": "generated", "div": f'<div xmlns="http://www.w3.org/1999/xhtml">{html}</div>'}


def served(content, kind):
    return Fetched(outcome="done", content=content, content_type=kind)


HTML = attachment(f"<style>p {{}}</style><p>{PNEUMOTHORAX}</p>", "text/html")
BROKEN = attachment("%PDF-1.4 cut", "application/pdf")


@pytest.mark.parametrize(
    ("elements", "text"),
    [
        ({"presentedForm": [BROKEN, HTML, attachment(EFFUSION)]}, EFFUSION),
        ({"presentedForm": [attachment("x", "image/png"), BROKEN, HTML]}, PNEUMOTHORAX),
        ({"presentedForm": [{"contentType": "text/plain", "data": "!"}, HTML]}, PNEUMOTHORAX),
        ({"presentedForm": [attachment(EFFUSION), attachment(CLEAR)]}, f"{EFFUSION}\n\n{CLEAR}"),
        ({"presentedForm": [attachment("5 µm", "text/plain; charset=ISO-8859-1", "latin-1")]}, "5 µm"),
        ({"presentedForm": [attachment(EFFUSION) | {"url": "https://other.example/x"}]}, EFFUSION),
        ({"presentedForm": [attachment(EFFUSION)], "conclusion": EFFUSION.upper()}, EFFUSION),
        ({"presentedForm": [attachment(EFFUSION)], "conclusion": CLEAR}, f"{EFFUSION}\n\nIMPRESSION: {CLEAR}"),
        ({"presentedForm": [attachment(f"Addendum: {CLEAR}")], "conclusion": EFFUSION}, f"Addendum: {CLEAR}"),
        ({"presentedForm": [BROKEN], "conclusion": EFFUSION}, EFFUSION),
        ({"text": narrative(f"<h2>Findings</h2><p>{CLEAR}</p>")}, f"Findings\n\n{CLEAR}"),
        ({"text": narrative(EFFUSION), "result": [{"reference": "Observation/elsewhere"}]}, EFFUSION),
        ({"text": narrative("<b>Generated Narrative</b><p>conclusion: x</p>"), "conclusion": CLEAR}, CLEAR),
        ({"text": narrative("<p>Diagnostic Report</p><p>Status: Final</p><p>Date: 6 Jan 7:59 P.M. UTC</p>")}, ""),
        ({"conclusion": CLEAR, "issued": None, "category": {"coding": [None]}, "study": [{"new": "in R5"}]}, CLEAR),
    ],
)
def test_where_the_text_comes_from(elements, text):
    found = one(report(**elements))
    assert (found.text, found.unreadable) == (text, None)


@pytest.mark.parametrize(
    ("elements", "cause"),
    [
        ({"presentedForm": [BROKEN]}, "PDF is damaged"),
        ({"presentedForm": [BROKEN], "conclusion": "See the attached report."}, "PDF is damaged"),
        ({"presentedForm": [{"url": "Binary/1"}]}, "would have to be fetched"),
        ({"presentedForm": [attachment(CLEAR)] * 201}, "the limit is 200"),
        ({"result": [{"reference": "#none"}]}, "not in the message"),
        ({"conclusion": ["a list"]}, "malformed"),
        ({"conclusion": CLEAR, "status": "Final"}, "status is 'Final'"),
    ],
)
def test_what_cannot_be_read_says_why_and_still_names_its_report(elements, cause):
    found = one(report(**elements))
    assert cause in found.unreadable
    assert found.aliases == (reader.resource_alias("7", BASE),)


def test_results_come_from_the_report_the_bundle_and_the_server():
    own = result("own", PNEUMOTHORAX, identifier=[{"system": urls.RESOURCE_IDS, "value": "1"}])
    contained = [result("a", "None", "Pneumothorax"), result("wrong", CLEAR, status="entered-in-error"), own]
    references = ["#a", "#wrong", "#own", "urn:uuid:b", "Observation/c", "Observation/gone"]
    resource = report(contained=contained, result=[{"reference": each} for each in references])
    entries = [{"resource": resource}, {"fullUrl": "urn:uuid:b", "resource": result("b", f"{EFFUSION}\nStable.")}]
    bundle, answers = {"resourceType": "Bundle", "entry": entries}, Answers({})
    assert reader.read(bundle, BASE, answers) == []
    assert list(answers.asked) == [f"{BASE}/Observation/c", f"{BASE}/Observation/gone"]
    last = served(json.dumps(result("c", EFFUSION, "Impression")).encode(), "application/fhir+json")
    found = one(bundle, dict(zip(answers.asked, (last, Fetched(outcome="gone")), strict=True)))
    assert found.text == f"Pneumothorax: None\n\nFindings:\n{EFFUSION}\nStable.\n\nImpression: {EFFUSION}"


def test_a_result_of_another_patient_is_not_read():
    other = result("a", EFFUSION, subject={"reference": "Patient/2"})
    found = one(report(subject={"reference": "Patient/1"}, contained=[other], result=[{"reference": "#a"}]))
    assert "another patient" in found.unreadable


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (served("5 µm".encode("cp1252"), "text/plain;charset=windows-1252"), "5 µm"),
        (served(EFFUSION.encode(), "application/octet-stream"), EFFUSION),
        (served(json.dumps({"resourceType": "Binary", **HTML}).encode(), "application/fhir+json"), PNEUMOTHORAX),
        (Fetched(outcome="refused", reason="elsewhere"), CLEAR),
        (served(b"<html>Please sign in.</html>", "text/html"), CLEAR),
        (Fetched(outcome="failing", reason="503"), ""),
    ],
)
def test_a_binary_gives_way_to_the_conclusion_only_if_it_can_never_be_read(answer, expected):
    resource = report(presentedForm=[{"contentType": "text/plain", "url": "Binary/1"}], conclusion=CLEAR)
    found = one(resource, {f"{BASE}/Binary/1": answer})
    assert found.text.split("\n")[0] == expected
    assert bool(found.unreadable) == (not expected)


@pytest.mark.parametrize("dialect", ["r4", "r4b", "r5", "hapi"])
def test_notification_bundles(dialect):
    resource = report(conclusion=EFFUSION)
    for kind in ("handshake", "heartbeat", "event-notification"):
        assert kind in reader.read(notification(dialect, kind), BASE).reason
    assert one(notification(dialect, focus="DiagnosticReport/7", resource=resource)).text == EFFUSION
    assert isinstance(reader.read(notification(dialect, focus="Observation/7"), BASE), Skipped)
    named, answers = notification(dialect, focus="https://proxy.example/DiagnosticReport/7"), Answers({})
    assert reader.read(named, BASE, answers) == []
    (url,) = answers.asked
    assert url == f"{BASE}/DiagnosticReport/7"
    assert one(named, {url: served(json.dumps(resource).encode(), "")}).text == EFFUSION
    assert one(named, {url: Fetched(outcome="gone")}).status == "cancelled"


def test_ids_in_an_entry_of_another_server_are_that_servers():
    resource = report(conclusion=CLEAR, subject={"reference": "Patient/1"})
    entry = {"fullUrl": "https://other.example/DiagnosticReport/7", "resource": resource}
    assert one({"resourceType": "Bundle", "entry": [entry]}).patient.server == "https://other.example"


def test_the_patient_is_looked_up_for_one_system_only():
    names = [{"system": MRN, "value": "P1"}, {"system": "urn:insurer", "value": "family"}]
    contained = [{"resourceType": "Patient", "id": "p", "identifier": names}]
    found = one(report(conclusion=CLEAR, subject={"reference": "#p"}, contained=contained), patient_system=MRN)
    assert [each.token for each in found.patient.identifiers] == [f"{MRN}|P1"]


@pytest.mark.parametrize(
    ("elements", "reason"),
    [
        ({"category": [{"coding": [{"code": "LAB"}]}]}, "laboratory"),
        ({"category": [{"text": "Surgical Pathology"}]}, "not radiology"),
        ({"category": [{"text": "Heart lab", "coding": [{"display": "Cardiology"}]}]}, "not radiology"),
        ({"specimen": [{"reference": "Specimen/1"}]}, "specimen"),
        ({"category": [{"text": "Radiology"}], "code": {"text": "Progress note"}}, "clinical note"),
        ({"code": {"coding": [{"system": "http://ehr.example/99RADOBS"}]}, "status": "cancelled"}, "echo"),
        ({"identifier": [{"value": "1", "assigner": {"display": "RADOBS"}}]}, "echo"),
        (
            {
                "contained": [result("a", CLEAR, code={"coding": [{"system": "99RADOBS"}]})],
                "result": [{"reference": "#a"}],
            },
            "echo",
        ),
    ],
)
def test_what_is_passed_over(elements, reason):
    assert reason in reader.read(report(**elements), BASE).reason


def in_file(data, name="report"):
    return [item.content for item in files.read(io.BufferedReader(io.BytesIO(data)), name, Feed(), 10**6)]


@pytest.mark.parametrize(
    "xml",
    [
        XML,
        f'\ufeff<?xml version="1.0"?>\r\n{XML}',
        f'<Bundle xmlns="http://hl7.org/fhir"><entry><resource>{XML}</resource></entry></Bundle>',
    ],
)
def test_xml(xml):
    (found,) = in_file(xml.encode())
    assert (found.text, found.obstacle, found.accessions[0].value) == (f"FINDINGS:\n\n{EFFUSION}", None, "A1")


def test_xml_entities_are_refused():
    (found,) = in_file(f'<!DOCTYPE a [<!ENTITY b "c">]>{XML}'.encode(), "report.xml")
    assert "entities" in str(found)


def mutated(value, chance):
    if chance.random() < 0.04:
        return chance.choice([None, 1, "", "#", [], {}, [[]], [{}], True, base64.b64encode(b"\xff\0").decode()])
    if isinstance(value, dict):
        return {name: mutated(each, chance) for name, each in value.items()}
    return [mutated(each, chance) for each in value] if isinstance(value, list) else value


def test_no_damage_to_a_notification_crashes_the_reader():
    chance, outcomes = random.Random(5), set()
    forms = [HTML, {"url": "#b"}]
    contained = [result("a", CLEAR), {"resourceType": "Binary", "id": "b", **attachment(CLEAR)}]
    resource = report(presentedForm=forms, contained=contained, result=[{"reference": "#a"}], text=narrative(CLEAR))
    for _ in range(3000):
        bundle = notification(chance.choice(["r4", "r5"]), focus="DiagnosticReport/7", resource=resource)
        try:
            outcomes.add(type(reader.read({k: mutated(v, chance) for k, v in bundle.items()}, BASE, Answers({}), MRN)))
        except UnreadableError:
            outcomes.add(UnreadableError)
    assert outcomes == {list, Skipped, UnreadableError}
