import pytest

from nlp.analyzer import Analyzer

TEAR = "FINDINGS: There is a tear of the medial meniscus."


@pytest.fixture(scope="module")
def analyzer():
    return Analyzer()


@pytest.mark.parametrize(
    ("procedure", "text", "side"),
    [
        ("", f"MRI OF THE LEFT KNEE\n{TEAR}", "left"),
        ("MR KNEE RT WO CONTRAST", TEAR, "right"),
        ("", f"INDICATION: Fall.\nTECHNIQUE: MRI of the knee, right.\n{TEAR}", "right"),
        ("", f"MRI knee r/o tear\n{TEAR}", None),
        ("", f"HISTORY: X-ray of the left knee was normal.\n{TEAR}", None),
        ("MRI right knee", f"MRI OF THE LEFT KNEE\n{TEAR}", None),
        ("", f"MRI of the left knee, with the contralateral one for reference\n{TEAR}", None),
        ("", f"MRI of the left and right knee\n{TEAR}", None),
        ("CT pelvis and left hip", "FINDINGS: There is a fracture of the sacrum.", None),
        ("XR left shoulder", "FINDINGS: The heart is enlarged.", None),
    ],
)
def test_a_study_of_one_limb_gives_its_side_to_its_findings(analyzer, procedure, text, side):
    (analysis,) = analyzer.analyze([text], [procedure])
    assert [finding.side for finding in analysis.findings] == [side]
