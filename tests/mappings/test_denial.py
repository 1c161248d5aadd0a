"""Which words deny a whole concept. Mentions are marked [so], with + if present, and no model runs."""

import re

import pytest

from mappings import overlay
from mappings.denial import denies_whole
from mappings.overlay import Rule
from nlp.analysis import Analysis, Mention
from nlp.interpretation import linked, with_mentions
from nlp.phrases import noun_phrase

CODER = overlay.build([Rule(action="negative", key="pneumothorax", phrase="PTX")])


def denied(marked, organ):
    text, mentions = re.sub(r"[][+]", "", marked), []
    for match in re.finditer(r"\[(\+?)(.*?)]", marked):
        start = len(re.sub(r"[][+]", "", marked[: match.start()]))
        end = start + len(match[2])
        mentions.append(
            Mention(
                start=start,
                end=end,
                text=match[2],
                phrase=noun_phrase(text, (start, end), mentions[-1].end if mentions else 0),
                sentence=(text.rfind(".", 0, start) + 1, text.index(".", end)),
                organ=organ,
                certainty="present" if match[1] else "absent",
            )
        )
    analysis = Analysis(text=text, language="en", model="m")
    analysis = with_mentions(analysis, linked(mentions, CODER.vocabulary), CODER.vocabulary)
    absent = [each for each in analysis.findings if each.certainty == "absent"]
    assert absent
    return [each.concept for each in absent if denies_whole(each, analysis, CODER)]


@pytest.mark.parametrize(
    ("marked", "organ", "concepts"),
    [
        ("No [pleural effusion] or [pneumothorax].", "pleura", "pleural_effusion pneumothorax"),
        ("There is no evidence of [pneumonia].", "lung", "pneumonia"),
        ("No [nodules] are seen in the lungs.", "lung", "pulmonary_nodule"),
        ("No focal [consolidation], [effusion], or [pneumothorax].", "lung", "pleural_effusion pneumothorax"),
        ("No [pneumothorax] or large [effusion].", "pleura", "pneumothorax"),
        ("No [PTX].", "pleura", "pneumothorax"),
        ("No [intracranial hemorrhage].", "brain", "intracranial_hemorrhage"),
        ("No [fracture].", "bone", "fracture"),
    ],
)
def test_whole_denials(marked, organ, concepts):
    assert denied(marked, organ) == concepts.split()


@pytest.mark.parametrize(
    ("marked", "organ"),
    [
        ("No hemorrhagic [cyst].", "kidney"),
        ("No [hemorrhagic cyst].", "liver"),
        ("No large [effusion].", "pleura"),
        ("No large [effusion] or [pneumothorax].", "pleura"),
        ("No other [nodule].", "lung"),
        ("No new [nodule] or [mass].", "lung"),
        ("Otherwise, no [nodule].", "lung"),
        ("No [nodule] larger than 6 mm.", "lung"),
        ("No [nodule] in the right upper lobe.", "lung"),
        ("No [micronodules].", "lung"),
        ("No [ground glass nodule].", "lung"),
        ("No mass-like [consolidation].", "lung"),
        ("No [effusion] or [pneumothorax] on the left.", "pleura"),
        ("No definite [pneumothorax].", "pleura"),
        ("No acute [infarct] or [hemorrhage].", "brain"),
        ("No [cyst].", "scalp"),
        ("A 4 mm [+nodule] in the lingula. No [nodules].", "lung"),
    ],
)
def test_partial_denials(marked, organ):
    assert not {*denied(marked, organ)} - {"hemorrhagic_cyst", "ground_glass_nodule"}
