"""Changes that a person makes to the rules and to past reports. Each goes into the audit log."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from adapter.access import audit
from adapter.access.roles import Action, Actor
from adapter.mapping import remap, versions
from adapter.mapping.versions import Proposal, Version
from adapter.store.database import Database
from mappings import overlay
from mappings.checks import Placed
from mappings.overlay import MappingError, Rule


class ConflictError(MappingError):
    """Someone else changed the rules first."""


class Draft(Struct, frozen=True, kw_only=True):
    """A change that is not saved. It holds only what differs, so laid over a later version it keeps that one's work."""

    base: int  # the version that its author saw
    add: tuple[Rule, ...] = ()
    drop: tuple[Rule, ...] = ()


class Reach(Struct, frozen=True, kw_only=True):
    key: str
    covers: list[str]
    misses: list[str]  # concepts of a like name that stand under another parent


def draft_of(proposal: Proposal) -> Draft:
    found = proposal.differences
    add, drop = (each.after for each in found), (each.before for each in found if not each.after)
    return Draft(base=proposal.base.number, add=tuple(filter(None, add)), drop=tuple(filter(None, drop)))


def edited(base: Version, add: Sequence[Placed], drop: Iterable[Rule] = ()) -> Proposal:
    gone = {rule.subject for rule in drop}
    kept = Version(number=base.number, rules=tuple(rule for rule in base.rules if rule.subject not in gone))
    return Proposal(base=base, rules=versions.propose(kept, add).rules)


def laid_over(base: Version, draft: Draft) -> Proposal:
    return edited(base, [("your change", rule) for rule in draft.add], draft.drop)


def save(database: Database, actor: Actor, proposal: Proposal, comment: str, author: str | None = None) -> int:
    """The number of the version that is then in force."""
    try:
        number = versions.adopt(database, proposal, author=actor.name if author is None else author, comment=comment)
    except MappingError as error:
        if versions.stored(database).number != proposal.base.number:
            raise ConflictError(*error.problems) from None
        raise
    if changed := len(proposal.differences):
        audit.record(database, actor, Action.CHANGE, f"mappings version {number}", rules=changed, comment=comment)
    return number


def remap_past(database: Database, actor: Actor, watch: remap.Watch | None = None) -> remap.Summary:
    """Audited before it starts, as it may be stopped halfway."""
    audit.record(database, actor, Action.CHANGE, "past reports", remapped_to=versions.stored(database).number)
    return remap.apply(database, watch)


def reach(rules: Iterable[Rule]) -> list[Reach]:
    """Every name is given: a finding that is suppressed by surprise is missing from the chart."""
    keys = dict.fromkeys(rule.key for rule in rules if rule.action == "suppress")
    return [Reach(key=key, covers=covers, misses=misses) for key in keys for covers, misses in [overlay.reach(key)]]
