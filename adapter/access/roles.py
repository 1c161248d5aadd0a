"""Roles, and those who act in them."""

from enum import StrEnum

from msgspec import Struct

from adapter.errors import RadobsError


class AccessError(RadobsError):
    """What was asked about a user or a token cannot be done: tell whoever asked."""


class Role(StrEnum):
    SENDER = "sender"  # a machine that hands in reports, and reads nothing
    MONITOR = "monitor"  # a machine that reads the metrics, and nothing else
    VIEWER = "viewer"
    REVIEWER = "reviewer"
    ADMIN = "admin"

    def covers(self, needed: "Role") -> bool:
        return self in (needed, Role.ADMIN) or (self, needed) == (Role.REVIEWER, Role.VIEWER)


PEOPLE = (Role.VIEWER, Role.REVIEWER, Role.ADMIN)


class Action(StrEnum):
    """What the audit log tells apart."""

    VIEW = "view"
    SEARCH = "search"
    EXPORT = "export"
    CHANGE = "change"
    SIGN_IN = "sign-in"
    SIGN_OUT = "sign-out"
    REFUSED = "refused"


class Actor(Struct, frozen=True, kw_only=True):
    """`name` is a user's, or has a prefix that no user's can have: `sso:`, `token:`, `builtin:` or `cli:`."""

    name: str = ""
    role: Role | None = None  # none before sign-in
    address: str = ""
    session: str | None = None  # its hash, for a person in a browser

    def may(self, needed: Role | str) -> bool:
        return self.role is not None and self.role.covers(Role(needed))
