import base64
from datetime import UTC, datetime
from itertools import pairwise

import hl7
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adapter.inbound.ack import acknowledgements
from adapter.inbound.framing import Frame, framed, frames
from adapter.inbound.oru import read
from adapter.report import Skipped
from adapter.settings import Feed
from tests.adapter.samples import obr, oru

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=300)
NOW = datetime(2026, 3, 1, tzinfo=UTC)


def declared(message, charset):
    return message.replace(b"2.5.1\r", f"2.5.1||||||{charset}\r".encode())


def only(message, **feed):
    (report,) = read(message, Feed(**feed))
    return report


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ("PA & lateral ^ views", "PA & lateral ^ views"),
        ("No evidence of~mass", "No evidence of\nmass"),
        (r"\H\RESULT\N\\.br\a\F\b\T\c\E\T\E\d", "RESULT\na|b&c\\T\\d"),
        (r"a\X000d\\X0A\b \X00E0\ \XC3A9\.", "a\nb à é."),
        (r"L4\L5 is normal, no mass at L5\S1", r"L4\L5 is normal, no mass at L5\S1"),
        ("<B>No</B> mass<br>seen", "No mass\nseen"),
        ("<p>No <span>mass</span></p><p>Node &lt;5 mm</p>", "No mass\n\nNode <5 mm"),
        ("<b>Node</b> &lt;5 mm", "Node <5 mm"),
        (r"a\XD\b\X00\ \XC3\\XA9\ \XB1\ \P\\Z12\\.BR\c", "a\nb é ± #\nc"),
        (r"{\E\rtf1 No mass\E\par Clear}", "No mass\nClear"),
        (r"{\rtf1\ansi\f0 No mass\par\tab Clear \'b1}", "No mass\nClear ±"),
        (base64.b64encode(rb"{\rtf1 No mass}").decode(), "No mass"),
        ("Mass on the\nMRI", "Mass on the\nMRI"),
        ("No ma\rADD|ss", "No mass"),
        ("A node <5 mm and\nno mass", "A node <5 mm and\nno mass"),
    ],
)
def test_text(value, text):
    report = only(oru(value))
    assert (report.text, report.problem) == (text, None)


