"""Settle each mention's brain injury category: the model's reading, checked against what holds by definition."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from nlp.analysis import Mention
from nlp.labels import Injury
from nlp.vocabulary.linking import Vocabulary

HEAD_ORGANS = ("brain", "head_vessel", "skull")

_CONCEPTS: dict[Injury, str] = {
    "hemorrhage": "hemorrhage cerebral_contusion",
    "stroke": "stroke infarct ischemia",
    "hydrocephalus": "ventriculomegaly",
    "surgical_intervention": "postoperative_change device",
    "herniation": "brain_herniation",
    "mass_effect": "mass_effect compression",
    "midline_shift": "midline_shift",
    "edema": "edema swelling",
    "fluid": "fluid_collection",
    "lesion": "lesion mass neoplasm cyst abscess",
    "pneumocephalus": "pneumocephalus",
    "vascular_malformation": "vascular_malformation aneurysm",
    "fracture": "fracture",
    "density_high": "hyperdensity",
    "density_low": "hypodensity",
    "density_mixed": "mixed_density",
}
CATEGORY_OF = {concept: category for category, concepts in _CONCEPTS.items() for concept in concepts.split()}
# These can be of several categories or of none, so the model's reading stands. Any other concept has no category.
OPEN_CONCEPTS = frozenset(
    """restricted_diffusion abnormal_density hypoxic_ischemic_brain_injury defect scar collapse entrapment crowding
    recurrent_disease demyelination dilatation prominence widening displacement superficial_siderosis diastasis
    fistula tonsillar_ectopia""".split()  # noqa: SIM905
)
_ANY_DENSITY = r"[\s-]*(?:dens|attenuat)"
_DENSITY_WORDS: dict[Injury, re.Pattern[str]] = {
    "density_high": re.compile(rf"\b(?:hyper|high|increased){_ANY_DENSITY}|(?<!-)\bdense\b", re.I),
    "density_low": re.compile(rf"\b(?:hypo|low|decreased){_ANY_DENSITY}", re.I),
    "density_mixed": re.compile(rf"\bmixed{_ANY_DENSITY}", re.I),
}
_NAME_SUFFICES = ("hemorrhage", "hydrocephalus", "herniation", "midline_shift", "edema", "pneumocephalus")
_MOST_READINGS = 12
_ATROPHY = re.compile(r"atroph|involution|volume loss|(?:decreased|reduced) brain volume|ex.vacuo", re.I)
_THE_LESION = re.compile(r"\b(?:the|this|these) lesions?$", re.I)
_INFARCT = re.compile(r"infarc|isch|stroke", re.I)
_OUT_OF_PROPORTION = re.compile(r"out of proportion|disproportion|hydroceph|obstruct|trapp", re.I)


def categories(text: str, mentions: Sequence[Mention], vocabulary: Vocabulary) -> Iterator[Injury | None]:
    """One for each of these linked mentions."""
    atrophy = any(m.certainty != "absent" and m.organ == "brain" and _ATROPHY.search(m.phrase) for m in mentions)
    vascular = any(m.certainty != "absent" and m.injury in ("hemorrhage", "stroke") for m in mentions)
    for sentence, grouped in groupby(mentions, lambda mention: mention.sentence):
        together = list(grouped)
        from_atrophy = atrophy and not _OUT_OF_PROPORTION.search(text, *sentence)
        for count, mention in enumerate(together, 1):
            readings = {m.injury for m in together[count : count + _MOST_READINGS] if m.certainty != "absent"}
            named = _category(mention, vocabulary)
            again = named == "lesion" and vascular and _refers_back(text, mention, mentions[0])
            yield None if again or _explained_away(named, mention, readings, from_atrophy) else named


def _refers_back(text: str, mention: Mention, first: Mention) -> bool:
    """What "the lesion" refers to has a category of its own."""
    described = mention is first or mention.place or mention.size_mm
    return not described and bool(_THE_LESION.search(text, mention.sentence[0], mention.end))


def _category(mention: Mention, vocabulary: Vocabulary) -> Injury | None:
    if not mention.concept or mention.organ not in (*HEAD_ORGANS, "device"):
        return None
    line = vocabulary.concept_line(mention.concept)
    unnamed = None if OPEN_CONCEPTS.isdisjoint(line) else mention.injury
    named = next((CATEGORY_OF[concept] for concept in line if concept in CATEGORY_OF), unnamed)
    plain = named in _DENSITY_WORDS or (named in _NAME_SUFFICES and mention.organ == "brain")
    if not named or not (mention.injury or (plain and mention.significance == "significant")):
        return None
    if named == "lesion" and mention.injury in ("hemorrhage", "stroke") and "lesion" in mention.text.lower():
        return mention.injury
    return named


def densities(mention: Mention) -> list[Injury]:
    """Those that the phrase gives to something in the brain: "hyperdense collection"."""
    if mention.organ != "brain" or mention.certainty == "absent" or mention.significance != "significant":
        return []
    return [density for density, words in _DENSITY_WORDS.items() if words.search(mention.phrase)]


def _explained_away(named: Injury | None, mention: Mention, readings: set[Injury | None], from_atrophy: bool) -> bool:
    """`readings` are what the sentence goes on to name."""
    if mention.certainty == "absent":
        return False
    if named == "density_low":
        return mention.significance == "insignificant" and not readings & {"lesion", "fluid"}
    if named == "stroke" and mention.significance == "insignificant" and not _INFARCT.search(mention.phrase):
        return True  # a lacune or a defect is what an infarct leaves behind
    if named == "hydrocephalus":
        return (from_atrophy or mention.significance == "insignificant") and "hydrocephalus" not in str(mention.concept)
    if named in ("lesion", "hemorrhage", "stroke") and mention.text.lower().rstrip("s").endswith("lesion"):
        explanations = readings & {"hemorrhage", "stroke"}
        return bool(explanations) and "lesion" not in readings and (named == "lesion" or named in explanations)
    return False
