"""Reviews through the stages, with sekmet as the EHR."""

import random
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec.structs import replace
from typer.testing import CliRunner

from adapter.access import audit
from adapter.cli import app
from adapter.digest import digest
from adapter.identity.matching import signature
from adapter.mapping import remap, versions
from adapter.planner import Planner
from adapter.report import Patient
from adapter.review import training
from adapter.review.anchors import Evidence
from adapter.review.applying import applied
from adapter.review.deciding import decide
from adapter.review.opening import open_report
from adapter.review.records import ConflictError, Review, ReviewError, stated
from adapter.settings import MAIN, Destination, Settings
from adapter.store import reports, reviews, staging
from mappings import overlay
from nlp import vocabulary
from nlp.analysis import Analysis, Mention, Recommendation
from nlp.interpretation import linked, with_mentions
from nlp.training import markup
from tests.adapter.samples import EFFUSION, PNEUMOTHORAX, oru, states

NODULE = "There is an 8 mm nodule in the right upper lobe."
BLEED = "There is an acute left subdural hematoma."
WITHDRAWN = "entered-in-error"


class OtherModel:
    """The real model, with its mentions changed by `alter`."""

    def __init__(self, analyzer, alter, **more):
        self.analyzer, self.alter, self.more, self.version = analyzer, alter, more, uuid.uuid4().hex

    def analyze(self, texts, procedures):
        return [
            with_mentions(
                replace(each, model=self.version, **self.more),
                tuple(filter(None, map(self.alter, each.mentions))),
                vocabulary.shipped(),
            )
            for each in self.analyzer.analyze(texts, procedures)
        ]


class Desk:
    """One report of one patient."""

    def __init__(self, stages, ehr, patient, analyzer):
        self.stages, self.ehr, self.patient, self.analyzer = stages, ehr, patient, analyzer
        self.database, self.minute, self.id = stages.database, 0, None

    def send(self, *lines, **more):
        self.minute += 1
        self.stages.intake.keep(MAIN, oru(*lines, **{"patient": self.patient, "minute": self.minute} | more))
        self.stages.intake.step()
        with self.database.read() as tx:
            (history,) = reports.stale(tx, 2)
        self.id = history.id
        self.stages.send()

    def model(self, alter, **more):
        settings = Settings(destinations={MAIN: Destination(url=self.ehr.url, critical_flags=True)})
        self.stages.planner = Planner(self.database, settings, OtherModel(self.analyzer, alter, **more))
        if self.id:
            with self.database.write() as tx:
                staging.replan(tx, self.id, 1)
            self.stages.send()

    def opened(self):
        with self.database.read() as tx:
            return open_report(tx, self.id)

    def findings(self):
        return self.opened().view.findings

    def do(self, act, index=0, seen=None, **changes):
        seen = seen or self.findings()[index]
        decide(self.database, audit.operator(), self.id, seen.id, act, version=seen.version, changes=changes)
        self.stages.send()

    def written(self, patient=None):
        found = self.ehr.search("Observation", subject=f"Patient/{patient or self.patient}")
        return [each for each in found if "valueCodeableConcept" in each]

    def states(self, patient=None):
        return states(self.written(patient))

    def queue(self):
        with self.database.read() as tx:
            return [(each.concept, each.reason) for each in reviews.queued(tx, 10)]

    def exported(self):
        return [line.strip() for line in training.export(self.database, audit.operator())][1:]


@pytest.fixture
def desk(stages, ehr, patient, analyzer):
    return Desk(stages, ehr, patient, analyzer)


def unsure(mention):
    return replace(mention, confidence=0.6)


