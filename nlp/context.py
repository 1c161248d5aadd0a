"""Carry change and side to a mention from the words around it, where they leave no doubt and the model gave none."""

import re
from collections.abc import Sequence
from itertools import pairwise

from msgspec.structs import replace

from nlp.analysis import Mention
from nlp.labels import Change

_VERDICT = re.compile(
    r"[.,;]\s+(?:(?:slight|mild|marked|partial|further|significant|clear) )?"
    r"(?:(?P<worse>progression|worsening|deterioration)|(?P<improved>regression|improvement))"
    r"(?: of (?:the |these )?(?:changes|findings))?(?: (?:compared|since|in comparison|relative)\b|\.)",
    re.I,
)
_COMPARES = re.compile(
    r"\b(?:compared (?:to|with)|since|in comparison (?:to|with)) (?:\w+ ){0,2}(?:prior|previous|last)", re.I
)
_INCREASED = re.compile(r"\b(?:increased|increasing)\b", re.I)
_NEAR = 120  # characters between a finding and its being named again


def in_context(text: str, mentions: Sequence[Mention]) -> list[Mention]:
    """Takes linked mentions."""
    repeats = {later.start for first, later in pairwise(mentions) if _abbreviates(text, first, later)}
    done = [_with_stated_change(text, mention) for mention in mentions if mention.start not in repeats]
    for later, mention in enumerate(done):
        earlier = _named_before(text, done, later)
        if earlier is not None:
            first = done[earlier]
            change = first.change if mention.change == "indeterminate" else mention.change
            done[later] = replace(mention, side=mention.side or first.side, change=change)
            if first.change == "indeterminate" and mention.side in (None, first.side):
                done[earlier] = replace(first, change=change)
    return done


def _abbreviates(text: str, first: Mention, later: Mention) -> bool:
    """In "no arteriovenous malformation (AVM)", one thing is named and denied."""
    bracketed = text[first.end : later.start].strip() == "(" and text[later.end : later.end + 1] == ")"
    return bracketed and later.text[:2].isupper() and later.concept == first.concept


def _with_stated_change(text: str, mention: Mention) -> Mention:
    if mention.change != "indeterminate" or mention.certainty == "absent":
        return mention
    end = mention.sentence[1]
    verdict = _VERDICT.search(text, mention.end, end + 100)
    if verdict and verdict.start() < end:
        change: Change = "worse" if verdict["worse"] else "improved"
        return replace(mention, change=change)
    if _INCREASED.search(mention.phrase) and _COMPARES.search(text, mention.sentence[0], mention.start):
        return replace(mention, change="worse")
    return mention


def _named_before(text: str, mentions: Sequence[Mention], index: int) -> int | None:
    """Of "the effusion": the one effusion just before it."""
    mention = mentions[index]
    if (
        not mention.concept
        or mention.certainty == "absent"
        or text[max(0, mention.start - 4) : mention.start] != "The "
    ):
        return None
    before = [
        i
        for i in range(max(0, index - 6), index)
        if (mentions[i].concept, mentions[i].section) == (mention.concept, mention.section)
    ]
    if not before or mention.start - mentions[before[-1]].end > _NEAR or mention.place:
        return None
    alike = {(mentions[i].certainty == "absent", mentions[i].side) for i in before}
    return before[-1] if len(alike) == 1 and mentions[before[-1]].certainty != "absent" else None
