"""BrainNERD: the entities of a head report, and one value for each category of injury."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, get_args

from msgspec.structs import replace

from nlp.analysis import Entity, Finding, Mention, Span
from nlp.injuries import HEAD_ORGANS, densities
from nlp.labels import Cue, Injury, InjuryState

_STATES: tuple[InjuryState, ...] = get_args(InjuryState)
_STATE_OF: dict[str, InjuryState] = {"present": "positive", "possible": "possible", "absent": "negative"}
_GROUPS: dict[Any, tuple[Cue, ...]] = {
    "magnitude": ("size", "better", "worse", "same", "resolved"),
    "location": ("side", "compartment", "region", "territory"),
    "time": ("new", "old", "date"),
    "other": ("negation", "uncertainty"),
}
_GROUP_OF = {cue: group for group, cues in _GROUPS.items() for cue in cues}
_HEAD_PROCEDURE = re.compile(r"(?<!femoral )(?<!radial )(?<!humeral )\bhead\b|brain|crani(?!ocaud)|cerebr|skull", re.I)
_IN_BRAIN = re.compile(r"cerebell(?!ar arter)|cerebral hemisph", re.I)
_PART = re.compile(r"\b(?:no|without)\s+(?:evidence\s+of\s+)?(?:large|major|sizeable|other|additional|further)\b", re.I)
_HAS_KINDS = ("hemorrhage", "herniation")
_KIND = re.compile(
    r"dural|arachnoid|ventric|parenchym|axial|contusion|transform|conver|\b(?:s[da]|iv|ip|ed)h|uncal|tonsil|falcine",
    re.I,
)
_HEAD_HINTS = re.compile(
    r"frontal|parietal|temporal|occipit|thalam|gangli|\bpon[st]|ventricul[aoi]|ventricles|cephal|dural|stroke|lacun|calvar"
    r"|midline|sella|pituit|mening|glio|falx|scalp|carotid|basilar art|\b(?:[amp]ca|s[da]h|i[cvp]h|evd)\b",
    re.I,
)
_HEAD_WORDS = re.compile(
    r"\b(?:brain|intracranial|cerebr|cerebell|subdural|subarachnoid|extra-?axial|midline (?:shift|struct)|sulci\b"
    r"|cisterns|(?:gr[ae]y|white).matter|gr[ae]y.white|posterior fossa|[a-z]{5}tentorial|(?:ct|mri) (?:of the )?head"
    r"|head (?:ct|mri))",
    re.I,
)


def placed(report: str, mentions: list[Mention]) -> list[Mention]:
    """A window that names no organ can look like the brain's. In a report on other organs only, it is not."""
    mentions = [replace(m, organ="brain") if _is_misplaced(m) else m for m in mentions]
    organs = {mention.organ for mention in mentions} - {"other", "device"}
    if organs.isdisjoint(HEAD_ORGANS) or organs.issubset(HEAD_ORGANS):
        return mentions
    if any(words.search(report) for words in (_HEAD_PROCEDURE, _HEAD_WORDS, _HEAD_HINTS)):
        return mentions
    return [replace(mention, organ="other") if mention.organ in HEAD_ORGANS else mention for mention in mentions]


def _is_misplaced(mention: Mention) -> bool:
    return mention.organ in ("neck", "other") and bool(_IN_BRAIN.search(mention.place or ""))


def is_head_report(procedure: str, body: Iterable[str], mentions: Sequence[Mention]) -> bool:
    if _HEAD_PROCEDURE.search(procedure) or any(m.injury and m.organ in HEAD_ORGANS for m in mentions):
        return True
    elsewhere = sum(mention.organ not in (*HEAD_ORGANS, "sinus", "scalp") for mention in mentions)
    return sum(len(_HEAD_WORDS.findall(text)) for text in body) > elsewhere


def summarise(text: str, findings: Iterable[Finding], mentions: Sequence[Mention]) -> dict[Injury, InjuryState]:
    """The most positive word on each category wins."""
    states: dict[Injury, InjuryState] = dict.fromkeys(get_args(Injury), "not_mentioned")
    for finding in findings:
        old_infarct = (finding.injury, finding.acuity) == ("stroke", "chronic")
        if not (
            old_infarct or finding.says_nothing_new or all(_denies_part(text, mentions[i]) for i in finding.mentions)
        ):
            named = (name for i in finding.mentions for name in (mentions[i].injury, *densities(mentions[i])))
            for name in filter(None, named):
                states[name] = max(states[name], _STATE_OF[finding.certainty], key=_STATES.index)
    return states


def _denies_part(text: str, mention: Mention) -> bool:
    """Denying a large hemorrhage, a subdural one or one on the left leaves room for another."""
    if mention.certainty != "absent" or mention.change == "resolved":
        return False
    narrow = mention.side in ("left", "right") or (mention.injury in _HAS_KINDS and _KIND.search(mention.phrase))
    return bool(narrow or _PART.search(text, mention.sentence[0], mention.start))


def cue_entity(text: str, span: Span, cue: Cue) -> Entity:
    return Entity(start=span[0], end=span[1], text=text[slice(*span)], group=_GROUP_OF[cue], subtype=cue)


def entities(mentions: Sequence[Mention], cues: Iterable[Entity]) -> tuple[Entity, ...]:
    """Each mention inside the head, and the cues in its sentence. An injury's subtype is its concept."""
    inside = [mention for mention in mentions if mention.injury or mention.organ in HEAD_ORGANS]
    found = [
        Entity(start=m.start, end=m.end, text=m.text, group="injury", subtype=m.concept or m.injury or "other")
        for m in inside
    ]
    free = {offset for sentence in {m.sentence for m in inside} for offset in range(*sentence)}
    free.difference_update(*(range(m.start, m.end) for m in inside))
    found += (cue for cue in cues if free.issuperset(range(cue.start, cue.end)))
    return tuple(sorted(found, key=lambda entity: entity.start))