def test_confirm_correct_reject_and_undo_reach_the_ehr(any_url, desk):
    desk.send(NODULE)
    desk.do("confirm")
    assert desk.states() == [(NODULE, "final")]
    desk.do("correct", side="left", size_mm="1.2 x 0.8 cm")
    (written,) = desk.written()
    assert (written["status"], written["bodySite"]["text"]) == ("corrected", "Left upper lobe")
    assert [part["valueQuantity"]["value"] for part in written["component"] if "valueQuantity" in part] == [12, 8]
    desk.do("undo")
    assert (desk.states(), desk.findings()[0].side) == ([(NODULE, "preliminary")], "right")
    desk.do("reject")
    assert (desk.states(), desk.findings()[0].kind) == ([(NODULE, WITHDRAWN)], "rejected")
    desk.do("undo")
    assert desk.states() == [(NODULE, WITHDRAWN), (NODULE, "preliminary")]
    assert len(list(audit.events(desk.database, audit.Search(action=audit.Action.CHANGE)))) == 5


def test_the_queue_has_critical_findings_first_and_confirming_releases_a_held_one(any_url, desk):
    desk.model(lambda mention: unsure(mention) if "nodule" in mention.text else mention)
    desk.send(NODULE, PNEUMOTHORAX)
    assert desk.queue() == [("pneumothorax", "critical"), ("pulmonary_nodule", "low_confidence")]
    with desk.database.read() as tx:
        first, second = reviews.queued(tx, 2)
        assert (reviews.queued(tx, 5, first.place), reviews.queued(tx, 5, second.place)) == ([second], [])
    assert desk.states() == [(PNEUMOTHORAX, "preliminary")]
    desk.do("confirm")
    assert desk.states() == [(PNEUMOTHORAX, "preliminary"), (NODULE, "final")]
    assert desk.queue() == [("pneumothorax", "critical")]


@pytest.mark.parametrize(
    "alter",
    [
        lambda mention: None,
        unsure,
        lambda mention: replace(mention, certainty="absent"),
        lambda mention: replace(mention, start=mention.start + 1, side="bilateral"),
    ],
)
def test_reviews_outlive_a_model_that_reads_otherwise(desk, alter):
    desk.send(NODULE, EFFUSION)
    desk.do("correct", change="new")
    desk.do("reject", 1)
    before = desk.written()
    desk.model(alter)
    assert desk.written() == before
    desk.send("The trachea is midline.", NODULE, EFFUSION, status="C")
    assert desk.states() == [(EFFUSION, WITHDRAWN), (NODULE, "final")]
    assert desk.queue() == []


@pytest.mark.parametrize(
    "lines",
    [
        [NODULE.replace("8", "9")],
        [NODULE, "It has grown since the prior study."],
        [NODULE, NODULE],
        [NODULE, "ADDENDUM: The right upper lobe nodule measures 12 mm."],
    ],
)
def test_a_review_reopens_when_its_evidence_changes(desk, lines):
    desk.send(NODULE)
    desk.do("confirm")
    desk.send(*lines, status="C")
    assert "final" not in {status for _, status in desk.states()}
    assert [each.state for each in desk.opened().view.reviews] == ["reopened"]
    assert desk.queue()


def test_a_review_does_not_pass_to_a_look_alike(desk):
    same = "There is a small nodule."
    desk.send("FINDINGS:", "Right lung:", same, "Left lung:", "Clear.")
    desk.do("reject")
    desk.send("FINDINGS:", "Right lung:", "Clear.", "Left lung:", same, status="C")
    assert [each.review for each in desk.findings()] == [None]


def test_one_word_said_of_two_places_is_reviewed_twice():
    text = "左肾及右肾囊肿。"
    shared = {"start": 5, "end": 7, "text": "囊肿", "sentence": (0, 8), "organ": "kidney"}
    mentions = [
        Mention(**shared, phrase=f"{at}囊肿", place=at, side=side) for at, side in (("左肾", "left"), ("右肾", "right"))
    ]
    words = vocabulary.shipped()
    analysis = with_mentions(Analysis(text=text, language="zh", model="m"), linked(mentions, words), words)
    review = Review(
        number=1,
        finding_id="1",
        verdict="rejected",
        by="a test",
        at=0,
        patient=Patient(),
        finding=analysis.findings[0],
        machine=stated(analysis.findings[0]),
        signature=signature(analysis.findings[0], analysis),
        anchors=(Evidence(analysis).anchor(analysis.mentions[0]),),
        text=digest(text),
        reading="",
    )
    assert [each.side for each in applied([review], analysis, Patient(), words).analysis.findings] == ["right"]


