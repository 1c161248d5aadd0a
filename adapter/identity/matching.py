"""Which of a report's stored findings each finding of a new version, model or mapping is."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence

from msgspec import Struct

from adapter.digest import digest
from fhir_profiles.observation import sentence_of
from nlp.analysis import Analysis, Finding, Recommendation, Score


class Signature(Struct, frozen=True, kw_only=True):
    """What a finding is known by. The words are hashed, so it still works once they are purged."""

    evidence: str
    concept: str
    negated: bool = False
    site: str | None = None
    side: str | None = None
    size_mm: tuple[float, ...] = ()


def signature(finding: Finding, analysis: Analysis) -> Signature:
    mention = analysis.mentions[finding.mentions[0]]
    position = len(analysis.text[mention.sentence[0] : mention.end].split())
    return Signature(
        evidence=digest([sentence_of(mention, analysis), position]),
        concept=finding.concept or digest(finding.phrase.casefold()),
        negated=finding.certainty == "absent",
        site=finding.site,
        side=finding.side,
        size_mm=finding.size_mm,
    )


def recommendation_signature(asked: Recommendation, analysis: Analysis) -> Signature:
    """What it is for stands in the place of a site, and its interval in that of a size."""
    findings = (analysis.findings[index] for index in asked.findings)
    purpose = digest(sorted(digest([each.concept or each.phrase, each.site, each.side]) for each in findings))
    return Signature(
        evidence=digest(["recommendation", asked.text.split(), purpose]),
        concept=f"recommendation {asked.modality}",
        site=purpose,
        size_mm=asked.interval_months or (),
    )


def score_signature(score: Score) -> Signature:
    concept = f"score {score.system} {score.value}"
    return Signature(evidence=digest([concept, score.side]), concept=concept, side=score.side)


def _kind(each: Signature) -> Hashable:
    return each.concept, each.negated, each.site, each.side


# From the surest key to the least. The loose ones count only where no other finding shares the key.
_KEYS: tuple[tuple[Callable[[Signature], Hashable], bool], ...] = (
    (lambda each: each, False),
    (lambda each: (each.evidence, each.negated), True),  # the same words, read or coded anew
    (lambda each: (_kind(each), each.size_mm), True),  # reworded
    (_kind, True),  # the size was corrected
)


def match(stored: Mapping[str, Signature], found: Sequence[Signature]) -> list[str | None]:
    """For each of `found`, its stored id, or None if it is new. No id is given twice."""
    ids: list[str | None] = [None] * len(found)
    free = dict(stored)
    for key, only_if_unique in _KEYS:
        counts = Counter(map(key, stored.values())) | Counter(map(key, found))
        candidates: dict[Hashable, list[str]] = {}
        for stored_id, old in free.items():
            candidates.setdefault(key(old), []).append(stored_id)
        for index, new in enumerate(found):
            if ids[index] is None and candidates.get(key(new)) and not (only_if_unique and counts[key(new)] > 1):
                ids[index] = chosen = candidates[key(new)].pop(0)
                del free[chosen]
    return ids
