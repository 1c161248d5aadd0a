"""The report page, the queue and "Try it"."""

import json
import uuid

from msgspec.structs import replace
from typer.testing import CliRunner

from adapter.cli import app
from adapter.review import trying
from adapter.store import archive_jobs, staging
from nlp.analysis import Recommendation, Triplet
from nlp.analyzer import Analyzer
from tests.adapter.peers import until
from tests.adapter.samples import EFFUSION, PNEUMOTHORAX, diagnostic_report, oru, states
from tests.console.driving import text_of


def sent(console, *lines, accession=None, **more):
    """The id of a new report, which has a critical finding."""
    accession = accession or uuid.uuid4().hex
    console.send(oru(PNEUMOTHORAX, *lines, accession=accession, **more))
    queue = console.api.get("/api/review/queue", params={"limit": 1000}).json()
    return next(each["report_id"] for each in queue if each["accession"] == accession)


def _effects(console):
    with console.database.read() as tx:
        (change,) = archive_jobs.changes_after(tx, 1, "", 10)
    return [(each.action, each.finding) for each in change.effects]


def test_a_reviewer_works_through_the_queue_in_a_browser(start, open_page, ehr, patient):
    console = start(destinations={"ehr": {"url": ehr.url}})
    page = open_page(console, "reviewer")
    page.goto("/console/review")
    assert page.get_by_text("Nothing waits").is_visible()
    sent(console, EFFUSION, "<script>alert(1)</script>", patient=patient)
    page.reload()
    page.get_by_role("link", name="Pneumothorax").click()
    assert "<script>alert(1)</script>" in page.locator(".report").inner_text()
    first, second = (page.locator("article", has_text=name) for name in ("Pneumothorax", "Pleural effusion"))
    first.get_by_role("button", name="Confirm").click()
    first.locator("summary").click()
    first.get_by_label("Size").fill("large")
    first.get_by_label("Change").select_option("new")
    first.get_by_role("button", name="Save correction").click()
    assert "size cannot be read" in page.get_by_role("alert").inner_text()
    first.get_by_label("Size").fill("2 cm")
    first.get_by_role("button", name="Save correction").click()
    assert "change indeterminate → new; size none → 20 mm" in first.inner_text()
    second.get_by_role("button", name="Reject").click()
    assert page.locator(".report .rejected").inner_text() == "pleural effusion"
    wanted = [(PNEUMOTHORAX, "corrected"), (EFFUSION, "entered-in-error")]
    until(lambda: states(ehr.search("Observation", subject=f"Patient/{patient}")) == wanted)
    page.get_by_role("link", name="Review", exact=True).click()
    assert page.get_by_text("Nothing waits").is_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download training data").click()
    assert EFFUSION in download.value.path().read_text()
    assert ("reviewer", "export", "training data") in console.audited()


def test_roles_conflicts_and_the_api(console, viewer, reviewer):
    report = sent(console)
    (finding,) = viewer.get(f"/api/reports/{report}").json()["analysis"]["findings"]
    path, version = f"/reports/{report}/findings/{finding['id']}", finding["version"]
    assert "Confirm" not in text_of(viewer.get(f"/console/reports/{report}"))
    assert viewer.submit(f"/console{path}", action="confirm", version=version).status_code == 403
    assert viewer.get("/api/review/training").status_code == 403
    given = {"action": "correct", "version": version, "changes": {"side": None}}
    (now,) = console.api.post(f"/api{path}/review", json=given).json()["analysis"]["findings"]
    assert (now["side"], now["certainty"], now["status"]) == (None, "present", "final")
    assert console.api.post(f"/api{path}/review", json=given).status_code == 409
    late = reviewer.submit(f"/console{path}", action="reject", version=version)
    assert (late.status_code, "has corrected this finding" in text_of(late, ".notice")) == (409, True)
    assert {action for _, action, _ in console.audited(text=f"report {report}")} == {"view", "change"}
    assert viewer.get("/console/reports/nothing").status_code == 404


