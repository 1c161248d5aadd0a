"""Settle each mention's brain injury category: the model's reading, checked against what holds by definition."""

import re
from collections.abc import Sequence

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
_ATROPHY = re.compile(r"atroph|involution|volume loss|(?:decreased|reduced) brain volume|ex.vacuo", re.I)
_OUT_OF_PROPORTION = re.compile(r"out of proportion|disproportion|hydroceph|obstruct|trapp", re.I)


def category(mention: Mention, mentions: Sequence[Mention], text: str, vocabulary: Vocabulary) -> Injury | None:
    if not mention.concept or mention.organ not in (*HEAD_ORGANS, "device"):
        return None
    line = vocabulary.concept_line(mention.concept)
    unnamed = None if OPEN_CONCEPTS.isdisjoint(line) else mention.injury
    named = next((CATEGORY_OF[concept] for concept in line if concept in CATEGORY_OF), unnamed)
    active_density = named in _DENSITY_WORDS and mention.significance == "significant"
    if not named or not (mention.injury or active_density):
        return None
    if named == "lesion" and mention.injury in ("hemorrhage", "stroke") and "lesion" in mention.text.lower():
        return mention.injury
    return None if _explained_away(named, mention, mentions, text) else named


def densities(mention: Mention) -> list[Injury]:
    """Those that the phrase gives to something in the brain: "hyperdense collection"."""
    if mention.organ != "brain" or mention.certainty == "absent" or mention.significance != "significant":
        return []
    return [density for density, words in _DENSITY_WORDS.items() if words.search(mention.phrase)]


def _explained_away(named: Injury, mention: Mention, mentions: Sequence[Mention], text: str) -> bool:
    if mention.certainty == "absent":
        return False
    if named == "density_low":
        return mention.significance == "insignificant" and not _beside(mention, mentions, "lesion", "fluid")
    if named == "hydrocephalus" and mention.concept != "hydrocephalus":
        atrophy = any(m.certainty != "absent" and m.organ == "brain" and _ATROPHY.search(m.phrase) for m in mentions)
        return atrophy and not _OUT_OF_PROPORTION.search(text, *mention.sentence)
    if named == "lesion" and mention.text.lower().rstrip("s").endswith("lesion"):
        return _beside(mention, mentions, "hemorrhage", "stroke") and not _beside(mention, mentions, "lesion")
    return False


def _beside(mention: Mention, mentions: Sequence[Mention], *injuries: Injury) -> bool:
    """Whether the sentence goes on to read it as one of these."""
    later = (m for m in mentions if m.sentence == mention.sentence and m.start > mention.start)
    return any(m.injury in injuries and m.certainty != "absent" for m in later)
