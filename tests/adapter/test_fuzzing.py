"""Seeded damage to sound input: it is read or refused with a cause, and never crashes a reader."""

import random
from contextlib import suppress
from datetime import UTC, datetime
from io import BytesIO
from itertools import pairwise

import msgspec
import pytest

from adapter.errors import UnreadableError
from adapter.identity.versions import Version, standing
from adapter.inbound import documents, files, oru
from adapter.inbound.ack import acknowledgements
from adapter.inbound.framing import frames
from adapter.report import Report
from adapter.settings import Feed
from tests.adapter import samples
from tests.adapter.hl7_samples import b64, cda, mdm, pdf

RTF = rb"{\rtf1\ansicpg1252{\fonttbl{\f0\fcharset0 A;}}\uc1 No \u8805? \'b1 {\b mass}\par}"
HTML = b'<html><meta charset="utf-8"><!-- x --><p style="a">No&nbsp;<s>a</s> mass&#46;<br></p></html>'
MESSAGES = [
    samples.oru(r"No \X41\ mass\.br\seen \X00E0\ é.") + samples.obr("A2").encode(),
    samples.oru(RTF.decode(), HTML.decode()).replace(b"2.5.1\r", b"2.5.1|||AL|AL||8859/1\r"),
    samples.oru(f"^text^xml^A^{cda('Mass').decode()}", f"^text^html^Base64^{b64(HTML)}", kind="ED"),
    b"BHS|^~\\&\r" + mdm("T10", "Mass.", parent="D0") + mdm("T06", "More.", document="D2", parent="D1") + b"BTS|2",
]
TOKENS = [
    *(bytes([byte]) for byte in b'|^~\\&#\r\n\0\x0b\x1c\xff\xc3X9+-<>{}="/'),
    *(b"\rOBX|", b"\rOBR|", b"\rADD|", b"\rMSH|^~\\&|", b"\rTXA|", b"\\X", b"\\u-", b"<![", b"&#", b"9" * 5000),
]


def damaged(chance, data):
    data = bytearray(data)
    for _ in range(chance.randint(1, 5)):
        start, other = chance.randrange(len(data) + 1), chance.randrange(len(data) + 1)
        data[start : start + chance.choice((0, 1, 1, 20))] = chance.choice((*TOKENS, b"", data[other : other + 30]))
    return bytes(data)


@pytest.mark.parametrize("seed", range(len(MESSAGES)))
def test_messages(seed):
    chance, reports = random.Random(seed), []
    for _ in range(800):
        message = damaged(chance, MESSAGES[seed])
        with suppress(UnreadableError):
            oru.read(message, Feed())
        for answer in acknowledgements(message, "refused", "why", Feed(ack="original"), datetime.now(UTC)):
            assert answer.startswith(b"MSH") and answer.count(b"\r") <= 3
            assert b"\x1c" not in answer and b"\x0b" not in answer
        items = list(files.read(BytesIO(message), "a.hl7", Feed(), 100_000))
        found = [item.content for item in items if isinstance(item.content, Report)]
        assert items and all(
            report.problem or report.status == "cancelled" or "\0" not in report.text for report in found
        )
        assert msgspec.json.decode(msgspec.json.encode(found), type=list[Report]) == found
        reports = (reports + found)[-5:]
        standing([Version(report=report, arrival=number) for number, report in enumerate(reports)])


@pytest.mark.parametrize(
    ("data", "kind"),
    [(RTF, "text/rtf"), (HTML, "text/html"), (cda("<list><item>Mass</item></list>"), "text/xml"), (pdf(b"Mass"), "")],
    ids=["rtf", "html", "cda", "pdf"],
)
def test_documents(data, kind):
    chance, read = random.Random(kind), 0
    for _ in range(500):
        with suppress(UnreadableError):
            read += bool(documents.text_of(damaged(chance, data), kind).encode())
    assert 0 < read < 500


def test_any_stream_gives_the_same_frames_however_it_is_cut():
    chance = random.Random(0)
    for _ in range(3000):
        stream = b"".join(chance.choices((b"\x0b", b"\x1c", b"\r", b"\x1c\r", b"MSH", b"\x0bMSH", b"x"), k=20))
        edges = [0, *sorted(chance.choices(range(len(stream)), k=10)), len(stream)]
        assert list(frames((stream[a:b] for a, b in pairwise(edges)), 100)) == list(frames([stream], 100))
