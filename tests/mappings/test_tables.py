import re
from collections import Counter

from mappings.rows import shipped_rows
from mappings.systems import RADLEX, SNOMED

ROWS = shipped_rows()


def has_check_digit(code: str) -> bool:
    """Verhoeff's scheme: permuted digits multiply to the identity in the dihedral group of order 10."""
    product = 0
    for position, digit in enumerate(map(int, reversed(code))):
        for _ in range(position % 8):
            digit = int("1576283094"[digit])
        turn = (product + digit if product < 5 else product - digit) % 5
        product = turn + 5 * ((product < 5) != (digit < 5))
    return product == 0


def test_snomed_codes_are_concept_ids_with_a_right_check_digit() -> None:
    assert not has_check_digit("36118009")
    codes = [row.code for row in ROWS if row.system == SNOMED]
    assert [code for code in codes if not has_check_digit(code) or code[-3:-1] not in ("00", "10")] == []


def test_the_other_codes_are_radlex_or_loinc_ids() -> None:
    shapes = {RADLEX: r"RID\d+", "http://loinc.org": r"\d+-\d"}
    assert all(re.fullmatch(shapes[row.system], row.code) for row in ROWS if row.system != SNOMED)


def test_a_key_has_one_code_in_a_system() -> None:
    assert max(Counter((row.kind, row.key, row.system) for row in ROWS).values()) == 1


def test_a_code_has_one_display() -> None:
    assert all(row.display for row in ROWS)
    assert len({(row.code, row.display) for row in ROWS}) == len({row.code for row in ROWS})


def test_a_broader_code_is_derived_and_not_stored_twice() -> None:
    uses = Counter((row.kind, row.code) for row in ROWS if row.kind in ("concept", "site"))
    assert [code for code, count in uses.items() if count > 1] == []
