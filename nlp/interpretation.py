"""All that follows from the mentions and a vocabulary. Runs no model, so stored analyses can be mapped anew."""

from collections.abc import Sequence

from msgspec.structs import replace

from nlp import brain, findings, scores
from nlp.analysis import Analysis, Finding, Mention
from nlp.vocabulary.linking import Vocabulary


def linked(mentions: Sequence[Mention], vocabulary: Vocabulary) -> tuple[Mention, ...]:
    def link(mention: Mention) -> Mention:
        concept, site = vocabulary.link(mention)
        return replace(mention, concept=concept, site=site)

    return tuple(map(link, mentions))


def _held_if_uncoded(finding: Finding) -> Finding:
    """The Chinese tagger marks normal values too, so only a table can say that one is abnormal."""
    return finding if finding.concept or finding.held else replace(finding, held="low_confidence")


def with_mentions(analysis: Analysis, mentions: tuple[Mention, ...], vocabulary: Vocabulary) -> Analysis:
    """The analysis with these linked mentions, and the findings, entities and summary that they give."""
    merged = findings.merge(analysis.text, mentions, vocabulary)
    if analysis.language == "zh":
        merged = tuple(map(_held_if_uncoded, merged))
    owner = {mention: index for index, finding in enumerate(merged) for mention in finding.mentions}
    recommendations = tuple(
        replace(each, findings=tuple(sorted({owner[mention] for mention in each.mentions if mention in owner})))
        for each in analysis.recommendations
    )
    analysis = replace(analysis, mentions=mentions, findings=merged, recommendations=recommendations)
    analysis = replace(analysis, scores=scores.stated(analysis.text))
    if analysis.brain_injuries is None:
        return analysis
    cues = [entity for entity in analysis.entities if entity.group != "injury"]
    summary = brain.summarise(analysis.text, merged, mentions)
    return replace(analysis, entities=brain.entities(mentions, cues), brain_injuries=summary)
