"""Recommendations, scores, critical findings and Chinese reports, from analyses made without the model."""

import csv
import io
import re
import uuid
from contextlib import ExitStack, closing
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from pydantic import ValidationError

from adapter import follow_up
from adapter.cli import formats
from adapter.mapping import remap, versions
from adapter.outbound.fhir_server import FhirServer
from adapter.outbound.oru_receiver import OruReceiver
from adapter.plan import plan
from adapter.report import Patient, Report
from adapter.research.cohort import Cohort
from adapter.settings import MAIN, Destination, OruDestination, Settings
from adapter.store import cohorts, search
from adapter.store import follow_up as lists
from adapter.takes import Takes
from mappings import files, overlay
from mappings.coder import load
from nlp.analysis import Analysis, Finding, Mention, Recommendation, Triplet
from nlp.chinese.interpretation import interpreted
from nlp.interpretation import linked, with_mentions
from tests.adapter.conftest import Stages
from tests.adapter.peers import HOST, Receiver
from tests.adapter.result_samples import command, store
from tests.adapter.samples import oru

NODULE, ASKED = "There is a nodule in the left lung.", "Recommend CT in 6-12 months for the nodule if high risk."
AIR, CHINESE = "There is a pneumothorax.", "左侧胸腔积液，建议复查。"
LIVE, GONE = "preliminary", "entered-in-error"
ORGANS = {"nodule": "lung", "pneumothorax": "pleura", "atelectasis": "lung"}


def analysed(text, held=False, **asked):
    """Each sentence that starts with "Recommend" is a recommendation, for the first finding that it names."""
    words = load().vocabulary
    if text == CHINESE:
        triplet = Triplet(primary="胸腔", value="积液", location="左侧", start=4, end=6, sentence=(0, 11))
        return interpreted(Analysis(text=text, language="zh", model="m", triplets=(triplet,)), words)
    mentions, recommendations = [], []
    for sentence in re.finditer(r"\w[^.:\n]*\.", text):
        said, (start, end) = sentence[0], sentence.span()
        name = next((each for each in ORGANS if each in said), None)
        if said.startswith("Recommend"):
            months = [float(each) for each in re.findall(r"\d+", said)]
            fields = {
                "modality": said.split()[1].strip("."),
                "interval_months": (months[0], months[-1]) if months else None,
                "condition": "if high risk" if " if " in said else None,
                "mentions": tuple(i for i, each in enumerate(mentions) if each.text == name)[:1],
            }
            recommendations.append(Recommendation(start=start, end=end, text=said, **fields | asked))
        elif name:
            at = {"start": start + said.index(name), "end": start + said.index(name) + len(name)}
            sure = {"confidence": 0.5 if held else 1.0, "organ": ORGANS[name]}
            mentions.append(Mention(text=name, phrase=name, sentence=(start, end), **at, **sure))
    bare = Analysis(text=text, language="en", model="m", recommendations=tuple(recommendations))
    return with_mentions(bare, linked(mentions, words), words)


class Reader:
    version = "m"

    def analyze(self, texts, _procedures):
        return [analysed(text) for text in texts]


def planned(analysis, name="r", day="2026-03-01", source="live", takes=None, status="signed"):
    report = Report(text=analysis.text, effective=day, status=status)
    more = {"stored": {}, "stored_for": Patient(), "takes": {MAIN: takes or Takes()}, "coder": load()}
    return plan(report, analysis, report_id=name, source=source, **more)


def of_kind(resources, profile):
    return [each for each in resources if each.get("meta", {}).get("profile", [""])[0].endswith(profile)]


def held_by(ehr, patient):
    return list(ehr.search("Observation", patient=patient))


def details(observation):
    return {
        each["code"]["text"]: each.get("valuePeriod") or each.get("valueString") for each in observation["component"]
    }


