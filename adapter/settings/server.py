"""The settings of a FHIR server that radobs calls: its URL and credentials."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, HttpUrl, SecretStr, model_validator

from adapter.settings.fields import BaseUrl, Section


class ClientTls(Section):
    """The issuer to trust in place of the system's, and a certificate for a peer that asks for one."""

    ca: Path | None = None
    certificate: Path | None = None
    key: Path | None = None
    key_password: SecretStr = SecretStr("")

    @model_validator(mode="after")
    def _key_has_certificate(self) -> Self:
        if self.key and not self.certificate:
            raise ValueError("`key` needs `certificate`")
        return self


class Server(Section):
    url: BaseUrl
    timeout_seconds: float = Field(default=30, gt=0)
    tls: ClientTls = ClientTls()

    token: SecretStr | None = None
    username: str | None = None
    password: SecretStr | None = None
    client_id: str | None = None
    client_secret: SecretStr | None = None
    client_secret_in: Literal["header", "body"] = "header"
    private_key: Path | None = None
    key_id: str | None = None
    token_url: HttpUrl | None = None
    scope: str = "system/*.rs"

    @model_validator(mode="after")
    def _one_credential(self) -> Self:
        given = [f"`{name}`" for name in ("token", "password", "client_secret", "private_key") if getattr(self, name)]
        if len(given) > 1:
            raise ValueError(f"give one credential, not {' and '.join(given)}")
        if bool(self.username) != bool(self.password):
            raise ValueError("`username` and `password` go together")
        if bool(self.client_id) != bool(self.client_secret or self.private_key):
            raise ValueError("`client_id` goes together with `private_key` or `client_secret`")
        if self.token and not is_token(self.token.get_secret_value()):
            raise ValueError("`token` has a space, a line break or a character outside ASCII: give the token alone")
        return self


def is_token(text: str) -> bool:
    """Anything else would be refused as a header, with an error that quotes it."""
    return bool(text) and all("!" <= character <= "~" for character in text)
