import pytest

from nlp import intervals
from nlp.analyzer import Analyzer


@pytest.fixture(scope="module")
def read():
    analyzer = Analyzer(threads=1)
    return lambda text: analyzer.analyze([text])[0]


@pytest.mark.parametrize(
    ("words", "months"),
    [
        ("in 6-12 months", (6, 12)),
        ("in six to twelve months", (6, 12)),
        ("at 3 \N{EN DASH} 6 mos", (3, 6)),
        ("6 months to 1 year", (6, 12)),
        ("Three-month", (3, 3)),
        ("in half a year", (6, 6)),
        ("in a year's time", (12, 12)),
        ("in 1.5 years", (18, 18)),
        ("in 6 weeks", (1.3799, 1.3799)),
        ("within 3 months", (0, 3)),
        ("in 72h", (0.0986, 0.0986)),
        ("annual", (12, 12)),
        ("every 2 years", (24, 24)),
        ("at six weeks of age", None),
        ("at 32 weeks gestation", None),
        ("after two cycles", None),
        ("short-term", None),
        ("in 12-6 months", None),
    ],
)
def test_intervals(words, months):
    assert intervals.months(words) == months


@pytest.mark.parametrize(
    ("words", "event"),
    [
        ("6 weeks after treatment", "treatment"),
        ("after 2 weeks of antibiotics", "2 weeks of antibiotics"),
        ("at the end of therapy", "therapy"),
        ("after 3 months", None),
        ("after 4-6 weeks", None),
        ("after six to eight weeks", None),
        ("3 months after this exam", None),
    ],
)
def test_an_interval_may_count_from_something_else(words, event):
    assert intervals.event(words) == event


def test_a_recommendation_has_its_test_time_and_finding(read):
    analysis = read("Small left pleural effusion. There is a 7 mm lung nodule. Follow-up CT in 6-12 months is advised.")
    (found,) = analysis.recommendations
    assert (found.modality, found.interval_months, found.after, found.condition) == ("CT", (6, 12), None, None)
    assert [analysis.findings[index].concept for index in found.findings] == ["pulmonary_nodule"]


def test_a_section_of_recommendations_names_no_findings(read):
    analysis = read(
        "IMPRESSION: Right lower lobe pneumonia.\n"
        "RECOMMENDATION: Chest radiograph 6 weeks after treatment to exclude a mass."
    )
    (found,) = analysis.recommendations
    assert (found.modality, found.interval_months, found.findings) == ("XR", (1.3799, 1.3799), (0,))
    assert found.after.startswith("treatment")
    assert [mention.text for mention in analysis.mentions] == ["pneumonia"]


def test_a_condition_is_kept(read):
    (found,) = read("No fracture. If pain persists, MRI is recommended.").recommendations
    assert (found.modality, found.condition, found.findings) == ("MRI", "If pain persists", ())


@pytest.mark.parametrize(
    "text",
    [
        "Calcified granuloma. No follow-up is needed.",
        "Follow-up CT shows a smaller effusion.",
        "Correlate clinically.",
        "A core biopsy is performed under ultrasound guidance.",
        "CT of the chest is obtained in 3 planes.",
    ],
)
def test_what_only_sounds_like_one(read, text):
    assert read(text).recommendations == ()


def test_a_test_that_is_asked_for_in_the_present_tense_is_one(read):
    (found,) = read("Right hilar mass. It is recommended that a chest CT is performed.").recommendations
    assert found.modality == "CT"
