"""Tables and JSON as a RIS exports them."""

import csv
import gzip
import io
import json
import random
import re
import zipfile
from datetime import date, datetime, timedelta

import pytest
from openpyxl import Workbook
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS
from typer.testing import CliRunner

from adapter.cli import app
from adapter.inbound import files
from adapter.inbound.columns import Layout
from adapter.inbound.dates import written_time
from adapter.report import Report
from adapter.settings import Feed
from tests.adapter.fhir_samples import result
from tests.adapter.samples import CLEAR, EFFUSION, diagnostic_report, oru

TEXTS = [f'FINDINGS: {EFFUSION}\n\nA 2" scar; stable, naïve.', CLEAR]
TABLE = [
    ["Accession #", "MRN", "EXAM_DATE", "Exam Description", "Report Status", "ReportText"],
    ["A1", "007", "2024-03-01", "CT chest", "Final", TEXTS[0]],
    ["A2", "008", "2024-03-25", "XR chest", "prelim", TEXTS[1]],
]


def read(data, name="a.csv", limit=10**6, feed=None, **layout):
    return [item.content for item in files.read(io.BytesIO(data), name, feed or Feed(), limit, Layout(**layout))]


def told(data, name="a.csv", **options):
    return [each.text if isinstance(each, Report) else str(each) for each in read(data, name, **options)]


def as_csv(table, encoding="utf-8", **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(table)
    return text.getvalue().encode(encoding)


def as_xlsx(table):
    book, file = Workbook(), io.BytesIO()
    book.active.append(["Notes on this export"])
    sheet = book.create_sheet("Reports")
    for row in table:
        sheet.append(row)
    book.save(file)
    return file.getvalue()


def as_excel_saves(workbook):
    """With the texts in a shared table, every other one as rich text. openpyxl writes them in their cells."""
    texts, file = [], io.BytesIO()

    def shared(cell):
        texts.append(f"<si><r>{cell[1]}</r></si>" if len(texts) % 2 else f"<si>{cell[1]}</si>")
        return f't="s"><v>{len(texts) - 1}</v>'

    with zipfile.ZipFile(io.BytesIO(workbook)) as source, zipfile.ZipFile(file, "w") as target:
        listed = f'<Override PartName="/xl/texts.xml" ContentType="{SHARED_STRINGS}"/><Override'
        for name in source.namelist():
            part = re.sub(r't="inlineStr"><is>(.*?)</is>', shared, source.read(name).decode(), flags=re.S)
            target.writestr(name, part.replace("<Override", listed, 1))
        target.writestr("xl/texts.xml", f'<sst xmlns="{SHEET_MAIN_NS}">{"".join(texts)}</sst>')
    assert texts
    return file.getvalue()


OBJECTS = [dict(zip(TABLE[0], row, strict=True)) for row in TABLE[1:]]
UNTIDY = [["Report"], [], TABLE[0], [""] * 6, TABLE[1], TABLE[0], TABLE[2], []]
FORMS = {
    "semicolons.csv": as_csv(TABLE, "utf-8-sig", delimiter=";"),
    "tabs.txt": as_csv(TABLE, delimiter="\t", lineterminator="\n"),
    "stdin": as_csv(TABLE, delimiter="|"),
    "untidy.CSV": as_csv(UNTIDY),
    "a.csv.gz": gzip.compress(as_csv(TABLE)),
    "untidy.xlsx": as_excel_saves(as_xlsx(UNTIDY)),
    "typed.xlsx.gz": gzip.compress(
        as_xlsx([TABLE[0], *([*r[:2], date.fromisoformat(r[2]), *r[3:]] for r in TABLE[1:])])
    ),
    "a.jsonl": "\n".join(map(json.dumps, OBJECTS)).encode(),
    "a.json": json.dumps(OBJECTS, indent=1).encode(),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_of_a_table_reads_the_same(name):
    found = read(FORMS[name], name)
    assert found == read(as_csv(TABLE))
    assert [(each.text, each.status, each.effective, each.modality) for each in found] == [
        (TEXTS[0], "signed", "2024-03-01", "CT"),
        (TEXTS[1], "unsigned", "2024-03-25", "XR"),
    ]
    assert (found[0].identifier.value, found[0].patient.identifiers[0].value) == ("A1", "007")


def test_any_cells_survive_any_delimiter():
    rng = random.Random(6)
    for _ in range(100):
        texts = ["x" + "".join(rng.choices('ab ,;\t|"\r\né\x85', k=rng.randrange(30))) for _ in range(5)]
        assert told(as_csv([["id", "text"], *enumerate(texts)], delimiter=rng.choice(",;\t|"))) == texts


def test_sections_are_joined_under_their_headings():
    assert told(b"id,Findings,Impression\n1,Mass.,IMPRESSION: Tumour.") == ["FINDINGS: Mass.\n\nIMPRESSION: Tumour."]
    both = b"narrative,impression\nMass.,Tumour.\nMass. Tumour.,Tumour."
    assert told(both) == ["Mass.\n\nIMPRESSION: Tumour.", "Mass. Tumour."]
    assert told(b"Findings, impression\nMass.", "a.txt") == ["Findings, impression\nMass."]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (b'2,2024-01-01,F,"never closed', "quotes"),
        (b"2,2024-01-01,F,a comma, unquoted", "5 cells"),
        (b"2,2024-01-01", "2 cells"),
        (b"2,01/02/2024,F,Mass.", "--date-order"),
        (b"2,45352,F,Mass.", "not a date"),
        (b"2,2024-01-01,Odd,Mass.", "`statuses`"),
        (b"2,2024-01-01,F,na\xefve", "--encoding"),
        (b"1.23E+11,2024-01-01,F,Mass.", "rounded"),
    ],
)
def test_a_bad_row_names_its_cause_and_the_rest_go_on(row, cause):
    first, bad, *rest = told(b'id,date,status,text\n1,,F,One.\n%s\n3,,F,Three.\n4,,F,"Four,\nfive."\n' % row)
    assert (first, cause in bad, rest) == ("One.", True, ["Three.", "Four,\nfive."])


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.csv", b"a,b\n1,2", "--column text="),
        ("a.csv", b"id,text,Text\n1,a,b", "two columns"),
        ("a.csv", b"id,line,text\n1,1,No\n1,2,mass.", "one line of a report"),
        ("a.csv", as_csv(TABLE, "utf-16"), "--encoding"),
        ("a.xlsx", as_xlsx(TABLE)[:-100], "xlsx workbook"),
        ("a.xlsx", as_xlsx([["text"], ["x" * 32_767]]), "cut off"),
        ("a.hl7.gz", gzip.compress(oru(EFFUSION))[:-20], "cannot be read"),
    ],
    ids=range(7),
)
def test_a_bad_file_names_its_cause(name, data, cause):
    (problem,) = told(data, name)
    assert cause in problem


