"""The message browser, the overview and replay."""

import json
import random
import time
from datetime import date, datetime, timedelta

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import select, update
from typer.testing import CliRunner

from adapter import monitoring
from adapter.access import audit
from adapter.cli import app
from adapter.intake import Intake
from adapter.messages import browser, content
from adapter.settings import HOOK, MAIN, Settings
from adapter.store import browsing, inbox
from adapter.store.browsing import Search
from adapter.store.schema import core, messages, resources
from tests.adapter.samples import diagnostic_report, oru
from tests.console.driving import text_of

EFFUSION, CLEAR = "There is a small left pleural effusion.", "No pleural effusion."
WHO = audit.operator()


def found(database, **filters):
    return [each.id for each in browser.search(database, WHO, Search(**filters), 100)]


def replay(database, **filters):
    wanted = Search(**filters)
    return browser.replay(database, WHO, wanted, browser.replayable(database, wanted))


def held(database):
    with database.read() as tx:
        return tx.execute(select(resources.c.id, resources.c.digest, resources.c.sent).order_by("number")).all()


@pytest.fixture
def traffic(any_url, stages, patient):
    """Messages 1 and 2 are delivered, 3 and 4 wait for their patients, 5 is skipped, 6 parked and 7 refused."""
    stages.send(oru(EFFUSION, patient=patient, accession="Ä1"))
    stages.send(oru(CLEAR, patient=patient, accession="Ä1", status="C", minute=5))
    stages.send(*(oru(EFFUSION, patient=f"GHOST{n}", accession=f"G{n}") for n in (1, 2)))
    stages.send(oru("7.1", patient="LAB1", accession="L1").replace(b"|RAD|", b"|LAB|"), b"100%_wrong")
    stages.intake.keep(MAIN, b"MSH|half", "it was cut off")
    return stages


def test_each_filter(traffic, patient):
    database, today = traffic.database, datetime.now().astimezone().date()
    assert found(database) == [7, 6, 5, 4, 3, 2, 1]
    assert found(database, patient=patient.upper()) == found(database, accession=" ä1") == [2, 1]
    assert found(database, patient="lab1") == found(database, accession="L1") == [5]
    assert found(database, patient="GHOST") == found(database, error="%") == found(database, feed=HOOK) == []
    by_status = {"read": [2, 1], "undelivered": [4, 3], "skipped": [5], "parked": [6], "refused": [7], "queued": []}
    for status, ids in by_status.items():
        listed = browser.search(database, WHO, Search(status=status), 100)
        assert [(each.id, each.status) for each in listed] == [(each, status) for each in ids]
    assert (found(database, error="ghost2"), found(database, error="NOT an…message")) == ([4], [6])
    assert len(found(database, since=today - timedelta(1), until=today)) == 7
    assert found(database, since=today + timedelta(1)) == found(database, until=date.min) == []


def test_pages_follow_each_other_whatever_the_clock_did(any_database):
    rng = random.Random(7)
    with any_database.write() as tx:
        times = {inbox.add(tx, MAIN, b"%d" % n, now := rng.randrange(4)): now for n in range(40)}
        seen = []
        while page := browsing.find(tx, Search(), 3, seen[-1] if seen else None):
            seen += [each.id for each in page]
    assert seen == sorted((each for each in times if times[each]), key=lambda each: (times[each], each), reverse=True)


def test_a_replay_changes_nothing_that_is_right(traffic, monkeypatch):
    before, rng = held(traffic.database), random.Random(1)
    for message in rng.choices([1, 2], k=4):
        assert replay(traffic.database, id=message) == 1
        traffic.send()
    monkeypatch.setattr(browser, "BATCH", 4)
    assert replay(traffic.database) == 6
    assert replay(traffic.database) == 0
    traffic.send()
    assert held(traffic.database) == before
    (report,) = browser.opened(traffic.database, WHO, Settings(), 1).reports
    assert [(each.message, each.current) for each in report.versions] == [(2, True), (1, False)]
    assert [(each.destination, each.state, bool(each.delivered)) for each in report.deliveries] == [
        (MAIN, "delivered", True)
    ]


@pytest.mark.parametrize("feeds", [{"other": {}}, {MAIN: {"never": {"MSH-4": ["HOSP"]}}}])
def test_a_correction_that_no_longer_reads_does_not_bring_older_text_back(stages, patient, feeds):
    stages.send(oru(EFFUSION, patient=patient), oru(CLEAR, patient=patient, status="C", minute=5))
    before, stages.intake = held(stages.database), Intake(stages.database, Settings(feeds=feeds))
    replay(stages.database, id=2)
    stages.send()
    assert found(stages.database, status="read") == [1]
    assert held(stages.database) == before


