"""Running a job, and applying it through the live stages to a real FHIR server."""

import json
import time
import uuid
from concurrent.futures import Future
from contextlib import closing, contextmanager
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st
from msgspec.structs import replace
from sqlalchemy import update

from adapter.access import audit
from adapter.archive import applier, control, grouping, pools, runner, wording, worker
from adapter.archive.batch import Arrived
from adapter.archive.sources import selection
from adapter.errors import SetupError
from adapter.mapping import remap, versions
from adapter.outbound.fhir_server import FhirServer
from adapter.report import Alias, Report
from adapter.research.cohort import Cohort
from adapter.review.deciding import decide
from adapter.review.opening import open_report
from adapter.settings import MAIN, Destination, Settings
from adapter.store import cohorts, outbox, overview, reports
from adapter.store.schema import analyses
from adapter.store.schema import reports as report_rows
from adapter.store.schema.archive import staged
from mappings import files
from tests.adapter.archive_samples import apply, diff, flat, hl7_file, jsonl_file, run
from tests.adapter.conftest import Stages
from tests.adapter.peers import MRN
from tests.adapter.samples import EFFUSION, PNEUMOTHORAX, diagnostic_report, oru, states

FLUID, AIR = "pleural_effusion", "pneumothorax"


class Site:
    def __init__(self, folder, settings, stages, ehr, patient):
        self.folder, self.settings, self.stages, self.ehr, self.patient = folder, settings, stages, ehr, patient
        self.database = stages.database

    def oru(self, *lines, **fields):
        return oru(*lines, **{"patient": self.patient} | fields)

    def run(self, *messages, **options):
        return run(self.database, self.settings, hl7_file(self.folder / "old.hl7", *messages), **options)

    def apply(self, job):
        return apply(self.database, self.settings, job, self.stages.send)

    def chart(self):
        return states(self.ehr.search("Observation", patient=self.patient))

    def studies(self):
        with self.database.read() as tx:
            return [each.study for each in cohorts.stream(tx, Cohort())]

    def from_archive(self):
        return self.studies()[0].source == "archive"


@pytest.fixture
def site(tmp_path, any_database, any_url, analyzer, ehr, patient, monkeypatch):
    monkeypatch.setattr(runner, "load_analyzer", lambda *_: analyzer)
    destination = Destination(url=ehr.url)
    settings = Settings(data_dir=tmp_path, database_url=any_url, destinations={MAIN: destination})
    with closing(FhirServer(destination)) as server:
        yield Site(tmp_path, settings, Stages(any_database, settings, analyzer, server), ehr, patient)


on_sqlite = pytest.mark.parametrize("any_url", ["sqlite"], indirect=True)


def test_nothing_is_sent_until_apply_which_reuses_the_analysis(site, analyzer, monkeypatch):
    job = site.run(site.oru(EFFUSION), site.oru(PNEUMOTHORAX, status="?"), site.oru("", accession="A2"))
    assert (job.state, job.progress.read, job.progress.analysed) == ("done", 3, 1)
    assert control.totals(site.database, job.id).failed == 2
    assert diff(site.database, job) == [("added", "pleural effusion")]
    site.stages.retry()
    remap.apply(site.database)
    assert (site.chart(), flat(site.database)) == ([], [("A1", FLUID)])

    monkeypatch.setattr(analyzer, "analyze", None)
    again = site.run(site.oru(EFFUSION))
    assert (again.progress.analysed, again.progress.unchanged) == (0, 1)
    assert site.apply(again).status == "applied"
    assert (site.chart(), flat(site.database)) == ([(EFFUSION, "preliminary")], [("A1", FLUID)])
    assert site.from_archive()
    assert site.apply(job).sending.applied == 1
    assert site.chart() == [(EFFUSION, "preliminary")]
    assert control.totals(site.database, site.run(site.oru(EFFUSION)).id).reports == 0


def test_a_live_report_changes_only_on_apply(site):
    site.stages.send(site.oru(EFFUSION, "There is a 6 mm nodule in the right upper lobe."))
    before = site.chart()
    job = site.run(site.oru(PNEUMOTHORAX, "There is a 9 mm nodule in the right upper lobe.", status="C", minute=5))
    assert [action for action, _ in diff(site.database, job)] == ["added", "changed", "withdrawn"]
    assert any("6 mm → 9 mm" in each.detail for each in next(control.diff(site.database, job.id)).effects)
    with site.database.write() as tx:
        reports.mark_stale(tx, report_rows.c.revision > 0, time.time())
    site.stages.send()
    assert site.chart() == before
    assert ("A1", AIR) not in flat(site.database)
    site.apply(job)
    assert {(EFFUSION, "entered-in-error"), (PNEUMOTHORAX, "preliminary")} < {*site.chart()}
    assert len(site.chart()) == 3


