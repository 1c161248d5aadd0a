"""Several services on one PostgreSQL, writing to sekmet-fhir."""

import subprocess
import threading
import time
import uuid
from contextlib import ExitStack, closing

import httpx

from adapter import service
from adapter.intake import Intake
from adapter.settings import MAIN, Destination, Feed, Settings
from adapter.store import overview
from adapter.store.database import Database
from tests.adapter.peers import RADOBS, Radobs, until
from tests.adapter.postgres import PASSWORD, PostgresServer
from tests.adapter.samples import EFFUSION, PNEUMOTHORAX, oru, states

TOKEN = "the-same-on-every-replica"


def replica(folder, database_url, ehr):
    (folder / "radobs-data").mkdir(parents=True)
    (folder / "radobs-data/api-token").write_text(TOKEN)
    destination = f"destinations.main = {{url = '{ehr.url}', timeout_seconds = 2}}"
    (folder / "radobs.toml").write_text(f"database_url = '{database_url}'\nthreads = 1\n{destination}")
    return Radobs(folder, "--config", "radobs.toml")


def test_nothing_is_lost_or_doubled_when_a_replica_and_the_database_are_killed(tmp_path, ehr):
    patients = [ehr.put_patient(uuid.uuid4().hex) for _ in range(20)]
    originals = [oru(EFFUSION, patient=each, accession=each) for each in patients]
    corrections = [oru(PNEUMOTHORAX, patient=each, accession=each, status="C", minute=1) for each in patients]
    with ExitStack() as stack:
        postgres = stack.enter_context(PostgresServer()).start()
        first, second = (stack.enter_context(replica(tmp_path / name, postgres.url(), ehr)).start() for name in "ab")
        assert second.send(*originals[:10]) + first.send(*originals[5:]) == ["AA"] * 25
        until(lambda: list(ehr.search("Observation", patient=patients[0])))
        assert "stage runs here" not in second.log.read_text()
        first.stop(kill=True)
        until(second.settled)
        assert second.send(*corrections[:10]) == ["AA"] * 10
        postgres.stop(kill=True)
        assert second.send(corrections[10]) == ["AR"]
        postgres.start()
        assert second.send(*corrections[10:]) == ["AA"] * 10
        until(second.settled)
        assert second.get("/api/problems") == []

        command = [RADOBS, "serve", "--mllp-port", "0", "--http-port", "0"]
        environment = {"RADOBS_DATABASE_URL": postgres.url()}
        stranger = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=60)
        assert "set `api_token`" in stranger.stderr
        assert second.stop() == 0
    for each in patients:
        written = states(ehr.search("Observation", patient=each))
        assert written == [(PNEUMOTHORAX, "preliminary"), (EFFUSION, "entered-in-error")]
    assert PASSWORD not in first.log.read_text() + second.log.read_text() + stranger.stderr


def test_a_successor_waits_for_the_request_of_a_courier_that_lost_its_lock(
    postgres, postgres_url, ehr, patient, tmp_path, monkeypatch, capfd
):
    """The first write hangs until the other replica has the lock, and has had time to send the same."""
    writers, hanging, send = [], threading.Event(), httpx.Client.send

    def hang_once(client, request, **options):
        if request.method != "GET":
            writers.append(client)
            if not hanging.is_set():
                hanging.set()
                until(lambda: "was cut off" in capfd.readouterr().err)
                time.sleep(0.5)
                writers.append("answered")
        return send(client, request, **options)

    destination = Destination(url=ehr.url, writes="single", timeout_seconds=2)
    ports = {"http_port": 0, "feeds": {MAIN: Feed(port=0)}, "threads": 1}
    settings = Settings(data_dir=tmp_path, database_url=postgres_url, destinations={MAIN: destination}, **ports)
    monkeypatch.setattr(httpx.Client, "send", hang_once)
    with (
        service.running(settings),
        service.running(settings),
        closing(Database(tmp_path, settings.database_url)) as own,
    ):

        def delivered():
            with own.read() as tx:
                counts = overview.counts(tx)
            return not counts.queued + counts.waiting

        Intake(own, settings).keep(MAIN, oru(EFFUSION, patient=patient))
        assert hanging.wait(60)
        postgres.disconnect(postgres_url)
        until(delivered)
    assert writers[1] == "answered"
    assert writers[0] not in writers[2:]
    assert states(ehr.search("Observation", patient=patient)) == [(EFFUSION, "preliminary")]