def test_a_replay_tries_a_failed_delivery_again(stages, ehr):
    stages.send(oru(EFFUSION, patient="LATE7"))
    ehr.put_patient("LATE7")
    assert replay(stages.database, status="undelivered") == 1
    stages.send()
    assert found(stages.database, status="read") == [1]
    assert list(ehr.search("Observation", patient="LATE7"))


def test_a_message_purged_while_it_is_queued_keeps_its_version(stages, patient):
    stages.send(oru(EFFUSION, patient=patient))
    replay(stages.database)
    with stages.database.write() as tx:
        tx.execute(update(messages).values(raw=b""))
    stages.send()
    assert browser.opened(stages.database, WHO, Settings(), 1).reports
    assert found(stages.database, status="purged") == [1]


def test_flows_and_causes(traffic):
    settings = Settings(destinations={MAIN: traffic.server.settings})
    with traffic.database.write() as tx:
        tx.execute(update(messages).filter_by(id=1).values(received=time.time() - 2.5 * 3600))
        tx.execute(update(core.outbox).values(due=None))
    state = monitoring.snapshot(traffic.database, settings)
    feed, ehr = state.feeds[MAIN], state.destinations[MAIN]
    assert (feed.hourly[-4:], feed.parked, feed.error, state.received) == ([0, 1, 0, 6], 2, "it was cut off", {MAIN: 7})
    assert (ehr.hourly[-1], ehr.backlog, ehr.parked, ehr.down, state.parked) == (1, 0, 2, False, 4)
    causes = monitoring.causes(traffic.database)
    assert found(traffic.database, error=causes[0].reason) == [4, 3]
    assert [each.count for each in causes] == [len(found(traffic.database, error=each.reason)) for each in causes]


def test_the_migration_fills_from_what_is_stored(traffic, tmp_path):
    filled = (core.message_names, core.tallies, core.deliveries)
    with traffic.database.write() as tx:
        for table in filled:
            table.drop(tx)
        for index in ("messages_received_id", "messages_feed_received_state", "messages_state_received_feed"):
            tx.exec_driver_sql(f"DROP INDEX ix_{index}")
        tx.exec_driver_sql("DROP INDEX ix_outbox_report_id")
        tx.exec_driver_sql("DROP FUNCTION delivered CASCADE" if traffic.database.shared else "DROP TRIGGER delivered")
        config = Config(attributes={"connection": tx})
        config.set_main_option("script_location", "adapter.store:migrations")
        command.stamp(config, "0006")
        command.upgrade(config, "0007")
    assert (found(traffic.database, accession="ä1"), found(traffic.database, patient="ghost1")) == ([2, 1], [3])
    state = monitoring.snapshot(traffic.database, Settings(destinations={MAIN: traffic.server.settings}))
    assert (state.received, state.destinations[MAIN].hourly[-1]) == ({MAIN: 7}, 1)


def test_content_is_readable_and_bounded():
    shown = content.readable(oru(r"A \T\ B", "^AP^PDF^Base64^" + "QUJD" * 500_000), None)
    fields = {(each.name, field.number): field for each in shown.segments[:4] for field in each.fields}
    assert (fields["PID", 5].title, fields["OBX", 5].value, fields["MSH", 2].value) == (
        "Patient name",
        "A & B",
        "^~\\&",
    )
    assert shown.cut
    assert "[1,999,960 characters cut]" in shown.text
    assert content.readable(oru(CLEAR), None).text == oru(CLEAR).decode().strip().replace("\r", "\n")
    assert content.readable(b'{"a":1}', None).text == '{\n  "a": 1\n}'
    rng = random.Random(3)
    for _ in range(200):
        damaged = bytes(rng.randrange(256) if rng.random() < 0.03 else byte for byte in oru(CLEAR))
        assert content.readable(damaged, None).text
    assert len(content.readable(oru(*["line"] * 20_000), None).segments) == content.MAX_SEGMENTS