@on_sqlite
@pytest.mark.parametrize("minute", [5, 9])
@pytest.mark.parametrize("between", [False, True])
def test_live_text_that_is_no_older_stands_whenever_the_archive_was_exported(site, between, minute):
    live = site.oru(PNEUMOTHORAX, status="C", minute=minute)
    site.stages.send(*[live] * (not between))
    job = site.run(site.oru(EFFUSION, status="C", minute=5, sent=59))
    site.stages.send(live)
    assert flat(site.database) == [("A1", AIR)]
    site.apply(job)
    assert (site.chart(), flat(site.database)) == ([(PNEUMOTHORAX, "preliminary")], [("A1", AIR)])
    assert not site.from_archive()


@on_sqlite
@pytest.mark.parametrize("between", [False, True])
def test_an_archive_moves_no_report_to_another_patient(site, between):
    other, live = site.ehr.put_patient(uuid.uuid4().hex), site.oru(EFFUSION)
    site.stages.send(*[live] * (not between))
    job = site.run(site.oru(PNEUMOTHORAX, patient=other, status="C", minute=5))
    site.stages.send(live)
    site.apply(job)
    assert [each.reason for each in control.failures(site.database, job.id)] == [grouping.MOVES]
    assert (site.chart(), flat(site.database)) == ([(EFFUSION, "preliminary")], [("A1", FLUID)])
    assert [*site.ehr.search("Observation", patient=other)] == []


@on_sqlite
def test_an_archive_that_holds_a_past_move_can_be_run_again(site):
    moved = site.oru(EFFUSION, patient="someone"), site.oru(EFFUSION, status="C", minute=5)
    site.apply(site.run(*moved))
    totals = control.totals(site.database, site.run(*moved).id)
    assert (site.chart(), totals.reports, totals.failed) == ([(EFFUSION, "preliminary")], 0, 0)


@on_sqlite
def test_a_servers_name_for_the_patient_is_no_move(site):
    site.stages.send(site.oru(EFFUSION, accession="A1^^2.999.5^ISO"))
    before, path = site.studies(), site.folder / "DiagnosticReport.ndjson"
    filler = {"coding": [{"system": "http://terminology.hl7.org/CodeSystem/v2-0203", "code": "FILL"}]}
    copy = {
        "id": "d1",
        "meta": {"lastUpdated": "2026-04-01T00:00:00Z"},
        "subject": {"reference": f"Patient/{site.patient}"},
        "identifier": [{"type": filler, "system": "urn:oid:2.999.5", "value": "A1"}],
    }
    path.write_text(json.dumps(diagnostic_report(f"{EFFUSION} {PNEUMOTHORAX}", **copy)))
    job = site.apply(run(site.database, site.settings, path, fhir_base=site.ehr.url))
    assert [each.reason for each in control.failures(site.database, job.id)] == [grouping.MOVES]
    assert site.chart() == [(EFFUSION, "preliminary")]

    site.apply(run(site.database, site.settings, path, fhir_base=site.ehr.url, patient_system=MRN))
    assert site.chart() == [(PNEUMOTHORAX, "preliminary"), (EFFUSION, "preliminary")]
    assert [(each.patient_key, each.accession) for each in site.studies()] == [(before[0].patient_key, "A1")]


@pytest.mark.parametrize("accession", ["".join(map(str, range(3000))), "A\0B"], ids=["long", "nul"])
def test_any_accession_can_be_stored_and_found_again(site, accession):
    path = site.folder / "old.jsonl"
    path.write_text(json.dumps({"accession": accession, "patient": site.patient, "text": EFFUSION}))
    systems = {"accession_system": "urn:oid:2.999.5", "patient_system": MRN}
    jobs = [run(site.database, site.settings, path, **systems) for _ in range(2)]
    assert [(job.state, job.progress.unchanged) for job in jobs] == [("done", 0), ("done", 1)]
    assert (site.apply(jobs[1]).sending.applied, len(flat(site.database))) == (1, 1)


def test_a_table_that_is_run_again_with_more_options_counts_once(site):
    path = site.folder / "ris.csv"
    path.write_text(f"Accession,MRN,Exam date,Report\nA1,{site.patient},2024-03-21 09:30,{EFFUSION}\n")
    systems = {"accession_system": "urn:oid:2.999.5", "patient_system": MRN}
    for options in ({}, {"timezone": "UTC"}, systems, systems):
        job = run(site.database, site.settings, path, **options)
        assert flat(site.database) == [("A1", FLUID)]
    site.apply(job)
    assert (site.chart(), flat(site.database)) == ([(EFFUSION, "preliminary")], [("A1", FLUID)])


