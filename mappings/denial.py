"""Whether a report denies the whole of a concept. "No large effusion" does not say that there is no effusion.

Qualifiers are too many to list, so it is the other way round: every word of the sentence must be known to be harmless.
"""

import re
from collections.abc import Sequence
from functools import cache

from msgspec.structs import replace

from mappings.coder import Coder
from mappings.overlay import ORGANS
from nlp.analysis import Analysis, Finding, Mention
from nlp.vocabulary import shipped
from nlp.vocabulary.linking import Vocabulary
from nlp.vocabulary.spelling import stem


def _stems(text: str) -> list[str]:
    """Unlike in linking, no word is dropped: "mass-like" narrows a denial."""
    return [stem(word) for word in re.findall(r"\w+|[,/?<>]", text.lower())]


_JOINING = frozenset(_stems(", / or nor and"))
_HARMLESS = _JOINING | frozenset(
    _stems(
        """no not neither without negative for free absent absence none there is are was were the a an any of evidence
        sign signs radiographic sonographic ct mri seen identified present detected noted observed demonstrated evident
        visualized found"""
    )
)
_OPENING = re.compile(r"^\W*(?:\d+[.)]\s)?\s*(?:(?:the )?lungs are clear\b)?", re.I)
# In a list, other modifiers may reach the later items: "no large effusion or pneumothorax".
_OWN_MODIFIERS = frozenset(_stems("focal airspace pleural pulmonary intracranial mass midline"))


def denies_whole(finding: Finding, analysis: Analysis, coder: Coder) -> bool:
    concept, vocabulary = finding.concept, coder.vocabulary
    if concept is None or finding.side or finding.size_mm or finding.acuity or finding.texture:
        return False
    if any(each.certainty != "absent" and _is_one(each, concept, vocabulary) for each in analysis.findings):
        return False
    mentions = [analysis.mentions[index] for index in finding.mentions]
    if any(mention.says_nothing_new for mention in mentions):
        return False
    names = [vocabulary.concepts[concept].display, *(phrase for key, phrase in coder.denials if key == concept)]
    return any(
        (mention.concept, mention.site, mention.certainty) == (concept, finding.site, "absent")
        and _is_everywhere(mention, concept, vocabulary)
        and any(_is_bare(mention, {*_stems(name)}, analysis, vocabulary) for name in names)
        for mention in mentions
    )


def _is_one(finding: Finding, concept: str, vocabulary: Vocabulary) -> bool:
    """By its words too: a concept has one parent, and that of a liver cyst is not `cyst`."""
    named = {*_stems(vocabulary.concepts[concept].display)} <= {*_stems(finding.phrase)}
    return named or (finding.concept is not None and concept in vocabulary.concept_line(finding.concept))


def _is_everywhere(mention: Mention, concept: str, vocabulary: Vocabulary) -> bool:
    """No nodule in one lobe leaves the other lobes, and no cyst in the spleen leaves the other organs."""
    name = vocabulary.concepts[concept].display
    if mention.site != vocabulary.link(replace(mention, text=name, phrase=name, place=None, side=None))[1]:
        return False
    return mention.organ == "other" or (concept, mention.organ) == ("fracture", "bone") or not _generic(concept, name)


@cache
def _generic(concept: str, name: str) -> bool:
    """True if in some organ the concept's name means another one, as "cyst" does in the liver."""
    said = Mention(start=0, end=0, sentence=(0, 0), text=name, phrase=name)
    meanings = {shipped().link(replace(said, organ=organ))[0] for organ in ORGANS}
    return bool(meanings - {None, *shipped().concept_line(concept)})


def _is_bare(mention: Mention, name: set[str], analysis: Analysis, vocabulary: Vocabulary) -> bool:
    start, end = mention.sentence
    listed = [each for each in analysis.mentions if each.sentence == mention.sentence and each.certainty == "absent"]
    site = {*_stems(vocabulary.sites[mention.site].display)} if mention.site else set()
    before = _stems(_OPENING.sub("", analysis.text[start : mention.start]))
    after = _stems(analysis.text[mention.end : end])
    earlier = _earlier_words(mention, [each for each in listed if each.start < mention.start], vocabulary)
    later = {word for each in listed if each.start > mention.start for word in _stems(each.phrase)}
    placing = site | {"in", "within"} if site and site <= {*after} else set()
    return (
        {*_stems(mention.phrase), *_stems(mention.text), *_stems(mention.place or "")} <= name | site | _HARMLESS
        and {*before} <= name | site | earlier | _HARMLESS
        and {*after[:1]} <= placing | _HARMLESS
        and {*after} <= placing | later | _HARMLESS
    )


def _earlier_words(mention: Mention, earlier: Sequence[Mention], vocabulary: Vocabulary) -> set[str]:
    """The words of the items before it in a list that say nothing of it. "Pleural effusion or mass" may."""
    harmless = set()
    for each in earlier:
        *modifiers, noun = _stems(each.phrase)
        lent = replace(mention, phrase=" ".join([*each.phrase.split()[:-1], mention.phrase]))
        if vocabulary.link(lent)[0] == mention.concept:
            harmless |= {noun, *_OWN_MODIFIERS.intersection(modifiers)}
    return harmless
