import io
import json
import subprocess
import sys

import pytest
from fhir.resources.R4B.bundle import Bundle
from typer.testing import CliRunner

from adapter.cli import app
from adapter.inbound import files
from adapter.settings import Feed
from tests.adapter.samples import CLEAR, EFFUSION, PNEUMOTHORAX, diagnostic_report, oru, states

REPORTS = [diagnostic_report(EFFUSION), diagnostic_report(CLEAR)]
LINES = [{"id": 1, "text": EFFUSION}, {"id": "b", "text": CLEAR}]


def analyze(data, *options):
    return CliRunner().invoke(app, ["analyze", *options], input=data)


def lines_of(values, ending="\n"):
    return "".join(json.dumps(value) + ending for value in values).encode()


@pytest.mark.parametrize(
    "data",
    [
        lines_of(LINES),
        b"\xef\xbb\xbf" + lines_of(LINES, "\r\n\r\n"),
        json.dumps(LINES, indent=1).encode(),
        lines_of(REPORTS),
        json.dumps({"resourceType": "Bundle", "entry": [{"resource": each} for each in REPORTS]}, indent=1).encode(),
        oru(EFFUSION) + b"\n" + oru(CLEAR),
        b"FHS|^~\\&\rBHS|^~\\&\r" + oru(EFFUSION) + oru(CLEAR) + b"BTS|2\rFTS|1\r",
        b"\x0b" + oru(EFFUSION) + b"\x1c\r\x0b" + oru(CLEAR) + b"\x1c\r",
    ],
    ids=["jsonl", "windows", "array", "ndjson", "bundle", "hl7", "batch", "capture"],
)
def test_every_format_is_told_from_its_content(data):
    assert [item.content.text for item in files.read(io.BytesIO(data), "-", Feed(), 10_000)] == [EFFUSION, CLEAR]


@pytest.mark.parametrize(("name", "data", "cause"), [("a.hl7", b"", "empty"), ("a.xls", b"id,text", "not read")])
def test_a_file_with_no_report_says_why(name, data, cause):
    (item,) = files.read(io.BytesIO(data), name, Feed(), 99)
    assert cause in str(item.content)


def test_an_item_over_the_limit_is_refused():
    (item,) = files.read(io.BytesIO(b"word " * 100), "-", Feed(), 99)
    assert "limit of 99 bytes" in str(item.content)


def test_a_bad_line_is_reported_and_the_rest_go_on():
    result = analyze(b'{"id": 0, "text": "cut\n' + lines_of([LINES[0], {"id": 2}, {"text": " "}, LINES[1]]), "-fjsonl")
    printed = [json.loads(line) for line in result.stdout.splitlines()]
    assert result.exit_code == 1
    assert ["error" in line for line in printed] == [True, False, True, True, False]
    assert "line 3: it has no `text`" in result.stderr
    (mention,) = printed[1]["mentions"]
    assert (printed[1]["id"], EFFUSION[mention["start"] : mention["end"]]) == (1, "pleural effusion")
    assert mention["codes"]


def test_a_missing_file_does_not_stop_the_next(tmp_path):
    (tmp_path / "b.txt").write_text(EFFUSION)
    result = analyze(b"", str(tmp_path / "a.txt"), str(tmp_path))
    assert (result.exit_code, "No such file" in result.stderr, "effusion" in result.stdout) == (1, True, True)


def test_the_table_puts_significant_changes_first_and_keeps_text_as_text():
    text = "Stable calcified granuloma in the left lower lobe. New large right pneumothorax. No pleural effusion."
    shown = analyze(lines_of([{"id": "[/bold]\x1b[2J", "text": text}])).stdout.lower()
    assert shown.index("pneumothorax") < shown.index("granuloma") < shown.index("absent: ")
    assert "[/bold]" in shown and "\x1b" not in shown


def test_fhir_output_can_be_posted_twice(ehr, patient):
    data = oru(EFFUSION, PNEUMOTHORAX, patient=patient) + oru(CLEAR) + oru(EFFUSION, status="P")
    for _ in range(2):
        first, *empty = map(json.loads, analyze(data, "--format", "fhir").stdout.splitlines())
        Bundle.model_validate(first)
        ehr.http.post(ehr.url, json=first).raise_for_status()
    assert empty == [{"resourceType": "Bundle", "type": "transaction"}] * 2
    assert [text for text, _ in states(ehr.search("Observation", patient=patient))] == [PNEUMOTHORAX, EFFUSION]


@pytest.mark.parametrize(("options", "words"), [(["-f", "xml"], "table, jsonl"), (["--model", "nowhere"], "model")])
def test_wrong_options_are_explained(options, words):
    result = analyze(EFFUSION, *options)
    assert (result.exit_code, words in result.stderr) == (2, True)


def test_the_demo_withdraws_a_finding_and_ignores_a_configured_destination(monkeypatch, ehr):
    monkeypatch.setenv("RADOBS_DESTINATIONS__MAIN__URL", ehr.url)
    ehr.put_patient("demo", identifier=[{"system": "urn:oid:2.999.7", "value": "1001"}])
    result = CliRunner().invoke(app, ["demo"])
    assert result.exit_code == 0
    assert (result.stdout.count("ACK AA"), result.stdout.count("entered-in-error")) == (4, 1)
    assert list(ehr.search("Observation", patient="demo")) == []


def test_help_loads_nothing_heavy():
    code = "import sys, adapter.cli; print({'numpy', 'pydantic', 'sqlalchemy', 'httpx'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