@pytest.fixture
def serve(database):
    with ExitStack() as stack:

        def start(to):
            peer = stack.enter_context(closing(FhirServer(to) if isinstance(to, Destination) else OruReceiver(to)))
            return Stages(database, Settings(destinations={MAIN: to}), Reader(), peer)

        yield start


@pytest.mark.parametrize("mode", [{}, {"writes": "single"}, {"max_entries": 5}])
def test_a_recommendation_points_at_its_finding_through_its_life(serve, ehr, patient, mode):
    service = serve(Destination(url=ehr.url, **mode))

    def send(minute, *lines):
        service.send(oru(*lines, patient=patient, accession=patient, minute=minute, status="C" if minute else "F"))
        assert service.problems() == []
        return of_kind(held_by(ehr, patient), "/recommendation")

    [first] = send(0, NODULE, ASKED, "Lung-RADS 3.")
    [nodule] = of_kind(held_by(ehr, patient), "pulmonary-nodule")
    [score] = of_kind(held_by(ehr, patient), "stated-score")
    assert score["valueCodeableConcept"]["text"] == "Lung-RADS 3"
    assert first["focus"][0]["reference"] == f"Observation/{nodule['id']}"
    assert details(first)["Due"] == {"start": "2026-09-01", "end": "2027-03-01"}
    assert (first["valueString"], details(first)["Condition"]) == (ASKED, "if high risk")
    [sooner] = send(1, NODULE, ASKED.replace("6-12", "3"))
    assert (sooner["id"], sooner["focus"], details(sooner)["Due"]["end"]) == (first["id"], first["focus"], "2026-06-01")
    assert [each["status"] for each in send(2, AIR)] == [GONE]
    assert sorted(each["status"] for each in send(3, NODULE, ASKED, AIR)) == [GONE, LIVE]


def test_a_recommendation_fits_the_smallest_transaction(serve, ehr, patient):
    serve(Destination(url=ehr.url, max_entries=4)).send(oru(NODULE, ASKED, patient=patient, accession=patient))
    [asked], [nodule] = (of_kind(held_by(ehr, patient), each) for each in ("/recommendation", "nodule"))
    assert asked["focus"] == [{"identifier": nodule["identifier"][0]}]


@pytest.mark.parametrize(
    ("rest", "wanted"),
    [
        ("IMPRESSION: Recommend CT for the nodule.", [ASKED]),
        ("Recommend CT in 24 months for the nodule.", [ASKED, "Recommend CT in 24 months for the nodule."]),
        ("ADDENDUM: Recommend CT in 3 months for the nodule.", ["Recommend CT in 3 months for the nodule."]),
        (
            "ADDENDUM: Seen again.\nRECOMMENDATION: Recommend CT in 3 months for the nodule.",
            ["Recommend CT in 3 months for the nodule."],
        ),
        (
            "ADDENDUM:\nRECOMMENDATION: Recommend CT in 3 months for the nodule.",
            ["Recommend CT in 3 months for the nodule."],
        ),
        ("ADDENDUM: Seen again.\nRECOMMENDATION: No further follow-up is needed.", []),
        (
            "RECOMMENDATION: Recommend CT in 3 months for the nodule.",
            [ASKED, "Recommend CT in 3 months for the nodule."],
        ),
        ("ADDENDUM: Recommend PET for the nodule.", [ASKED, "Recommend PET for the nodule."]),
        ("ADDENDUM: Recommend PET instead.", ["Recommend PET instead."]),
        ("ADDENDUM: Old films were found. No further follow-up is needed.", []),
        ("ADDENDUM: The nodule does not require follow-up.", []),
        ("ADDENDUM: No follow-up is needed for the atelectasis.", [ASKED]),
        ("ADDENDUM: Discussed with the ward.", [ASKED]),
    ],
)
def test_which_recommendations_stand(rest, wanted):
    assert [each.text for each in follow_up.standing(analysed(f"FINDINGS: {NODULE} {ASKED}\n{rest}"))] == wanted


