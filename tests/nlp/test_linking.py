import random
from typing import Any, get_args

import pytest

from nlp.analysis import Mention
from nlp.labels import Injury, Organ
from nlp.vocabulary import shipped
from nlp.vocabulary.linking import CACHED, Entry, Term, Vocabulary
from nlp.vocabulary.spelling import words
from nlp.vocabulary.terms import ANY, ENDING

WORDS = shipped()


def mention(text: str, organ: Any, **fields: Any) -> Mention:
    fields.setdefault("phrase", text)
    return Mention(start=0, end=len(text), sentence=(0, len(text)), text=text, organ=organ, **fields)


def concept(text: str, organ: str, **fields: Any) -> str | None:
    return WORDS.link(mention(text, organ, **fields))[0]


@pytest.mark.parametrize(
    ("organ", "key", "texts"),
    [
        ("heart", "cardiomegaly", "cardiomegaly|enlarged|cardiac enlargement|enlargement of the heart"),
        ("pleura", "pleural_effusion", "effusion|Pleural Effusions|pleural fluid|pleural|hydrothorax"),
        ("pericardium", "pericardial_effusion", "effusion|fluid"),
        ("joint", "joint_effusion", "effusion"),
        ("lung", "pulmonary_nodule", "nodule|nodules|micro-nodules|ground-glass nodule"),
        ("thyroid", "thyroid_nodule", "nodule"),
        ("lung", "pulmonary_edema", "oedema|interstitial edema"),
        ("lung", "consolidation", "focus of consolidation|mass-like consolidation"),
        ("lung", "ground_glass_opacity", "ground glass|ground‑glass opacities|GGO|areas of ground-glass attenuation"),
        ("lung", "pulmonary_emphysema", "emphysema|emphysematous changes"),
        ("brain", "subdural_hematoma", "SDH|subdural haematomas|sub-dural hematoma"),
        ("brain", "midline_shift", "midline shift|shift of the midline"),
        ("spine", "schmorl_node", "Schmorl’s nodes"),
        ("pulmonary_vessel", "pulmonary_embolism", "emboli|embolus|PE"),
        ("liver", "liver_metastasis", "metastases|metastatic disease"),
    ],
)
def test_synonyms_land_on_one_key(organ: str, key: str, texts: str) -> None:
    assert {text: concept(text, organ) for text in texts.split("|")} == dict.fromkeys(texts.split("|"), key)


@pytest.mark.parametrize(
    ("text", "organ", "key"),
    [
        ("mass effect", "brain", "mass_effect"),
        ("subcutaneous emphysema", "lung", "subcutaneous_emphysema"),
        ("emphysema", "soft_tissue", "subcutaneous_emphysema"),
        ("hemorrhagic cyst", "kidney", "renal_cyst"),
        ("hernia repair", "soft_tissue", "hernia_repair"),
        ("tumor thrombus", "vein", "tumor_thrombus"),
        ("pseudo-aneurysm", "aorta", "pseudoaneurysm"),
        ("pleural disease", "pleura", "pleural_disease"),
        ("free fluid", "peritoneum", "free_peritoneal_fluid"),
        ("lymph nodes", "node", "lymph_node"),
        ("stroke-like lesion", "brain", "intracranial_lesion"),
        ("Tornwaldt cyst", "neck", "cyst"),
        ("fascial strain", "soft_tissue", "injury"),
        ("height loss", "spine", "decreased_size"),
        ("camera port", "device", "device"),
        ("typhlitis", "bowel", "inflammation"),
        ("cystadenocarcinoma", "ovary", "carcinoma"),
        ("pneumonia vaccine", "lung", None),
        ("pleural sign", "pleura", None),
        ("", "lung", None),
    ],
)
def test_a_phrase_never_gets_a_narrower_or_related_concept(text: str, organ: str, key: str | None) -> None:
    assert concept(text, organ) == key


def test_words_around_the_mention_qualify_it() -> None:
    assert concept("enlarged", "heart", place="left atrium") == "left_atrial_enlargement"
    assert concept("hernia", "stomach", phrase="small hiatal hernia") == "hiatal_hernia"
    assert concept("pacemaker", "device", phrase="dual lead pacemaker") == "pacemaker"
    assert concept("nodule", "lung", phrase="pleural-based nodule") == "pulmonary_nodule"
    assert concept("infarct", "brain", place="left MCA territory") == "cerebral_infarct"
    assert concept("infarct", "brain", place="cerebellar hemisphere") == "cerebellar_infarct"
    assert concept("strain", "joint", place="lateral collateral ligament") == "sprain"
    assert concept("dilation", "bile_duct", place="pancreatic duct") == "pancreatic_duct_dilatation"
    assert concept("subdural", "brain", injury="fluid") == "subdural_collection"
    assert concept("subdural", "brain", injury="hemorrhage") == "subdural_hemorrhage"