@on_sqlite
def test_applying_leaves_a_persons_review_standing(site):
    site.stages.send(site.oru(EFFUSION))
    with site.database.read() as tx:
        report_id = tx.scalar(report_rows.select())
        [seen] = open_report(tx, report_id).view.findings
    decide(site.database, audit.operator(), report_id, seen.id, "reject", version=seen.version)
    site.stages.send()
    job = site.run(site.oru(EFFUSION, PNEUMOTHORAX, status="C", minute=5))
    assert diff(site.database, job) == [("added", "pneumothorax")]
    site.apply(job)
    assert site.chart() == [(PNEUMOTHORAX, "preliminary"), (EFFUSION, "entered-in-error")]


def test_a_remap_recodes_what_only_an_archive_has_and_sends_none_of_it(site, analyzer, monkeypatch):
    site.run(site.oru(EFFUSION))
    rules = files.read(b"action,key\nsuppress,pleural_effusion", "a.csv")
    versions.adopt(site.database, versions.propose(versions.stored(site.database), rules), author="it")
    monkeypatch.setattr(analyzer, "analyze", None)
    remap.apply(site.database)
    site.stages.send()
    with site.database.read() as tx:
        [result] = cohorts.stream(tx, Cohort())
    assert result.study.mappings == versions.stored(site.database).coder.version
    assert (bool(result.findings[0].withheld), result.study.source, site.chart()) == (True, "archive", [])


def test_applying_says_which_destination_it_waits_for(site):
    job = site.run(site.oru(EFFUSION))
    site.stages.send(*(site.oru(EFFUSION, accession=f"L{n}") for n in range(applier.AHEAD + 1)), deliver=False)
    with site.database.write() as tx:
        outbox.postpone(tx, outbox.next_due(tx, MAIN, time.time()), "it is down", time.time() + 99, pausing=True)
    control.apply(site.database, site.settings, job.id)
    applier.Applier(site.database, site.settings, lambda: job.versions.model).step()
    assert wording.progress(control.get(site.database, job.id)).endswith(f"is down or busy: {MAIN}")
    site.stages.retry()
    job = site.apply(job)
    assert (job.status, job.sending.waiting_for) == ("applied", ())


@on_sqlite
@pytest.mark.parametrize("archived", [False, True])
def test_the_models_recommendation_reaches_the_chart(site, archived):
    message = site.oru("There is an 8 mm nodule in the right upper lobe.", "Recommend follow-up chest CT in 6 months.")
    site.apply(site.run(message)) if archived else site.stages.send(message)
    held = {each["code"]["text"]: each for each in site.ehr.search("Observation", patient=site.patient)}
    assert held["Follow-up recommendation"]["focus"][0]["reference"] == f"Observation/{held['Pulmonary nodule']['id']}"


def test_versions_in_chunks_that_are_worked_on_at_once_resolve_as_they_would_live(site, monkeypatch):
    @contextmanager
    def ahead(worker):
        class Slow(Future):
            def done(self):
                return False

        def submit(task):
            (future := Slow()).set_result(worker.perform(task))
            return future

        yield pools.Pool(submit=submit, depth=lambda: 4)

    monkeypatch.setattr(pools, "inline", ahead)
    monkeypatch.setattr(selection, "CHUNK_PIECES", 1)
    job = site.run(
        site.oru("ADDENDUM: " + PNEUMOTHORAX, status="C", code="&ADT", minute=9),
        site.oru(EFFUSION, status="C", minute=5),
        site.oru("There is cardiomegaly.", minute=1),
        site.oru(EFFUSION, accession="A2"),
        site.oru("Cancelled", accession="A2", status="X", minute=3),
    )
    assert (job.state, job.progress.read, control.failures(site.database, job.id)) == ("done", 5, [])
    assert flat(site.database) == [("A1", FLUID), ("A1", AIR)]
    assert diff(site.database, job) == [("added", "pleural effusion"), ("added", "pneumothorax")]
    site.apply(job)
    assert [status for _, status in site.chart()] == ["preliminary"] * 2
    assert flat(site.database) == [("A1", FLUID), ("A1", AIR)]


@on_sqlite
def test_a_diff_that_a_later_job_overtook_is_not_applied(site):
    first = site.run(site.oru(EFFUSION))
    site.run(site.oru(PNEUMOTHORAX, status="C", minute=5))
    assert (site.apply(first).sending.overtaken, site.chart()) == (1, [])


