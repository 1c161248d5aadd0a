"""The settings of a destination."""

from pydantic import Field, SecretStr

from adapter.settings.fields import BaseUrl, Section


class Destination(Section):
    url: BaseUrl
    token: SecretStr | None = None
    unsigned: bool = False
    timeout_seconds: float = Field(default=30, gt=0)
