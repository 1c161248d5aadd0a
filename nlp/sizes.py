"""Measurements in millimetres, and what two of them say about change."""

import re

from nlp.analysis import Span
from nlp.labels import Change

_SPELLED = """one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
seventeen eighteen nineteen twenty""".split()  # noqa: SIM905
_NUMBER = rf"(?:\d+(?:[.,]\d+)?|(?<![\w.])\.\d+|(?<!ty[ -])(?<!point )\b(?:{'|'.join(_SPELLED)})\b)"
_UNIT = r"(?:[mc]m|(?:milli|centi)met(?:er|re)s?)(?![a-wyz²³]|[23]\b|\s?/\s?(?:s|hr?|min)\b|\s?hg)"
_AXIS = r"(?:\s*\(?\b(?:in )?(?:AP|CC|TR|TV|ML|SI|LL|RL|transverse|craniocaudal|anteroposterior)\b\)?)?"
_BY = r"\s*(?:x|×|\*|by|/)\s*"
_TO = r"\s*(?:-|–|to)\s*"
_MEASUREMENT = re.compile(
    rf"(?<![\d.,])(?:{_NUMBER}(?:[\s-]*{_UNIT})?{_AXIS}{_BY}|{_NUMBER}{_TO}){{0,3}}{_NUMBER}{_AXIS}[\s-]*{_UNIT}", re.I
)
_PART = re.compile(rf"({_NUMBER})[\s-]*([mc])?", re.I)
_FROM_TO = re.compile(rf"(?<=from )({_NUMBER}) to (?={_NUMBER})", re.I)
_NOISE_MM = 2
_SAID = {
    "worse": re.compile(r"increas|enlarg|larger|bigger|gr[oe]w|progress|wors", re.I),
    "improved": re.compile(r"decreas|reduc|smaller|shr[aiu]nk|regress|improv|diminish", re.I),
    "unchanged": re.compile(r"stable|change|similar|same|stationary|constant|comparable", re.I),
}


def first_number(text: str, span: Span) -> Span:
    """Where a pointer to these words aims."""
    number = _PART.search(text, *span)
    return (number.start(), number.start() + 1) if number else (-1, -1)


def size_at(text: str, offset: int) -> tuple[float, ...]:
    """The measurement that has a character at this offset, in millimetres. A range counts as its upper end."""
    for match in _MEASUREMENT.finditer(text, max(0, offset - 60), offset + 80):
        if match.start() <= offset < match.end():
            sizes = _millimetres(match[0])
            if span := _FROM_TO.match(text, match.start()):  # "from 5 to 8 mm" is two measurements
                return sizes[:1] if offset < span.end(1) else sizes[1:]
            return (
                sizes[-1:]
                if len(sizes) == 2 and re.search(rf"\w{_TO}\w", match[0]) and not re.search(_BY + r"\d", match[0])
                else sizes
            )
    return ()


def _millimetres(measurement: str) -> tuple[float, ...]:
    """A number with no unit has that of the next."""
    sizes, unit = [], "m"
    for number, own in reversed(_PART.findall(re.sub(_AXIS, "", measurement, flags=re.I))):
        unit = own.lower() or unit
        value = _SPELLED.index(number.lower()) + 1.0 if number.isalpha() else float(number.replace(",", "."))
        sizes.append(round(value * (10 if unit == "c" else 1), 2))
    return tuple(reversed(sizes))


def settle(read: Change, size: tuple[float, ...], prior: tuple[float, ...], text: str) -> Change:
    """The change that two sizes show. The radiologist's own word for it, as `read` by the model, comes first."""
    if read in _SAID and _SAID[read].search(text):
        return read
    growth = max(size) - max(prior)
    return "unchanged" if abs(growth) <= _NOISE_MM else "worse" if growth > 0 else "improved"
