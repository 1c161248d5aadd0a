"""What several sections of the settings share."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, HttpUrl


def _base_url(url: str) -> str:
    if HttpUrl(url).username:
        raise ValueError("a credential belongs in `token`, not in the URL")
    return url.rstrip("/")


Port = Annotated[int, Field(ge=0, le=65535)]
BaseUrl = Annotated[str, AfterValidator(_base_url)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")
