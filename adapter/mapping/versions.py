"""The site's rules in force, and the changes that replace them."""

import time
from collections.abc import Sequence
from functools import cached_property

from msgspec import Struct

from adapter.errors import SetupError
from adapter.store import overlays
from adapter.store.database import Database, Transaction
from mappings import checks, overlay
from mappings.checks import Placed
from mappings.coder import Coder
from mappings.overlay import Difference, MappingError, Rule


class Version(Struct, frozen=True, kw_only=True, dict=True):
    """Version 0 is the shipped tables alone."""

    number: int = 0
    rules: tuple[Rule, ...] = ()

    @cached_property
    def coder(self) -> Coder:
        try:
            return overlay.build(self.rules)
        except ValueError as error:
            raise SetupError(f"mapping version {self.number} does not fit this release: {error}") from error


class Proposal(Struct, frozen=True, kw_only=True):
    """Rules that would take the place of the version `base`."""

    base: Version
    rules: tuple[Rule, ...]

    @property
    def differences(self) -> list[Difference]:
        return overlay.differences(self.base.rules, self.rules)


def stored(database: Database, number: int | None = None) -> Version:
    """By default the one in force."""
    with database.read() as tx:
        return _version(tx, overlays.latest(tx) if number is None else number)


def in_force(tx: Transaction, known: Version) -> Version:
    """`known` itself unless it has been replaced, so that its coder is built once."""
    number = overlays.latest(tx)
    return known if number == known.number else _version(tx, number)


def propose(base: Version, changes: Sequence[Placed], *, replace: bool = False) -> Proposal:
    """The changes add to the base and override it, or with `replace` are all that remains."""
    rules = overlay.merged(() if replace else base.rules, (rule for _, rule in changes))
    places = {rule: place for place, rule in changes}
    if problems := checks.conflicts((places.get(rule, f"version {base.number}"), rule) for rule in rules):
        raise MappingError(*problems)
    return Proposal(base=base, rules=rules)


def adopt(database: Database, proposal: Proposal, *, author: str, comment: str = "") -> int:
    """Puts it in force, and returns its number. No version is made if nothing changes."""
    if not author.strip():
        raise MappingError("a version needs an author")
    checks.check(proposal.rules)
    content_hash = overlay.build(proposal.rules).version
    with database.write() as tx:
        if (latest := overlays.latest(tx)) != proposal.base.number:
            raise MappingError(f"version {latest} was stored meanwhile: compare with it, and try again")
        if not proposal.differences:
            return latest
        return overlays.add(tx, proposal.rules, author=author, comment=comment, mappings=content_hash, now=time.time())


def rollback(database: Database, number: int | None = None) -> Proposal:
    """The rules of an earlier version, by default the one before, to be adopted as a new one."""
    base = stored(database)
    if not base.number:
        raise MappingError("there is no version to roll back")
    return Proposal(base=base, rules=stored(database, base.number - 1 if number is None else number).rules)


def _version(tx: Transaction, number: int) -> Version:
    rules = overlays.rules(tx, number) if 0 <= number <= overlays.latest(tx) else None
    if rules is None:
        raise MappingError(f"there is no version {number}: the latest is {overlays.latest(tx)}")
    return Version(number=number, rules=rules)
