"""What an OpenID Connect provider's claims mean here."""

from collections.abc import Mapping
from typing import Any

from adapter.access.roles import PEOPLE, Role
from adapter.settings.access import Oidc


def values(claims: Mapping[str, Any], name: str) -> list[str]:
    """Keycloak nests its roles, as `realm_access.roles`; Auth0 names a claim by a URL, dots and all."""
    outer, _, inner = name.partition(".")
    if name not in claims and isinstance(claims.get(outer), Mapping):
        return values(claims[outer], inner)
    found = claims.get(name)
    return [each for each in (found if isinstance(found, list) else [found]) if isinstance(each, str)]


def role(claims: Mapping[str, Any], oidc: Oidc) -> Role | None:
    """The highest that any value gives."""
    given = set(values(claims, oidc.roles_claim))
    return next((each for each in reversed(PEOPLE) if given & getattr(oidc, each)), None)


def name(claims: Mapping[str, Any]) -> str:
    return str(claims.get("preferred_username") or claims.get("email") or claims["sub"])
