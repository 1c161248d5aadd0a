"""Check the organ that the model gives a mention against the whole report, of which it saw only a window."""

import re

from msgspec.structs import replace

from nlp.analysis import Mention
from nlp.labels import Organ

# Each of these turns a common word into a code of its own: an "upper quadrant calcification" into one of the breast.
_NAMES: dict[Organ, re.Pattern[str]] = {
    "breast": re.compile(r"breast|mamm|mast|nipple|areol|bi-?rads|fibroadenom|fibrogland|(?:out|inn)er quadrant", re.I),
    "thyroid": re.compile(r"thyr|ti-?rads|\btr ?\d|isthm|goit|strum|colloid|neck", re.I),
    "coronary": re.compile(
        r"coronar|cardi|heart|circumflex|descending|diagonal|left main|agatston|\b(?:lad|rca|l?cx|cad|pda|om\d?)\b",
        re.I,
    ),
}


def borne_out(report: str, mentions: list[Mention]) -> list[Mention]:
    organs = {mention.organ for mention in mentions}
    unnamed = [organ for organ, words in _NAMES.items() if organ in organs and not words.search(report)]
    return [replace(mention, organ="other") if mention.organ in unnamed else mention for mention in mentions]
