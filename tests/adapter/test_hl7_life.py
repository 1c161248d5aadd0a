"""The life of a report as HL7 tells it: single events, then random lives checked against a model of the source."""

import random
import uuid

import pytest

from adapter.identity.versions import Version, standing
from adapter.inbound.oru import read
from adapter.report import Skipped
from adapter.settings import Feed
from tests.adapter.hl7_samples import mdm
from tests.adapter.samples import EFFUSION, PNEUMOTHORAX, oru, states

SENTENCES = (EFFUSION, PNEUMOTHORAX, "There is an acute fracture of the left clavicle.")


def stands(*messages):
    """As the service stores them: the same bytes once, and nothing for a message with no text."""
    found = [read(message, Feed()) for message in dict.fromkeys(messages)]
    reports = [report for each in found if not isinstance(each, Skipped) for report in each]
    return standing([Version(report=r, arrival=n) for n, r in enumerate(reports) if r.unreadable or not r.problem])


def said(*messages):
    report = stands(*messages)
    return report.problem or ("" if report.status in ("unsigned", "cancelled") else " ".join(report.text.split()))


def lines_marked(status, *lines, **fields):
    """OBR-25 stays F, and only OBX-11 tells."""
    return oru(*lines, status=status, **fields).replace(f"|RAD|{status}".encode(), b"|RAD|F")


def test_u_signs_the_preliminary_text_before_it_and_no_other():
    first, second, sign = oru("A", status="P"), oru("B", status="P", minute=9), lines_marked("U", "", minute=5)
    assert said(first, sign) == said(sign, first) == said(first, second, sign) == "A"
    assert "waits" in said(sign)
    assert said(first, lines_marked("U", "", minute=5, patient="P2")) == ""
    assert said(oru("A"), oru(status="X", minute=1), sign) == ""
    assert "whole report" in said(first, sign + b"OBX|2|TX|&IMP||B||||||F\r")


def test_d_and_w_delete_a_line_an_addendum_or_the_report():
    base, addendum = oru("A"), oru("B", code="&ADT", minute=1)
    assert said(base, oru("C", minute=2) + b"OBX|2|TX|||A||||||D\r") == "C"
    assert said(base, addendum, lines_marked("D", "B", code="&ADT", minute=2)) == "A"
    assert "not clear which" in said(base, addendum, lines_marked("D", "", code="&ADT", minute=2))
    assert said(base, lines_marked("W", "A", minute=2) + b"OBX|2|CWE|FLAG||N||||||F\r") == ""


def test_a_replaced_document_stays_replaced():
    both = mdm("T02", "A"), mdm("T10", "B", document="D2", parent="D1", minute=1)
    for late in (mdm("T04", "A", minute=5), mdm("T04", "A", available="OB", minute=5), mdm("T11", minute=5)):
        assert said(*both, late) == "B"
    assert said(*both, mdm("T11", document="D2", minute=5)) == ""
    assert said(both[0], mdm("T10", "B", document="D2", parent="D1", completion="PA", minute=1)) == "A"


def test_an_addendum_document_has_a_life_of_its_own():
    both = mdm("T02", "A"), mdm("T06", "B", document="D2", parent="D1", minute=1)
    assert said(*both) == said(*both, mdm("T04", "A", completion="LA", minute=5)) == "A ADDENDUM: B"
    assert said(*both, mdm("T11", document="D2", minute=5)) == "A"
    assert said(*both, mdm("T08", "C", document="D2", minute=5)) == "A ADDENDUM: C"
    assert said(*both, mdm("T10", "C", document="D3", parent="D2", minute=5)) == "A ADDENDUM: C"
    assert said(*both, mdm("T11", minute=5)) == ""


class Source:
    """A RIS with one report. `expected` is what the record should hold after the messages so far."""

    def __init__(self, chance, patients):
        self.chance, self.patients, self.patient = chance, patients, patients[0]
        self.signed, self.addenda, self.draft, self.minute = [], [], None, 0

    @property
    def expected(self):
        return sorted((self.patient, line) for line in self.signed + self.addenda)

    def step(self):
        self.minute += 1
        events = [self.preliminary, self.final, self.move, self.empty]
        events += [self.sign] * 2 if self.draft else []
        if self.signed and not self.draft:
            events += [self.cancel] + [self.add] * 2 * (len(self.expected) < len(SENTENCES))
            events += [self.retract] * 3 * bool(self.addenda)
        return self.chance.choice(events)()

    def preliminary(self):
        self.draft = self.chance.sample(SENTENCES, self.chance.randint(1, 2))
        return self.message("preliminary", *self.draft)

    def sign(self):
        self.signed, self.addenda, self.draft = self.draft, [], None
        return self.message("sign")

    def final(self):
        self.signed, self.addenda, self.draft = self.chance.sample(SENTENCES, self.chance.randint(1, 2)), [], None
        return self.message("final", *self.signed)

    def move(self):
        self.patient = self.chance.choice(self.patients)
        return self.final()

    def add(self):
        self.addenda = [
            *self.addenda,
            self.chance.choice([s for s in SENTENCES if s not in self.signed + self.addenda]),
        ]
        return self.message("add", self.addenda[-1])

    def retract(self):
        return self.message("retract", self.addenda.pop())

    def cancel(self):
        self.signed, self.addenda = [], []
        return self.message("cancel")

    def empty(self):
        return self.message("empty")


