import random

import pytest
from msgspec.structs import replace

from nlp import brain, context, injuries, training, vocabulary
from nlp.analysis import Analysis, Mention
from nlp.interpretation import linked, with_mentions
from nlp.layout import read_layout
from nlp.phrases import noun_phrase
from nlp.training import markup

WORDS = vocabulary.shipped()


def analysed(labelled):
    """The analysis that a perfect model would give."""
    passage = markup.parse(labelled) if isinstance(labelled, str) else labelled
    mentions = [
        Mention(
            start=mark.span[0],
            end=mark.span[1],
            text=passage.text[slice(*mark.span)],
            phrase=noun_phrase(passage.text, mark.span, sentence.start),
            place=passage.text[slice(*mark.links["at"])] if "at" in mark.links else None,
            sentence=(sentence.start, sentence.end),
            section=sentence.section,
            **mark.values,
        )
        for sentence in read_layout(passage.text).sentences
        for mark in passage.mentions
        if sentence.start <= mark.span[0] < sentence.end
    ]
    blank = Analysis(text=passage.text, language="en", model="", brain_injuries={})
    return with_mentions(blank, linked(mentions, WORDS), WORDS)


def told(labelled, *names):
    return [tuple(getattr(finding, name) for name in names) for finding in analysed(labelled).findings]


def nodule(flags="", rest=""):
    return f"[nodule|lung present sig nodular {flags}{rest}]"


def test_findings_and_impression_merge_and_pool_what_they_say():
    report = rf"An 8 mm {nodule('right', '|size=8 mm')}.\nIMPRESSION: New {nodule('new')}."
    assert told(report, "concept", "side", "size_mm", "change", "mentions") == [
        ("pulmonary_nodule", "right", (8,), "new", (0, 1))
    ]


def test_other_words_for_one_thing_merge():
    report = r"The heart is [enlarged|heart present sig].\nIMPRESSION: [Cardiomegaly|heart present sig]."
    assert told(report, "concept") == [("cardiomegaly",)]


@pytest.mark.parametrize(
    "report",
    [
        f"Left {nodule('left')}. Right {nodule('right')}.",
        f"A 4 mm {nodule('', '|size=4 mm')} and a 9 mm {nodule('', '|size=9 mm')}.",
        f"Left {nodule('left')}. Another left {nodule('left')}.",
        f"Stable {nodule('unchanged')}. New {nodule('new')}.",
        f"Upper lobe {nodule('right', '|at=Upper lobe')}, lower lobe {nodule('right', '|at=lower lobe')}.",
    ],
)
def test_two_nodules_stay_two(report):
    assert told(report, "mentions") == [((0,),), ((1,),)]


def test_the_impression_finds_its_own_nodule():
    report = (
        rf"A 4 mm {nodule('', '|size=4 mm')} and a 9 mm {nodule('', '|size=9 mm')}."
        rf"\nIMPRESSION: The 9 mm {nodule('worse', '|size=9 mm')} grew."
    )
    assert told(report, "size_mm", "change") == [((4,), "indeterminate"), ((9,), "worse")]


def test_bilateral_in_the_impression_adds_nothing_to_left_and_right():
    effusion = "[effusion|pleura present sig {}]".format
    report = rf"Left {effusion('left')}. Right {effusion('right')}.\nIMPRESSION: Bilateral {effusion('bilateral')}."
    assert told(report, "side") == [("left",), ("right",)]


@pytest.mark.parametrize(
    ("addendum", "wanted"),
    [
        ("It is a skin fold; there is no [pneumothorax|pleura absent].", [("absent", None)]),
        ("Correction: the [pneumothorax|pleura present sig left] is on the left.", [("present", "left")]),
        ("There is also a left [pneumothorax|pleura present sig left].", [("present", "right"), ("present", "left")]),
        ("No left [pneumothorax|pleura absent left].", [("present", "right"), ("absent", "left")]),
    ],
)
def test_an_addendum_overrides_only_what_it_corrects(addendum, wanted):
    report = rf"Right [pneumothorax|pleura present sig right].\nADDENDUM: {addendum}"
    assert told(report, "certainty", "side") == wanted
    assert not any(finding.held for finding in analysed(report).findings)


@pytest.mark.parametrize(
    ("denial", "held"),
    [
        ("No [pneumothorax|pleura absent]", "contradicted"),
        ("No new [pneumothorax|pleura absent unchanged]", None),
        ("No left [pneumothorax|pleura absent left]", None),
        ("No large [pneumothorax|pleura absent]", None),
    ],
)
def test_only_a_flat_denial_contradicts(denial, held):
    assert told(rf"Right [pneumothorax|pleura present sig right].\nIMPRESSION: {denial}.", "held")[0] == (held,)


def test_a_doubtful_finding_is_held():
    analysis = analysed(f"A {nodule()}.")
    doubtful = (replace(analysis.mentions[0], confidence=0.2),)
    assert with_mentions(analysis, doubtful, WORDS).findings[0].held == "low_confidence"


