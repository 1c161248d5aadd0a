"""The `[access]` section."""

from typing import Self

from pydantic import Field, HttpUrl, SecretStr, field_validator, model_validator

from adapter.settings.fields import BaseUrl, Section
from adapter.settings.server import ClientTls


class Oidc(Section):
    """An OpenID Connect provider. `viewer`, `reviewer` and `admin` list the values of the claim that give each role."""

    issuer: BaseUrl
    client_id: str
    client_secret: SecretStr | None = None
    label: str = "single sign-on"
    scope: str = "openid profile email"
    roles_claim: str = "groups"
    viewer: frozenset[str] = frozenset()
    reviewer: frozenset[str] = frozenset()
    admin: frozenset[str] = frozenset()
    tls: ClientTls = ClientTls()

    @model_validator(mode="after")
    def _usable(self) -> Self:
        issuer = HttpUrl(self.issuer)
        if issuer.scheme != "https" and issuer.host not in ("127.0.0.1", "[::1]", "localhost"):
            raise ValueError("`issuer` must be an https URL")
        if "openid" not in self.scope.split():
            raise ValueError("`scope` must include openid")
        if not (self.viewer or self.reviewer or self.admin):
            raise ValueError("nobody could sign in: list values of the claim under `viewer`, `reviewer` or `admin`")
        return self


class Access(Section):
    url: BaseUrl | None = None  # of the service, as browsers reach it
    session_hours: float = Field(default=12, gt=0)
    idle_minutes: float = Field(default=30, ge=2)
    max_form_bytes: int = Field(default=10_000_000, gt=0)
    oidc: Oidc | None = None

    @field_validator("url")
    @classmethod
    def _no_path(cls, url: str | None) -> str | None:
        if url and HttpUrl(url).path != "/":
            raise ValueError("the console needs a host or port of its own: give the URL without a path")
        return url
