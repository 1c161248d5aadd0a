"""Cohorts, tallies, exports and the views, on both databases."""

import csv
import io
import random
from collections import Counter
from datetime import date

import pytest
from pyarrow import parquet
from sqlalchemy import text

from adapter.access import audit
from adapter.research import export, sheets
from adapter.research.cohort import INJURIES, Cohort, Filters, cohort_of
from adapter.store import cohorts
from benchmarks.research import COHORTS, generated
from nlp.vocabulary import shipped
from tests.adapter.result_samples import command, result, said, store

STROKE = said("infarct", acuity="acute", side="left"), said("edema", change="worse")
BLEED = "intracranial hemorrhage"
ASKED = {"injury": ("stroke", "Edema"), "without_injury": ("hemorrhage",)}


@pytest.fixture
def filled(any_database):
    store(
        any_database,
        result("silent", *STROKE, day="2026-01-05"),
        result("denied", *STROKE, said(BLEED, certainty="absent"), day="2026-02-05T23:30:00-05:00"),
        result("no_new", *STROKE, said(BLEED, certainty="absent", change="unchanged")),
        result("held", *STROKE, said(BLEED, confidence=0.1)),
        result("held_denial", *STROKE, said(BLEED, certainty="absent", confidence=0.1)),
        result("possible", *STROKE, said(BLEED, certainty="possible")),
        result("subdural", said("subdural hematoma", side="right", change="new"), mrn=None, day=None),
        result("no_subdural", said("subdural hematoma", certainty="absent")),
        result("resolved", said("subdural hematoma", certainty="absent", change="resolved")),
        result("draft", *STROKE, status="unsigned"),
        result("chest", said("=nodule", "lung", pulmonary_nodular=True), procedure="@XR chest", mrn="+1"),
    )
    return any_database


def test_cohorts(filled):
    def members(**filters):
        with filled.read() as tx:
            page = cohorts.page(tx, cohort_of(Filters(**filters), shipped()))
        assert page.total == len(page.results)
        return " ".join(each.study.report_id for each in page.results)

    assert members(**ASKED) == "denied silent"
    assert members(**ASKED, unsigned=True) == "draft denied silent"
    assert members(**ASKED, since="2026-02-05", until="2026-02-05") == "denied"
    assert members(injury=("hemorrhage",)) == members(concept=("Intracranial hemorrhage",)) == "subdural"
    assert members(concept=("hemorrhage",), certainty=("present", "possible")) == "possible subdural"
    for kind, name in (("injury", "hemorrhage"), ("concept", "intracranial_hemorrhage")):
        assert members(**{kind: (name,)}, certainty=("absent",)).removeprefix("resolved ") == "denied"
        assert members(**{kind: (name,)}, certainty=("held", "no_new")) == "held_denial held no_new"
        assert members(**{kind: (name,)}, change=("resolved",)) == "resolved"
        assert members(**{kind: (name,)}, side=("left",)) == ""
    assert members(without_concept=("hemorrhage",)) == "chest resolved no_subdural denied silent"
    assert members(without_concept=("subdural_hematoma",)) == "chest resolved no_subdural possible denied silent"
    assert members(without_injury=("hemorrhage",)) == "resolved no_subdural denied silent"
    assert members(change=("new",), side=("right",)) == members(source=("archive",)) == "subdural"
    assert members(modality=("x-ray", "MRI")) == "chest"


def test_pages_and_tallies_agree_with_counting_by_hand(any_database, monkeypatch):
    monkeypatch.setattr(cohorts, "BATCH", 7)
    rng = random.Random(7)
    records = [generated(rng, 20) for _ in range(150)]
    store(any_database, *records)
    signed = [each for each in records if each.study.signed]
    some = [e for e in signed if e.study.modality == "CT" and e.study.exam_date >= date(2019, 1, 1)]
    for cohort, chosen in ((Cohort(), signed), (Cohort(modalities=("CT",), since=date(2019, 1, 1)), some)):
        found = [{(f.concept, f.state) for f in e.findings if f.state in ("present", "possible")} for e in chosen]
        expected = {
            "concept": Counter(kind for kinds in found for kind in kinds),
            "injury": Counter(item for each in chosen for item in each.injuries.items()),
            "month": Counter((f"{each.study.exam_date:%Y-%m}", "") for each in chosen),
            "modality": Counter((each.study.modality, "") for each in chosen),
        }
        with any_database.read() as tx:
            for by, counts in expected.items():
                assert {(c.name, c.state): c.reports for c in cohorts.tally(tx, cohort, by)} == counts
            assert list(cohorts.stream(tx, cohort)) == chosen
            paged = [each for start in range(0, 150, 40) for each in cohorts.page(tx, cohort, 40, start).results]
        assert paged == sorted(chosen, key=lambda each: each.study.exam_date)[::-1]


