"""The disk of the SQLite store and the log fills up, and is cleared again."""

import resource
import subprocess
from contextlib import contextmanager, suppress

import pytest

from adapter.errors import StoreError
from adapter.intake import Intake
from adapter.planner import Planner
from adapter.settings import MAIN, Settings
from adapter.store import overview, reports
from benchmarks.faults.record import differences, record
from benchmarks.faults.site import site
from benchmarks.faults.traffic import traffic
from tests.adapter.peers import Radobs, until
from tests.adapter.samples import EFFUSION, oru

MESSAGES = traffic(150, seed=2)
ROOM = 600_000  # bytes, so that the disk fills in the middle of the work


@pytest.fixture
def disk(tmp_path):
    folder = tmp_path / "radobs"
    folder.mkdir()
    mounted = not subprocess.run(f"mount -t tmpfs -o size=32m tmpfs '{folder}'", shell=True, check=False).returncode
    yield folder
    if mounted:
        subprocess.run(["umount", folder], check=True)


@contextmanager
def nearly_full(service):
    """Where mounting is not allowed, the system refuses to let the store's files grow."""
    if service.folder.is_mount():
        with (ballast := service.folder / "ballast").open("wb", buffering=0) as file:
            with suppress(OSError):
                while True:
                    file.write(bytes(1 << 20))
            file.truncate(file.tell() - ROOM)
        yield
        ballast.unlink()
    else:
        size = (service.folder / "radobs-data/radobs.sqlite3-wal").stat().st_size
        before = resource.prlimit(service.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(service.pid, resource.RLIMIT_FSIZE, (size + ROOM, before[1]))
        yield
        resource.prlimit(service.pid, resource.RLIMIT_FSIZE, before)


def test_nothing_unsaved_is_acknowledged_and_the_service_recovers_by_itself(tmp_path, disk):
    with site(tmp_path) as place:
        with nearly_full(place.service):
            refused = [each for each in MESSAGES if not place.offer(each)]
            assert place.service.get("/api/status")["messages"] == len(MESSAGES) - len(refused) > 0
            by_mllp, by_hook = (next(each for each in refused if each.by_hook == way) for way in (False, True))
            assert place.service.send(by_mllp.body) == ["AR"]
            answer = place.service.http.post("/fhir/DiagnosticReport", content=by_hook.body)
            assert answer.status_code == 503
        assert all(place.offer(each) for each in refused)
        place.settle()
        held = record(place.ehr)
        assert differences(held, held, MESSAGES) == []
        assert place.service.get("/api/problems") == []
        assert place.leaks() == []


def test_the_service_runs_on_if_it_cannot_write_the_link_that_makes_an_admin(tmp_path):
    (tmp_path / "radobs-data/setup-link").mkdir(parents=True)  # writing it fails, as on a full disk
    with Radobs(tmp_path) as service:
        service.start()
        until(lambda: "no link to make an admin" in service.log.read_text(), 10)
        assert service.send(oru(EFFUSION)) == ["AA"]


def test_a_report_is_not_parked_for_a_disk_that_was_full_for_a_moment(database, analyzer, monkeypatch):
    """There is no room for its findings, but there would be for a note that it failed."""
    settings, save = Settings(), reports.save_analysis
    intake, planner = Intake(database, settings), Planner(database, settings, analyzer)
    intake.keep(MAIN, oru(EFFUSION))
    intake.step()

    def overfill(tx, *_):
        tx.exec_driver_sql("PRAGMA max_page_count = 1")
        tx.exec_driver_sql("CREATE TABLE ballast AS SELECT zeroblob(1000000)")

    monkeypatch.setattr(reports, "save_analysis", overfill)
    with database.exclusive("planner"), pytest.raises(StoreError):
        planner.step()
    monkeypatch.setattr(reports, "save_analysis", save)
    database.close()  # the limit ends with its connection
    with database.exclusive("planner"):
        assert planner.step()
    with database.read() as tx:
        assert overview.problems(tx, 10) == []
