"""ORU messages out, with python-hl7 as the receiver."""

import json
import random
import re
from contextlib import ExitStack, closing
from itertools import pairwise

import pytest
from hl7apy.consts import VALIDATION_LEVEL
from hl7apy.parser import parse_message
from hypothesis import given, settings
from hypothesis import strategies as st

from adapter.errors import NotYetError, RefusedError, UnavailableError
from adapter.inbound import er7
from adapter.inbound import oru as reader
from adapter.outbound import oru_message, oru_receiver, oru_results, oru_text
from adapter.outbound.oru_receiver import OruReceiver
from adapter.report import Skipped
from adapter.settings import HOOK, MAIN, Feed, OruDestination, Settings
from tests.adapter.conftest import Stages
from tests.adapter.peers import HOST, Receiver, free_port, mutual_tls
from tests.adapter.samples import CLEAR, EFFUSION, PNEUMOTHORAX, diagnostic_report, oru

NODULE = "There is a 6 mm nodule in the right upper lobe."


@pytest.fixture
def receiver():
    with Receiver() as running:
        yield running


@pytest.fixture
def connect(receiver):
    with ExitStack() as stack:
        address = {"host": HOST, "port": receiver.port}
        yield lambda **more: stack.enter_context(closing(OruReceiver(OruDestination(**address | more))))


@pytest.fixture
def service(database, analyzer, connect):
    def start(**more):
        peer = connect(**more)
        return Stages(database, Settings(destinations={MAIN: peer.settings}), analyzer, peer)

    return start


def field(message, name, number):
    return str(message.segment(name)[number])


def findings(message):
    """The sentence, OBX-4 and OBX-11 of each. A withdrawn one has no sentence."""
    segments = [(str(each[0]), each) for each in message]
    return sorted(
        (str(following[3]).partition("\\.br\\")[0], str(obx[4]), str(obx[11]))
        for (name, obx), (next_name, following) in pairwise(segments)
        if (name, next_name) == ("OBX", "NTE")
    )


def answer(*codes):
    return lambda message: [code and message.create_ack(code) for code in codes]


def bare(control_id):
    return f"MSH|^~\\&|RADOBS||||20260301||ORU^R01|{control_id}|P|2.5.1\r".encode(), control_id


@pytest.mark.usefixtures("any_url")
def test_a_report_goes_out_coded_under_a_number_of_its_own(service, receiver):
    inbound = oru(NODULE, accession="ACC77").replace(b"QUILLFEATHER^IDA", "MÜLLER\\T\\SOHN^IDA||19500102|F".encode())
    service(receiving_application="EHR").send(inbound)
    [message] = receiver.messages
    assert [field(message, "MSH", number) for number in (3, 5, 9)] == ["RADOBS", "EHR", "ORU^R01^ORU_R01"]
    assert str(message.segment("PID")).encode() == inbound.split(b"\r")[1]
    assert "ACC77" not in str(message.segment("OBR")) and field(message, "OBR", 3).endswith("^RADOBS")
    assert (field(message, "OBR", 7), field(message, "OBR", 25)) == ("20260301093000-0500", "P")
    finding, *details, accession = message.segments("OBX")
    assert re.fullmatch(r"\d+\^[^^]+\^SCT\^\w+\^\^99RADOBS", str(finding[3]))
    assert str(finding[5]).startswith("52101004^") and str(accession[5]) == "ACC77"
    assert ("NM", "6", "mm^mm^UCUM") in [(str(each[2]), str(each[5]), str(each[6])) for each in details]
    assert {str(each[4])[:16] for each in details} == {str(finding[4])}
    assert parse_message(str(message), VALIDATION_LEVEL.STRICT).validate()


@pytest.mark.usefixtures("any_url")
def test_an_echo_is_skipped_even_with_another_header(service, receiver):
    stages = service()
    stages.send(oru(EFFUSION))
    sent = str(receiver.messages[0]).encode()
    echoes = [sent, sent.replace(b"|RADOBS|", b"|ENGINE|", 1)]
    assert [reader.read(each, Feed()) for each in echoes] == [Skipped(reason="it is an echo of what radobs sent")] * 2
    stages.send(*echoes)
    assert (len(receiver.messages), stages.problems()) == (1, [])


@pytest.mark.usefixtures("any_url")
def test_a_correction_keeps_the_numbers_and_withdraws_what_is_gone(service, receiver):
    service().send(oru(EFFUSION, PNEUMOTHORAX))
    service().send(oru(PNEUMOTHORAX, status="C", minute=5))
    first, second = receiver.messages
    (_, kept, _), (_, dropped, _) = findings(first)
    assert findings(second) == [(PNEUMOTHORAX, kept, "P")]
    withdrawn = [each for each in second.segments("OBX") if str(each[11]) == "W"]
    assert {(str(each[4]), str(each[5])) for each in withdrawn} == {(dropped, '""')}
    assert field(first, "OBR", 3) == field(second, "OBR", 3) and field(first, "MSH", 10) != field(second, "MSH", 10)