@pytest.mark.parametrize(
    ("text", "organ", "key"),
    [
        ("pyelonephritic changes", "kidney", "pyelonephritis"),
        ("cardiomyopathic", "heart", "cardiomyopathy"),
        ("microinfarcts", "brain", "brain_infarct"),
        ("noduli", "lung", "pulmonary_nodule"),
        ("rhinolith", "sinus", "calculus"),
        ("enlarged spleen", "spleen", "splenomegaly"),
        ("thickened pleura", "pleura", "pleural_thickening"),
        ("fractured posteriorly", "rib", "rib_fracture"),
        ("blood vessel", "artery", None),
        ("fluid spaces", "brain", None),
        ("mitral valve", "heart", None),
        ("lateral masses", "spine", None),
        ("fallopian tubes", "device", None),
        ("normally distended", "gallbladder", None),
    ],
)
def test_word_forms_and_trailing_anatomy(text: str, organ: str, key: str | None) -> None:
    assert concept(text, organ) == key


def test_a_vague_word_is_named_by_its_modifier_or_not_at_all() -> None:
    assert concept("changes", "lung", phrase="mild emphysematous changes") == "pulmonary_emphysema"
    assert concept("involvement", "liver", phrase="metastatic liver involvement") == "liver_metastasis"
    assert concept("area", "brain", phrase="small hypodense area") == "hypodensity"
    assert concept("changes", "lung", phrase="similar changes") is None
    assert concept("area", "pleura", phrase="pleural area") is None


@pytest.mark.parametrize(
    ("text", "organ", "place", "site"),
    [
        ("subdural hematoma", "brain", "left frontal", "frontal_extra_axial_space"),
        ("meningioma", "brain", "frontoparietal", "intracranial"),
        ("extra-axial mass", "brain", "cerebellar hemisphere", "posterior_cranial_fossa"),
        ("meningioma", "brain", "third ventricle", "third_ventricle"),
        ("intraparenchymal hematoma", "brain", "left frontal", "left_frontal_lobe"),
        ("contusion", "brain", "frontal lobe, beside the falx", "left_frontal_lobe"),
        ("scalp hematoma", "brain", "left parietal", "scalp"),
        ("craniotomy", "brain", "left parietal", "parietal_bone"),
        ("effusion", "lung", "left base", "left_pleura"),
        ("cyst", "spine", "tibial spine", "tibia"),
        ("stenosis", "neck", "proximal LAD", "left_anterior_descending_artery"),
        ("defect", "heart", "LAD territory", "heart"),
    ],
)
def test_a_finding_is_not_put_where_it_cannot_be(text: str, organ: str, place: str, site: str) -> None:
    assert WORDS.link(mention(text, organ, place=place, side="left"))[1] == site


@pytest.mark.parametrize(
    ("text", "key", "site"),
    [
        ("intraperitoneal blood", "hemoperitoneum", "peritoneum"),
        ("cystic lung disease", "lung_cyst", "lung"),
        ("pancreatic pseudocyst", "pancreatic_pseudocyst", "pancreas"),
        ("liver lesion", "liver_lesion", "liver"),
        ("rib fracture", "rib_fracture", "rib"),
    ],
)
def test_a_phrase_that_names_its_organ_links_whatever_the_model_said(text: str, key: str, site: str) -> None:
    for organ in ("other", "lung", "liver", "kidney", "soft_tissue"):
        assert WORDS.link(mention(text, organ)) == (key, site), organ


@pytest.mark.parametrize(
    ("text", "place", "key", "site"),
    [
        ("orbital floor fracture", None, "orbital_fracture", "orbit"),
        ("subdural hematoma", "frontal lobe", "subdural_hematoma", "frontal_extra_axial_space"),
        ("nodular opacity", None, "opacity", None),
        ("pseudocyst", None, "pseudocyst", None),
        ("flattening", "femoral head", "flattening", "femoral_head"),
        ("diverticulum", "duodenum", "diverticulum", "duodenum"),
        ("mass", "adjacent to the duodenum", "mass", None),
        ("gas", "rectum", None, "rectum"),
    ],
)
def test_with_no_organ_only_the_words_decide(text: str, place: str | None, key: str | None, site: str | None) -> None:
    assert WORDS.link(mention(text, "other", place=place)) == (key, site)


def test_terms_that_tie_give_the_concept_above_them() -> None:
    assert concept("hemorrhage", "brain", place="subdural and subarachnoid") == "intracranial_hemorrhage"


