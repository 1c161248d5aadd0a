"""Running and applying archive jobs in the console."""

import pytest
from playwright.sync_api import expect

from adapter.archive import control
from tests.adapter.archive_samples import hl7_file
from tests.adapter.peers import until
from tests.adapter.samples import EFFUSION, PNEUMOTHORAX, oru
from tests.console.driving import text_of

PATIENT = {"timeout": 60_000}


def test_a_job_is_started_paused_resumed_read_and_applied(start, open_page, tmp_path):
    source = hl7_file(tmp_path / "old.hl7", oru(EFFUSION), oru(PNEUMOTHORAX, accession="A2"), oru(accession="A3"))
    console = start(archive={"device": "cpu", "schedules": {"old": {"cron": "0 2 29 2 *", "source": str(source)}}})
    page = open_page(console)
    page.goto("/console/archive")
    expect(page.get_by_role("region", name="Schedules")).to_contain_text("-02-29 02:00")
    with control.own_turn(console.database):  # as if another job were running
        page.get_by_label("Source").select_option("schedule:old")
        page.get_by_role("button", name="Start a job").click()
        page.get_by_role("button", name="Pause").click()
        page.get_by_role("button", name="Resume").click()
        expect(page.locator("#job")).to_contain_text("queued")
    expect(page.locator("#job")).to_contain_text("Nothing has been sent", **PATIENT)
    for tab, shown in (("Diff by finding", "added"), ("Diff by report", "A2"), ("Failures", "old.hl7")):
        page.get_by_role("link", name=tab).click()
        expect(page.get_by_role("region", name=tab)).to_contain_text(shown)
    assert console.api.get("/console/archive/1/diff/download").text.count("added") == 2

    page.get_by_role("link", name="Apply…").click()
    assert not console.api.get("/fhir/Observation").json().get("entry")
    page.get_by_role("button", name="Apply to").click()
    expect(page.locator("#job")).to_contain_text("The service has taken all", **PATIENT)
    until(lambda: len(console.api.get("/fhir/Observation").json().get("entry", ())) == 2)
    assert console.api.post("/api/archive/jobs/1/cancel").status_code == 409
    assert console.audited(action="change").count(("admin", "change", "archive job 1")) == 4


@pytest.mark.parametrize("source", ["{folder}", "{url}/fhir", "fhir", "schedule:none", "./store"])
def test_only_a_configured_source_can_be_read(console, admin, tmp_path, source):
    source = source.format(folder=tmp_path, url=console.url)
    assert "not in the settings" in text_of(admin.submit("/console/archive", source=source))
    assert console.api.post("/api/archive/jobs", json={"source": source}).status_code == 400
    assert console.api.get("/api/archive/jobs").json() == []


def test_only_an_admin_runs_jobs(reviewer):
    assert "Start a job" not in text_of(reviewer.get("/console/archive"))
    assert reviewer.submit("/console/archive", source="store").status_code == 403
    assert reviewer.submit("/console/archive/1/apply").status_code == 403
    assert reviewer.get("/console/archive/99").status_code == 404
