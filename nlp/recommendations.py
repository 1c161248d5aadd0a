"""Complete the recommendations that the network found: when, on what condition, and for which mentions."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from nlp import intervals
from nlp.analysis import Mention, Recommendation, Span
from nlp.labels import Modality

_FEWEST_LETTERS = 7


@dataclass(frozen=True, slots=True, kw_only=True)
class Advice:
    """As the network gave it. Offsets are in the report."""

    span: Span
    modality: Modality | None
    terms: list[tuple[Span, str]]  # the words of time and condition in its sentence
    purpose: int | None
    confidence: float


def completed(text: str, found: Sequence[Advice], mentions: Sequence[Mention]) -> tuple[Recommendation, ...]:
    real = [advice for advice in found if advice.span[1] - advice.span[0] >= _FEWEST_LETTERS or advice.confidence > 0.9]
    return tuple(_recommendation(text, advice, real, mentions) for advice in real)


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
    sided = {i: m for i, m in candidates.items() if m.side in stems}
    candidates = sided or candidates
    return tuple(candidates) if len({m.concept or m.text for m in candidates.values()}) == 1 else ()