def test_the_store_is_read_anew_without_sending_what_only_an_archive_has(site):
    site.stages.send(site.oru(EFFUSION))
    site.run(site.oru(PNEUMOTHORAX, accession="A2"), site.oru(PNEUMOTHORAX, status="C", minute=5))
    assert run(site.database, site.settings, "store").progress.read == 0
    with site.database.write() as tx:
        tx.execute(update(analyses).values(model="older"))
        tx.execute(update(staged).values(model="older", digest=""))
    assert run(site.database, site.settings, "store", modalities=("MRI",)).progress.skipped == {
        "its modality is not selected": 2
    }
    job = run(site.database, site.settings, "store", modalities=("x-ray",))
    assert (job.progress.analysed, control.totals(site.database, job.id).reports) == (2, 1)
    site.apply(job)
    assert (site.chart(), flat(site.database)) == ([(EFFUSION, "preliminary")], [("A1", FLUID), ("A2", AIR)])
    assert run(site.database, site.settings, "store").progress.read == 0


@on_sqlite
def test_applying_keeps_to_its_rate_and_waits_for_the_queues(site, monkeypatch):
    job = site.run(*(site.oru(EFFUSION, accession=f"A{n}") for n in range(20)))
    clock = [1000.0]
    monkeypatch.setattr(applier, "time", SimpleNamespace(time=time.time, monotonic=lambda: clock[0]))
    feeder = applier.Applier(site.database, site.settings, lambda: job.versions.model)

    def applied_after(seconds):
        for _ in range(seconds * 10):
            feeder.step()
            clock[0] += 0.1
        return control.get(site.database, job.id).sending.applied

    control.apply(site.database, site.settings, job.id, 0.5)
    assert applied_after(5) == 3
    control.pause(site.database, job.id)
    assert applied_after(5) == 3
    control.apply(site.database, site.settings, job.id, 1000)
    assert applied_after(5) == applier.AHEAD
    with site.database.read() as tx:
        assert overview.counts(tx).queued == applier.AHEAD


@on_sqlite
def test_another_model_is_refused_by_workers_and_by_apply(site, analyzer):
    job = site.run(site.oru(EFFUSION))
    for other in (replace(job.versions, model="other"), replace(job.versions, mappings="other")):
        order = worker.Order(
            job_id=1, selection=job.request.selection, versions=other, settings=site.settings, device="cpu"
        )
        with pytest.raises(SetupError, match="give every worker"):
            worker.Worker(order, site.database, analyzer)
    control.apply(site.database, site.settings, job.id)
    applier.Applier(site.database, site.settings, lambda: "other").step()
    job = control.get(site.database, job.id)
    assert (job.status, job.sending.applied) == ("apply failed", 0)


@on_sqlite
def test_pause_resume_and_cancel(site, monkeypatch):
    monkeypatch.setattr(selection, "CHUNK_PIECES", 2)
    database, path = site.database, jsonl_file(site.folder / "old.jsonl", 6)
    job = run(database, site.settings, path, lambda job: bool(control.pause(database, job.id)))
    assert (job.state, job.progress.read, len(flat(database))) == ("paused", 2, 2)
    with pytest.raises(SetupError, match="cannot be applied"):
        control.apply(database, site.settings, job.id)
    job = runner.Runner(database, site.settings, control.resume(database, job.id, in_service=False), bool).run()
    assert (job.state, job.progress.analysed, job.progress.unaddressed, len(flat(database))) == ("done", 6, 6, 6)
    assert control.totals(database, job.id).reports == 0
    control.cancel(database, job.id)
    with pytest.raises(SetupError, match="cannot be resumed"):
        control.resume(database, job.id)


@given(st.lists(st.sets(st.sampled_from("abcdef"), min_size=1, max_size=2), max_size=8))
@examples(derandomize=True, deadline=None)
def test_every_version_is_placed_once_and_no_name_has_two_reports(named):
    aliases = [tuple(Alias(kind="accession", issuer="x", value=value) for value in sorted(each)) for each in named]
    arrived = [Arrived(arrival=n, place=str(n), report=Report(aliases=each)) for n, each in enumerate(aliases)]
    groups, failures = grouping.grouped(arrived, {}, {})
    placed = [each.arrival for group in groups for each in group.arrived] + [each.arrival for each in failures]
    assert sorted(placed) == [*range(len(named))]
    names = [name for group in groups for name in group.names]
    assert len(names) == len({*names})
    assert all({*each.report.aliases} <= {*group.names} for group in groups for each in group.arrived)