@pytest.mark.usefixtures("any_url")
def test_a_version_with_the_same_findings_sends_nothing(service, receiver):
    stages = service()
    stages.send(oru(EFFUSION))
    stages.send(oru("Technique: two views.", "", "Findings:", EFFUSION, status="C", minute=5))
    assert (len(receiver.messages), stages.problems()) == (1, [])


@pytest.mark.parametrize("withdrawn", ["W", "D"])
@pytest.mark.usefixtures("any_url")
def test_obr_25_has_a_status_of_its_own_table(service, receiver, withdrawn):
    stages = service(statuses={"machine_read": "F", "withdrawn": withdrawn})
    for minute, (text, status) in enumerate([(NODULE, "F"), (NODULE.replace("6", "9"), "C"), (CLEAR, "X")]):
        stages.send(oru(text, status=status, minute=minute))
    assert [field(each, "OBR", 25) for each in receiver.messages] == ["F", "C", "X"]
    assert [{str(obx[11]) for obx in each.segments("OBX")} for each in receiver.messages] == [
        {"F"},
        {"F", "C"},
        {withdrawn},
    ]


@pytest.mark.parametrize("first_answer", ["AA", "AE"])
@pytest.mark.usefixtures("any_url")
def test_a_report_that_moves_is_withdrawn_from_the_old_patient_first(service, receiver, first_answer):
    receiver.script = [answer(first_answer)] * 2
    stages = service()
    stages.send(oru(EFFUSION, patient="OLD"))
    stages.send(oru(EFFUSION, patient="NEW", status="C", minute=5))
    summary = [(field(each, "PID", 3)[:3], field(each, "OBR", 25)) for each in receiver.messages]
    assert (summary, stages.problems()) == ([("OLD", "P"), ("OLD", "X"), ("NEW", "P")], [])
    old, cancelled, new = (field(each, "OBR", 3) for each in receiver.messages)
    assert old == cancelled != new


@pytest.mark.usefixtures("any_url")
def test_the_receiver_ends_with_the_latest_findings_whatever_is_lost(service, receiver):
    """It files each OBX by patient, order, code and sub-id, and passes over a control id that it has seen."""
    chance, stages, filed, seen = random.Random(5), service(), {}, set()
    for minute in range(14):
        texts, patient = chance.sample([EFFUSION, PNEUMOTHORAX, NODULE], chance.randint(0, 2)), chance.choice("AAAB")
        receiver.script = [answer(None)] * chance.choice([0, 0, 2])
        stages.send(oru(*texts or ["The lungs are clear."], patient=patient, status="C", minute=minute))
        if chance.random() < 0.3:
            continue
        receiver.script = []
        stages.retry()
        for message in (each for each in receiver.messages if field(each, "MSH", 10) not in seen):
            seen.add(field(message, "MSH", 10))
            sentences = {sub_id: sentence for sentence, sub_id, _ in findings(message)}
            for obx in message.segments("OBX"):
                key = (field(message, "PID", 3)[0], field(message, "OBR", 3), str(obx[3]), str(obx[4]))
                filed[key] = None if str(obx[11]) == "W" else sentences.get(str(obx[4])[:16])
        assert {(key[0], text) for key, text in filed.items() if text} == {(patient, text) for text in texts}


@pytest.mark.usefixtures("any_url")
def test_a_refused_report_is_parked_alone_and_replayed(service, receiver):
    receiver.script = [lambda message: [f"{message.create_ack('AE')}ERR|||204|E||||Unknown patient\r"]]
    stages = service()
    stages.send(oru(EFFUSION), oru(PNEUMOTHORAX, accession="A2"))
    assert stages.problems() == [("parked", "the receiver answered AE: 204: Unknown patient")]
    stages.retry()
    assert len({field(each, "MSH", 10) for each in receiver.messages}) == 3 and stages.problems() == []


@pytest.mark.usefixtures("any_url")
def test_what_never_left_is_not_withdrawn(service, receiver):
    service(port=free_port()).send(oru(EFFUSION, patient="OLD"))
    service().send(oru(EFFUSION, patient="NEW", status="C", minute=5))
    assert [field(each, "PID", 3)[:3] for each in receiver.messages] == ["NEW"]


@pytest.mark.usefixtures("any_url")
def test_a_report_from_fhir_gets_a_pid(service, receiver):
    service().send(json.dumps(diagnostic_report(EFFUSION, id="r1")).encode(), feed=HOOK)
    assert field(receiver.messages[0], "PID", 3) == "P1^^^&2.999.1&ISO"


@pytest.mark.usefixtures("any_url")
def test_a_pid_that_the_charset_cannot_hold_is_not_garbled(service, receiver):
    stages = service(charset="ASCII")
    stages.send(oru(EFFUSION).replace(b"IDA", "ÍDA".encode()))
    assert receiver.messages == [] and "change `charset`" in stages.problems()[0][1]


