"""What a feed's settings select, and how they map a sender's dialect."""

from io import BytesIO

import pytest
from pydantic import ValidationError

from adapter.errors import UnreadableError
from adapter.inbound import files
from adapter.inbound.oru import read
from adapter.settings import Feed
from mappings.systems import OWN
from tests.adapter.hl7_samples import mdm
from tests.adapter.samples import obr, oru

PLAIN = oru("Mass.")
VAGUE = PLAIN.replace(b"|RAD|", b"||").replace(b"XR^Chest radiograph", b"17^Order")


def only(message, **feed):
    (report,) = read(message, Feed(**feed))
    return report


@pytest.mark.parametrize(
    ("message", "feed", "reason"),
    [
        (PLAIN.replace(b"|RIS|", b"|RADOBS|"), {}, "echo"),
        (PLAIN + f"OBX|2|CWE|1^Mass^SCT^mass^Mass^{OWN}||||||||P\r".encode(), {}, "echo"),
        (PLAIN + b"OBX|2|CWE|X||mass^Mass^99RADOBS||||||P\r", {}, "echo"),
        (PLAIN.replace(b"|P|2.5", b"|T^T|2.5"), {}, "processing id"),
        (mdm("T02", "Mass.").replace(b"|P|2.6", b"|D|2.6"), {}, "processing id"),
        (PLAIN, {"processing_ids": ["T"]}, "processing id"),
        (PLAIN.replace(b"|RAD|", b"|EC|"), {}, "not radiology"),
        (VAGUE + b"SPM|1\r", {}, "specimen"),
        (VAGUE + b"OBX|2|NM|K||4|mmol/L|3-5||||F\r", {}, "laboratory"),
        (VAGUE.replace(b"Order", b"Urine culture") + b"OBR|2||A1|^Sensitivities\rOBX|1|ST|||R\r", {}, "laboratory"),
        (mdm("T02", "Mass.", kind="DS^Discharge summary"), {}, "document type"),
        (mdm("T02", "Mass.", kind=""), {}, "document type"),
        (mdm("T01"), {}, "announces"),
        (PLAIN, {"only": {"OBR-24": ["CT", "MR"]}}, "`only`"),
        (PLAIN, {"never": {"obr-4.2": ["chest*"]}}, "`never`"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_skipped_with_the_reason(message, feed, reason):
    assert reason in read(message, Feed(**feed)).reason


@pytest.mark.parametrize(
    ("message", "feed"),
    [
        (VAGUE, {}),
        (PLAIN.replace(b"|P|2.5", b"|P^T|2.5"), {}),
        (PLAIN.replace(b"|P|2.5", b"|T|2.5"), {"processing_ids": ["t"]}),
        (oru("Mass.", code="RADOBS^Radiology observation^L"), {}),
        (mdm("T02", "Mass.", kind="mriReport"), {}),
        (mdm("T02", "Mass.", kind="77"), {"radiology_only": False, "only": {"TXA-2": ["77"]}}),
    ],
)
def test_taken(message, feed):
    assert only(message, **feed).text == "Mass."


@pytest.mark.parametrize(
    "feed",
    [
        {"processing_ids": ["P", "T"]},
        {"only": {"OBR24": ["CT"]}},
        {"statuses": {"Z": "done"}},
        {"encoding": "zlib"},
        {"allowed_addresses": ["ris"]},
        {"tls": {"certificate": "a.pem", "client_names": ["ris"]}},
    ],
)
def test_wrong_settings_are_refused(feed):
    with pytest.raises(ValidationError):
        Feed(**feed)


def test_the_status_map():
    assert only(oru("Mass.", status="Done"), statuses={"done": "signed"}).status == "signed"
    assert only(oru("Mass."), statuses={"F": "unsigned"}).status == "unsigned"
    assert "statuses" in only(oru("Mass.", status="A")).problem
    addendum = only(oru("Mass.", status="A"), statuses={"A": "addendum"})
    assert (addendum.status, addendum.addendum_only, addendum.text) == ("signed", True, "ADDENDUM:\nMass.")


def test_the_accession_field_and_identifier_systems():
    message = oru("Mass.", patient="7^^^^MR~8^^^HOSP^AN") + b"ZDS|x^N5\r"
    systems = {"accession_system": "urn:acc", "patient_system": "urn:mrn", "authorities": {"HOSP": "urn:h"}}
    report = only(message, accession_field="ZDS-1.2", patient_id_types=["MR"], **systems)
    assert [each.token for each in (*report.accessions, *report.patient.identifiers)] == ["urn:acc|N5", "urn:mrn|7"]
    assert only(oru("Mass.", patient="7^^^^MR~8^^^^AN"), patient_system="urn:mrn").patient.problem


def test_orders_with_no_text_or_status_join_the_one_that_has_them():
    head, rest = PLAIN.split(b"OBR")
    report = only(head + f"{obr('A0', '')}\r".encode() + b"OBR" + rest + obr("A2", "").encode())
    assert ([each.value for each in report.accessions], report.status) == (["A0", "A1", "A2"], "signed")


def test_a_message_with_only_an_indication_or_a_link_to_images_has_no_text():
    for message in (oru("Cough.", code="^Indication"), oru("https://pacs.example/study/1", kind="RP")):
        assert (only(message).problem, only(message).unreadable) == ("the report has no text", None)


def test_a_batch_file():
    def items(data):
        return [item.content for item in files.read(BytesIO(data), "a.hl7", Feed(), 10_000)]

    head, tail = b"FHS|^~\\&\r\nBHS|^~\\&\r\n", b"BTS\r\nFTS|1\r\n"
    assert [each.text for each in items(head + PLAIN + mdm("T02", "Clear.") + tail)] == ["Mass.", "Clear."]
    assert "no messages" in str(*items(head + tail))


@pytest.mark.parametrize(
    "message",
    [PLAIN + b"NTE|\r" * 50_000, oru("~" * 1_000_001), oru("\\" * 1_000_001), oru("Mass.", patient="1^~" * 101)],
    ids=["segments", "repetitions", "escapes", "identifiers"],
)
def test_limits(message):
    with pytest.raises(UnreadableError, match=r"over the limit|more than"):
        read(message, Feed())
