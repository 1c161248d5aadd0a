"""Check the side that the model gives a mention against the words that could name one."""

import re
from functools import lru_cache

from nlp.labels import Side

_NAMES: dict[Side, re.Pattern[str]] = {
    "left": re.compile(r"(?<!c)left|lingul|culmen|sinist|\b(?:sin|os|\d*lt?|l[ul][lqez]|l[ampi]ca|lij)\b", re.I),
    "right": re.compile(
        r"(?<!b)(?<!up)right|middle lob|bronchus interm|\bdex|\b(?:dx|od|\d*rt?|r[uml][lqez]|r[ampi]ca|rij)\b", re.I
    ),
    "bilateral": re.compile(
        r"\bbi(?!l[ei]|ops|ceps|-?rads)|\b(?:both|n?either|each|the two|b/?l|ou)\b|\bsymmetric", re.I
    ),
}
_LOBE = re.compile(r"lingul|middle lobe", re.I)  # on one side only; "right" may just name a chamber of the heart
_OTHER = re.compile(r"contralateral|contre-?coup|opposite|counterpart|\b(?:the other|remaining|solitary)\b", re.I)
_YARDSTICK = re.compile(
    r"\b(?:(?:compared|comparison|relative) (?:to|with)|than(?: on)?) the (?:left|right)\b(?! (?!side)\w)", re.I
)


def settle(read: Side | None, place: str, sentence: str, window: str) -> Side | None:
    """No side is better than one that the words do not bear out. A sentence that names its own needs no other's."""
    placed = _named(place) if read or _LOBE.search(place) else frozenset()
    if len(placed) == 1 and "bilateral" not in placed and _meant(sentence) == placed:
        return min(placed)
    return read if read and read in _meant(window) else None


def _named(text: str) -> frozenset[Side]:
    return frozenset(side for side, words in _NAMES.items() if words.search(text))


@lru_cache(maxsize=2)  # the mentions of a window ask about the same sentence and window
def _meant(text: str) -> frozenset[Side]:
    named = _named(text)
    if named >= {"left", "right"} or (named and _OTHER.search(text)):
        return frozenset(_NAMES)
    if named and _YARDSTICK.search(text) and not _named(_YARDSTICK.sub("", text)):
        return frozenset(_NAMES) - named - {"bilateral"}  # "smaller than the left" is said of the right
    return named
