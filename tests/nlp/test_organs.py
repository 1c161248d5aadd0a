import pytest
from msgspec.structs import replace

from nlp import organs
from nlp.analyzer import Analyzer


@pytest.mark.parametrize(("title", "organ"), [("Abdominal radiograph", "other"), ("Screening mammogram", "breast")])
def test_nothing_is_in_the_breast_of_a_report_that_never_speaks_of_one(title, organ):
    text = f"{title}\nFINDINGS: There are calcifications in the right upper quadrant."
    (mention,) = Analyzer().analyze([text])[0].mentions
    assert [each.organ for each in organs.borne_out(text, [replace(mention, organ="breast")])] == [organ]
