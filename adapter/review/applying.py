"""An analysis as its reviews leave it. Everything that is written or counted is made from the result."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from adapter.digest import digest
from adapter.report import Patient
from adapter.review.anchors import Evidence
from adapter.review.records import Anchor, Review, stated
from nlp import brain, findings
from nlp.analysis import Analysis, Finding, Mention, Recommendation
from nlp.vocabulary.linking import Vocabulary


class Reviewed(Struct, frozen=True, kw_only=True):
    analysis: Analysis  # without what was rejected
    reviews: tuple[Review, ...] = ()  # all that the report has had, brought up to date
    of_finding: Mapping[int, Review] = {}  # by the index of the finding
    rejected: tuple[tuple[Review, tuple[Mention, ...]], ...] = ()


class _Standing(Struct, frozen=True, kw_only=True):
    review: Review
    own: tuple[Mention, ...]
    claimed: set[Mention]  # the model's, whose place they take


def applied(reviews: Sequence[Review], analysis: Analysis, patient: Patient, vocabulary: Vocabulary) -> Reviewed:
    """`analysis` is the model's, as the mappings link it."""
    if not any(each.state in ("standing", "reopened") for each in reviews):
        return Reviewed(analysis=analysis, reviews=tuple(reviews))
    evidence = Evidence(analysis)
    current = tuple(_carried(each, analysis, evidence, patient) for each in reviews)
    standing = [
        _Standing(review=each, own=_mentions(each, evidence, vocabulary), claimed=_claimed(each.anchors, evidence))
        for each in current
        if each.state == "standing"
    ]
    kept = [each for each in standing if each.review.verdict != "rejected"]
    groups: list[tuple[Finding, Sequence[Mention], Review | None]] = [
        *((_finding(each.review, each.own, vocabulary), each.own, each.review) for each in kept),
        *((finding, own, None) for finding, own in _unreviewed(analysis, standing, vocabulary)),
    ]
    groups.sort(key=lambda group: min(mention.start for mention in group[1]))
    free = (mention for mention in analysis.mentions if not any(mention in each.claimed for each in standing))
    mentions = tuple(sorted([*free, *(m for each in kept for m in each.own)], key=lambda mention: mention.start))
    index = {mention: at for at, mention in enumerate(mentions)}
    merged = tuple(replace(finding, mentions=tuple(index[each] for each in own)) for finding, own, _ in groups)
    return Reviewed(
        analysis=_rebuilt(analysis, mentions, merged, kept),
        reviews=current,
        of_finding={at: review for at, (_, _, review) in enumerate(groups) if review},
        rejected=tuple((each.review, each.own) for each in standing if each.review.verdict == "rejected"),
    )


def reading_of(analysis: Analysis, anchors: Sequence[Anchor], evidence: Evidence) -> str:
    """What the model makes of these words; or, if nothing, of their concept elsewhere, as in an addendum."""
    words = _claimed(anchors, evidence)
    found = [each for each in analysis.findings if any(analysis.mentions[i] in words for i in each.mentions)]
    found = found or [each for each in analysis.findings if each.concept == anchors[0].mention.concept]
    return digest([(stated(each), each.held == "contradicted", len(each.mentions)) for each in found])


def _claimed(anchors: Sequence[Anchor], evidence: Evidence) -> set[Mention]:
    return {mention for anchor in anchors for mention in evidence.claimed(anchor)}


def _carried(review: Review, analysis: Analysis, evidence: Evidence, patient: Patient) -> Review:
    """On the same text a review stands whatever the model says. On another, its words must also be read as before."""
    if review.state not in ("standing", "reopened"):
        return review
    if not review.patient.same_as(patient):
        return replace(review, state="moved")
    if review.state == "reopened":
        return review
    text = digest(analysis.text)
    anchors = review.anchors if text == review.text else tuple(filter(None, map(evidence.relocated, review.anchors)))
    if len(anchors) < len(review.anchors):
        return replace(review, state="reopened")
    reading = reading_of(analysis, anchors, evidence)
    if text != review.text and reading != review.reading:
        return replace(review, state="reopened")
    return replace(review, anchors=anchors, text=text, reading=reading)


def _mentions(review: Review, evidence: Evidence, vocabulary: Vocabulary) -> tuple[Mention, ...]:
    """The mappings decide only what the review left uncoded, or coded with a key that they have since lost."""

    def coded(mention: Mention) -> Mention:
        concept, site = vocabulary.link(mention)
        return replace(
            mention,
            concept=mention.concept if mention.concept in vocabulary.concepts else concept,
            site=mention.site if mention.site is None or mention.site in vocabulary.sites else site,
        )

    return tuple(coded(evidence.mention(anchor)) for anchor in review.anchors)


def _finding(review: Review, own: Sequence[Mention], vocabulary: Vocabulary) -> Finding:
    site = review.finding.site
    site = site if site is None or site in vocabulary.sites else own[0].site
    return replace(review.finding, phrase=own[0].phrase, concept=own[0].concept, site=site)


def _unreviewed(
    analysis: Analysis, standing: Sequence[_Standing], vocabulary: Vocabulary
) -> Iterator[tuple[Finding, Sequence[Mention]]]:
    """Other words that a new model joins to reviewed ones are dropped if they only repeat them, and else held."""
    for finding in analysis.findings:
        own = [analysis.mentions[index] for index in finding.mentions]
        met = [each for each in standing if not each.claimed.isdisjoint(own)]
        rest = [mention for mention in own if not any(mention in each.claimed for each in met)]
        if not met:
            yield finding, own
        elif rest and not any(all(_repeats(mention, each.review) for mention in rest) for each in met):
            for part in findings.merge(analysis.text, rest, vocabulary):
                yield replace(part, held="contradicted"), [rest[index] for index in part.mentions]


def _repeats(mention: Mention, review: Review) -> bool:
    said = review.finding
    agrees = mention.certainty == said.certainty and mention.side in (None, said.side)
    return review.verdict != "rejected" and agrees and mention.size_mm in ((), said.size_mm)


def _rebuilt(
    analysis: Analysis, mentions: tuple[Mention, ...], merged: tuple[Finding, ...], kept: Sequence[_Standing]
) -> Analysis:
    """Recommendations stay with the words that they were for."""

    def relinked(asked: Recommendation) -> Recommendation:
        words = {analysis.mentions[index] for index in asked.mentions}
        words |= {mention for each in kept if each.claimed & words for mention in each.own}
        own = tuple(at for at, mention in enumerate(mentions) if mention in words)
        return replace(asked, mentions=own, findings=tuple(at for at, f in enumerate(merged) if {*own} & {*f.mentions}))

    summary = None if analysis.brain_injuries is None else brain.summarise(analysis.text, merged, mentions)
    asked = tuple(map(relinked, analysis.recommendations))
    return replace(analysis, mentions=mentions, findings=merged, recommendations=asked, brain_injuries=summary)