def test_a_review_never_passes_to_another_patient(desk, ehr):
    desk.send(NODULE)
    desk.do("confirm")
    other = ehr.put_patient(uuid.uuid4().hex)
    desk.send(NODULE, patient=other, status="C")
    assert (desk.states(), desk.states(other)) == ([(NODULE, WITHDRAWN)], [(NODULE, "preliminary")])


def test_nothing_is_final_before_the_report_is_signed(desk):
    desk.send(NODULE, status="P")
    desk.do("confirm")
    assert desk.states() == []
    desk.send(NODULE)
    assert desk.states() == [(NODULE, "final")]


def test_a_remap_keeps_the_review_and_corrects_what_was_final(desk):
    desk.send(NODULE, EFFUSION)
    desk.do("confirm")
    desk.do("reject", 1)
    rule = overlay.Rule(action="code", key="pulmonary_nodule", system="urn:oid:2.999.7", code="N1", display="Nodule")
    versions.adopt(desk.database, versions.propose(versions.stored(desk.database), [("", rule)]), author="a test")
    assert remap.apply(desk.database).affected == 1
    desk.stages.send()
    assert desk.states() == [(EFFUSION, WITHDRAWN), (NODULE, "corrected")]
    assert remap.apply(desk.database).affected == 0


def test_the_summary_and_the_recommendations_follow(desk):
    words = "Repeat CT is advised."
    text = f"CT HEAD\nFINDINGS: {BLEED} {words}"
    asked = Recommendation(start=text.index(words), end=len(text), text=words, modality="CT", mentions=(0,))
    desk.model(lambda mention: mention, recommendations=(asked,))
    desk.send(*text.splitlines())
    view = desk.opened().view
    assert (view.injuries, view.recommendations[0].finding_ids) == ({"hemorrhage": "positive"}, (view.findings[0].id,))
    desk.do("correct", concept="subdural_hygroma", certainty="possible")
    view = desk.opened().view
    assert (view.injuries, view.recommendations[0].finding_ids) == ({"fluid": "possible"}, (view.findings[0].id,))
    desk.do("reject")
    view = desk.opened().view
    assert (view.injuries, view.recommendations[0].finding_ids) == ({}, ())
    summaries = desk.ehr.search("Observation", subject=f"Patient/{desk.patient}", code="brain_injury_summary")
    assert [each["status"] for each in summaries] == [WITHDRAWN]


def test_only_news_or_a_reviewer_raises_a_critical_flag(any_url, desk):
    def flagged():
        return sorted(each["note"][0]["text"] for each in desk.written() if "interpretation" in each)

    desk.model(lambda mention: None if "hematoma" in mention.text else mention)
    desk.send(PNEUMOTHORAX, BLEED)
    desk.model(lambda mention: mention)  # as an archive job over the store is applied
    assert (flagged(), len(desk.written()), len(desk.queue())) == ([PNEUMOTHORAX], 2, 2)
    desk.do("confirm")
    assert flagged() == [PNEUMOTHORAX]
    desk.do("confirm", 1)
    assert flagged() == [PNEUMOTHORAX, BLEED]


def test_a_destination_that_knows_the_patient_as_someone_else_ends_the_reviews(desk):
    desk.send(NODULE)
    desk.do("confirm")
    with desk.database.write() as tx:
        reports.reissue(tx, desk.id, 1)
    desk.stages.send()
    assert desk.states() == [(NODULE, WITHDRAWN), (NODULE, "preliminary")]