@pytest.mark.parametrize(
    ("report", "category", "state"),
    [
        ("No new [hemorrhage|brain absent unchanged hemorrhage].", "hemorrhage", "not_mentioned"),
        ("No large mass or [hemorrhage|brain absent hemorrhage].", "hemorrhage", "not_mentioned"),
        ("No [subdural hematoma|brain absent hemorrhage].", "hemorrhage", "not_mentioned"),
        ("No [intracranial hemorrhage|brain absent hemorrhage].", "hemorrhage", "negative"),
        ("Resolved [hemorrhage|brain absent resolved hemorrhage].", "hemorrhage", "negative"),
        ("Likely [SAH|brain possible sig hemorrhage]. No [SDH|brain absent hemorrhage].", "hemorrhage", "possible"),
        ("Old [SDH|brain present sig chronic hemorrhage].", "hemorrhage", "positive"),
        ("Hyperdense [collection|brain present sig fluid].", "density_high", "positive"),
        ("Old [infarct|brain present insig chronic stroke].", "stroke", "not_mentioned"),
    ],
)
def test_the_brain_injury_summary(report, category, state):
    summary = analysed(report).brain_injuries
    assert len(summary) == 17
    assert summary[category] == state


def test_merging_never_joins_opposites_or_uses_a_mention_twice():
    reports = markup.read(path for path in training.corpus() if path.name.startswith("reports"))
    for passage in random.Random(0).sample(reports, 150):
        analysis = analysed(passage)
        used = [index for finding in analysis.findings for index in finding.mentions]
        assert len(used) == len(set(used))
        for finding in analysis.findings:
            members = [analysis.mentions[index] for index in finding.mentions]
            assert {m.certainty == "absent" for m in members} == {finding.certainty == "absent"}
            assert finding.side == "bilateral" or {m.side for m in members} <= {None, finding.side}


@pytest.mark.parametrize(
    ("report", "wanted"),
    [
        ("[Hyperdense|kidney present sig density_high] cyst.", None),
        ("[Meningioma|brain present sig hemorrhage].", "lesion"),
        ("[Hypodensities|brain present insig density_low] of vascular origin.", None),
        ("[Ventriculomegaly|brain present sig hydrocephalus]. [Atrophy|brain present insig].", None),
        (
            "Disproportionate [ventriculomegaly|brain present sig hydrocephalus]. [Atrophy|brain present insig].",
            "hydrocephalus",
        ),
        ("[Lesion|brain present sig lesion], a [contusion|brain present sig hemorrhage].", None),
        ("[Lacunar defect|brain present insig stroke].", None),
        ("[Lacunar infarct|brain present insig stroke].", "stroke"),
    ],
)
def test_a_category_must_fit_its_organ_concept_and_explanation(report, wanted):
    analysis = analysed(report)
    assert next(injuries.categories(analysis.text, analysis.mentions, WORDS)) == wanted


@pytest.mark.parametrize(
    ("rest", "wanted"),
    [
        ("The [lesion|brain present sig lesion] does not enhance.", None),
        ("A [lesion|brain present sig lesion] enhances.", "lesion"),
        ("The [lesion|brain present sig lesion|at=pons] in the pons enhances.", "lesion"),
    ],
)
def test_a_hematoma_that_is_named_again_is_no_tumour(rest, wanted):
    analysis = analysed(f"Thalamic [hematoma|brain present sig hemorrhage]. {rest}")
    assert list(injuries.categories(analysis.text, analysis.mentions, WORDS)) == ["hemorrhage", wanted]


@pytest.mark.parametrize(("words", "count"), [("DVT", 1), ("PE", 2)])
def test_an_abbreviation_in_brackets_is_no_second_mention(words, count):
    organ = "vein" if words == "DVT" else "pulmonary_vessel"
    analysis = analysed(f"No [deep vein thrombosis|vein absent] ([{words}|{organ} present sig]).")
    assert len(context.in_context(analysis.text, analysis.mentions)) == count


def test_the_categories_name_real_concepts():
    assert injuries.CATEGORY_OF.keys() | injuries.OPEN_CONCEPTS <= WORDS.concepts.keys()


@pytest.mark.parametrize(
    ("report", "wanted"),
    [
        (
            "{0}. {0}. Progression compared with last week. {0}.",
            [("indeterminate", None), ("worse", None), ("indeterminate", None)],
        ),
        ("{0}, partial regression.", [("improved", None)]),
        ("{0}. Progression of the mass.", [("indeterminate", None)]),
        ("Since the prior study, increased {0}. Increased {0}.", [("worse", None), ("indeterminate", None)]),
        (
            "Stable left [effusion|pleura present unchanged sig left]. The {0} is loculated.",
            [("unchanged", "left")] * 2,
        ),
    ],
)
def test_context_fills_in_only_what_is_plain(report, wanted):
    analysis = analysed(report.format("[effusion|pleura present sig]"))
    assert [(m.change, m.side) for m in context.in_context(analysis.text, analysis.mentions)] == wanted


@pytest.mark.parametrize(("title", "organ"), [("Breast MRI", "other"), ("CT head and chest", "brain")])
def test_nothing_is_in_the_brain_of_a_report_that_never_speaks_of_the_head(title, organ):
    analysis = analysed(f"{title}. A [mass|brain present sig lesion]. A [cyst|breast present insig].")
    assert [m.organ for m in brain.placed(analysis.text, list(analysis.mentions))] == [organ, "breast"]
