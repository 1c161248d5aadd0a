from typing import get_args

import msgspec
import pytest

from mappings.coder import Coded, Coder, load
from mappings.rows import Row, shipped_rows
from mappings.systems import OWN, RADLEX, SNOMED
from nlp import findings
from nlp.analysis import Analysis, Mention
from nlp.labels import Injury
from nlp.vocabulary import shipped
from nlp.vocabulary.linking import Term, Vocabulary

CODER = load()
LOCAL = "urn:oid:2.999.7"


def codes(coded: Coded) -> dict[str, str]:
    return {coding.system: coding.code for coding in coded.codings}


def with_rows(*rows: Row) -> Coder:
    return Coder(shipped(), [*shipped_rows(), *rows])


def with_term(term: Term) -> Coder:
    base = shipped()
    terms = [*base.concept_terms, term]
    words = Vocabulary(concepts=base.concepts, sites=base.sites, concept_terms=terms, site_terms=base.site_terms)
    return Coder(words, shipped_rows())


@pytest.mark.parametrize(
    ("key", "code"),
    {
        "atelectasis": "46621007",
        "cardiomegaly": "8186001",
        "consolidation": "95436008",
        "pulmonary_edema": "19242006",
        "pleural_effusion": "60046008",
        "pulmonary_emphysema": "87433001",
        "pulmonary_fibrosis": "51615001",
        "pulmonary_infiltrate": "409609008",
        "lung_mass": "309529002",
        "pulmonary_nodule": "786838002",
        "pleural_thickening": "73725006",
        "pneumonia": "233604007",
        "pneumothorax": "36118008",
    }.items(),
)
def test_common_chest_concepts(key: str, code: str) -> None:
    assert codes(CODER.concept(key, exact=True))[SNOMED] == code


def test_snomed_comes_first_and_our_own_code_last() -> None:
    assert [coding.system for coding in CODER.concept("pneumothorax").codings] == [SNOMED, RADLEX, OWN]
    assert CODER.concept("pneumothorax") is CODER.concept("pneumothorax")


def test_a_broader_code_stands_in_unless_an_exact_one_is_asked_for() -> None:
    assert codes(CODER.concept("uncal_herniation"))[SNOMED] == codes(CODER.concept("brain_herniation"))[SNOMED]
    assert set(codes(CODER.concept("uncal_herniation", exact=True))) == {RADLEX, OWN}
    assert codes(CODER.site("left_lung_base"))[SNOMED] == codes(CODER.site("left_lung"))[SNOMED]


def test_no_code_is_guessed() -> None:
    assert codes(CODER.concept("mass_effect")) == {OWN: "mass_effect"}


def test_values_and_attributes() -> None:
    assert codes(CODER.value("certainty", "present"))[SNOMED] == "52101004"
    assert codes(CODER.value("certainty", "absent"))[SNOMED] == "2667000"
    assert codes(CODER.attribute("size"))[OWN] == "attribute.size"
    assert len({CODER.value("injury", injury).text for injury in get_args(Injury)}) == len(get_args(Injury))


def test_our_own_codes_are_unique_across_kinds() -> None:
    own = [coding.code for coding in CODER.own_codings()]
    assert len(own) == len(set(own))
    assert {"lymph_node", "site.lymph_node", "side.left"} <= set(own)


def test_later_rows_add_override_and_remove() -> None:
    coder = with_rows(
        Row(kind="concept", key="pneumonia", system=LOCAL, code="P1", display="Local"),
        Row(kind="concept", key="pneumonia", system=SNOMED, code="123", display="Other"),
        Row(kind="concept", key="pneumonia", system=RADLEX, code="", display=""),
    )
    assert codes(coder.concept("pneumonia")) == {SNOMED: "123", LOCAL: "P1", OWN: "pneumonia"}


def test_a_row_for_an_unknown_key_is_refused() -> None:
    with pytest.raises(ValueError, match="site pneumonia"):
        with_rows(Row(kind="site", key="pneumonia", system=LOCAL, code="P1", display=""))


def test_the_version_follows_content_and_not_order() -> None:
    assert Coder(shipped(), reversed(shipped_rows())).version == CODER.version
    changed = [
        CODER,
        with_rows(Row(kind="site", key="lung", system=LOCAL, code="L", display="")),
        with_term(Term(phrase="wet lungs", key="pulmonary_edema")),
        Coder(shipped(), shipped_rows(), negatives=["pneumothorax"]),
    ]
    assert len({coder.version for coder in changed}) == len(changed)


def test_negatives_are_written_only_when_listed() -> None:
    listed = Coder(shipped(), shipped_rows(), negatives=["pneumothorax"])
    assert [listed.writes_negative(key) for key in ("pneumothorax", "pneumonia", None)] == [True, False, False]
    assert not CODER.writes_negative("pneumothorax")


def test_apply_links_a_stored_analysis_anew() -> None:
    text = "wet lungs"
    said = Mention(start=0, end=9, sentence=(0, 9), text=text, phrase=text, organ="lung", site="lung")
    stored = Analysis(text=text, language="en", model="m", mentions=(said,))
    stored = msgspec.structs.replace(stored, findings=findings.merge(text, [said], shipped()))
    assert CODER.apply(stored) is stored
    [finding] = with_term(Term(phrase=text, key="pulmonary_edema")).apply(stored).findings
    assert finding.concept == "pulmonary_edema"
