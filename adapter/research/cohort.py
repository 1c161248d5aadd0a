"""Which reports a cohort holds: a user's filters, checked against the vocabulary."""

from collections.abc import Collection, Iterable
from datetime import date
from difflib import get_close_matches
from typing import get_args

from msgspec import Struct

from adapter.errors import SetupError
from adapter.modality import MODALITIES, normalised
from adapter.results import Source, State
from nlp.labels import Change, Injury, Side
from nlp.vocabulary.linking import Vocabulary

INJURIES: tuple[Injury, ...] = get_args(Injury)
MOST_NAMES = 20  # in one filter
_LISTED = 20  # an error lists all the choices, up to this many


class FilterError(SetupError):
    """The question cannot be answered as it is put. The message is for whoever asked."""


class Filters(Struct, frozen=True, kw_only=True):
    """As a user gives them. Every injury and concept must hold; of the values of another filter, any one."""

    injury: tuple[str, ...] = ()
    concept: tuple[str, ...] = ()
    without_injury: tuple[str, ...] = ()
    without_concept: tuple[str, ...] = ()
    certainty: tuple[str, ...] = ()
    change: tuple[str, ...] = ()
    side: tuple[str, ...] = ()
    modality: tuple[str, ...] = ()
    source: tuple[str, ...] = ()
    since: str = ""
    until: str = ""
    unsigned: bool = False  # take unsigned reports too


class Family(Struct, frozen=True, kw_only=True):
    key: str
    kinds: tuple[str, ...]  # the concept and its descendants
    broader: tuple[str, ...]


class Cohort(Struct, frozen=True, kw_only=True):
    """With no argument, every signed report."""

    injuries: tuple[str, ...] = ()
    concepts: tuple[Family, ...] = ()
    without_injuries: tuple[str, ...] = ()
    without_concepts: tuple[Family, ...] = ()
    certainties: tuple[str, ...] = ()
    changes: tuple[str, ...] = ()
    sides: tuple[str, ...] = ()
    modalities: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    since: date | None = None
    until: date | None = None
    unsigned: bool = False

    @property
    def states(self) -> tuple[str, ...]:
        """Those in which a finding counts."""
        return self.certainties or (("present", "resolved") if "resolved" in self.changes else ("present",))


def cohort_of(filters: Filters, vocabulary: Vocabulary) -> Cohort:
    since, until = _day("since", filters.since), _day("until", filters.until)
    if since and until and since > until:
        raise FilterError(f"since ({since}) is after until ({until})")
    return Cohort(
        injuries=known("injury", filters.injury, INJURIES),
        concepts=_families(filters.concept, vocabulary),
        without_injuries=known("injury", filters.without_injury, INJURIES),
        without_concepts=_families(filters.without_concept, vocabulary),
        certainties=known("certainty", filters.certainty, get_args(State)),
        changes=known("change", filters.change, get_args(Change)),
        sides=known("side", filters.side, get_args(Side)),
        modalities=known("modality", (normalised(each) or each for each in filters.modality), MODALITIES),
        sources=known("source", filters.source, get_args(Source)),
        since=since,
        until=until,
        unsigned=filters.unsigned,
    )


def known(kind: str, names: Iterable[str], choices: Collection[str]) -> tuple[str, ...]:
    """The choices that are named, in any letter case and with spaces or hyphens. Blank names are left out."""
    keys = dict.fromkeys(filter(None, ("_".join(name[:100].lower().replace("-", " ").split()) for name in names)))
    if len(keys) > MOST_NAMES:
        raise FilterError(f"{kind} takes at most {MOST_NAMES} names")
    by_key = {choice.lower(): choice for choice in choices}
    if unknown := next((key for key in keys if key not in by_key), None):
        raise FilterError(f"unknown {kind} {unknown!r}: {_hint(unknown, choices)}")
    return tuple(by_key[key] for key in keys)


def _hint(name: str, choices: Collection[str]) -> str:
    near = dict.fromkeys([*get_close_matches(name, choices), *(each for each in choices if name in each)])
    if near:
        return f"did you mean {' or '.join([*near][:5])}?"
    return f"choose from {', '.join(choices)}" if len(choices) <= _LISTED else "`radobs tally` lists those in use"


def _families(names: Iterable[str], vocabulary: Vocabulary) -> tuple[Family, ...]:
    return tuple(
        Family(
            key=key,
            kinds=tuple(each for each in vocabulary.concepts if key in vocabulary.concept_line(each)),
            broader=vocabulary.concept_line(key)[1:],
        )
        for key in known("concept", names, vocabulary.concepts)
    )


def _day(name: str, value: str) -> date | None:
    try:
        return date.fromisoformat(value.strip()) if value.strip() else None
    except ValueError:
        raise FilterError(f"{name} is {value[:40]!r}: write a date such as 2026-03-31") from None
