"""One spelling for parts that say the same, so that the knowledge network counts them together."""

from functools import cache

from msgspec.structs import replace

from nlp.analysis import Triplet
from nlp.vocabulary.chinese import spelled
from nlp.vocabulary.terms import rows


def canonical(triplet: Triplet) -> Triplet:
    """The offsets still point at the report's own words."""
    parts = {part: getattr(triplet, part) for part in ("primary", "subsidiary", "attribute", "value", "location")}
    words = {part: spelled(text) for part, text in parts.items() if text}
    return replace(triplet, **{part: _synonyms().get((part, text), text) for part, text in words.items()})


@cache
def _synonyms() -> dict[tuple[str, str], str]:
    return {
        (row["part"], each): row["canonical"]
        for row in rows("synonyms.csv", "chinese")
        for each in row["variants"].split("|")
    }
