"""The `[archive]` section."""

from pydantic import BaseModel


class Archive(BaseModel, frozen=True, extra="forbid"):
    pass
