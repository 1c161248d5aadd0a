"""Measurements in millimetres, and what two of them say about change."""

import re

from nlp.labels import Change

Span = tuple[int, int]

_NUMBER = r"(?:\d+(?:[.,]\d+)?|(?<![\w.])\.\d+)"
_UNIT = r"(?:[mc]m|(?:milli|centi)met(?:er|re)s?)(?![a-wyz²³]|[23]\b|\s?/\s?(?:s|hr?|min)\b|\s?hg)"
_AXIS = r"(?:\s*\(?(?:in )?(?:AP|CC|TR|TV|ML|SI|LL|RL|transverse|craniocaudal|anteroposterior)\)?)?"
_BY = r"\s*(?:x|×|\*|by|/)\s*"
_TO = r"\s*(?:-|–|to)\s*"
_MEASUREMENT = re.compile(
    rf"(?<![\d.,])(?:{_NUMBER}(?:[\s-]*{_UNIT})?{_AXIS}{_BY}|{_NUMBER}{_TO}){{0,3}}{_NUMBER}[\s-]*{_UNIT}", re.I
)
_PART = re.compile(rf"({_NUMBER})[\s-]*([mc])?", re.I)
_FROM_TO = re.compile(rf"(?<=from )({_NUMBER}) to (?={_NUMBER})", re.I)
_NOISE_MM = 2
_SAID = {
    "worse": re.compile(r"increas|enlarg|larger|bigger|gr[oe]w|progress|wors", re.I),
    "improved": re.compile(r"decreas|reduc|smaller|shr[aiu]nk|regress|improv|diminish", re.I),
    "unchanged": re.compile(r"stable|change|similar|same|stationary|constant|comparable", re.I),
}


def first_digit(text: str, span: Span) -> Span:
    """Where a pointer to these words aims."""
    digit = re.search(r"\d", text[span[0] : span[1]])
    return (span[0] + digit.start(), span[0] + digit.end()) if digit else (-1, -1)


def size_at(text: str, offset: int) -> tuple[float, ...]:
    """The measurement that has a character at this offset, in millimetres. A range counts as its upper end."""
    for match in _MEASUREMENT.finditer(text, max(0, offset - 60), offset + 80):
        if match.start() <= offset < match.end():
            sizes = _millimetres(match[0])
            if span := _FROM_TO.match(text, match.start()):  # "from 5 to 8 mm" is two measurements
                return sizes[:1] if offset < span.end(1) else sizes[1:]
            return sizes[-1:] if len(sizes) == 2 and re.search(rf"\d{_TO}\d", match[0]) else sizes
    return ()


def _millimetres(measurement: str) -> tuple[float, ...]:
    """A number with no unit has that of the next."""
    sizes, unit = [], "m"
    for number, own in reversed(_PART.findall(re.sub(r"(?i)\b(?:CC|ML|craniocaudal)\b", "", measurement))):
        unit = own.lower() or unit
        sizes.append(round(float(number.replace(",", ".")) * (10 if unit == "c" else 1), 2))
    return tuple(reversed(sizes))


def settle(read: Change, size: tuple[float, ...], prior: tuple[float, ...], text: str) -> Change:
    """The change that two sizes show. The radiologist's own word for it, as `read` by the model, comes first."""
    if read in _SAID and _SAID[read].search(text):
        return read
    growth = max(size) - max(prior)
    return "unchanged" if abs(growth) <= _NOISE_MM else "worse" if growth > 0 else "improved"
