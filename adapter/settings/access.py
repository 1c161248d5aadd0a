"""The `[access]` section."""

from pydantic import BaseModel


class Access(BaseModel, frozen=True, extra="forbid"):
    pass
