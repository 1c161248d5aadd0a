"""Widen a mention to its noun phrase."""

import re

_STOP = frozenset(
    """a again all also although an and another any appear appears are as associated at be been being between both but
    by can cannot causes causing compatible concerning consistent containing contains could definite demonstrate
    demonstrated demonstrates despite does due either evidence exclude favor favored favoring favour following for from
    has have however identified if in including indicate indicates indicating into is it its likely may maybe might most
    neither no nor not note noted observed of on or out over perhaps plus possible possibly post presence present
    presumably presumed probable probably producing questionable reflect reflecting reflects remain remains represent
    representing represents reveal revealed reveals see seen several show showing shows since some suggest suggesting
    suggestive suggests suspect suspected than that the their there these this those to under underlying versus vs was
    were where whereas which while with within without""".split()  # noqa: SIM905
)
_WORD_BEFORE = re.compile(r"(?:^|(?<=\s))([^\W_](?:[\w/'’-]|(?<=\d)[.,](?=\d))*)[ \t]*(?:\r?\n|\r)?[ \t]*\Z")
_LONGEST = 80


def noun_phrase(text: str, span: tuple[int, int], earliest: int) -> str:
    """The mention with the modifiers before it, back to `earliest` at most: "small left pleural effusion"."""
    start, end = span
    limit = max(earliest, start - _LONGEST)
    while (before := _WORD_BEFORE.search(text, max(limit, start - 32), start)) and before[1].lower() not in _STOP:
        start = before.start()
    return " ".join(text[start:end].split())