def test_options_name_columns_and_the_order_of_dates():
    data = as_csv([["Nr", "Befund", "Datum"], ["7", EFFUSION, "01.02.2024"]], "utf-16", delimiter=";")
    named = ["--column", "text=befund", "--column", "accession=Nr", "--column", "date=Datum", "--encoding", "utf-16"]
    run = CliRunner().invoke(app, ["analyze", "-ffhir", *named, "--date-order", "dmy"], input=data)
    assert (run.exit_code, '"effectiveDateTime":"2024-02-01"' in run.stdout.replace(" ", "")) == (0, True)
    assert "no column 'Befund'" in told(b"id,text\n1,a", columns=(("impression", "Befund"),))[0]


def test_a_date_is_read_rightly_or_refused():
    rng, order_of = random.Random(6), {"%d/%m/%Y": "dmy", "%d.%m.%y": "dmy", "%m/%d/%Y": "mdy", "%m-%d-%y": "mdy"}
    for _ in range(2000):
        when = datetime.fromisoformat("1995-01-01T00:00Z") + timedelta(minutes=rng.randrange(30 * 365 * 1440))
        day = rng.choice([*order_of, "%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d-%b-%Y", "%A, %B %d, %Y", "%d%b%y"])
        clock = rng.choice(["", " %H:%M", "T%H:%M:%S.000Z", " %I:%M:%S %p", " %H:%M:%S+00"])
        text, expected = when.strftime(day + clock), when if clock else when.replace(hour=0, minute=0)
        assert written_time(text, None, order_of.get(day)).start == expected
        try:
            assert written_time(text, None, None).start == expected
        except ValueError as error:
            assert day in order_of and "--date-order" in str(error)


def test_bad_first_lines_do_not_hide_the_rest():
    assert told(b'# export\n{"text":\n{"text": "One."}\n{"text": "Two."}', "a.jsonl")[2:] == ["One.", "Two."]


def test_a_whole_number_with_a_point_is_the_same_patient():
    (found,) = read(b"mrn,text\n1007.0,Mass.")
    assert found.patient.identifiers[0].value == "1007"


def test_an_item_over_the_limit_does_not_end_the_file():
    long = "word " * 400
    lines = "\n".join(json.dumps({"text": text}) for text in (long, CLEAR, long, CLEAR)).encode()
    for name, data in (("a.jsonl", lines), ("a.hl7", (oru(long) + oru(CLEAR)) * 2)):
        found = told(data, name, limit=1000)
        assert found[1::2] == [CLEAR] * 2 and all("limit of 1,000 bytes" in each for each in found[::2])


@pytest.mark.parametrize("indent", [None, 1])
def test_a_large_bundle_is_divided_with_what_each_report_refers_to(indent):
    texts = [f"Nodule number {number} is stable." for number in range(400)]
    reports = [diagnostic_report("", presentedForm=[], result=[{"reference": f"Observation/{n}"}]) for n in range(400)]
    resources = reports + [result(str(number), text) for number, text in enumerate(texts)]
    data = json.dumps({"resourceType": "Bundle", "entry": [{"resource": each} for each in resources]}, indent=indent)
    pieces = list(files.split(io.BytesIO(data.encode()), "a.json", Feed(), 10**6, Layout()))
    assert len(pieces) == 400 and max(len(piece.raw) for piece in pieces) < 1000
    assert all(text in found for text, found in zip(texts, told(data.encode(), "a.json"), strict=True))
    whole = {"resourceType": "Bundle", "entry": [{"resource": diagnostic_report(text)} for text in texts]}
    assert told(json.dumps(whole, indent=indent).encode(), "a.json", limit=5000) == texts
