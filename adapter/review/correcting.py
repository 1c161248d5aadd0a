"""A reviewer's corrections to a finding, checked, with all that follows from them."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from adapter.review.records import FIELDS, ReviewError, Stated, stated
from nlp.analysis import Finding, Mention
from nlp.injuries import CATEGORY_OF, HEAD_ORGANS, OPEN_CONCEPTS
from nlp.sizes import size_at
from nlp.vocabulary.linking import Entry, Vocabulary

LONGEST_MM = 2000
_FOCAL = frozenset({"lesion", "nodule", "pulmonary_nodule", "nodular_opacity", "consolidation"})
_OF_EVERY_MENTION = ("concept", "certainty", "significance", "organ", "injury", "pulmonary_nodular", "texture")


def corrected(
    finding: Finding, mentions: Sequence[Mention], given: Mapping[str, Any], vocabulary: Vocabulary
) -> tuple[Finding, list[Mention]]:
    """`given` has some of `FIELDS`. A concept or site is a key or a name; a size may be words, as in "1.2 x 0.8 cm"."""
    before, after = stated(finding), _checked(stated(finding), given, vocabulary)
    changes = {name: value for name, value in asdict(after).items() if value != getattr(before, name)}
    if changes.keys() & {"concept", "site"}:
        changes |= _implied(finding, after, vocabulary)

    def for_mention(mention: Mention) -> Mention:
        """A repeat that gives no side or size is given none."""
        silent = {name for name in changes if getattr(mention, name) in (None, (), "indeterminate")}
        skipped = set() if mention is mentions[0] else silent.difference(_OF_EVERY_MENTION)
        return replace(mention, **{name: value for name, value in changes.items() if name not in skipped})

    return replace(finding, **changes), [*map(for_mention, mentions)]


def _checked(before: Stated, given: Mapping[str, Any], vocabulary: Vocabulary) -> Stated:
    if unknown := sorted(given.keys() - FIELDS):
        raise ReviewError(f"{unknown[0]} cannot be corrected: choose from {', '.join(FIELDS)}")
    values = asdict(before) | {
        name: value.strip() or None if isinstance(value, str) else value for name, value in given.items()
    }
    values["size_mm"] = _size(values["size_mm"])
    try:
        after = msgspec.convert(values, Stated)
    except msgspec.ValidationError as error:
        raise ReviewError(f"the correction is not valid: {error}") from None
    concept = _key("concept", after.concept, vocabulary.concepts, before.concept)
    after = replace(after, concept=concept, site=_key("site", after.site, vocabulary.sites, before.site))
    if after == before:
        return before
    if before.concept and not concept:
        raise ReviewError("the finding needs a concept; if there is no finding, reject it")
    if after.change == "resolved" and after.certainty == "present":
        raise ReviewError("a resolved finding is not present: set its certainty to absent")
    if after.size_mm != before.size_mm and (
        len(after.size_mm) > 3 or not all(0 < n <= LONGEST_MM for n in after.size_mm)
    ):
        raise ReviewError(f"a size is one to three lengths, each above 0 and up to {LONGEST_MM} mm")
    return _on_one_side(before, after, vocabulary.sites)


def _size(given: Any) -> Any:
    if not isinstance(given, str):
        return given or ()
    words = f"{given} mm" if given[-1].isdigit() else given
    if not (size := size_at(words[:60], 0)) or size != size_at(words[:60], len(words) - 1) or "-" in words:
        raise ReviewError("the size cannot be read: write it as 8, 8 x 6 or 1.2 cm")
    return size


def _key(kind: str, given: str | None, entries: Mapping[str, Entry], current: str | None) -> str | None:
    if given is None or given in entries:
        return given
    named = [key for key, entry in entries.items() if given.casefold() in (key, entry.display.casefold())]
    if current in named:
        return current
    if len(named) != 1:
        hint = f"write one of {', '.join(named)}" if named else "choose one from the list, or add it to the mappings"
        raise ReviewError(f"{given[:60]!r} does not name one {kind}: {hint}")
    return named[0]


def _on_one_side(before: Stated, after: Stated, sites: Mapping[str, Entry]) -> Stated:
    """Whichever of side and site was corrected takes the other along, so that they never contradict each other."""
    site = sites[after.site] if after.site else None
    if not (site and site.side) or site.side == after.side or (after.side, after.site) == (before.side, before.site):
        return after
    if after.side == before.side:
        return msgspec.convert(asdict(after) | {"side": site.side}, Stated)
    if after.site != before.site:
        raise ReviewError(f"the site {site.display} is on the {site.side}, which contradicts the side")
    twins = (
        key for key, each in sites.items() if site.unsided and (each.unsided, each.side) == (site.unsided, after.side)
    )
    if other := next(twins, site.unsided):
        return replace(after, site=other)
    raise ReviewError(f"the site {site.display} is only on the {site.side}: correct the site too")


def _implied(finding: Finding, after: Stated, vocabulary: Vocabulary) -> dict[str, Any]:
    line = vocabulary.concept_line(after.concept) if after.concept else ()
    organs = next((vocabulary.concepts[key].organs.split() for key in line if vocabulary.concepts[key].organs), [])
    placed = vocabulary.organ_of(after.site) if after.site != finding.site else "other"
    organ: str = finding.organ if placed == "other" else placed
    organ = organ if organ in organs or not organs else organs[0]
    unnamed = None if OPEN_CONCEPTS.isdisjoint(line) else finding.injury
    inside = organ in HEAD_ORGANS or (organ == "device" and finding.injury)
    injury = next((CATEGORY_OF[key] for key in line if key in CATEGORY_OF), unnamed) if inside else None
    focal = not _FOCAL.isdisjoint(line) or (after.concept == finding.concept and finding.pulmonary_nodular)
    nodular = organ == "lung" and focal
    return {
        "organ": organ,
        "injury": injury,
        "pulmonary_nodular": nodular,
        "texture": finding.texture if nodular else None,
    }
