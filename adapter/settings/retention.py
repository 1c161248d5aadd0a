"""The `[retention]` section."""

from typing import Annotated

from pydantic import Field

from adapter.settings.fields import Section

Days = Annotated[int, Field(ge=1, le=36_500)]


class Retention(Section):
    """What has no period is kept for good."""

    text_days: Days | None = None
    audit_days: Days | None = None