@pytest.mark.parametrize(
    "fault",
    [(oru_message, "timestamp", lambda _: "yesterday"), (oru_results, "_ACCESSION", "a^b^c^d^e^f^one too many")],
)
@pytest.mark.usefixtures("any_url")
def test_an_invalid_message_is_not_sent(service, receiver, monkeypatch, fault):
    stages = service()
    monkeypatch.setattr(*fault)
    stages.send(oru(EFFUSION))
    assert receiver.messages == [] and "not be valid HL7" in stages.problems()[0][1]


def test_a_connection_that_died_while_idle_is_replaced_and_the_message_resent(connect, receiver):
    receiver.script = [answer("AA", None)]
    peer = connect()
    for control_id in "ABC":
        peer.send(*bare(control_id))
    assert ([field(each, "MSH", 10) for each in receiver.messages], receiver.connections) == (list("ABC"), 2)


def test_a_long_idle_connection_is_not_trusted(connect, receiver, monkeypatch):
    peer = connect()
    peer.send(*bare("A"))
    monkeypatch.setattr(oru_receiver, "LONGEST_IDLE", 0)
    peer.send(*bare("B"))
    assert receiver.connections == 2


@pytest.mark.usefixtures("any_url")
def test_a_late_ack_is_not_credited_to_the_next_message(service, receiver):
    receiver.script = [answer(), lambda _: [receiver.messages[0].create_ack()]]
    stages = service(timeout_seconds=0.3)
    for accession in "AB":
        stages.send(oru(EFFUSION, accession=accession), deliver=False)
    assert stages.courier.step() and stages.courier.step()
    assert stages.problems() == [("waiting", "no acknowledgement of this message came in time")] * 2
    assert receiver.connections == 2
    service().retry()
    ids = [field(each, "MSH", 10) for each in receiver.messages]
    assert sorted(ids[:2]) == sorted(ids[2:]) and stages.problems() == []


@pytest.mark.parametrize(
    ("ack", "codes", "error"),
    [
        ("original", ["CA", "AA"], None),
        ("original", ["CA"], None),
        ("original", ["CA", "AE"], RefusedError),
        ("original", ["AR"], NotYetError),
        ("commit", ["CA", "AA"], None),
        ("commit", ["AA"], None),
        ("commit", ["CR"], RefusedError),
        ("commit", ["CE"], NotYetError),
        ("application", ["CA", "AA"], None),
        ("application", ["CA", None], NotYetError),
    ],
)
def test_every_style_of_ack(connect, receiver, monkeypatch, ack, codes, error):
    if codes == ["CA"]:
        monkeypatch.setattr(oru_receiver, "SECOND_ACK", 0.05)
    receiver.script, peer = [answer(*codes), answer("AE")], connect(ack=ack)
    with pytest.raises(error) if error else ExitStack():
        peer.send(*bare("A"))
    with pytest.raises(RefusedError):  # an answer left over from A does not stand for B
        peer.send(*bare("B"))


def test_mutual_tls(tmp_path):
    context = mutual_tls(tmp_path)

    def send(**tls):
        with closing(OruReceiver(OruDestination(host=HOST, port=receiver.port, tls=tls))) as peer:
            peer.send(*bare("A"))

    with Receiver(context) as receiver:
        with pytest.raises(UnavailableError, match="CERTIFICATE_VERIFY_FAILED"):
            send()
        with pytest.raises(NotYetError):
            send(ca=tmp_path / "ca")
        send(ca=tmp_path / "ca", certificate=tmp_path / "own")
    assert len(receiver.messages) == 1


def read_back(value):
    return er7.parse(f"MSH|^~\\&|\rNTE|{value}|end".encode(), "utf-8")[1]


TEXT = st.lists(st.sampled_from([*"|^~\\&a é", "\\.br\\", "\\T\\"]), max_size=60).map("".join)


@settings(derandomize=True, deadline=None)
@given(st.lists(TEXT, min_size=1, max_size=3))
def test_text_is_escaped_once_and_breaks_are_added_afterwards(lines):
    assert read_back(oru_text.formatted(lines)).text(1) == "\n".join(lines)


@settings(derandomize=True, deadline=None)
@given(TEXT, st.integers(30, 60))
def test_a_field_is_measured_after_escaping_and_keeps_its_qualifier(name, limit):
    value = oru_text.fitted(f"{name} (possible)", limit)
    text = read_back(value).text(1)
    assert len(value) <= limit and text.endswith(" (possible)")
    assert name.startswith(text.removesuffix(" (possible)").removesuffix("..."))


def test_text_cannot_end_a_segment_or_a_frame():
    assert er7.escaped("a\r\x1c\rOBX|b\x0b") == "a OBX\\F\\b "


def test_a_pid_with_other_delimiters_is_echoed_in_the_standard_ones():
    pid = er7.parse(b"MSH#$*!@#\rPID#1##7$$$H@1.2@ISO*8##A|B!F!C$D", None)[1]
    assert er7.echoed(pid) == "PID|1||7^^^H&1.2&ISO~8||A\\F\\B#C^D"