def test_what_is_doubtful_or_unknown_is_left_out():
    def written(day="2026-03-01", **more):
        return of_kind(planned(analysed(f"{NODULE} {ASKED}", **more), day=day).resources[MAIN], "/recommendation")

    assert written(confidence=0.5) == []
    assert "focus" not in written(held=True)[0]
    assert all("Due" not in details(each) for each in (*written(after="treatment"), *written(None), *written("2026")))


@settings(derandomize=True, max_examples=100)
@given(st.dates(max_value=date(9000, 1, 1)), st.floats(0, 120), st.floats(0, 120))
def test_the_due_period_follows_the_exam_by_its_interval(exam, one, other):
    period = follow_up.due(Recommendation(start=0, end=1, text="x", interval_months=(one, other)), exam)
    assert exam <= period[0] <= period[1]
    assert all(abs((day - exam).days - 30.44 * n) < 4 for day, n in zip(period, sorted((one, other)), strict=True))


@pytest.mark.parametrize(
    ("concept", "said", "wanted"),
    [
        ("subdural_hematoma", {}, True),
        ("subdural_hematoma", {"acuity": "chronic"}, False),
        ("subdural_hematoma", {"acuity": "chronic", "change": "worse"}, True),
        ("pulmonary_embolism", {"certainty": "possible"}, True),
        *(("pneumothorax", {"change": each}, False) for each in ("unchanged", "improved", "resolved")),
        ("pneumothorax", {"certainty": "absent"}, False),
        ("cerebral_microbleed", {"change": "new"}, False),
        ("lacunar_infarct", {}, False),
        ("lacunar_infarct", {"acuity": "acute"}, True),
        (None, {"change": "new"}, False),
    ],
)
def test_which_findings_are_critical(concept, said, wanted):
    assert load().is_critical(Finding(concept=concept, phrase="", mentions=(), **said)) == wanted


def test_the_shipped_table_is_sound_and_a_site_overrides_it():
    shipped = [rule for rule in overlay.shipped_codes() if not rule.system]
    assert [rule for _, rule in files.read(files.write(shipped, "a.csv"), "a.csv")] == shipped
    rules = files.read(b"action,key,when\nroutine,pneumothorax,\ncritical,atelectasis,New", "a.csv")
    coder = overlay.build([rule for _, rule in rules])
    found = [Finding(concept=key, phrase="", mentions=(), change="new") for key in ("pneumothorax", "atelectasis")]
    assert [*map(coder.is_critical, found)] == [False, True] and coder.version != load().version
    with pytest.raises(overlay.MappingError, match="unknown `when` 'resolved'"):
        files.read(b"action,key,when\ncritical,atelectasis,resolved", "a.csv")


@pytest.mark.parametrize(("source", "asks"), [("live", True), ("live", False), ("archive", True)])
def test_only_a_live_finding_is_flagged_and_only_on_request(source, asks):
    made = planned(analysed(AIR), source=source, takes=Takes(critical_flags=asks))
    assert ("interpretation" in made.resources[MAIN][-1]) == (asks and source == "live")
    assert made.result.findings[0].critical == ("pneumothorax" if source == "live" else None)


def test_a_remap_keeps_flags_and_raises_none(serve, database, ehr, patient):
    service = serve(Destination(url=ehr.url, critical_flags=True))
    service.send(oru(AIR, "There is atelectasis.", patient=patient, accession=patient))
    rules = files.read(b"action,key\ncritical,atelectasis", "a.csv")
    versions.adopt(database, versions.propose(versions.stored(database), rules), author="it")
    remap.apply(database)
    service.send()
    assert [each["code"]["text"] for each in held_by(ehr, patient) if "interpretation" in each] == ["Pneumothorax"]