@pytest.mark.parametrize(
    ("organ", "place", "side", "site"),
    [
        ("lung", "upper lobe", "right", "right_upper_lobe"),
        ("lung", "RUL", None, "right_upper_lobe"),
        ("lung", "lower lobe of the left lung", None, "left_lower_lobe"),
        ("lung", "apical segment of the lower lobe", "left", "left_lower_lobe"),
        ("lung", "upper lobes", "bilateral", "upper_lobe"),
        ("lung", "right upper and middle lobes", "right", "right_lung"),
        ("lung", "RUL and LLL", "bilateral", "lung"),
        ("lung", "middle lobe", "left", "left_lung"),
        ("lung", "right upper lobe", "left", "lung"),
        ("lung", None, "left", "left_lung"),
        ("lung", "adjacent to the upper lobe", None, "lung"),
        ("pleura", "left lower lobe", "left", "left_pleura"),
        ("liver", "gallbladder fossa", None, "liver"),
        ("liver", "segments 6 and 7", None, "right_lobe_of_liver"),
        ("brain", "frontal", "left", "left_frontal_lobe"),
        ("skull", "frontal", "left", "frontal_bone"),
        ("brain", "rt. temporo-occipital lobe", "right", "right_cerebral_hemisphere"),
        ("brain", "temporal horn", "left", "left_lateral_ventricle"),
        ("node", "mediastinal and subcarinal", None, "mediastinal_lymph_node"),
        ("spine", "T2 hyperintense", None, "spine"),
        ("device", "anterior to the stomach", None, None),
    ],
)
def test_site(organ: str, place: str | None, side: str | None, site: str | None) -> None:
    assert WORDS.link(mention("lesion", organ, place=place, side=side))[1] == site


def test_the_mentions_own_words_give_a_site() -> None:
    assert WORDS.link(mention("hilar adenopathy", "node")) == ("lymphadenopathy", "hilar_lymph_node")


def test_lines_let_findings_and_impression_meet() -> None:
    assert WORDS.site_line("right_upper_lobe")[:4] == ("right_upper_lobe", "upper_lobe", "right_lung", "lung")
    assert WORDS.concept_line("subdural_hematoma")[1:3] == ("subdural_hemorrhage", "intracranial_hemorrhage")


def test_explain_names_the_row() -> None:
    link = WORDS.explain(mention("effusion", "joint", place="knee"))
    [term] = link.concept_terms
    assert (term.phrase, term.organs) == ("effusion", frozenset({"joint"}))
    assert term.source.startswith("concept_terms.csv:")
    assert [term.key for term in link.site_terms] == ["knee_joint"]


def test_every_term_reaches_its_concept_or_a_narrower_one() -> None:
    missed = []
    for term in WORDS.concept_terms:
        if term.near or term.phrase.startswith(ENDING):
            continue
        for organ in term.organs or ["other"]:
            found = concept(term.phrase, organ)
            if found is None or term.key not in WORDS.concept_line(found):
                missed.append((term.phrase, organ, term.key, found))
    assert missed == []


def test_the_tables_are_consistent() -> None:
    conditions = {"words:1", *(f"injury:{injury}" for injury in get_args(Injury))}
    for entries, terms in ((WORDS.concepts, WORDS.concept_terms), (WORDS.sites, WORDS.site_terms)):
        assert all(key.isidentifier() and key.islower() for key in entries)
        assert len({entry.display for entry in entries.values()}) == len(entries)
        assert {organ for term in terms for organ in term.organs} <= set(get_args(Organ))
        assert {organ for entry in entries.values() for organ in entry.organs.split()} <= set(get_args(Organ))
        assert {near for term in terms for near in term.near.split("|") if ":" in near} <= conditions
        assert all(term.phrase == ANY or words(term.phrase) for term in terms)
    assert {term.key for term in WORDS.concept_terms} == set(WORDS.concepts)
    assert len(WORDS.concepts) >= 400
    assert len(WORDS.sites) >= 200


@pytest.mark.parametrize(
    ("parents", "key", "message"),
    [({"a": "b", "b": "a"}, "a", "own ancestor"), ({"a": "b"}, "a", "parent of a"), ({"a": ""}, "b", "b is not")],
)
def test_a_broken_table_is_refused(parents: dict[str, str], key: str, message: str) -> None:
    entries = {name: Entry(key=name, display=name, parent=parent) for name, parent in parents.items()}
    with pytest.raises(ValueError, match=message):
        Vocabulary(concepts=entries, sites={}, concept_terms=[Term(phrase="x", key=key)], site_terms=[])


def test_random_mentions_keep_their_side_and_ignore_case_and_row_order() -> None:
    rng = random.Random(4)
    shuffled = Vocabulary(
        concepts=WORDS.concepts,
        sites=WORDS.sites,
        concept_terms=rng.sample(WORDS.concept_terms, len(WORDS.concept_terms)),
        site_terms=rng.sample(WORDS.site_terms, len(WORDS.site_terms)),
    )
    for _ in range(CACHED + 500):
        first = rng.choice(WORDS.site_terms)
        organ, side = rng.choice(sorted(first.organs)), rng.choice(["left", "right", "bilateral", None])
        text = " ".join(term.phrase for term in rng.sample(WORDS.concept_terms, rng.randint(1, 2)))
        place = rng.choice(["", "left ", "right "]) + first.phrase + rng.choice([" and ", " ", ", "])
        place += rng.choice(WORDS.site_terms).phrase
        found = WORDS.link(mention(text, organ, place=place, side=side))
        assert shuffled.link(mention(text.upper(), organ, place=place.title(), side=side)) == found
        assert found[0] is None or found[0] in WORDS.concepts
        assert found[1] is None or side is None or WORDS.sites[found[1]].side in ("", side)
    assert shuffled._remembered.cache_info().currsize <= CACHED
