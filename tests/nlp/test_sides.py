import pytest

from nlp.sides import settle


@pytest.mark.parametrize(
    ("read", "place", "sentence", "before", "side"),
    [
        ("bilateral", "right upper and lower lobes", "Nodules in the right upper and lower lobes.", "", "right"),
        ("bilateral", "right base", "Scars at the right base and in the lingula.", "", "bilateral"),
        ("bilateral", "right base", "Bibasilar scars, most at the right base.", "", "bilateral"),
        ("bilateral", "biliary tree", "The biliary tree is dilated.", "", None),
        ("left", "right kidney", "A stone lies in the right kidney.", "Left renal cyst. ", "right"),
        ("left", "", "It holds a stone.", "The left kidney is small. ", "left"),
        ("left", "", "The other kidney holds a stone.", "The right kidney is normal. ", "left"),
        ("left", "", "It holds a stone.", "The right kidney is small. ", None),
        ("right", "sinus", "A bright polyp in a single sinus.", "", None),
        ("left", "", "The tendon is thick compared with the left side.", "", None),
        ("right", "", "The tendon is thicker than on the left.", "", "right"),
        ("bilateral", "", "Effusions, larger on the right than on the left.", "", "bilateral"),
        ("left", "", "Compared with the left knee study, the effusion is larger.", "", "left"),
        (None, "lingula", "A scar in the lingula.", "", "left"),
        (None, "left atrium", "The left atrium is dilated.", "", None),
    ],
)
def test_a_side_stands_only_where_the_words_bear_it_out(read, place, sentence, before, side):
    assert settle(read, place, sentence, before + sentence) == side
