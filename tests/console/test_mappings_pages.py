"""Changing the mappings in the console, and over its API."""

import threading

import pytest
from playwright.sync_api import expect

from adapter.mapping import scans, versions
from tests.adapter.peers import until
from tests.adapter.result_samples import command
from tests.adapter.samples import EFFUSION, oru
from tests.console.driving import text_of

LOCAL = "urn:oid:2.999.7"
HOME = "/console/mappings"


def fill(page, code):
    page.goto(f"{HOME}/rule")
    for label, typed in (("Key", "pleural effusion"), ("System", LOCAL), ("Code", code)):
        page.locator(f"input[name={label.lower()}]").fill(typed)


def press(page, name):
    page.get_by_role("button", name=name).first.click()


def codes(console):
    return [rule.code for rule in versions.stored(console.database).rules]


def test_a_rule_is_previewed_saved_remapped_and_rolled_back(start, open_page):
    console = start()
    console.send(oru(EFFUSION))
    page = open_page(console)
    page.on("dialog", lambda dialog: dialog.accept())
    fill(page, "<b>EFF-1")
    press(page, "Preview")
    expect(page.locator("#effects")).to_contain_text(f"{LOCAL}|<b>EFF-1", timeout=30_000)
    assert codes(console) == []
    press(page, "Save as version 1")
    page.get_by_role("link", name="Past reports").click()
    assert "EFF-1" not in console.api.get("/fhir/Observation").text
    press(page, "Remap past reports")
    until(lambda: "EFF-1" in console.api.get("/fhir/Observation").text)

    page.goto(f"{HOME}/history")
    press(page, "Roll back to this")
    expect(page.get_by_role("region", name="Your change")).to_contain_text("Dropped")
    press(page, "Save as version 2")
    expect(page.get_by_role("status")).to_contain_text("Version 2 is in force")
    assert codes(console) == []
    changes = [what for who, _, what in console.audited(action="change") if who == "admin"]
    assert changes == ["mappings version 2", "past reports", "mappings version 1"]


def test_the_second_of_two_admins_sees_the_first_ones_change_and_both_are_kept(start, open_page):
    console = start()
    page = open_page(console)
    fill(page, "MINE")
    press(page, "Preview")
    theirs = {"add": [{"key": "pneumothorax", "system": LOCAL, "code": "THEIRS"}]}
    assert console.api.post("/api/mappings/rules?base=0", json=theirs).json()["version"] == 1
    assert console.api.post("/api/mappings/rules?base=0", json=theirs).status_code == 409
    press(page, "Save as version 1")
    expect(page.get_by_role("region", name="Their change")).to_contain_text("THEIRS")
    assert codes(console) == ["THEIRS"]
    press(page, "Save as version 2")
    page.get_by_role("row", name="MINE").get_by_role("link", name="Edit").click()
    page.locator("input[name=system]").fill("urn:oid:2.999.8")
    press(page, "Preview")
    press(page, "Save as version 3")
    expect(page.get_by_role("row", name="MINE")).to_contain_text("2.999.8")
    assert codes(console) == ["THEIRS", "MINE"]

    command(console.settings.data_dir, "mappings rollback")
    who, _, what = console.audited(action="change")[0]
    assert (who[:4], what) == ("cli:", "mappings version 4")
    for form in ("xlsx", "csv"):
        file = {"file": (f"site.{form}", console.api.get(f"/api/mappings/export?format={form}").content)}
        assert console.api.post("/api/mappings/import?base=4&replace=true", files=file).json()["differences"] == []


def test_map_this_takes_a_phrase_off_the_worklist(start, open_page):
    console = start()
    codeless = [{"action": "remove", "key": "pleural_effusion", "system": each} for each in ("SNOMED", "RadLex")]
    console.api.post("/api/mappings/rules?base=0", json={"add": codeless}).raise_for_status()
    console.send(oru(EFFUSION))
    page = open_page(console)
    page.goto(f"{HOME}/unmapped")
    page.get_by_role("link", name="Map this").click()
    page.locator("input[name=system]").fill(LOCAL)
    page.locator("input[name=code]").fill("EFF-1")
    press(page, "Preview")
    press(page, "Save as version 2")
    page.get_by_role("link", name="Unmapped").click()
    expect(page.get_by_text("Nothing is unmapped")).to_be_visible(timeout=30_000)


def test_a_file_with_problems_names_each_row_and_changes_nothing(console, admin):
    content = b"key;system;code\npneumothorax;SNOMED;1.21729E+09\nnothing;urn:oid:2.999.7;X\n"
    answer = admin.submit(f"{HOME}/upload", files={"file": ("site.csv", content)}, base=0)
    assert answer.status_code == 400
    assert "site.csv, row 2: Excel turned" in text_of(answer)
    assert "site.csv, row 3: unknown concept" in text_of(answer)
    sound = admin.submit(f"{HOME}/upload", files={"file": ("site.csv", b"action,key\nsuppress,cyst\n")}, base=0)
    assert "also covers: arachnoid_cyst" in text_of(sound)
    assert admin.submit(f"{HOME}/save", draft="abc").status_code == 400
    assert versions.stored(console.database).number == 0


@pytest.mark.parametrize("action", ["rule", "delete", "upload", "rollback", "save", "remap"])
def test_only_an_admin_changes_mappings(reviewer, action):
    assert reviewer.submit(f"{HOME}/{action}", base=0).status_code == 403


def test_a_viewer_searches_the_codes(viewer):
    found = viewer.submit("/console/search", _to=f"{HOME}/keys", search="Pleural effusion")
    assert "pleural_effusion concept" in text_of(found, "tbody tr:first-child")
    assert "Add a rule" not in text_of(found)


def test_a_page_that_follows_a_scan_is_one_view_and_keeps_no_session_alive(start, open_page, monkeypatch):
    console, go_on = start(), threading.Event()
    monkeypatch.setattr(scans, "PATIENCE", 0)
    monkeypatch.setattr("adapter.mapping.worklist.unmapped", lambda *_: go_on.wait(30) and [])
    monkeypatch.setattr("adapter.access.sessions.NOTE_USE_EVERY", 0)
    page, uses = open_page(console, "viewer"), []
    page.goto(f"{HOME}/unmapped")
    monkeypatch.setattr("adapter.store.sessions.note_use", lambda *given: uses.append(given))
    with page.expect_response(f"**{HOME}/unmapped"):
        pass
    assert (console.audited(text="unmapped"), uses) == ([("viewer", "view", "unmapped phrases")], [])
    go_on.set()
    expect(page.get_by_text("Nothing is unmapped")).to_be_visible(timeout=30_000)
    assert len(console.audited(text="unmapped")) == 2


def test_a_long_scan_holds_up_no_request_and_gives_way_to_the_next(any_database, monkeypatch):
    monkeypatch.setattr(scans, "PATIENCE", 0)
    go_on = threading.Event()

    def work(watch):
        watch(1, "partly")
        go_on.wait(30)
        watch(2, "wholly")
        return "wholly"

    first = scans.ensure(any_database, "draft", "a", work)
    until(lambda: first.found == "partly")
    assert scans.ensure(any_database, "draft", "a", work) is first
    second = scans.ensure(any_database, "draft", "b", work)
    go_on.set()
    until(lambda: first.ended and second.ended)
    assert (first.problem, second.problem, second.found) == ("another took its place", None, "wholly")
