"""What was labelled beside what was read, for recommendations and triplets."""

from collections.abc import Iterator

from nlp import intervals
from nlp.analysis import Analysis, Recommendation, Triplet
from nlp.chinese.layout import read_layout
from nlp.chinese.subjects import tagged
from nlp.chinese.triplets import assemble
from nlp.training.markup import Mark, Passage
from nlp.training.matching import aligned

Outcome = tuple[str, str, str]  # the task, the label, and the reading
FOUND = ("detection", "recommendations", "triplets")  # tasks whose class "none" is only a miss or a false find


def of_recommendations(passage: Passage, analysis: Analysis) -> Iterator[Outcome]:
    for wanted, found in aligned(passage.recommendations, analysis.recommendations):
        yield "recommendations", "recommendation" if wanted else "none", "recommendation" if found else "none"
        if wanted and found:
            yield from _details(wanted, found, analysis)


def _details(wanted: Mark, found: Recommendation, analysis: Analysis) -> Iterator[Outcome]:
    yield "recommended test", wanted.values["modality"] or "none", found.modality or "none"
    when = intervals.months(analysis.text[slice(*wanted.links["when"])]) if "when" in wanted.links else None
    yield "recommended interval", *_compared(bool(when), bool(found.interval_months), when == found.interval_months)
    yield "recommendation's condition", *_compared("if" in wanted.links, bool(found.condition), right=True)
    start, end = wanted.links.get("for", (0, 0))
    linked = (analysis.mentions[index] for each in found.findings for index in analysis.findings[each].mentions)
    right = any(mention.start < end and start < mention.end for mention in linked)
    yield "recommendation's finding", *_compared("for" in wanted.links, bool(found.findings), right)


def _compared(labelled: bool, read: bool, right: bool) -> tuple[str, str]:
    return "given" if labelled else "none", "none" if not read else "given" if right or not labelled else "another"


def labelled_triplets(passage: Passage) -> tuple[Triplet, ...]:
    layout = read_layout(passage.text)
    return assemble(layout, [tagged(layout.text, mark.values["part"], *mark.span) for mark in passage.parts])


def of_triplets(passage: Passage, analysis: Analysis) -> Iterator[Outcome]:
    """By exact match of all but the location."""
    wanted, found = (
        {(each.primary, each.subsidiary, each.attribute, each.value) for each in triplets}
        for triplets in (labelled_triplets(passage) if passage.parts else (), analysis.triplets)
    )
    for each in wanted | found:
        yield "triplets", "triplet" if each in wanted else "none", "triplet" if each in found else "none"
