"""What must hold from one page to the next."""

import csv
import io
import time

from bs4 import BeautifulSoup
from typer.testing import CliRunner

from adapter import retention
from adapter.cli import app
from adapter.settings.retention import Retention
from tests.adapter.samples import EFFUSION, PNEUMOTHORAX, oru
from tests.console.driving import text_of

MARKUP = '=1+1<b id="planted">'
NODULE = "There is a 12 mm nodule in the right upper lobe."


def links(answer, within="main"):
    found = BeautifulSoup(answer.text, "html.parser").select(f"{within} a[href^='/console']")
    return [(each.get_text(" ", strip=True), each["href"].partition("#")[0]) for each in found]


def follow(client, answer, label):
    return client.get(dict(links(answer))[label])


def report_of(console, accession):
    (message,) = console.api.get("/api/messages", params={"accession": accession}).json()
    return f"/console/reports/{message['reports'][0]}"


def purge(console):
    retention.run(console.database, Retention(text_days=1), retention.SERVICE, time.time() + 2 * retention.DAY)


def crawl(client):
    """Each path that links lead to, with the first answer that it gave. A `?` ends those that had a query."""
    answers, waiting = {}, ["/console/overview"]
    for address in waiting:
        if (path := "".join(address.partition("?")[:2])) not in answers:
            answers[path] = answer = client.get(address)
            assert answer.status_code == 200, path
            if "Content-Disposition" not in answer.headers:
                waiting += [href for _, href in links(answer, "body")]
    return answers


def test_every_link_works_and_text_stays_text_before_and_after_a_purge(start):
    console = start()
    lines = (PNEUMOTHORAX, NODULE, "Told to Zwiebelmann. Follow-up chest CT in 3 months is recommended.")
    console.send(oru(*lines, patient=MARKUP, accession=MARKUP))
    report = report_of(console, MARKUP)
    answers = crawl(console.person("admin"))
    assert {report, "/console/messages/1", "/console/follow-up/timelines/download?"} <= answers.keys()
    for path, answer in answers.items():
        if "text/html" in answer.headers["Content-Type"]:
            assert "<b id=" not in answer.text, path
        elif "text/csv" in answer.headers["Content-Type"]:
            assert not [cell for row in csv.reader(io.StringIO(answer.text)) for cell in row if cell[:1] == "="]
    assert "Zwiebelmann" in answers[report].text

    purge(console)
    answers = crawl(console.person("viewer"))
    assert not [path for path, answer in answers.items() if "Zwiebelmann" in answer.text]
    assert all(words in text_of(answers[report]) for words in ("The text was purged", "Observation Pneumothorax"))


def test_purged_reports_say_so_and_promise_no_remap(start, tmp_path, monkeypatch):
    console = start()
    console.send(oru(EFFUSION, accession="LIVE"))
    (tmp_path / "old.hl7").write_bytes(oru(EFFUSION, accession="OLD"))
    words = ["archive", "run", str(tmp_path / "old.hl7"), "--data-dir", str(console.settings.data_dir)]
    assert CliRunner().invoke(app, [*words, "--workers", "1"]).exit_code == 0
    monkeypatch.setattr("adapter.store.results.coded_with", lambda *_: "earlier")
    assert "next remap" in text_of(console.api.get(report_of(console, "LIVE")))
    purge(console)
    assert "next remap" not in text_of(console.api.get(report_of(console, "LIVE")))
    assert "text was purged" in text_of(follow(console.api, console.api.get("/console/archive/1/diff"), "OLD"))


def test_a_report_leads_to_its_messages_its_timelines_and_each_other_that_waits(start, any_url):
    console = start(database_url=any_url)
    console.send(*(oru(PNEUMOTHORAX, NODULE, patient=name, accession=name) for name in ("R1", "R2", "R3")))
    reviewer = console.person("reviewer")
    answer, seen = reviewer.get(report_of(console, "R1")), []
    assert text_of(follow(reviewer, answer, "Messages"), "tbody .number") == "R1 R1"
    assert "12 mm" in text_of(follow(reviewer, answer, "Timelines"), "tbody")
    for _ in range(3):
        answer = follow(reviewer, answer, "Next to review →")
        seen.append(text_of(answer, ".lead").split()[1])
    assert seen == ["R2", "R3", "R1"]


def test_a_report_says_why_nothing_was_sent(start, ehr):
    console = start(destinations={"ehr": {"url": ehr.url}})
    console.send(
        oru(EFFUSION, accession="EARLY", status="P"),
        oru("检查所见：左侧胸腔少量积液。", accession="ZH"),
        oru(EFFUSION, accession="PARKED", patient="1^^^NOWHERE"),
    )
    early, chinese, parked = (text_of(console.api.get(report_of(console, each))) for each in ("EARLY", "ZH", "PARKED"))
    assert "unsigned = true" in early
    assert "chinese = true" in chinese
    assert ("NOWHERE" in parked, "nothing to send" in parked) == (True, False)


def test_the_overview_and_a_tally_are_audited(start):
    console = start()
    console.send(oru(PNEUMOTHORAX, patient="400120"))
    viewer = console.person("viewer")  # who lands on the overview
    assert console.audited(text="400120") == [("viewer", "view", "overview")]
    viewer.get("/api/cohorts/tally")
    assert console.audited()[0] == ("viewer", "search", "cohort")