def test_a_cohort_is_the_same_whichever_way_it_is_queried(any_database, monkeypatch):
    rng = random.Random(3)
    store(any_database, *(generated(rng, 20) for _ in range(150)))
    with any_database.read() as tx:
        for cohort in (cohort_of(each, shipped()) for each in (*COHORTS.values(), Filters(injury=("stroke",)))):
            members = [*cohorts.stream(tx, cohort)]
            injuries = Counter(item for each in members for item in each.injuries.items())
            assert {(c.name, c.state): c.reports for c in cohorts.tally(tx, cohort, "injury")} == injuries
            for common in (0, 1000):
                monkeypatch.setattr(cohorts, "COMMON", common)
                assert cohorts.page(tx, cohort, 150).results == sorted(members, key=lambda e: e.study.exam_date)[::-1]


def test_the_views(filled):
    query = """SELECT accession FROM research_brain_injuries WHERE stroke = 'positive' AND edema = 'positive'
        AND hemorrhage IN ('negative', 'not_mentioned') ORDER BY exam_date"""
    with filled.read() as tx:
        assert tx.scalars(text(query)).all() == ["silent", "denied"]
        assert tx.scalar(text("SELECT count(*) FROM research_reports")) == 10
        assert set(tx.execute(text("SELECT * FROM research_brain_injuries")).keys()) > set(INJURIES)
        [row] = tx.execute(text("SELECT * FROM research_findings WHERE state = 'no_new'")).mappings()
    assert (row["report_id"], row["concept"]) == ("no_new", "intracranial_hemorrhage")
    assert set(row) == export.long([]).columns.keys() - {"signed", "head"}


def test_the_commands(filled, tmp_path, monkeypatch):
    monkeypatch.setattr(sheets, "BATCH", 2)
    asked = "--injury stroke --injury edema --without-injury hemorrhage"
    shown = command(tmp_path, f"cohort {asked} --limit 1")
    assert all(words in shown for words in ("reports: 2", "denied", "--start 1"))
    assert [(each.action, each.what) for each in audit.events(filled, audit.Search())] == [("search", "cohort")]
    assert "hemorrhage,negative,1\n" in command(tmp_path, f"tally {asked} --by injury -o -")
    assert ["XR", "1"] in [line.split() for line in command(tmp_path, "tally --by modality").splitlines()]
    wide = list(csv.DictReader(io.StringIO(command(tmp_path, f"export {asked} --shape wide"))))
    assert [(row["hemorrhage"], row["absent"]) for row in wide] == [
        ("not_mentioned", ""),
        ("negative", "intracranial_hemorrhage"),
    ]
    [row] = csv.DictReader(io.StringIO(command(tmp_path, "export --modality XR")))
    assert (row["phrase"], row["procedure"], row["patient_id"]) == ("'=nodule", "'@XR chest", "'+1")
    for shape, filters, rows in (("long", "", 21), ("wide", "", 10), ("long", "--modality MG", 0)):
        command(tmp_path, f"export --shape {shape} {filters} -o", tmp_path / "out.parquet")
        table = parquet.read_table(tmp_path / "out.parquet")
        assert (table.num_rows, str(table.schema.field("exam_date").type)) == (rows, "date32[day]")
    assert (tmp_path / "out.parquet").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("cohort --injury haemorrhage", "did you mean hemorrhage"),
        ("export --without-concept effusion_pleural", "unknown concept 'effusion_pleural': did you mean"),
        ("tally --side up", "choose from left, right, bilateral"),
        ("tally --by year", "choose from concept, injury"),
        ("cohort --since 03/04/2026", "write a date such as"),
        ("cohort --since 2026-02-01 --until 2026-01-01", "is after"),
        ("export -o out.xlsx", ".csv or .parquet"),
        ("export -o missing/folder/out.csv", "cannot write"),
        ("timeline nobody", "no report"),
    ],
)
def test_a_wrong_question_gets_a_reason(database, tmp_path, line, message):
    assert message in command(tmp_path, line, status=2)
