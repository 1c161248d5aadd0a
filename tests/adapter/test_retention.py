"""What a purge removes, and what a real FHIR server holds after all that can follow one."""

import base64
import random
import subprocess
import time
from contextlib import closing

import pytest
from msgspec.structs import replace
from sqlalchemy import LargeBinary, select, update
from typer.testing import CliRunner

from adapter import retention, service
from adapter.access import audit
from adapter.cli import app
from adapter.identity.versions import Version, standing
from adapter.inbound import oru as reader
from adapter.mapping import remap
from adapter.outbound.courier import Courier
from adapter.outbound.fhir_server import FhirServer
from adapter.outbound.oru_receiver import OruReceiver
from adapter.redaction import REMOVED, without_words
from adapter.report import NEEDS_PURGED_TEXT
from adapter.settings import MAIN, Destination, Feed, OruDestination, Settings
from adapter.settings.retention import Retention
from adapter.store import overview, reports, schema, shadows
from adapter.store.schema import results
from adapter.store.schema.reviews import queue
from tests.adapter import archive_samples as archives
from tests.adapter.conftest import Stages
from tests.adapter.peers import Receiver, until
from tests.adapter.postgres import programs
from tests.adapter.samples import EFFUSION, PNEUMOTHORAX, oru

both = pytest.mark.usefixtures("any_url")

LIVE, GONE = "preliminary", "entered-in-error"
MARKED = "There is a moderate left pleural effusion, as told to Zwiebelmann."
ASKED = "Recommend follow-up chest CT in 6 months if Zwiebelmann agrees."
ADDENDUM = f"Addendum: {PNEUMOTHORAX}"
PERIODS = Retention(text_days=30)


def purge(database, days_on=31, periods=PERIODS, **options):
    now = time.time() + days_on * retention.DAY
    return dict(+retention.run(database, periods, retention.SERVICE, now, **options).counts)


def traces(database, url, folder):
    """The words that are anywhere in the store's files or dump, also as base64 and in a dump's hex."""
    if url:
        command = [programs() / "pg_dump", url.get_secret_value()]
        data = subprocess.run(command, capture_output=True, check=True).stdout
    else:  # another process, as closing a file here would drop SQLite's locks on it
        data = subprocess.run(["cat", *folder.glob("radobs.sqlite3*")], capture_output=True, check=True).stdout
    forms = {
        word: [word, *(base64.b64encode(word[n:])[:12] for n in range(3))]
        for word in (b"Zwiebelmann", b"QUILLFEATHER", b"moderate left")
    }
    return [word for word, each in forms.items() if any(f in data or f.hex().encode() in data for f in each)]


def replan(stages):
    with stages.database.write() as tx:
        reports.mark_stale(tx, schema.reports.c.id.is_not(None), time.time())
    stages.send()


@pytest.fixture
def held(ehr, patient):
    return lambda: sorted(ehr.search("Observation", patient=patient), key=lambda each: each["code"]["text"])


@pytest.fixture
def purged(stages, patient, held):
    """What the EHR holds of a report whose text is gone."""
    stages.send(oru(EFFUSION, patient=patient))
    assert purge(stages.database) == {"messages": 1, "reports": 1}
    assert [each["status"] for each in held()] == [LIVE]
    return held()


def test_no_word_is_left_anywhere(database, any_url, analyzer, ehr, patient, tmp_path):
    ours, rehearsed = Destination(url=ehr.url), Destination(url=ehr.url, shadow=True)
    settings = Settings(data_dir=tmp_path, database_url=any_url, destinations={MAIN: ours, "next": rehearsed})
    with closing(FhirServer(ours)) as server, closing(FhirServer(rehearsed)) as other:
        stages = Stages(database, settings, analyzer, server)
        stages.send(oru(MARKED, PNEUMOTHORAX, patient=patient), oru(MARKED, ASKED, patient=patient, minute=5))
        stages.send(oru(MARKED).replace(b"ORU^R01", b"ADT^A08"))
        stages.intake.keep(MAIN, oru(MARKED), "it was cut off")
        applied = archives.hl7_file(tmp_path / "applied.hl7", oru(MARKED, patient=patient, accession="A2"))
        archives.apply(database, settings, archives.run(database, settings, applied), stages.send)
        archives.run(database, settings, archives.hl7_file(tmp_path / "read.hl7", oru(MARKED, ASKED, accession="A3")))
        courier = Courier(database, "next", other)
        while courier.step():
            pass
    fetch = {"url": "Binary/1", "accept": "", "attempts": 1, "outcome": "done", "content_type": "text/plain"}
    with database.write() as tx:
        tx.execute(schema.fetches.insert(), fetch | {"message_id": 1, "content": MARKED.encode()})
        study = {"study": tx.scalar(select(results.studies.c.number).filter_by(accession="A1"))}
        asked = {"position": 99, "signed": True, "recommendation_id": "r", "confidence": 1}
        words = dict.fromkeys(("words", "timing", "after", "condition"), ASKED)
        tx.execute(results.study_recommendations.insert(), study | asked | words)
        tx.execute(results.study_triplets.insert(), study | {"body": MARKED.encode()})
    flat, counts = archives.flat(database), {"messages": 5, "reports": 2, "archive reports": 2}

    assert purge(database, days_on=29) == {}
    assert purge(database, dry_run=True) == counts
    assert len(traces(database, any_url, tmp_path)) == 3
    assert purge(database) == counts
    assert traces(database, any_url, tmp_path) == []
    assert archives.flat(database) == flat
    assert purge(database) == {}
    with database.write() as tx:
        assert shadows.release(tx, "next", time.time()) == 0


