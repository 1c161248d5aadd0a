"""Read when a recommended test is due: "in 6-12 months", "six weeks after treatment"."""

import re

DAYS_IN_MONTH = 30.4375

_WORDS = "one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_NUMBERS = {word: float(value) for value, word in enumerate(_WORDS, 1)}
_NUMBERS |= {"a": 1, "an": 1, "half a": 0.5, "eighteen": 18, "twenty-four": 24, "forty-eight": 48}
_NUMBER = rf"\d{{1,3}}(?:[.,]\d)?|{'|'.join(sorted(_NUMBERS, key=len, reverse=True))}"
_UNIT = r"(?:hours?|hrs?|h|days?|weeks?|wks?|months?|mos?|mths?|years?|yrs?)(?:ly)?\b"
_MONTHS = {"h": 1 / 24 / DAYS_IN_MONTH, "d": 1 / DAYS_IN_MONTH, "w": 7 / DAYS_IN_MONTH, "m": 1.0, "y": 12.0}
_AMOUNT = re.compile(
    rf"(?P<within>\b(?:within|no later than)\s+(?:the next\s+)?)?(?<![\w.])(?P<low>{_NUMBER})"
    rf"(?:(?:[\s-]*(?P<low_unit>{_UNIT}))?[\s-]*(?:-|–|to|or|and(?=\s+\S+\s+(?!\d)))\s*(?P<high>{_NUMBER}))?"
    rf"(?:(?<=\d)|[\s-])[\s-]*(?P<unit>{_UNIT})(?![\s-]+(?:old|ago|of age|gestation))",
    re.I,
)
_NAMED = {r"semi-?annual": 6.0, r"annual|yearly|next year": 12.0, "monthly": 1.0}
_NAMED |= {"weekly": _MONTHS["w"], "tomorrow": _MONTHS["d"]}
_EVENT = re.compile(
    rf"\b(?:after|following|post|once|(?:at|upon|on) (?:the )?(?:end|completion) of)[\s-]+"
    rf"(?!(?:about |approximately |another )?(?:{_NUMBER})(?:\W+(?:to\W+)?(?:{_NUMBER}))?\W*{_UNIT}(?! of))"
    r"(?!(?:this|the (?:current|present)) |today)(?P<event>.+)",
    re.I | re.S,
)
_FROM_ELSEWHERE = re.compile(r"\b(?:of age|gestation|at (?:age|day))", re.I)


def months(words: str) -> tuple[float, float] | None:
    """The first interval. "Within a week" runs from nought."""
    if match := _AMOUNT.search(words):
        unit = _MONTHS[match["unit"][0].lower()]
        low = _number(match["low"]) * (_MONTHS[match["low_unit"][0].lower()] if match["low_unit"] else unit)
        high = _number(match["high"]) * unit if match["high"] else low
        return (0.0 if match["within"] else round(low, 4), round(high, 4)) if low <= high else None
    named = next((round(value, 4) for name, value in _NAMED.items() if re.search(name, words, re.I)), None)
    return (named, named) if named and not _FROM_ELSEWHERE.search(words) else None


def event(words: str) -> str | None:
    """What the time counts from, if not from the exam. No date can then be given."""
    match = _EVENT.search(words)
    return match["event"].strip() if match else None


def _number(words: str) -> float:
    return _NUMBERS.get(words.lower()) or float(words.replace(",", "."))
