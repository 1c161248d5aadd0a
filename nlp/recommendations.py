"""Complete the recommendations that the network found: when, on what condition, and for which mentions."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from nlp import intervals
from nlp.analysis import Mention, Recommendation, Span
from nlp.labels import Modality

_LIKELY, _SURE = 0.7, 0.9
_CLAUSE_END = re.compile(r"[.,;:]\s|\.$|\b(?:but|and|however)\b", re.I)
_WANTED = r"(?:need|requir|recommend|indicat|warrant|advis|advocat)ed|necessary"
_DENIED = re.compile(
    rf"\b(?:not|no longer)\s+(?:\w+ly\s+)?(?:{_WANTED})|\bno\s+(?:[\w-]+\s+){{1,4}}(?:is|are)\s+(?:{_WANTED})"
    r"|\bunnecessary|\b(?:no|without) need\b|\bnot\s+(?:need|require|recommend|suggest)\b",
    re.I,
)
_DONE = re.compile(r"\b(?:is|are|was|were|been)\s+(?:then\s+)?(?:performed|obtained|acquired|carried out)", re.I)
_ASKING = re.compile(
    r"recommend|suggest|advi[sc]|propos|request|consider|should|ensure|please|important|\b(?:if|unless|until|once|when)\b",
    re.I,
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Advice:
    """As the network gave it. Offsets are in the report."""

    span: Span
    modality: Modality | None
    terms: list[tuple[Span, str]]  # the words of time and condition in its sentence
    purpose: int | None
    confidence: float


def completed(text: str, found: Sequence[Advice], mentions: Sequence[Mention]) -> tuple[Recommendation, ...]:
    real = [advice for advice in found if _stands(text, advice)]
    return tuple(_recommendation(text, advice, real, mentions) for advice in real)


def _stands(text: str, advice: Advice) -> bool:
    """To record a test that the radiologist advised against is the worst error, so the words are checked too."""
    start, end = advice.span
    if advice.confidence < _LIKELY or (advice.confidence < _SURE and " " not in text[start:end]):
        return False
    if (done := _DONE.search(text, start, end)) and not _ASKING.search(text, max(0, done.start() - 120), end + 60):
        return False  # a procedure that is told, not asked for
    opening = max((each.end() for each in _CLAUSE_END.finditer(text, max(0, start - 60), start)), default=start)
    closing = _CLAUSE_END.search(text, end, end + 60)
    denials = _DENIED.finditer(text, opening, closing.start() if closing else end)
    conditions = [span for span, term in advice.terms if term == "if"]  # "if surgery is not needed"
    return all(any(first <= denial.start() < last for first, last in conditions) for denial in denials)


def _recommendation(text: str, advice: Advice, others: Sequence[Advice], mentions: Sequence[Mention]) -> Recommendation:
    words = text[slice(*advice.span)]
    own = [(span, term) for span, term in advice.terms if min(others, key=lambda a: _gap(a.span, span)) is advice]
    timing, condition = (
        next((" ".join(text[slice(*span)].split()) for span, term in own if term == wanted), None)
        for wanted in ("when", "if")
    )
    when = [span for span, term in own if term == "when"]
    # The network may cut "in 6 weeks after treatment" short or in two, and a wrong due date is worse than none.
    around = text[min(when[0][0], advice.span[0]) : max(when[-1][1], advice.span[1])] if when else ""
    event = intervals.event(text[when[0][0] : when[-1][1]]) or intervals.event(around) if when else None
    return Recommendation(
        start=advice.span[0],
        end=advice.span[1],
        text=words,
        modality=advice.modality,
        timing=timing,
        interval_months=intervals.months(around if timing and intervals.months(timing) else timing or ""),
        after=" ".join(event.split()) if event else None,
        condition=condition,
        mentions=_purposes(advice, words, mentions),
        confidence=advice.confidence,
    )


def _gap(one: Span, other: Span) -> int:
    return max(one[0] - other[1], other[0] - one[1], 0)


def _purposes(advice: Advice, words: str, mentions: Sequence[Mention]) -> tuple[int, ...]:
    """What the network points at; else what the words name, if that is one kind of thing; else the only candidate."""
    there = {index: mention for index, mention in enumerate(mentions) if mention.certainty != "absent"}
    if advice.purpose is not None and (pointed := [i for i, m in there.items() if m.start <= advice.purpose < m.end]):
        return tuple(pointed)
    serious = {index: mention for index, mention in there.items() if mention.significance == "significant"}
    stems = {word.rstrip("s") for word in re.findall(r"\w+", words.lower())}
    named = {i: m for i, m in serious.items() if m.text.lower().split()[-1].rstrip("s") in stems}
    candidates = named or serious
    candidates = {i: m for i, m in candidates.items() if m.side in stems} or candidates
    if len({mention.sentence for mention in candidates.values()}) == 1:  # an appearance and its interpretations
        return tuple(candidates)
    return tuple(candidates) if len({m.concept or m.text for m in candidates.values()}) == 1 else ()
