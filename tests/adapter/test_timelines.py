"""Following nodules and brain injuries across reports."""

import csv
import io
import random
from datetime import date
from itertools import count, pairwise

import pytest

from adapter.research import timelines
from adapter.research.cohort import FilterError
from adapter.research.linking import Point, link
from adapter.store import timelines as queries
from nlp.vocabulary import shipped
from tests.adapter.result_samples import command, result, said, store

IDS = count()
BLEED = {"concept": "subdural_hematoma", "injury": "hemorrhage", "site": None}


def point(month, size, **fields):
    usual = dict.fromkeys(Point.__struct_fields__) | {
        "patient_key": "p",
        "report_id": f"r{month}",
        "finding_id": f"f{next(IDS)}",
        "exam_date": month and date(2026, month, 1),
        "concept": "pulmonary_nodule",
        "site": "right_upper_lobe",
        "side": "right",
        "state": "present",
        "change": "indeterminate",
        "size_mm": size,
    }
    return Point(**usual | fields)


@pytest.mark.parametrize(
    ("points", "linked"),
    [
        ([point(1, 4), point(2, 7), point(3, 35, concept="lung_mass", site="right_lung")], [(4, 7, 35)]),
        ([point(1, 4), point(2, 4, site="right_lower_lobe")], []),
        ([point(1, 4), point(2, 4, site="left_upper_lobe", side="left")], []),
        ([point(1, 4), point(2, 4, patient_key="q")], []),
        ([point(1, 4, patient_key=None), point(2, 4, patient_key=None)], []),
        ([point(1, 4), point(None, 4)], []),
        ([point(1, 4), point(2, 6, change="new")], []),
        ([point(1, 4), point(2, 9, change="unchanged")], []),
        ([point(1, 4), point(2, 12, prior_size_mm=9)], []),
        ([point(1, 4, side=None, site="lung"), point(2, 9, side=None, site="lung")], []),
        ([point(1, 4), point(1, 5), point(2, 5)], []),
        ([point(1, 4), point(1, None), point(2, 4)], []),
        ([point(1, 4), point(1, 8), point(2, 8), point(2, 12)], []),
        ([point(1, 4), point(1, 8), point(2, 4), point(2, 12)], [(4, 4), (8, 12)]),
        ([point(1, 4), point(1, 8), point(2, 8, prior_size_mm=4), point(2, 12)], [(4, 8), (8, 12)]),
        ([point(1, 4), point(1, 8), point(2, 8), point(3, 4)], [(4, 4), (8, 8)]),
        ([point(1, 4), point(2, None, state="resolved"), point(3, 4)], [(4, None)]),
        ([point(1, 9, **BLEED), point(2, 5, **BLEED | {"concept": "intracranial_hemorrhage"})], [(9, 5)]),
        ([point(1, 9, **BLEED), point(2, 9, **BLEED | {"concept": "subarachnoid_hemorrhage"})], []),
        ([point(1, 9, **BLEED), point(1, 5, **BLEED, report_id="again")], []),
        ([point(1, n, **BLEED, exam_time=f"2026-01-01T0{n}:00:00Z", report_id=f"{-n}") for n in (9, 5)], [(5, 9)]),
    ],
)
def test_links(points, linked):
    assert sorted(tuple(each.size_mm for each in line) for line in link(points, shipped()) if line[1:]) == linked


def test_the_order_of_arrival_does_not_matter():
    rng, links = random.Random(9), 0
    choices = {
        "patient_key": "ppq",
        "site": ("right_upper_lobe", "right_lower_lobe", "right_lung"),
        "change": ("indeterminate", "indeterminate", "new", "worse"),
        "prior_size_mm": (None, None, None, 4),
    }
    for _ in range(200):
        traits = ({name: rng.choice(values) for name, values in choices.items()} for _ in range(8))
        points = [point(rng.choice((None, 1, 2, 3, 4)), rng.choice((None, 4, 5, 9)), **each) for each in traits]
        lines = link(points, shipped())
        assert link(rng.sample(points, len(points)), shipped()) == lines
        assert sorted(each.finding_id for line in lines for each in line) == sorted(e.finding_id for e in points)
        steps = [step for line in lines for step in pairwise(line)]
        assert all(a.exam_date < b.exam_date and a.patient_key == b.patient_key for a, b in steps)
        links += len(steps)
    assert links > 100


def chest(name, month, size, *, mrn="P1", status="signed", **attributes):
    nodule = said("nodule", "lung", place="right upper lobe", side="right", pulmonary_nodular=True, **attributes)
    day = month and f"2026-{month:02}-01"
    return result(name, nodule | {"size_mm": (size,)}, procedure="CT chest", mrn=mrn, day=day, status=status)


def test_timelines_and_growing_nodules(any_database, tmp_path, monkeypatch):
    monkeypatch.setattr(queries, "BATCH", 1)
    store(
        any_database,
        chest("third", 7, 7.0),
        chest("first", 1, 4.0),
        chest("second", 4, 7.0),
        chest("draft", 8, 20.0, status="unsigned"),
        chest("held", 9, 20.0, confidence=0.1, change="worse"),
        result("pneumonia", said("consolidation", "lung", pulmonary_nodular=True, change="worse"), procedure="XR"),
        chest("other", 5, 9.0, mrn="P2"),
        chest("nameless", None, 9.0, mrn=None, change="worse"),
        chest("worse", 6, 9.0, mrn="first", change="worse"),
    )
    with any_database.read() as tx:
        [line] = timelines.of_patient(tx, "P1", shipped())
        assert [each.accession for each in line] == ["first", "second", "third"]
        assert timelines.of_patient(tx, "second", shipped()) == [line]
        with pytest.raises(FilterError, match="more than one person"):
            timelines.of_patient(tx, "first", shipped())
        page = timelines.growing_page(tx, shipped(), 2)
        rest = timelines.growing_page(tx, shipped(), 2, page.next)
    assert ([each.report_id for each in page.nodules + rest.nodules], rest.next) == (
        ["worse", "second", "nameless"],
        None,
    )
    _, grown, _ = csv.DictReader(io.StringIO(command(tmp_path, "list growing -o -")))
    assert (grown["earlier_size_mm"], grown["earlier_date"], grown["seen_again"]) == ("4.0", "2026-01-01", "2026-07-01")
    assert "--start" in command(tmp_path, "list growing --limit 1")
    assert command(tmp_path, "timeline P1").count("right_upper_lobe") == 3
    assert command(tmp_path, "timeline P1 -o -").count("\n1,") == 3
