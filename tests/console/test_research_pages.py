"""Cohorts and follow-up in the console."""

import csv
import io
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from playwright.sync_api import expect
from pyarrow import BufferReader, parquet

from adapter.research import sheets
from adapter.results import FlatRecommendation
from adapter.store import cohorts
from adapter.store.cohorts import Count
from adapter.web.console import charts
from tests.adapter.result_samples import command, result, said, store
from tests.console.driving import running, text_of


def nodule(name, day, size, **more):
    seen = said("nodule in the right upper lobe", "lung", side="right", size_mm=(size,), pulmonary_nodular=True, **more)
    return result(name, seen, procedure="CT chest", mrn="LUNG", day=day)


def recommending(report, words, due):
    fields = dict.fromkeys(FlatRecommendation.__struct_fields__) | {"recommendation_id": words, "confidence": 1}
    asked = FlatRecommendation(**fields | {"words": words, "due_from": due, "due_by": due})
    return replace(report, recommendations=(asked,))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with running(tmp_path_factory.mktemp("research")) as console:
        store(
            console.database,
            result("H1", said("subdural hematoma", change="worse"), said("edema")),
            result("H2", said("subdural hematoma", change="unchanged"), mrn="=P2", day="2025-11-03"),
            result("H3", said("infarct"), said("subdural hematoma", certainty="absent"), mrn="P3"),
            recommending(nodule("N1", "2024-01-10", 4), "<b>CT</b> in a year", date(2025, 1, 10)),
            nodule("N2", "2025-01-10", 4, change="unchanged"),
            recommending(nodule("N3", "2026-01-10", 9, change="worse"), "PET later", date(2999, 1, 1)),
        )
        yield console


def rows(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


def test_a_cohort_is_filtered_narrowed_by_its_chart_and_downloaded(site, open_page):
    page = open_page(site, "viewer")
    page.goto("/console/cohorts")
    page.get_by_label("hemorrhage", exact=True).check()
    page.get_by_role("button", name="Show").click()
    expect(page.get_by_role("heading", name="2 reports")).to_be_visible()
    page.locator(".chart a", has_text="edema").click()
    expect(page.get_by_role("heading", name="1 report")).to_be_visible()
    page.get_by_role("link", name="Over time").click()
    expect(page.locator(".chart rect")).to_have_count(1)
    page.get_by_role("button", name="Download…").click()
    with page.expect_download() as saved:
        page.get_by_role("link", name="Wide CSV").click()
    assert [row["accession"] for row in rows(saved.value.path().read_bytes())] == ["H1"]
    assert site.audited(action="export")[0] == ("viewer", "export", "cohort wide")


@pytest.mark.parametrize("shape", ["long", "wide"])
def test_the_api_and_the_command_export_the_same(site, shape, monkeypatch):
    monkeypatch.setattr(sheets, "BATCH", 2)
    printed = rows(command(site.settings.data_dir, f"export --shape {shape}").encode())
    assert site.audited(action="export")[0][0].startswith("cli:")
    assert rows(site.api.get(f"/api/cohorts/export?shape={shape}").content) == printed
    assert "'=P2" in {row["patient_id"] for row in printed}
    table = parquet.read_table(BufferReader(site.api.get(f"/api/cohorts/export?shape={shape}&format=parquet").content))
    assert table["accession"].to_pylist() == [row["accession"] for row in printed]


def test_an_export_of_several_batches_is_whole(start, any_url, monkeypatch):
    monkeypatch.setattr(cohorts, "BATCH", 2)
    monkeypatch.setattr(sheets, "BATCH", 2)
    console, names = start(database_url=any_url), [f"R{number}" for number in range(7)]
    store(console.database, *(result(name, said("edema")) for name in names))
    content = console.api.get("/api/cohorts/export?format=parquet").content
    assert parquet.read_table(BufferReader(content))["accession"].to_pylist() == names


def test_a_wrong_filter_is_named(site):
    assert "did you mean pneumothorax" in text_of(site.person("viewer").get("/console/cohorts?concept=pneumotorax"))
    for path in ("cohorts", "cohorts/tally", "cohorts/export"):
        assert site.api.get(f"/api/{path}?since=yesterday").status_code == 400
    assert site.api.get("/api/cohorts?injury=hemorrhage&change=worse").json()["total"] == 1


def test_from_the_lists_to_a_plotted_timeline(site, open_page):
    page = open_page(site, "viewer")
    page.goto("/console/follow-up")
    expect(page.get_by_role("row", name="H1").first).to_contain_text("subdural")
    expect(page.get_by_role("row", name="H2")).to_have_count(0)
    page.get_by_role("link", name="Recommendations").click()
    expect(page.locator("tbody tr")).to_contain_text(["<b>CT</b> in a year", "PET later"])
    page.get_by_role("link", name="Past due").click()
    with page.expect_download() as saved:
        page.get_by_role("link", name="Download CSV").click()
    assert [row["accession"] for row in rows(saved.value.path().read_bytes())] == ["N1"]
    page.get_by_role("link", name="Growing nodules").click()
    page.get_by_role("link", name="LUNG").click()
    expect(page.locator(".chart circle")).to_have_text(["2024-01-10: 4 mm", "2025-01-10: 4 mm", "2026-01-10: 9 mm"])
    assert site.audited(text="LUNG")[0] == ("viewer", "view", "timelines")


@pytest.mark.parametrize(("name", "listed"), [("critical", "H1"), ("recommendations", "N1"), ("growing", "N3")])
def test_each_list_has_json_and_a_download(site, name, listed):
    assert f'"accession":"{listed}"' in site.api.get(f"/api/follow-up/{name}").text
    assert listed in {row["accession"] for row in rows(site.api.get(f"/api/follow-up/{name}/export").content)}


def test_an_unknown_patient_has_no_timeline(site):
    assert "No report of an identified patient" in text_of(site.api.get("/console/follow-up/timelines?patient=X"))


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.dictionaries(st.dates(date(1990, 1, 1), date(2030, 1, 1)).map(lambda d: f"{d:%Y-%m}"), st.integers(1, 10**6)))
def test_a_calendar_loses_no_report_and_fits_its_axis(months):
    chart = charts.calendar(Count(name=name, state="", reports=count) for name, count in months.items())
    assert sum(bar.sure for bar in chart.bars) == sum(months.values())
    assert all(bar.sure <= chart.top for bar in chart.bars)
