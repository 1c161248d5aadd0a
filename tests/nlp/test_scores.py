import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nlp.scores import CATEGORIES, NAMES, stated

LEGEND = "\nBI-RADS 0: incomplete\nBI-RADS 1: negative\nBI-RADS 2: benign\nBI-RADS 3: probably benign"
WORDS = ("4", "4a", "10", "LR-", "liver", "left", ",", ".", ":", "\n", "左乳", "ADDENDUM:", "from")


def read(text):
    return "; ".join(" ".join(filter(None, (NAMES[s.system], s.value, s.side))) for s in stated(text))


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("IMPRESSION: Lung-RADS v2022 category 4A, suspicious.", "Lung-RADS 4A"),
        ("Lung-RADS 1.1 Category: 2S", "Lung-RADS 2"),
        ("Lung-RADS 2 - 12 month screening.", "Lung-RADS 2"),
        ("Left peripheral zone lesion, PI-RADS v2.1 score 5/5.", "PI-RADS 5 left"),
        ("Right breast: BI-RADS 2. Left breast: BIRADS 4c.", "BI-RADS 2 right; BI-RADS 4C left"),
        ("BI-RADS 2 on the right and BI-RADS 4 on the left.", "BI-RADS 2 right; BI-RADS 4 left"),
        ("Right BI-RADS 2 left BI-RADS 4", "BI-RADS 2 right; BI-RADS 4 left"),
        ("LEFT BREAST:\nA cyst. BI-RADS 2.", "BI-RADS 2 left"),
        ("FINDINGS: Left mass, BI-RADS 5.\nIMPRESSION: BI-RADS 5.", "BI-RADS 5 left"),
        ("IMPRESSION: Benign.\nRECOMMENDATION: Routine screening.\nBI-RADS: 2", "BI-RADS 2"),
        ("BI-RADS ASSESSMENT: 1 - NEGATIVE", "BI-RADS 1"),
        ("Stable compared with the prior study, BI-RADS 2.", "BI-RADS 2"),
        ("A 2 cm observation in the right hepatic lobe, LR-5.", "LI-RADS 5"),
        ("LI-RADS category: LR-M.", "LI-RADS M"),
        ("Right thyroid nodule, ACR TI-RADS TR4. Left nodule, TR3.", "TI-RADS 4 right; TI-RADS 3 left"),
        ("Left MCA infarct, ASPECTS 7/10.", "ASPECTS 7 left"),
        ("No mass or distortion (BI-RADS 1).", "BI-RADS 1"),
        ("ACR BI-RADS Atlas category 4-B.", "BI-RADS 4B"),
        ("BI-RADS 4 (previously BI-RADS 3).", "BI-RADS 4"),
        ("The ASPECTS is 10.", "ASPECTS 10"),
        ("BI-RADS 4, previously BI-RADS 3.", "BI-RADS 4"),
        ("Upgraded from Lung-RADS 3 to Lung-RADS 4B.", "Lung-RADS 4B"),
        ("Previously PI-RADS 3, now PI-RADS 4.", "PI-RADS 4"),
        ("IMPRESSION: BI-RADS 2." + LEGEND, "BI-RADS 2"),
        ("IMPRESSION: BI-RADS 0.\nADDENDUM: Outside films show no change. BI-RADS 2.", "BI-RADS 2"),
        ("IMPRESSION: PI-RADS 5.\nADDENDUM: A second lesion is PI-RADS 3.", "PI-RADS 5; PI-RADS 3"),
        ("超声提示：左乳低回声结节，BI-RADS 4a类；右乳囊肿，BI-RADS分类：Ⅱ类。", "BI-RADS 4A left; BI-RADS 2 right"),
        ("甲状腺右叶结节（TI-RADS 3类），原为TI-RADS 2类。", "TI-RADS 3 right"),
    ],
)
def test_a_stated_score_is_read(text, wanted):
    assert read(text) == wanted


@pytest.mark.parametrize(
    "text",
    [
        "HISTORY: Follow-up of a BI-RADS 3 mass.\nFINDINGS: No mass.",
        "临床诊断：乳腺结节BI-RADS 3类。\n超声所见：双乳未见明显肿块。",
        "The mass was previously assessed as BI-RADS 3.",
        "Uptake in the PI-RADS 4 focus seen on MRI.",
        "On the prior study, Lung-RADS 3.",
        "Lung-RADS 3 on the prior study.",
        "Reported with PI-RADS v2.1 and Lung-RADS 2022, and PI-RADS version 2.",
        "Breast density: BI-RADS 3. BI-RADS density 2. Heterogeneously dense (BI-RADS 3).",
        "BI-RADS 3-4. PI-RADS 3 or 4. PI-RADS 4/5. Lung-RADS 4A/B. BI-RADS 3 to BI-RADS 4. ASPECTS 8-9.",
        "左乳结节，BI-RADS 3～4a类。",
        "No PI-RADS 4 lesion. Lesions of PI-RADS 3 or higher need biopsy.",
        "The medial aspects of 2 ribs. THE LATERAL ASPECTS OF 3 RIBS ARE BROKEN.",
        "BI-RADS: 0 = incomplete, 1 = negative, 2 = benign, 3 = probably benign.",
        "BI-RADS:\n1. A cyst in the left breast.",
        "EU-TIRADS 4. pc-ASPECTS 8. BI-RADS 7. TR 4 ms.",
        LEGEND,
    ],
)
def test_what_is_not_this_exams_score_is_not_read(text):
    assert read(text) == ""


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.sampled_from([*NAMES.values(), *WORDS])))
def test_a_score_is_a_category_of_its_system_and_leads_to_its_words(words):
    text = " ".join(words)
    for score in stated(text):
        assert score.value in CATEGORIES[score.system]
        assert score.sentence[0] <= score.start < score.end <= score.sentence[1]
        assert text[score.start : score.end].upper().endswith(score.value)
