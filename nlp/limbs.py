"""A study of one limb or breast names its side once, in the title, for all that it finds."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from nlp.analysis import Mention
from nlp.labels import Side

_STUDY = re.compile(
    r"\b(?:mri?|mra|cta?|us|xr|x-?rays?|views?|magnetic|duplex|doppler|ultrasound|exam|examination|study)\b"
    r"|(?:radio|tomo|sono|arthro|mammo)gra",
    re.I,
)
_LIMB = re.compile(
    r"\b(?:shoulder|clavicle|humerus|arm|elbow|forearm|wrist|hand|finger|thumb|hip|femur|thigh|knee|patella|leg|calf"
    r"|tibia|ankle|achilles|foot|forefoot|hindfoot|heel|calcaneus|toe|extremity|limb|breast|mammogram)\b",
    re.I,
)
_TRUNK = re.compile(
    r"chest|thora|\brib|abdom|pelvi|sacr|spin[ae]|lumbar|cervical|head|brain|skull|neck|body|aort|\bpet\b", re.I
)
_COMPLAINT = re.compile(r"\b(?:history|indication|reason|clinical|referral|comparison|prior|previous|pain)", re.I)
_OTHER = re.compile(
    r"bilateral|contralateral|opposite|\b(?:knees|hips|shoulders|ankles|wrists|hands|feet|breasts)\b", re.I
)
_SIDES: dict[Side, re.Pattern[str]] = {
    "left": re.compile(r"\b(?:left|lt)\b", re.I),
    "right": re.compile(r"\b(?:right|rt)\b", re.I),
}
_STATEMENT = re.compile(r"[^.\n]+")
_OPENING = 500  # characters
_ORGANS = ("bone", "joint", "soft_tissue", "artery", "vein", "breast", "device", "other")


def with_study_side(procedure: str, text: str, mentions: Sequence[Mention]) -> list[Mention]:
    side = _study_side(procedure, text) if mentions else None
    return [replace(m, side=side) if side and not m.side and m.organ in _ORGANS else m for m in mentions]


def _study_side(procedure: str, text: str) -> Side | None:
    """None if the study covers the trunk too, or if anything names the other side."""
    opening = text[:_OPENING]
    if not _LIMB.search(f"{procedure} {opening}"):
        return None
    titles = [each for each in _STATEMENT.findall(opening) if _STUDY.search(each) and not _COMPLAINT.search(each)]
    title = f"{procedure} {titles[0] if titles else ''}"
    if not _LIMB.search(title) or _TRUNK.search(title) or _OTHER.search(f"{procedure} {text}"):
        return None
    named = [side for side, words in _SIDES.items() if words.search(f"{procedure} {text}")]
    return named[0] if len(named) == 1 and _SIDES[named[0]].search(title) else None
