from io import BytesIO

import pytest

from adapter.errors import UnreadableError
from adapter.inbound import documents, files
from adapter.inbound.documents import text_of
from adapter.inbound.oru import read
from adapter.settings import Feed
from tests.adapter.hl7_samples import b64, cda, pdf
from tests.adapter.samples import oru

PDF = pdf(b"No mass.", b"Clear lungs.")
TEXT = "No mass.\nClear lungs."
RTF = rb"{\rtf1\ansi{\fonttbl{\f0\fcharset0 Arial;}}\f0 No {\b mass}.\par Clear lungs.}"
ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))


def wrapped(data, attributes='mediaType="application/pdf"'):
    return cda(body=f'<nonXMLBody><text {attributes} representation="B64">{b64(data)}</text></nonXMLBody>')


def text(message):
    (report,) = read(message, Feed())
    return report.problem or report.text


@pytest.mark.parametrize(
    ("data", "kind"),
    [
        (PDF, "application/pdf"),
        (PDF, "text/plain"),
        (RTF, "application/rtf"),
        (RTF[:-1] + rb"{\pict\pngblip " + b"ab" * 2_000_000 + b"}}\0", "text/rtf"),
        (b"<html><title>x</title><style>p{}</style>No\n<b>mass</b>.<br/>Clear&nbsp;lungs.", "application/xhtml"),
        (b"<div>No <del><del>a</del>b</del>mass.</div><p hidden>x</p><div>Clear lungs.</div>", "text/html"),
        (b"<table><tr><td>No</td><td>mass.</td></tr><tr><td>Clear lungs.</td></tr></table>", "text/html"),
        (b"<pre>No mass.\nClear lungs.</pre>", "text/html"),
        (b'<meta charset="cp1252">No\xa0mass.<br>Clear lungs.', "text/html"),
        (TEXT.encode("utf-16"), "text/plain; charset=UTF-16"),
        (TEXT.encode(), "text/xml"),
        (wrapped(PDF), "application/xml"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_format_gives_the_same_text(data, kind):
    assert text_of(data, kind) == TEXT


def test_a_cda_gives_its_narrative_under_its_titles():
    narrative = '<paragraph>No <content revised="delete">new </content>mass.</paragraph><list><item>A</item></list>'
    assert text_of(cda(narrative), "text/xml") == "Findings:\nNo mass.\n\nA"


@pytest.mark.parametrize(
    ("data", "kind", "cause"),
    [
        (f'<!DOCTYPE a [<!ENTITY e0 "x">{ENTITIES}]>'.encode() + cda("&e9;"), "text/xml", "entities"),
        (b'<!DOCTYPE a [<!ENTITY e SYSTEM "other.txt">]>' + cda("&e;"), "text/xml", "entities"),
        (cda("<content>" * 5000 + "</content>" * 5000), "text/xml", "nested too deeply"),
        (wrapped(b"x", 'compression="DF"'), "text/xml", "never inflated"),
        (wrapped(cda("x"), 'mediaType="text/xml"'), "text/xml", "another XML"),
        (b"<a>No mass</a>", "text/xml", "not a CDA"),
        (pdf(content=b" " * 20_000_000), "application/pdf", "over a limit"),
        (pdf(b"x", pages=101), "application/pdf", "101 pages"),
        (pdf(content=b"0 0 m"), "application/pdf", "OCR"),
        (PDF[:300], "application/pdf", "damaged"),
        (b"<div>" * 100_001, "text/html", "limit"),
        (b"<a " + b"b " * 1_000_000 + b">", "text/html", "limit"),
        (b"Mass<!--" * 50_000, "text/html", "cut short"),
        (b"<p>caf\xe9</p>", "text/html", "character set"),
        (b"x", "text/plain;charset=zlib", "character set"),
        (rb"{\rtf1{\fonttbl" + rb"\f1\fcharset0 " * 1000 + b"}x}", "text/rtf", "font table"),
        (rb"{\rtf1 {\strike No} mass}", "text/rtf", "struck-out"),
        (rb"{\rtf1 Mass} is not seen", "text/rtf", "mixed"),
        (b"\x1f\x8b", "application/gzip", "only text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bombs_and_broken_documents_are_refused_with_the_cause(data, kind, cause):
    with pytest.raises(UnreadableError, match=cause):
        text_of(data, kind)


def test_a_pdf_is_given_up_when_its_time_is_spent(monkeypatch):
    monkeypatch.setattr(documents.pdf, "MAX_PDF_SECONDS", -1)
    with pytest.raises(UnreadableError, match="seconds"):
        text_of(PDF, "application/pdf")


@pytest.mark.parametrize(
    "values",
    [
        [f"^application^pdf^Base64^{b64(PDF)}"],
        [f"Acrobat^text^pdf^base64^{b64(PDF)[:50]}\r{b64(PDF)[50:]}"],
        [f"^AP^PDF^Hex^{PDF.hex()}"],
        [f"^PDF^Base64^{b64(PDF).rstrip('=')}"],
        [b64(PDF)],
        [f"^AP^PDF^Base64^{b64(PDF)[:101]}", f"^AP^PDF^Base64^{b64(PDF)[101:]}"],
        [f"^AP^PDF^Base64^{b64(PDF[:100])}~^AP^PDF^Base64^{b64(PDF[100:])}"],
        ["^TEXT^RTF^A^" + RTF.decode().replace("\\", "\\E\\")],
        ["^TEXT^HTML^A^<div>No&#32;mass.</div>~<div>Clear lungs.</div>"],
        [f"^text^XML^Base64^{b64(wrapped(PDF))}"],
        ["^IM^JPEG^Base64^AAAA", "^text^xml^A^<meta/>", f"^AP^PDF^Base64^{b64(PDF)}"],
    ],
    ids=lambda values: values[0][:24],
)
def test_ed_in_its_dialects(values):
    assert text(oru(*values, kind="ED")) == TEXT


def test_an_attachment_and_a_text_are_neither_lost_nor_read_twice():
    attached = f"OBX|9|ED|||^AP^PDF^Base64^{b64(PDF)}||||||F\r".encode()
    broken = b"OBX|9|ED|||^AP^PDF^Base64^AAAA||||||F\r"
    assert text(oru("No mass. Clear lungs.") + attached) == "No mass. Clear lungs."
    assert text(oru("See attached.") + attached) == text(oru("Clear lungs.") + attached) == TEXT
    assert text(oru("Dear colleague") + attached) == f"Dear colleague\n\nFINDINGS:\n{TEXT}"
    assert text(oru("Mass.") + broken) == "Mass."
    assert "damaged" in text(oru("See attached.") + broken)


def test_a_letter_beside_the_document_is_not_the_report():
    letter = f"OBX|2|ED|MAIL||^text^^Base64^{b64(b'Dear colleague')}||||||F\r".encode()
    assert text(oru(f"^AP^PDF^Base64^{b64(PDF)}", kind="ED", code="XR") + letter) == TEXT


def test_rtf_over_several_obx_or_one_in_each():
    assert text(oru(r"{\rtf1 No mass.\par", "Clear lungs.}")) == TEXT
    assert text(oru(r"{\rtf1 No mass.}", r"{\rtf1 Clear lungs.}")) == TEXT


@pytest.mark.parametrize(("name", "data"), [("stdin", PDF), ("a.rtf", RTF), ("a.html", b"No mass.<br>Clear lungs.")])
def test_a_document_is_a_file_to_analyse(name, data):
    assert [item.content.text for item in files.read(BytesIO(data), name, Feed(), 10_000)] == [TEXT]