def test_every_column_of_bytes_has_been_thought_of():
    """A new one either loses its text in `store/purge.py`, or never has any."""
    purged = "messages.raw fetches.whole_url fetches.content versions.body analyses.body resources.body shadows.body"
    purged += " study_triplets.body archive_reports.versions archive_reports.analysis archive_changes.effects"
    purged += " archive_deferred.body"
    wordless = "reports.patient reports.destinations findings.signature overlays.rules orders.body archive_jobs.body"
    wordless += " reviews.body"
    columns = (column for table in schema.metadata.tables.values() for column in table.c)
    assert {str(each) for each in columns if isinstance(each.type, LargeBinary)} == {*f"{purged} {wordless}".split()}


def test_an_unmapped_finding_loses_its_words_and_keeps_its_certainty():
    observation = {"resourceType": "Observation", "code": {"text": "odd streak (possible)"}, "note": [{"text": "x"}]}
    assert without_words(observation) == {
        "resourceType": "Observation",
        "code": {"text": "Unmapped finding (possible)"},
    }


def test_a_recommendation_loses_its_words_and_keeps_its_dates():
    due = {"code": {"text": "Due"}, "valuePeriod": {"end": "2026-09-01"}}
    rest = {"resourceType": "Observation", "code": {"coding": [{"code": "attribute.recommendation"}]}}
    quoting = rest | {"valueString": ASKED, "component": [due, {"code": {"text": "Timing"}, "valueString": "soon"}]}
    assert without_words(quoting) == rest | {"valueString": REMOVED, "component": [due]}


@both
def test_nothing_but_a_new_version_touches_the_findings(stages, patient, held, purged, analyzer, ehr):
    stages.send(oru(EFFUSION, patient=patient))
    with stages.database.write() as tx:
        assert overview.counts(tx).messages == 1
        assert overview.retry(tx, time.time(), skipped=True) == 0
    stages.send(oru(EFFUSION, patient=patient, sent=30), oru(PNEUMOTHORAX, patient=patient, status="P"))
    assert remap.apply(stages.database).affected == 0
    more = {MAIN: Destination(url=ehr.url), "new": OruDestination(host="127.0.0.1", port=9)}
    replan(Stages(stages.database, Settings(destinations=more), analyzer, stages.server))
    assert held() == purged
    assert stages.problems() == []
    assert archives.flat(stages.database) == [("A1", "pleural_effusion")]
    with stages.database.read() as tx:
        assert overview.counts(tx).queued == 0


def test_archive_jobs_leave_the_findings(stages, patient, held, purged, ehr, tmp_path):
    database, settings = stages.database, Settings(data_dir=tmp_path, destinations={MAIN: Destination(url=ehr.url)})
    for source in ("store", archives.hl7_file(tmp_path / "again.hl7", oru(EFFUSION, patient=patient))):
        job = archives.run(database, settings, source)
        archives.apply(database, settings, job, stages.send)
        assert archives.diff(database, job) == []
    assert held() == purged
    assert archives.flat(database) == [("A1", "pleural_effusion")]


@both
def test_a_correction_keeps_the_ids_and_a_cancellation_withdraws_them(stages, patient, held, purged):
    stages.send(oru(EFFUSION, PNEUMOTHORAX, patient=patient, status="C", minute=5))
    ids = [each["id"] for each in held()]
    assert len(ids) == 2 and ids[0] == purged[0]["id"]
    assert purge(stages.database) == {"messages": 1, "reports": 1}
    stages.send(oru(patient=patient, status="X", minute=9))
    assert [(each["id"], each["status"]) for each in held()] == [(each, GONE) for each in ids]
    assert stages.problems() == []


def test_a_move_to_another_patient_withdraws(stages, patient, held, purged, ehr):
    other = ehr.put_patient(patient + "b")
    stages.send(oru(EFFUSION, patient=other, status="C", minute=5))
    assert [each["status"] for each in (*held(), *ehr.search("Observation", patient=other))] == [GONE, LIVE]


