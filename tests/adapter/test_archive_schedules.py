"""Cron entries, and the service's part in archive jobs."""

import time
from datetime import UTC, datetime, timedelta

import pytest
from apscheduler.triggers.interval import IntervalTrigger
from pydantic import ValidationError

from adapter import service
from adapter.archive import control, schedules
from adapter.archive import service as archive
from adapter.settings import Settings
from adapter.settings.archive import Schedule
from adapter.store import archive_jobs
from tests.adapter.archive_samples import hl7_file
from tests.adapter.peers import until
from tests.adapter.samples import EFFUSION, oru, states

MONDAY = datetime(2026, 3, 2, tzinfo=UTC)


def at(**later):
    return (MONDAY + timedelta(**later)).timestamp()


@pytest.mark.parametrize(
    ("cron", "days"),
    [("0 2 * * 0", [8, 15]), ("0 2 * * 7", [8, 15]), ("0 2 * * SAT-sun", [7, 8, 14]), ("0 2 * * 1-5/2", [2, 4, 6, 9]),
     ("0 2 3 * fri", [3, 6, 13]), ("0 2 * * */3", [4, 7, 8])],
)  # fmt: skip
def test_days_are_read_as_cron_reads_them(cron, days):
    trigger, moment = Schedule(cron=cron, timezone="UTC").trigger(), MONDAY
    for day in days:
        moment = trigger.get_next_fire_time(None, moment + timedelta(seconds=1))
        assert (moment.day, moment.hour) == (day, 2)


@pytest.mark.parametrize(
    "wrong",
    [{"cron": "0 2 * *"}, {"cron": "61 2 * * *"}, {"cron": "0 2 * * 9"}, {"window": "22:00"}, {"window": "1:00-1:00"}],
)
def test_a_wrong_schedule_is_refused(wrong):
    with pytest.raises(ValidationError):
        Schedule(**{"cron": "0 2 * * *"} | wrong)


def test_each_time_fires_once_also_after_a_restart_and_never_beside_the_last(any_database):
    nightly = Schedule(cron="0 2 * * *", timezone="UTC")

    def fire(**later):
        return schedules.fire(any_database, "nightly", nightly, at(**later))

    assert not fire(hours=1)
    job = fire(hours=2)
    assert not fire(days=1, hours=2)
    control.cancel(any_database, job.id)
    assert not fire(days=1, hours=2, seconds=1)  # a replica
    assert not fire(hours=2)  # one whose clock is behind
    control.cancel(any_database, fire(days=5, hours=12).id)  # back after days
    assert not fire(days=5, hours=13)


def test_a_job_waits_for_its_window(database):
    entry = {"cron": "0 12 * * *", "window": "22:00-6:00", "timezone": "America/New_York"}
    settings = Settings(archive={"schedules": {"night": entry}})
    for days in (-2, 0):
        schedules.fire(database, "night", settings.archive.schedules["night"], at(days=days))
    with database.read() as tx:
        open_hours = [hour for hour in range(24) if schedules.next_job(tx, settings, at(hours=hour), applying=False)]
    assert open_hours == [*range(3, 11)]


def test_apscheduler_fires_once_for_two_replicas(database, monkeypatch):
    settings = Settings(archive={"schedules": {"often": {"cron": "* * * * *"}}})
    monkeypatch.setattr(Schedule, "trigger", lambda _self: IntervalTrigger(seconds=1, start_date=MONDAY))
    with schedules.firing(database, settings), schedules.firing(database, settings):
        until(lambda: control.latest(database))
    assert [job.schedule for job in control.latest(database)] == ["often"]


def test_the_service_catches_up_on_a_schedule_and_applies_it(tmp_path, database, ehr, patient):
    source = hl7_file(tmp_path / "old.hl7", oru(EFFUSION, patient=patient))
    entry = {"cron": "0 2 * * *", "source": str(source), "apply": True}
    settings = Settings(
        data_dir=tmp_path,
        http_port=0,
        feeds={"main": {"port": 0}},
        destinations={"main": {"url": ehr.url}},
        fhir_source={"url": ehr.url, "sweep_seconds": 0},
        archive={"device": "cpu", "schedules": {"nightly": entry}},
    )
    with database.write() as tx:
        archive_jobs.schedule_seen(tx, "nightly", time.time() - 3 * 86400)
    assert not control.service_runs(database)
    with service.running(settings), archive.running(database, settings):
        chart = until(lambda: states(ehr.search("Observation", patient=patient)), 240)
        until(lambda: control.get(database, 1).status == "applied")
        assert control.service_runs(database)
    assert (chart, len(control.latest(database))) == ([(EFFUSION, "preliminary")], 1)