def test_of_two_reviewers_at_once_one_gets_a_conflict(any_url, desk):
    desk.send(NODULE, EFFUSION)
    seen, other = desk.findings()

    def attempt(act):
        try:
            return decide(desk.database, audit.operator(), desk.id, seen.id, act, version=seen.version).verdict
        except ConflictError as error:
            return str(error)

    with ThreadPoolExecutor(2) as pool:
        won, lost = sorted(pool.map(attempt, ("confirm", "reject")), key=len)
    assert f"has {won} this finding since you saw it" in lost
    desk.do("confirm", seen=other)
    seen = desk.findings()[1]
    desk.send(NODULE, EFFUSION, PNEUMOTHORAX, status="C")
    with pytest.raises(ConflictError):
        desk.do("undo", seen=seen)


def test_bad_corrections_change_nothing(desk):
    desk.send(NODULE)
    for changes, cause in [
        ({"concept": "no such thing"}, "does not name one concept"),
        ({"concept": ""}, "needs a concept"),
        ({"certainty": "maybe"}, "certainty"),
        ({"change": "resolved"}, "not present"),
        ({"side": "left", "site": "right_lower_lobe"}, "contradicts"),
        *(({"size_mm": size}, "size") for size in ("big", "-3", "0", "8 mm or 9 mm", [float("nan")], [1, 2, 3, 4])),
    ]:
        with pytest.raises(ReviewError, match=cause):
            desk.do("correct", **changes)
    assert desk.opened().view.reviews == ()


def test_only_passages_that_were_wholly_reviewed_are_exported(desk):
    both = "There is a left pleural effusion and a right pneumothorax."
    desk.send(NODULE, both, "Splenomegaly is present [see {key} image].")
    desk.do("correct", certainty="possible")
    desk.do("confirm", 1)
    desk.do("reject", 3)
    nodule, rejected = map(markup.parse, desk.exported())
    assert (nodule.text, rejected.text, rejected.mentions) == (NODULE, "Splenomegaly is present [see {key} image].", [])
    assert nodule.mentions[0].values.items() >= {"certainty": "possible", "side": "right", "size_mm": (8,)}.items()
    desk.do("reject", 2)
    assert [both[slice(*mark.span)] for mark in markup.parse(desk.exported()[1]).mentions] == ["pleural effusion"]
    desk.do("correct", size_mm=[30])
    assert len(desk.exported()) == 2


def test_any_run_of_reviews_leaves_the_ehr_as_the_page_shows_it(desk):
    rng = random.Random(7)
    lines = [NODULE, EFFUSION, PNEUMOTHORAX]
    desk.send(*lines)
    for _ in range(20):
        seen = rng.choice(desk.findings())
        act = "undo" if seen.kind == "rejected" else rng.choice(["confirm", "correct", "reject", "send"])
        if act == "send":
            desk.send(*rng.sample(lines, 3), f"Image {desk.minute}.", status="C")
        else:
            desk.do(act, seen=seen, **{"change": rng.choice(["new", "worse"])} if act == "correct" else {})
        live = {
            each["identifier"][0]["value"]: each["status"] for each in desk.written() if each["status"] != WITHDRAWN
        }
        assert live == {each.id: each.status for each in desk.findings() if each.kind != "rejected"}
        assert all((each.status == "preliminary") == (each.review is None) for each in desk.findings())


def test_the_commands(desk, tmp_path):
    def run(*words):
        return CliRunner().invoke(app, ["review", *words, "--data-dir", str(tmp_path)])

    def name():
        return next(word for word in run("show", desk.id).output.split() if "@" in word and word != "ID@VERSION")

    desk.send(PNEUMOTHORAX)
    assert desk.id in run("queue").output
    first = name()
    assert run("correct", desk.id, first, "--change", "new").output == "corrected\n"
    assert "since you saw it" in run("reject", desk.id, first).output
    assert run("export", str(tmp_path / "reviews.txt")).output == "passages: 1\n"
    assert markup.read([tmp_path / "reviews.txt"])[0].mentions[0].values["change"] == "new"
    assert [run(act, desk.id, name()).output for act in ("undo", "confirm", "reject")] == [
        "undone\n",
        "confirmed\n",
        "rejected\n",
    ]
    assert run("show", "nothing").exit_code == 2