class OruSource(Source):
    def message(self, event, *lines):
        fields = {"patient": self.patient, "minute": self.minute}
        match event:
            case "add" if self.chance.random() < 0.5:
                whole = oru(*self.signed, **fields)
                return whole + "".join(f"OBX|9|TX|&ADT||ADDENDUM: {s}||||||F\r" for s in self.addenda).encode()
            case "add" | "retract":
                return lines_marked("F" if event == "add" else "D", f"ADDENDUM: {lines[0]}", code="&ADT", **fields)
            case "sign" | "cancel":
                return lines_marked("U" if event == "sign" else self.chance.choice("DWX"), "", **fields)
        return oru(*lines, status=self.chance.choice("P" if event == "preliminary" else "FC"), **fields)


class MdmSource(Source):
    document = "D0"

    def message(self, event, *lines):
        fields = {"patient": self.patient, "minute": self.minute, "document": self.document}
        if event == "final" and self.minute > 1 and self.chance.random() < 0.5:
            parent, self.document = self.document, f"D{self.minute}"
            return mdm("T10", *lines, **fields | {"document": self.document, "parent": parent})
        if event in ("add", "retract"):
            own = fields | {"document": f"{self.document}.{SENTENCES.index(lines[0])}", "parent": self.document}
            return mdm("T06", *lines, **own) if event == "add" else mdm("T11", **own)
        kind = {"sign": "T03", "cancel": "T11", "empty": "T04"}.get(event, "T08")
        return mdm(kind, *lines, completion="PA" if event == "preliminary" else "AU", **fields)

    def step(self):
        """Addenda outlive an edit of their document, which this model leaves to the tests above."""
        if self.addenda:
            self.minute += 1
            return self.chance.choice((self.retract, self.empty))()
        return super().step()


def resent(chance, messages):
    """Some again: as they were, or with the new MSH-7 that an interface engine gives a replay."""
    again = chance.choices(messages, k=chance.randint(0, 2))
    restamp = [m for m in again if b"ORU" in m and chance.random() < 0.5]
    return again + [m[: m.index(b"20260301")] + b"20260302" + m[m.index(b"20260301") + 8 :] for m in restamp]


def outcome(messages):
    report = stands(*messages)
    live = "" if report.problem or report.status in ("unsigned", "cancelled") else report.text
    return sorted((report.patient.identifiers[0].value, line) for line in SENTENCES if line in live)


@pytest.mark.parametrize("kind", [OruSource, MdmSource])
def test_random_lives_with_resends_and_in_any_order(kind):
    for seed in range(100):
        chance, arrived, made = random.Random(seed), [], []
        source = kind(chance, ["P1", "P2"])
        for _ in range(10):
            made.append(source.step())
            arrived += [made[-1], *resent(chance, made)]
            assert outcome(arrived) == source.expected, seed
        assert outcome(chance.sample(made, len(made))) == source.expected, seed


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", [OruSource, MdmSource])
@pytest.mark.usefixtures("any_url")
def test_after_each_event_the_ehr_holds_exactly_the_latest_findings(stages, patient, ehr, kind, seed):
    chance, made, patients = random.Random(seed), [], [patient, ehr.put_patient(uuid.uuid4().hex)]
    source = kind(chance, patients)
    for _ in range(10):
        made.append(source.step())
        stages.send(made[-1], *resent(chance, made))
        held = [(each, state) for each in patients for state in states(ehr.search("Observation", patient=each))]
        live = [(each, text.removeprefix("ADDENDUM: ")) for each, (text, status) in held if status == "preliminary"]
        assert sorted(live) == source.expected


@pytest.mark.usefixtures("any_url")
def test_a_change_of_status_is_read_and_not_parked(stages, patient, ehr):
    stages.send(oru(EFFUSION, patient=patient, status="P"), lines_marked("U", "", patient=patient, minute=1))
    assert (states(ehr.search("Observation", patient=patient)), stages.problems()) == ([(EFFUSION, "preliminary")], [])