@pytest.mark.parametrize("remedy", ["whole", "base"])
def test_an_addendum_is_parked_until_the_text_comes_again(stages, patient, held, purged, remedy):
    stages.send(oru(ADDENDUM, patient=patient, minute=5))
    stages.retry()
    assert held() == purged
    assert stages.problems() == [("parked", NEEDS_PURGED_TEXT)]
    assert purge(stages.database) == {"kept": 1}
    whole = oru(EFFUSION, ADDENDUM, patient=patient, status="C", minute=9)
    stages.send(whole if remedy == "whole" else oru(EFFUSION, patient=patient, sent=30))
    assert [each["status"] for each in held()] == [LIVE, LIVE]
    assert held()[0]["id"] == purged[0]["id"]
    assert stages.problems() == []


def test_an_oru_receiver_gets_the_cancellation_under_its_order(stages, analyzer):
    with Receiver() as engine:
        to = OruDestination(host="127.0.0.1", port=engine.port)
        with closing(OruReceiver(to)) as receiver:
            stages = Stages(stages.database, Settings(destinations={MAIN: to}), analyzer, receiver)
            stages.send(oru(EFFUSION))
            assert purge(stages.database)["reports"] == 1
            replan(stages)
            stages.send(oru(status="X", minute=9))
    first, second = (each.segment("OBR") for each in engine.messages)
    assert (str(second[3]), str(second[25])) == (str(first[3]), "X")


@both
def test_what_is_in_progress_is_kept(stages, patient):
    stages.send(oru(EFFUSION, patient="unknown", accession="waits"), oru(ADDENDUM, patient=patient, accession="early"))
    stages.send(oru(EFFUSION, patient=patient, accession="odd", status="?"), oru(EFFUSION, patient=patient))
    with stages.database.write() as tx:
        report_id = tx.scalar(select(schema.reports.c.id).filter_by(accession="A1"))
        row = {"report_id": report_id, "finding_id": "f", "critical": False, "reason": "low_confidence", "since": 1}
        tx.execute(queue.insert(), row)
    stages.send(oru(EFFUSION, patient=patient, accession="queued"), deliver=False)
    stages.intake.keep(MAIN, oru(EFFUSION, accession="unread"))
    assert purge(stages.database) == {"kept": 3, "messages": 1, "reports": 1}  # waiting for review keeps nothing
    with stages.database.read() as tx:
        assert sum(not raw for raw in tx.scalars(select(schema.messages.c.raw))) == 1
        assert tx.execute(select(queue).filter_by(report_id=report_id)).all() == []


def test_a_purged_history_stands_as_it_did():
    """Also after its messages are replayed, with a new time of sending."""
    chance = random.Random(7)
    for _ in range(200):
        parts = [
            (chance.choice([EFFUSION, PNEUMOTHORAX, ADDENDUM]), chance.choice("PFFX"), chance.randrange(4))
            for _ in range(chance.randint(1, 4))
        ]
        first, again = (
            [
                reader.read(oru(text, status=status, minute=minute, sent=sent), Feed())[0]
                for text, status, minute in parts
            ]
            for sent in (10, 30)
        )
        whole = [Version(report=each, arrival=n) for n, each in enumerate(first)]
        if (before := standing(whole)).problem:
            continue
        gone = [replace(each, report=each.report.without_text()) for each in whole]
        after = standing([*gone, *(Version(report=each, arrival=9 + n) for n, each in enumerate(again))])
        assert after == standing(gone)
        assert (after.status, after.unreadable, after.text) == (before.status, None, "")
        assert after.frozen == (before.status != "cancelled")


@both
def test_the_audit_log_has_its_own_period_and_records_each_purge(stages, purged):
    def entries():
        return [(each.actor, each.what) for each in audit.events(stages.database, audit.Search())]

    assert entries() == [("builtin:retention", "purge of text")]
    assert purge(stages.database, 99, Retention(audit_days=100)) == {}
    assert purge(stages.database, 101, Retention(audit_days=100)) == {"audit entries": 1}
    assert entries() == [("builtin:retention", "purge of audit entries")]


@pytest.fixture
def aged(stages, patient):
    stages.send(oru(EFFUSION, patient=patient))
    with stages.database.write() as tx:
        tx.execute(update(schema.messages).values(received=time.time() - 31 * retention.DAY))


def test_the_command(aged, tmp_path, monkeypatch):
    def run(*options):
        return CliRunner().invoke(app, ["purge", "--data-dir", str(tmp_path), *options])

    assert (refused := run()).exit_code == 2 and "text_days" in refused.output
    monkeypatch.setenv("RADOBS_RETENTION__TEXT_DAYS", "30")
    assert run("--dry-run").output.startswith("Would purge: messages 1, reports 1,")
    assert run().output.startswith("Purged: messages 1, reports 1,")
    assert run().output.startswith("Purged: messages 0, reports 0,")


def test_the_service_purges(aged, database, tmp_path):
    def is_purged():
        with database.read() as tx:
            return tx.scalar(select(schema.messages.c.raw)) == b""

    with service.running(Settings(data_dir=tmp_path, http_port=0, feeds={MAIN: Feed(port=0)}, retention=PERIODS)):
        until(is_purged)
