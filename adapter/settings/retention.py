"""The `[retention]` section."""

from pydantic import BaseModel


class Retention(BaseModel, frozen=True, extra="forbid"):
    pass