def test_an_archive_that_was_not_applied_opens_read_only(start, tmp_path):
    console = start()
    (tmp_path / "old.hl7").write_bytes(oru(EFFUSION))
    words = ["archive", "run", str(tmp_path / "old.hl7"), "--data-dir", str(console.settings.data_dir)]
    assert CliRunner().invoke(app, [*words, "--workers", "1"]).exit_code == 0
    with console.database.read() as tx:
        (report,) = staging.outdated(tx, "another", "", 2, live=False)
    shown = text_of(console.person("reviewer").get(f"/console/reports/{report}"))
    assert ("Pleural effusion" in shown, "has not been applied" in shown, "Confirm" in shown) == (True, True, False)
    given = {"action": "confirm", "version": "1"}
    assert console.api.post(f"/api/reports/{report}/findings/1/review", json=given).status_code == 409


def test_an_archive_that_is_applied_keeps_the_reviews(start, tmp_path):
    console = start()
    report = sent(console, accession="A7")
    (finding,) = console.api.get(f"/api/reports/{report}").json()["analysis"]["findings"]
    given = {"action": "reject", "version": finding["version"]}
    console.api.post(f"/api/reports/{report}/findings/{finding['id']}/review", json=given).raise_for_status()
    (tmp_path / "old.hl7").write_bytes(oru(PNEUMOTHORAX, EFFUSION, accession="A7", status="C", minute=5))
    changed = None
    for words in (["run", str(tmp_path / "old.hl7"), "--workers", "1"], ["apply", "1"]):
        done = CliRunner().invoke(app, ["archive", *words, "--data-dir", str(console.settings.data_dir)])
        assert done.exit_code == 0, done.output
        changed = changed or _effects(console)
    assert changed == [("added", "Pleural effusion")]

    def statuses():
        return [each["status"] for each in console.api.get(f"/api/reports/{report}").json()["analysis"]["findings"]]

    until(lambda: statuses() == ["entered-in-error", "preliminary"])


def test_recommendations_scores_and_triplets_are_shown(start, monkeypatch):
    text, words = f"{EFFUSION} Lung-RADS 2. Repeat CT in 3 months.", "Repeat CT in 3 months"
    at = text.index(words)
    asked = Recommendation(
        start=at, end=at + len(words), text=words, interval_months=(3, 3), mentions=(0,), findings=(0,)
    )
    more = {
        "recommendations": (asked,),
        "triplets": (Triplet(primary="肝", value="增大", start=0, end=2, sentence=(0, 2)),),
    }
    console, analyze = start(), Analyzer.analyze
    monkeypatch.setattr(Analyzer, "analyze", lambda *given: [replace(each, **more) for each in analyze(*given)])
    answer = console.person("viewer").submit("/console/try", text=oru(text).decode())
    assert text_of(answer, ".report .asked") == f"Lung-RADS 2 {words}"
    assert all(each in text_of(answer) for each in ("due 2026-06-01 For Pleural effusion", "肝 — — 增大"))


def test_trying_stores_nothing(console, viewer):
    before = console.api.get("/api/status").json()
    message = oru(PNEUMOTHORAX).decode().replace("\r", "\r\n")  # as a browser sends it
    for text in (PNEUMOTHORAX, message, json.dumps(diagnostic_report(PNEUMOTHORAX), indent=2)):
        answer = viewer.submit("/console/try", text=text)
        assert text_of(answer, ".report .present") == "pneumothorax"
        assert "Observation" in text_of(answer, ".resource summary")
    assert console.api.get("/api/status").json() == before
    assert "No findings were read" in text_of(viewer.submit("/console/try", text='{"resourceType": '))
    assert "Paste a report" in text_of(viewer.submit("/console/try", text=" "), ".notice")
    assert console.api.post("/api/try", json={"text": "x" * (trying.LONGEST + 1)}).status_code == 413
    assert console.api.post("/api/try", json={"text": message * 11}).status_code == 400