def test_an_oru_carries_the_flag_the_score_and_the_recommendation(serve):
    with Receiver() as receiver:
        service = serve(OruDestination(host=HOST, port=receiver.port, critical_flags=True))
        service.send(oru(AIR, NODULE, ASKED, "Lung-RADS 3."))
        lines = [[*map(str, each)] for each in receiver.messages[0].segments("OBX")]
    values = {name: [line[5] for line in lines if name in line[3]] for name in ("due", "focus", "18783-1", "lung_rads")}
    assert [line[3].split("^")[1] for line in lines if line[8] == "AA"] == ["Pneumothorax"]
    assert (values["due"], values["18783-1"]) == (["20260901", "20270301"], [ASKED])
    assert values["focus"] == [line[4] for line in lines if "pulmonary_nodule" in line[3]]
    assert values["lung_rads"][0].startswith("RID50138^Lung-RADS 3")


@pytest.mark.usefixtures("any_url")
@pytest.mark.parametrize("chinese", [False, True])
def test_a_chinese_report_is_stored_and_sent_only_on_request(serve, database, chinese):
    with Receiver() as receiver:
        service = serve(OruDestination(host=HOST, port=receiver.port, chinese=chinese))
        service.send(oru(CHINESE))
        assert [CHINESE[:6] in str(each) for each in receiver.messages] == [True] * chinese
    with database.read() as tx:
        assert search.find(tx, search.Query()).total == 1
        assert [each.value for report in cohorts.triplets(tx, Cohort()) for each in report] == ["积液"]
    assert service.problems() == []


def test_chinese_is_never_garbled_nor_taken_for_normal():
    with pytest.raises(ValidationError, match="cannot hold Chinese"):
        OruDestination(host=HOST, port=1, chinese=True, charset="8859/1")
    assert "no statement" in planned(replace(analysed(CHINESE), triplets=(), mentions=(), findings=())).problem


def test_the_lists(any_database, tmp_path):
    analysis = analysed(f"{AIR} {NODULE} {ASKED} Lung-RADS 3.")
    days = {"later": "2999-01-01", "undated": None, "past": "2001-01-01"}
    records = [planned(analysis, name, day).result for name, day in days.items()]
    store(any_database, *records, planned(analysis, "draft", "2002-01-01", status="unsigned").result)
    with any_database.read() as tx:
        assert cohorts.of_report(tx, "later") == records[0]
        found = lists.recommendations(tx, date(2026, 1, 1))
        assert [(r.report_id, r.overdue) for r in found] == [("past", True), ("later", False), ("undated", False)]
        for due, name in (("overdue", "past"), ("upcoming", "later"), ("undated", "undated")):
            page = lists.recommendations_page(tx, date(2026, 1, 1), due)
            assert (page.total, page.rows[0].report_id) == (1, name)
        page = lists.critical_page(tx, 2, 1)
        assert (page.total, [each.report_id for each in page.rows]) == (4, ["draft", "past"])
    assert "overdue" in command(tmp_path, "list recommendations") and "unsigned" in command(tmp_path, "list critical")
    [row] = csv.DictReader(io.StringIO(command(tmp_path, "list recommendations --due overdue -o -")))
    assert (row["due_by"], row["concepts"], row["words"]) == ("2002-01-01", "pulmonary_nodule", ASKED)
    assert command(tmp_path, "list critical -o -").count("pneumothorax,pneumothorax") == 4


def test_the_table_of_analyze(capsys):
    for text in (f"{NODULE} {AIR} {ASKED} Lung-RADS 3.", CHINESE):
        report = Report(text=text, effective="2026-03-01")
        formats.table(formats.Result(id=uuid.uuid4().hex, report=report, analysis=analysed(text)), load())
    shown = " ".join(capsys.readouterr().out.split())
    wanted = ("Pneumothorax [critical]", "Pulmonary nodule", "Lung-RADS 3", "due 2026-09-01 to 2027-03-01", "胸腔 积液")
    assert sorted(wanted, key=shown.index) == [*wanted]
