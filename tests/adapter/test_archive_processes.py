"""The command, its worker processes and Dask's, and what a kill does to them."""

import signal
import subprocess
import sys
from contextlib import ExitStack, closing, contextmanager

import psutil
import pytest
from distributed import Client
from pydantic import SecretStr
from typer.testing import CliRunner

from adapter.access import audit
from adapter.archive import control
from adapter.archive.sources import selection
from adapter.cli import app
from adapter.settings import Settings
from adapter.store.database import Database
from tests.adapter.archive_samples import flat, hl7_file, jsonl_file, run
from tests.adapter.peers import HOST, RADOBS, free_port, until
from tests.adapter.samples import EFFUSION, oru


@contextmanager
def process(*command, folder):
    with (folder / "output.log").open("ab") as log:
        started = subprocess.Popen([*map(str, command)], cwd=folder, stdout=log, stderr=log)
    try:
        yield started
    finally:
        started.kill()
        started.wait()


@pytest.fixture
def archive(tmp_path):
    before = signal.getsignal(signal.SIGTERM)
    yield lambda *words: CliRunner().invoke(app, ["archive", *map(str, words), "--data-dir", str(tmp_path)])
    signal.signal(signal.SIGTERM, before)


def test_a_killed_job_leaves_no_workers_and_resumes_with_no_report_lost_or_doubled(tmp_path, database, archive):
    count, path = 1300, jsonl_file(tmp_path / "old.jsonl", 1300)
    options = ["--data-dir", tmp_path, "--workers", 2, "--device", "cpu"]
    with process(RADOBS, "archive", "run", path, *options, folder=tmp_path) as job:
        workers = until(lambda: len(children := psutil.Process(job.pid).children()) >= 2 and children)
        assert "another job is running" in archive("run", path).output
        until(lambda: flat(database), 240)  # the workers give way to all else on the machine
        job.send_signal(signal.SIGKILL)
    until(lambda: not any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in workers))
    assert 0 < len(flat(database)) < count
    resumed = archive("resume", 1, "--workers", 1)
    assert (resumed.exit_code, "read: 1,300, analysed: 1,300, done before: 0" in resumed.output) == (0, True)
    assert sorted(int(accession) for accession, _ in flat(database)) == [*range(count)]


def test_the_commands(tmp_path, database, archive):
    path = hl7_file(tmp_path / "old.hl7", oru(EFFUSION), oru("", accession="A2"))
    assert "passed over: 2" in archive("run", path, "--since", "2026-03-02").output
    assert "Findings added: 1" in archive("run", path, "--modality", "xr,ct").output
    assert "has no text" in archive("show", 2).output
    assert "A1" in archive("diff", 2, "--reports").output
    assert "effusion" in archive("diff", 2).output
    assert "nothing to apply" in archive("apply", 1).output
    applied = archive("apply", 2)
    assert (applied.exit_code, "radobs serve" in applied.output) == (1, True)
    assert "apply paused" in archive("pause", 2).output
    assert "apply cancelled" in archive("cancel", 2).output
    assert "apply cancelled" in archive("list").output
    logged = [(each.action, each.detail.split(";")[0]) for each in audit.events(database, audit.Search(text="job 2"))]
    assert [*dict.fromkeys(logged)] == [
        *(("change", f"did: {each}") for each in ("cancel", "pause", "apply")),
        ("view", ""),
        ("change", "did: start"),
    ]
    for wrong in (("show", 9), ("apply", 2), ("run", path, "--device", "tpu"), ("run", tmp_path / "none")):
        assert archive(*wrong).exit_code == 2
    assert archive("run", hl7_file(tmp_path / "empty.hl7", oru("", accession="A3"))).exit_code == 1
    assert "PostgreSQL" in archive("run", path, "--scheduler", f"tcp://{HOST}:{free_port()}").output


def test_a_dask_worker_is_killed_in_the_middle_of_a_job(tmp_path, postgres_url, monkeypatch):
    monkeypatch.setattr(selection, "CHUNK_PIECES", 10)
    settings, port = Settings(data_dir=tmp_path, database_url=SecretStr(postgres_url)), free_port()
    dask, address = (sys.executable, "-m", "dask"), f"tcp://{HOST}:{port}"
    local = ("--host", HOST, "--no-dashboard", "--dashboard-address", f"{HOST}:0")
    with ExitStack() as stack:
        stack.enter_context(process(*dask, "scheduler", "--port", port, *local, folder=tmp_path))
        command = (*dask, "worker", address, "--nthreads", 1, "--no-nanny", *local)
        doomed, _ = (stack.enter_context(process(*command, folder=tmp_path)) for _ in range(2))
        with Client(address, timeout=60, set_as_default=False) as client:
            client.wait_for_workers(2, 60)
        database = stack.enter_context(closing(Database(tmp_path, settings.database_url)))

        def watch(job):
            if job.progress.read == 50:
                doomed.kill()
            return True

        job = run(database, settings, jsonl_file(tmp_path / "old.jsonl", 200), watch, scheduler=address)
        assert (job.state, job.reason, job.progress.analysed, doomed.wait(10)) == ("done", None, 200, -signal.SIGKILL)
        assert sorted(int(accession) for accession, _ in flat(database)) == [*range(200)]
        assert control.totals(database, job.id).failed == 0
    assert "effusion" not in (tmp_path / "output.log").read_text()
