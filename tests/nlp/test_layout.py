import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nlp.layout import LINE_END, read_layout
from nlp.windows import LONGEST, windows


def body(report):
    layout = read_layout(report)
    return [(s.section, " ".join(layout.text[s.start : s.end].split())) for s in layout.sentences]


def sentences(report):
    return [text for _, text in body(report)]


@pytest.mark.parametrize(
    "report",
    [
        "INDICATION: Pneumonia.\nFINDINGS: Small effusion.",
        "CT pulmonary embolism protocol\nClinical history:\nStroke. Fall.\n\nLung cancer.\nFindings\nSmall effusion.",
        "History: Pneumonia. Fever.\nSmall effusion.",
        "HISTORY: Pneumonia. Small effusion.",
        "Indication: pneumonia. Findings: Small effusion.",
        "INDICATION: pneumonia FINDINGS: Small effusion.",
        "Clinical question, justification: Pneumonia? Abscess?\nSmall effusion.",
        "COMPARISON: CT, which showed a mass.\r\nSmall effusion.",
        "**Findings:** Small effusion.\nRECOMMENDATION(S): CT to exclude a mass.",
    ],
)
def test_only_the_body_is_read(report):
    assert [text for section, text in body(report) if section != "advice"] == ["Small effusion."]


def test_sections_are_named():
    report = "Effusion.\nIMPRESSION: Edema.\nADDENDUM 3/4/2025 10:15 AM: Nodule.\nImpression: Mass."
    assert body(report) == [
        ("findings", "Effusion."),
        ("impression", "Edema."),
        ("addendum", "Nodule."),
        ("addendum", "Mass."),
    ]


@pytest.mark.parametrize("between", ["", "ORIGINAL REPORT\nHISTORY: Cough.\n"])
def test_an_addendum_on_top_ends_where_the_report_begins(between):
    report = f"ADDENDUM: Nodule.\n{between}FINDINGS: Effusion.\nIMPRESSION: Edema."
    assert body(report) == [("addendum", "Nodule."), ("findings", "Effusion."), ("impression", "Edema.")]


def test_an_impression_may_come_first():
    assert sentences("IMPRESSION: Edema.\nHISTORY: Mass.\nFINDINGS: Effusion.") == ["Edema.", "Effusion."]


@pytest.mark.parametrize(
    ("report", "wanted"),
    [
        ("No evidence of\npneumothorax.", ["No evidence of pneumothorax."]),
        ("NO EFFUSION OR\nPNEUMOTHORAX.", ["NO EFFUSION OR PNEUMOTHORAX."]),
        ("Pneumothorax: No\nEffusion: Small", ["Pneumothorax: No", "Effusion: Small"]),
        ("1.No pneumonia\n2.Rib fracture", ["1.No pneumonia", "2.Rib fracture"]),
        ("<b>No</b> edema<BR>Rib fracture <5 mm", ["No edema", "Rib fracture <5 mm"]),
        ("No edema\nRib fracture", ["No edema", "Rib fracture"]),
        ("Atelectasis vs. pneumonia of 1.5 cm. Edema.", ["Atelectasis vs. pneumonia of 1.5 cm.", "Edema."]),
    ],
)
def test_line_breaks(report, wanted):
    assert sentences(report) == wanted


@pytest.mark.parametrize("width", [45, 60, 72, 80])
@pytest.mark.parametrize("case", [str, str.upper])
def test_wrapping_leaves_the_sentences_as_they_were(width, case):
    report = case(
        "There is no focal consolidation, sizeable pleural effusion, pulmonary edema, Kerley lines, suspicious "
        "nodule or pneumothorax on this examination. The heart appears mildly enlarged, as on the previous "
        "examination. Healed right sixth rib fracture without any new displaced fracture seen elsewhere."
    )
    assert sentences(textwrap.fill(report, width)) == sentences(report)


def test_a_heading_is_carried_into_later_windows():
    report = "Left lung:\n" + "A thin band of scarring crosses the lower lobe near the fissure.\n" * 12
    found = list(windows(read_layout(report)))
    assert len(found) > 1
    assert all(window.text.startswith("Left lung:") for window in found)


def test_a_heading_in_mid_line_ends_the_one_before_it():
    filler = "The cortex is of normal thickness and the outline is smooth throughout. " * 8
    report = f"Right kidney: {filler}Left kidney: {filler}A cyst lies in the upper pole."
    later = [window for window in windows(read_layout(report)) if window.start >= report.index("Left")]
    assert later
    assert all(window.text.startswith("Left kidney:") for window in later)


PIECES = [
    "FINDINGS:",
    "History:",
    "Impression",
    "no",
    "Mass",
    ".",
    "\n",
    "\r\n",
    " ",
    "1.",
    ":",
    "é",
    LINE_END,
    "x " * 300,
]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_windows_cover_each_sentence_once_and_keep_offsets(report):
    layout = read_layout(report)
    found = list(windows(layout))
    owned = [offset for window in found for offset in range(window.start, window.end)]
    assert len(layout.text) == len(report)
    assert owned == sorted(set(owned))
    assert {offset for s in layout.sentences for offset in range(s.start, s.end)} <= set(owned)
    for window in found:
        assert len(window.text) <= LONGEST + 200
        assert (
            window.text[window.start - window.shift : window.end - window.shift]
            == layout.text[window.start : window.end]
        )
