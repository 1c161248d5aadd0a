import csv
import json

import pytest
from typer.testing import CliRunner

from adapter.cli import app

HEAD = "Stable 8 mm left subdural hematoma <today>. No hydrocephalus."


@pytest.fixture
def analyze(tmp_path):
    reports = [{"id": "=1+1", "text": HEAD}, {"id": "chest", "text": "Small pneumothorax."}]
    (tmp_path / "reports.jsonl").write_text("\n".join(map(json.dumps, reports)))
    return lambda output: CliRunner().invoke(app, ["analyze", str(tmp_path / "reports.jsonl"), "-f", output]).stdout


def test_long_has_a_row_for_each_entity(analyze):
    rows = {row["text"]: row for row in csv.DictReader(analyze("long").splitlines())}
    assert all(HEAD[int(row["start"]) : int(row["end"])] == text for text, row in rows.items())
    assert (rows["left"]["group"], rows["No"]["subtype"]) == ("location", "negation")
    injury = rows["subdural hematoma"]
    assert [injury[key] for key in ("category", "change", "side", "size_mm")] == [
        "hemorrhage",
        "unchanged",
        "left",
        "8",
    ]


def test_wide_has_a_row_for_each_head_report_and_no_formula(analyze):
    (row,) = csv.DictReader(analyze("wide").splitlines())
    assert row["report"] == "'=1+1"
    assert (row["hemorrhage"], row["hydrocephalus"], row["edema"]) == ("positive", "negative", "not_mentioned")
    assert (row["hemorrhage_words"], row["side_words"]) == ("subdural hematoma", "left")


def test_html_marks_mentions_and_keeps_text_as_text(analyze):
    page = analyze("html")
    assert "&lt;" in page
    assert "<today>" not in page
    assert 'data-label="absent" title="hydrocephalus">hydrocephalus</mark>' in page
    assert ">pneumothorax</mark>" in page


@pytest.mark.parametrize(("output", "status"), [("jsonl", 0), ("fhir", 1)])
def test_another_language_fails_unless_the_output_can_say_so(output, status):
    lines = [{"text": "Kein Nachweis eines Pneumothorax."}, {"text": "No evidence of<BR>pneumothorax."}]
    result = CliRunner().invoke(app, ["analyze", "-f", output], input="\n".join(map(json.dumps, lines)))
    assert (result.exit_code, result.stderr.count("radobs:")) == (status, 1)
    assert "not in English" in result.stderr
