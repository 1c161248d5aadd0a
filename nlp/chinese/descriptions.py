"""What a later triplet adds to an abnormality that is already named: its size, its change, or that it is gone."""

import re

from msgspec.structs import replace

from nlp.analysis import Mention, Triplet
from nlp.chinese import values

_UNSEEN = re.compile("[均已]?(?:未见|未|无|不)(?:明显|明确|再)?(?:显示|探及|异常|发现)?|消失|吸收|阴性")
_NO_SIZE = re.compile("距|移位|深度|ADC|间隙")
_DIFFERENCE = re.compile("(?:增加|增大|减少|缩小|减小|不足|小于|大于|超过|[<>＜＞])了?约?$")
_AMOUNTS = (None, "大小", "范围", "体积", "数目", "数量", "程度", "厚度", "短径")


def described(text: str, mention: Mention, triplet: Triplet, *, of_lesion: bool) -> Mention:
    size = _size(text, triplet)
    grown = of_lesion and not (mention.organ == "node" and "增大" in triplet.value)
    change = values.change_of(triplet.value, of_lesion=grown) if triplet.attribute in _AMOUNTS else "indeterminate"
    if not triplet.attribute and _UNSEEN.fullmatch(triplet.value):
        change = "resolved" if re.search("消失|吸收|显示|已", triplet.value) else change
        mention = replace(mention, certainty="absent")
    if change == "resolved" and re.search("强化|坏死|水肿", triplet.value):
        return mention  # of a feature, and not of the lesion
    if len(size) > len(mention.size_mm) and mention.certainty != "absent":
        prior = values.prior_size(text, (triplet.start, triplet.end), triplet.sentence)
        mention = replace(mention, size_mm=size, prior_size_mm=prior)
    if change != "indeterminate" and mention.change in ("indeterminate", "unchanged"):
        mention = replace(mention, change=change, certainty="absent" if change == "resolved" else mention.certainty)
    if size or change != "indeterminate":
        mention = replace(mention, confidence=min(mention.confidence, triplet.confidence))
    return mention


def _size(text: str, triplet: Triplet) -> tuple[float, ...]:
    """A distance, a difference or a limit is no size."""
    lead = text[max(0, triplet.start - 4) : triplet.start] + re.split(r"\d", triplet.value)[0]
    return () if _NO_SIZE.search(triplet.attribute or "") or _DIFFERENCE.search(lead) else values.size_of(triplet.value)