@pytest.mark.parametrize(
    "change",
    [
        lambda raw: raw.replace(b"\r", b"\n"),
        lambda raw: raw.replace(b"\r", b"\r\n\r\n"),
        lambda raw: b"\xef\xbb\xbf" + raw,
        lambda raw: raw.translate(bytes.maketrans(b"|^~&", b"#@*%")),
        lambda raw: raw.replace(b"|2.5.1", b"|2.1").replace(b"ORU^R01", b"ORU"),
        lambda raw: raw.replace(b"|2.5.1", b"|2.8").replace(b"&|", b"&#|"),
        lambda raw: raw.replace(b"OBR|", b"IN1|1\rOBR|").replace(b"OBX|3|TX|REPORT", b"DG1|1\rOBX|1|FT|"),
        lambda raw: raw.replace(b"OBX|2", b"ZZZ|1\rNTE|1||note\rOBX|2"),
    ],
)
def test_dialects_give_the_same_report(change):
    assert only(change(oru("one", "", "two"))) == only(oru("one", "", "two"))


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (oru("^application^pdf^Base64^AAAA", kind="ED"), "PDF is damaged"),
        (oru("^application^pdf^Base64^A*AA", kind="ED"), "base64"),
        (oru("^application^msword^Base64^AAAA", kind="ED"), "only text, PDF"),
        (oru("https://pacs.example/report.pdf", kind="RP"), "only a link"),
        (oru(r"{\E\rtf1 No mass"), "cut short"),
        (oru("No evidence of") + b"DSC|part2\r", "continued"),
        (oru("Mass | not seen today"), "unescaped"),
        (oru("x" * 200_001), "limit"),
        (oru("Mass.").replace(b"20260301093000", b"03/01/2026"), "OBR-7"),
        (declared(oru("5 ? 1").replace(b"?", b"\xb1"), "UNICODE UTF-8"), "character set"),
        (declared(oru("Mass."), "zlib"), "character set"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_report_names_the_cause_and_keeps_its_identity(message, cause):
    assert cause in only(message).unreadable
    assert only(message).aliases == only(oru("Fine.")).aliases


@pytest.mark.parametrize(
    ("charset", "encoding", "setting"),
    [
        ("", "utf-8", None),
        ("", "cp1252", None),
        ("ASCII", "cp1252", None),
        ("8859/1", "cp1252", None),
        ("UNICODE UTF-8", "utf-8", None),
        ("GB 18030-2000", "gb18030", None),
        ("8859/1", "mac-roman", "mac-roman"),
    ],
)
def test_character_sets(charset, encoding, setting):
    message = declared(oru("5 ± 1 – “mass”"), charset).decode().encode(encoding)
    assert only(message, encoding=setting).text == "5 ± 1 – “mass”"


@pytest.mark.parametrize(("old", "new"), [(b"ORU^R01", b"ADT^A08"), (b"|P|2.5", b"|T|2.5"), (b"|RAD|", b"|HM|")])
def test_what_is_not_a_production_radiology_result_is_skipped(old, new):
    assert isinstance(read(oru("Mass.").replace(old, new), Feed()), Skipped)


def test_an_unknown_status_is_not_signed_and_obx_stands_in_for_a_missing_one():
    unknown = only(oru("Mass.", status="Done"))
    assert unknown.status == "unsigned" and "'DONE'" in unknown.problem
    assert only(oru("Mass.").replace(b"|RAD|F", b"|RAD|A")).status == "signed"
    assert only(oru("Mass.").replace(b"|RAD|F", b"|RAD|")).status == "signed"


def test_a_time_takes_the_zone_of_msh_7_or_the_feed_or_becomes_a_date():
    zoneless = oru("Mass.").replace(b"-0500", b"")
    assert only(oru("Mass.")).effective == "2026-03-01T09:30:00-05:00"
    assert only(zoneless, timezone="Europe/Paris").effective == "2026-03-01T09:30:00+01:00"
    assert (only(zoneless).effective, only(zoneless).issued) == ("2026-03-01", None)


def test_orders_share_a_report_only_if_they_share_its_text_and_patient():
    assert [each.value for each in only(oru("Mass.") + obr("A2").encode()).accessions] == ["A1", "A2"]
    second = oru("Mass.", patient="P2", accession="A2").split(b"\r", 1)[1]
    assert [report.patient.identifiers[0].value for report in read(oru("Mass.") + second, Feed())] == ["P1", "P2"]


def test_mapping_an_authority_later_keeps_the_aliases():
    message = oru("Mass.", patient="7^^^HOSP")
    before, after = only(message), only(message, authorities={"HOSP": "urn:x"})
    assert before.patient.problem and after.patient.matchable[0].token == "urn:x|7"
    assert set(before.aliases) < set(after.aliases)


def test_sections_marked_in_obx_3_get_headings():
    message = oru("Pneumonia?", code="^Clinical indication") + b"OBX|2|TX|&GDT||Clear.\rOBX|3|TX|&TCM||Moved.\r"
    assert only(message).text == "INDICATION:\nPneumonia?\n\nFINDINGS:\nClear."


@pytest.mark.parametrize(
    ("modes", "outcome", "code"),
    [("|", "stored", "AA"), ("|", "failed", "AR"), ("AL|NE", "stored", "CA"), ("ER|NE", "failed", "CE")],
)
def test_acknowledgement(modes, outcome, code):
    message = oru("Mass.", facility="H^1.2^ISO").replace(b"2.5.1\r", f"2.5.1|||{modes}\r".encode())
    answer = hl7.parse(*acknowledgements(message, outcome, "a|b", Feed(), NOW))
    assert str(answer.segment("MSA")) == f"MSA|{code}|M1"
    assert [str(answer[0][field]) for field in (5, 6, 9, 12)] == ["RIS", "H^1.2^ISO", "ACK^R01^ACK", "2.5.1"]
    assert answer["ERR.8"] == "a|b"


@seeded
@given(st.lists(st.integers(0, 120), max_size=20))
def test_frames_do_not_depend_on_how_the_bytes_are_cut(cuts):
    stream = b"\0\n" + framed(b"MSH|1\r") + b"\x0bMSH|cut" + framed(b"MSH|2") + framed(b"x" * 40) + framed(b"y" * 20)
    edges = [0, *sorted(cuts), len(stream)]
    assert list(frames((stream[start:end] for start, end in pairwise(edges)), 20)) == [
        Frame(data=b"MSH|1\r"),
        Frame(data=b"MSH|cut", flaw="unfinished"),
        Frame(data=b"MSH|2"),
        Frame(data=b"x" * 20, flaw="too_long"),
        Frame(data=b"y" * 20),
    ]
