"""Changing the mappings while the service runs, as a real FHIR server sees it."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest
from typer.testing import CliRunner

from adapter import pipeline
from adapter.cli import app
from adapter.mapping import remap, versions
from adapter.store import overlays
from mappings.overlay import MappingError, Rule
from tests.adapter.samples import CLEAR, EFFUSION, PNEUMOTHORAX, oru, states

LOCAL = "urn:oid:2.999.7"
CODE = f"code,pleural_effusion,{LOCAL},EFF"
LIVE, GONE = "preliminary", "entered-in-error"


@pytest.fixture
def radobs(tmp_path):
    def run(*words, status=0, data=None):
        result = CliRunner().invoke(app, [*map(str, words), "--data-dir", str(tmp_path)], input=data)
        assert result.exit_code == status, (result.output, result.exception)
        return result.output

    return run


@pytest.fixture
def sheet(tmp_path):
    def write(*rows):
        (tmp_path / "site.csv").write_text("\n".join(["action,key,system,code,phrase", *rows]))
        return tmp_path / "site.csv"

    return write


@pytest.fixture
def held(ehr, patient):
    return lambda: sorted(ehr.search("Observation", patient=patient), key=lambda each: each["note"][0]["text"])


@pytest.mark.usefixtures("any_url")
def test_a_remap_updates_only_what_is_affected_and_runs_no_model(
    stages, patient, held, radobs, sheet, analyzer, monkeypatch
):
    stages.send(oru(EFFUSION, PNEUMOTHORAX, patient=patient))
    pneumothorax, effusion = held()
    monkeypatch.setattr(analyzer, "version", "newer")
    monkeypatch.setattr(pipeline, "analyze", lambda _, reports: reports and pytest.fail("the model ran"))
    assert "Would change Observations: 1, in 1 of 1" in radobs("mappings", "remap", sheet(CODE))
    radobs("mappings", "import", sheet(CODE))
    assert f"{LOCAL}|EFF" in radobs("mappings", "remap")
    stages.send()
    assert held() == [pneumothorax, effusion]

    radobs("mappings", "remap", "--apply")
    stages.send()
    untouched, updated = held()
    assert untouched == pneumothorax
    assert (updated["id"], updated["meta"]["versionId"]) == (effusion["id"], "2")
    assert {"system": LOCAL, "code": "EFF"} in updated["code"]["coding"]
    assert updated["device"] != effusion["device"]
    assert "Observations: 0" in radobs("mappings", "remap", "--apply")


@pytest.mark.usefixtures("any_url")
def test_a_new_version_serves_the_next_report_and_rewrites_no_other_observation(stages, patient, held, radobs, sheet):
    stages.send(oru(PNEUMOTHORAX, patient=patient))
    [before] = held()
    radobs("mappings", "import", sheet(CODE))
    stages.send(oru(PNEUMOTHORAX, patient=patient, sent=9), oru(EFFUSION, patient=patient, accession="A2"))
    pneumothorax, effusion = held()
    assert pneumothorax == before
    assert LOCAL in str(effusion["code"])


@pytest.mark.usefixtures("any_url")
def test_suppressing_withdraws_and_a_rollback_restores(stages, patient, held, radobs, sheet):
    stages.send(oru(EFFUSION, patient=patient))
    [before] = held()
    for change, state in ((("import", sheet("suppress,pleural_effusion")), GONE), (("rollback",), LIVE)):
        radobs("mappings", *change, "--author", "Ida")
        radobs("mappings", "remap", "--apply")
        stages.send()
        assert [(each["id"], each["status"]) for each in held()] == [(before["id"], state)]
    assert radobs("mappings", "history").count("Ida") == 2
    assert radobs("mappings", "diff", 1, 2) == "- suppress pleural_effusion\n"


@pytest.mark.usefixtures("any_url")
def test_a_local_phrase_recodes_a_finding_in_place(stages, patient, held, radobs, sheet):
    stages.send(oru(EFFUSION, patient=patient))
    [before] = held()
    radobs("mappings", "import", sheet("phrase,hemothorax,,,pleural effusion"))
    radobs("mappings", "remap", "--apply")
    stages.send()
    assert [(each["id"], each["code"]["text"]) for each in held()] == [(before["id"], "Hemothorax")]


@pytest.mark.usefixtures("any_url")
def test_a_listed_negative_is_written_but_not_for_a_cancelled_report(stages, patient, held, radobs, sheet):
    sentences = (CLEAR, "No large pleural effusion.", "No new pleural effusion.", "No pleural effusion.")
    stages.send(*(oru(text, patient=patient, accession=f"A{number}") for number, text in enumerate(sentences)))
    stages.send(oru(patient=patient, accession="A3", status="X", minute=5))
    radobs("mappings", "import", sheet("negative,pleural_effusion"))
    radobs("mappings", "remap", "--apply")
    stages.send()
    assert states(held()) == [(CLEAR, LIVE)]
    assert held()[0]["code"]["text"] == "Pleural effusion (absent)"


@pytest.mark.usefixtures("any_url")
def test_a_remap_during_a_delivery_is_delivered_too(stages, patient, held, radobs, sheet, monkeypatch):
    radobs("mappings", "import", sheet())
    transact = stages.server.transact

    def interrupted(bundle):
        monkeypatch.undo()
        radobs("mappings", "import", sheet(CODE))
        remap.apply(stages.database)
        transact(bundle)

    monkeypatch.setattr(stages.server, "transact", interrupted)
    stages.send(oru(EFFUSION, patient=patient))
    assert [LOCAL in str(each["code"]) for each in held()] == [True]


@pytest.mark.usefixtures("any_url")
def test_an_invalid_or_outdated_change_never_takes_effect(database, radobs, sheet):
    outdated = versions.Proposal(base=versions.stored(database), rules=(Rule(action="suppress", key="cyst"),))
    radobs("mappings", "import", sheet("suppress,mass"))
    assert "site.csv, row 3: unknown concept" in radobs("mappings", "import", sheet(CODE, "suppress,zyst"), status=1)
    assert "(version 1)" in radobs("mappings", "import", sheet("negative,mediastinal_mass"), status=1)
    assert "no version 7" in radobs("mappings", "rollback", 7, status=1)
    unknown = versions.Proposal(base=versions.stored(database), rules=(Rule(action="suppress", key="zyst"),))
    for proposal, cause in ((outdated, "meanwhile"), (unknown, "unknown concept")):
        with pytest.raises(MappingError, match=cause):
            versions.adopt(database, proposal, author="Ida")
    with database.read() as tx:
        assert overlays.latest(tx) == 1


def test_imports_add_up_unless_they_replace(radobs, sheet, tmp_path):
    radobs("mappings", "import", sheet(CODE))
    assert "stay: 1" in radobs("mappings", "import", sheet("suppress,cyst"))
    radobs("mappings", "export", tmp_path / "all.xlsx")
    assert radobs("mappings", "diff", tmp_path / "all.xlsx", "--replace") == "No differences.\n"
    assert "Rules checked: 2" in radobs("mappings", "check")
    radobs("mappings", "import", sheet("suppress,cyst"), "--replace")
    assert "EFF" not in radobs("mappings", "list")
    assert "EFF" in radobs("mappings", "list", "pleural_effusion", "--all", "--version", 1)


@pytest.mark.usefixtures("any_url")
def test_the_worklist_follows_the_mappings(stages, patient, radobs, sheet, tmp_path):
    stages.send(*(oru(EFFUSION, patient=patient, accession=name) for name in "AB"), deliver=False)
    assert "Unmapped phrases: 0" in radobs("mappings", "unmapped")
    radobs("mappings", "import", sheet("phrase,mass_effect,,,pleural effusion"))
    assert "a code for mass_effect" in radobs("mappings", "unmapped")
    radobs("mappings", "unmapped", "--output", tmp_path / "work.csv")
    work = (tmp_path / "work.csv").read_text("utf-8")
    assert work.splitlines()[1:] == [f"code,mass_effect,,,,,,2,{EFFUSION}"]
    (tmp_path / "work.csv").write_text(work.replace("mass_effect,,", f"mass_effect,{LOCAL},M"), "utf-8")
    radobs("mappings", "import", tmp_path / "work.csv")
    assert "Unmapped phrases: 0" in radobs("mappings", "unmapped")


def test_analyze_and_explain_use_the_sites_rules(radobs, sheet):
    radobs("mappings", "import", sheet(CODE))
    assert LOCAL in radobs("analyze", "-f", "fhir", data=EFFUSION)
    draft = sheet("suppress,pleural_effusion")
    assert "entry" not in json.loads(radobs("analyze", "-f", "fhir", "--mappings", draft, data=EFFUSION))
    explained = radobs("mappings", "explain", EFFUSION)
    assert "means pleural_effusion (concept_terms.csv:" in explained
    assert f"{LOCAL}|EFF  (the site's rules)" in explained
    assert "the site suppresses" in radobs("mappings", "explain", "effusion", "--organ", "pleura", "--mappings", draft)


def test_a_suppression_says_what_it_covers(radobs, sheet):
    for command in ("import", "check"):
        covered, missed = (
            line for line in radobs("mappings", command, sheet("suppress,cyst")).split("\n") if "cover" in line
        )
        assert ("ovarian_cyst" in covered, "liver_cyst" in covered, "liver_cyst" in missed) == (True, False, True)
    assert "liver_lesion" in radobs("mappings", "list", "liver_cyst", "--all")


def test_nothing_is_reported_as_done_that_was_not(radobs, sheet):
    radobs("mappings", "import", sheet())
    assert "needs a --server" in radobs("mappings", "check", "--shipped", status=2)
    assert "needs a --server" in radobs("mappings", "import", sheet(CODE), "--system", "SNOMED", status=2)
    assert "not in English" in radobs("mappings", "explain", "Kein Nachweis von Erguss und kein Infiltrat.", status=1)
    assert "if the model marks it" in radobs("mappings", "explain", "effusion", "--organ", "pleura")


class Terminology(BaseHTTPRequestHandler):
    """The FHIR server of the other tests has no $validate-code."""

    def do_GET(self):
        asked = urlsplit(self.path)
        known = (asked.path, parse_qs(asked.query)) == ("/CodeSystem/$validate-code", {"url": [LOCAL], "code": ["EFF"]})
        self.send_response(200)
        self.end_headers()
        answer = {"resourceType": "Parameters", "parameter": [{"name": "result", "valueBoolean": known}]}
        self.wfile.write(json.dumps(answer).encode())


def test_codes_that_a_terminology_server_does_not_confirm_are_not_imported(radobs, sheet, ehr):
    assert "is not confirmed" in radobs("mappings", "import", sheet(CODE), "--server", ehr.url, status=1)
    with HTTPServer(("127.0.0.1", 0), Terminology) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        url = f"http://127.0.0.1:{server.server_port}"
        try:
            refused = radobs("mappings", "import", sheet(CODE, f"code,cyst,{LOCAL},C&x"), "--server", url, status=1)
            assert "row 3: C&x is not confirmed" in refused
            assert "Version 1 is in force" in radobs("mappings", "import", sheet(CODE), "--server", url)
        finally:
            server.shutdown()
