import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nlp.sizes import settle, size_at


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("^8 mm", (8,)),
        ("a ^1.2-cm nodule", (12,)),
        ("^1,5 cm", (15,)),
        ("^12x8mm", (12, 8)),
        ("2.1 × ^1.4 x 0.9 CM", (21, 14, 9)),
        ("^3 cm x 8 mm", (30, 8)),
        ("^4.1 (AP) x 2 (CC) cm", (41, 20)),
        ("^4.1 cm AP by 2 cm", (41, 20)),
        ("^4-6 mm", (6,)),
        ("^.8 centimeters", (8,)),
        ("from ^5 to 8 mm", (5,)),
        ("from 5 to ^8 mm", (8,)),
        ("^thirteen millimeters", (13,)),
        ("^40 mmHg", ()),
        ("^120 cm/s", ()),
        ("^12 cm3", ()),
        ("image ^12", ()),
    ],
)
def test_measurements(text, wanted):
    assert size_at(text.replace("^", ""), text.index("^")) == wanted


@settings(derandomize=True)
@given(st.lists(st.integers(1, 300), min_size=1, max_size=3), st.sampled_from(["x", " x ", " × ", " by "]))
def test_centimetres_and_millimetres_agree(sizes, by):
    in_cm, in_mm = by.join(f"{size / 10}" for size in sizes) + " cm", by.join(map(str, sizes)) + "mm"
    assert size_at(in_cm, 0) == size_at(in_mm, 0) == tuple(sizes)


@pytest.mark.parametrize(
    ("read", "now", "before", "text", "wanted"),
    [
        ("unchanged", 12, 8, "12 mm, previously 8 mm", "worse"),
        ("worse", 8, 12, "8 mm, previously 12 mm", "improved"),
        ("worse", 9, 8, "9 mm, previously 8 mm", "unchanged"),
        ("worse", 6, 4, "has grown to 6 mm from 4 mm", "worse"),
        ("unchanged", 27, 30, "stable at 27 mm (30 mm)", "unchanged"),
    ],
)
def test_two_sizes_decide_unless_the_radiologist_did(read, now, before, text, wanted):
    assert settle(read, (now,), (before,), text) == wanted