def test_the_api(console):
    console.send(oru(CLEAR, patient="API7", accession="API7"))
    console.api.post("/fhir/DiagnosticReport", json=diagnostic_report(CLEAR, "API7", id="api7"))
    console.send()
    hook, hl7 = console.api.get("/api/messages", params={"patient": "api7"}).json()
    assert (hook["feed"], hl7["accessions"]) == (HOOK, ["API7"])
    assert console.api.get(f"/api/messages/{hl7['id']}/detail").json()["content"]["segments"][1]["name"] == "PID"
    counted = console.api.post("/api/messages/replay", params={"patient": "api7"}).json()
    assert counted == {"count": 2, "up_to": hook["id"], "queued": 0}
    console.send(oru(CLEAR, patient="API7", accession="API8"))
    assert console.api.post("/api/messages/replay", params={"patient": "api7", "count": 2}).status_code == 409
    assert console.api.post("/api/messages/replay", params={"patient": "api7", **counted}).json()["queued"] == 2
    assert console.audited(action="change", text="patient: api7")
    assert console.api.get("/api/messages/99999/detail").status_code == 404


def test_a_purged_message_shows_as_such_and_is_not_replayed(console, admin):
    console.send(oru(CLEAR, patient="PURGED7", accession="PURGED7"))
    (message,) = found(console.database, patient="PURGED7")
    with console.database.write() as tx:
        tx.execute(update(messages).filter_by(id=message).values(raw=b"", state="purged"))
    shown = admin.get(f"/console/messages/{message}")
    assert "The content was purged" in text_of(shown)
    assert not text_of(shown, ".heading .button")
    assert console.api.get(f"/api/messages/{message}").status_code == 410
    assert console.api.post(f"/api/messages/{message}/replay").status_code == 409
    assert replay(console.database, patient="PURGED7") == 0


def test_the_commands(stages, patient, tmp_path, monkeypatch):
    def run(*words, typed=None):
        return CliRunner().invoke(app, [*words, "--data-dir", str(tmp_path)], input=typed)

    stages.send(sent := oru(CLEAR + "\x1b[2J", patient=patient), b"junk")
    assert patient in run("messages", "search", "--status", "read").output
    assert [each["id"] for each in json.loads(run("messages", "search", "--error", "hl7", "--json").output)] == [2]
    shown = run("messages", "show", "1").output
    assert (CLEAR in shown, "current" in shown, "\x1b" in shown) == (True, True, False)
    assert run("messages", "show", "1", "--raw").stdout_bytes == sent
    assert run("messages", "show", "3").exit_code == run("messages", "replay", "3").exit_code == 2
    assert "Replay 2 " in run("messages", "replay", typed="n\n").output
    assert found(stages.database, status="queued") == []
    assert run("retry").output == run("messages", "replay", "--yes").output == "queued: 1\n"
    changes = audit.events(stages.database, audit.Search(action="change"))
    assert [(each.actor, each.what) for each in changes] == [(WHO.name, "message 1"), (WHO.name, "queues")]
    stages.send()
    monkeypatch.setattr(browser, "MOST", 1)
    assert "choose fewer days" in run("messages", "replay", "--yes").output


def test_from_a_cause_to_its_replay_in_a_browser(start, open_page):
    console, markup = start(), "<img src=x onerror=alert(1)>"
    page = open_page(console)
    page.goto("/console")
    assert "nothing is stuck" in page.inner_text("main")
    console.send(*(oru(markup, patient=f"W{n}^^^NOWHERE", accession=f"W{n}") for n in range(3)))
    page.get_by_role("link", name="Refresh").click()
    page.locator("#parked a").click()
    page.get_by_role("link", name="Replay this search").click()
    assert page.inner_text("h1") == "Replay 3 messages?"
    page.get_by_role("button", name="Replay 3").click()
    assert "Queued 3" in page.inner_text(".notice")
    console.send()
    page.get_by_label("Patient").fill("w1")
    page.get_by_role("button", name="Search").click()
    page.get_by_role("link", name="#2").click()
    page.locator("summary", has_text="OBX").click()
    assert markup in page.inner_text("details[open] dl")
    assert page.get_by_role("link", name="Text and findings").get_attribute("href").startswith("/console/reports/")
    page.get_by_role("button", name="Replay").click()
    assert page.get_by_text("Queued to be read again").is_visible()
    assert "Replay" not in text_of(console.person("viewer").get("/console/messages/1"))


def test_a_critical_finding_leads_the_overview_while_it_is_open(start, any_url):
    console = start(database_url=any_url)
    console.send(oru("There is a new large right pneumothorax.", patient="CRIT1"), oru(CLEAR, accession="A2"))
    first = text_of(console.api.get("/console/overview"), ".heading + *")
    assert first.startswith("1 open critical finding")
    assert "Pneumothorax, right" in first
    assert "CRIT1" in first
    console.send(oru("No pneumothorax.", patient="CRIT1", status="C", minute=5))
    assert console.api.get("/api/overview").json()["critical"] == {"total": 0, "rows": []}
