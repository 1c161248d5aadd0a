"""Metrics, readiness, an absent store and a graceful stop."""

import re
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import count
from pathlib import Path

import httpx
import pytest
from fastapi.testclient import TestClient
from hl7.client import MLLPClient
from prometheus_client.parser import text_string_to_metric_families

from adapter.access import audit
from adapter.intake import Intake
from adapter.messages import browser
from adapter.settings import MAIN, Settings
from adapter.store.browsing import Search
from adapter.store.database import Database
from adapter.web import app
from tests.adapter.peers import HOST, Radobs, until
from tests.adapter.postgres import PostgresServer
from tests.adapter.samples import diagnostic_report, oru
from tests.console.driving import running

RULES = Path(__file__).parents[2] / "deploy/prometheus"
EFFUSION = "There is a small left pleural effusion."


def scraped(client):
    families = text_string_to_metric_families(client.get("/metrics").raise_for_status().text)
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


def test_replicas_agree_on_a_dead_destination(start, postgres_url):
    with socket.socket() as dead:  # bound, and not listening
        dead.bind((HOST, 0))
        ris = {"host": HOST, "port": dead.getsockname()[1]}
        one, other = (start(database_url=postgres_url, api_token="t" * 16, destinations={"ris": ris}) for _ in "12")
        one.send(oru(EFFUSION, patient="SECRET1"), b"MSH|^~\\&|SECRET2")
        first, second = scraped(one.api), scraped(other.api)
        for figures in (first, second):
            assert figures["radobs_feed_messages_total", MAIN] == figures["radobs_feed_last_hour", MAIN] == 2
            assert (figures["radobs_destination_up", "ris"], figures["radobs_destination_backlog", "ris"]) == (0, 1)
            assert figures["radobs_destination_oldest_seconds", "ris"] > 0
        assert "SECRET" not in one.api.get("/metrics").text
        assert set(re.findall(r"radobs_\w+", (RULES / "alerts.yml").read_text())) <= {key[0] for key in first}


@pytest.mark.skipif(not shutil.which("promtool"), reason="there is no promtool on PATH")
def test_promtool_accepts_the_rules(console):
    subprocess.run(["promtool", "check", "rules", RULES / "alerts.yml"], check=True)
    subprocess.run(["promtool", "test", "rules", RULES / "alerts_test.yml"], check=True)
    subprocess.run(["promtool", "check", "metrics"], input=console.api.get("/metrics").content, check=True)


def test_while_the_store_is_away_senders_are_told_to_come_back(tmp_path):
    with PostgresServer() as server, running(tmp_path, database_url=server.start().new_database()) as console:
        probe, senders = console.client(), (console.api, console.machine("sender", "engine"))
        person, body = console.person("viewer"), diagnostic_report(EFFUSION, id="away")
        assert probe.get("/readyz").status_code == 200
        server.stop()
        assert (probe.get("/healthz").status_code, probe.get("/readyz").status_code) == (200, 503)
        for answer in (*(each.post("/fhir/DiagnosticReport", json=body) for each in senders), person.get("/console")):
            assert (answer.status_code, answer.headers["Retry-After"]) == (503, "10")
        server.start()
        assert probe.get("/readyz").status_code == 200
        assert senders[1].post("/fhir/DiagnosticReport", json=body).status_code == 202


def test_a_stopping_service_is_not_ready(database, analyzer):
    web = app.create(database, Intake(database, Settings()), "x" * 16, Settings(), analyzer)
    web.state.stopping.set()
    with TestClient(web) as probe:
        assert (probe.get("/healthz").status_code, probe.get("/readyz").status_code) == (200, 503)


def test_sigterm_under_traffic_loses_nothing_that_was_acknowledged(tmp_path):
    acknowledged = {"HL7": [], "FHIR": []}

    def send_hl7():
        with suppress(OSError), MLLPClient(HOST, service.mllp_port) as sender:
            for name in (f"H{n}" for n in count()):
                if b"MSA|AA" not in sender.send_message(oru(EFFUSION, patient=name, accession=name)):
                    return
                acknowledged["HL7"].append(name)

    def post_fhir():
        with suppress(httpx.TransportError):
            for name in (f"F{n}" for n in count()):
                body = diagnostic_report(EFFUSION, name, id=name)
                service.http.post("/fhir/DiagnosticReport", json=body).raise_for_status()
                acknowledged["FHIR"].append(name)

    with ThreadPoolExecutor() as pool, Radobs(tmp_path, "--threads", 1) as service:
        service.start()
        senders = [pool.submit(send_hl7), pool.submit(post_fhir)]
        until(lambda: min(map(len, acknowledged.values())) >= 5)
        assert service.stop() == 0
        assert [each.result() for each in senders] == [None, None]
    assert "Traceback" not in service.log.read_text()
    with closing(Database(tmp_path / "radobs-data")) as database:
        intake = Intake(database, Settings())
        while intake.step():
            pass
        stored = browser.search(database, audit.operator(), Search(status="read"), 100_000)
    assert {*acknowledged["HL7"], *acknowledged["FHIR"]} <= {each.patients[0] for each in stored}
    assert len({each.reports[0] for each in stored}) == len(stored)
