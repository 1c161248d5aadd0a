"""FHIR data types as plain dicts. They are shared between resources, so copy one before changing it."""

from functools import lru_cache
from typing import Any

from msgspec import Struct

from fhir_profiles import urls
from mappings.coder import Coded

Json = dict[str, Any]

_SEARCH_ESCAPES = str.maketrans({character: f"\\{character}" for character in "\\|,$"})


class Identifier(Struct, frozen=True, kw_only=True):
    """With no `system`, the value means something only to its `assigner`, and must not be matched."""

    system: str | None
    value: str
    assigner: str | None = None

    @property
    def token(self) -> str:
        """As the value of a search parameter, before URL encoding."""
        return f"{(self.system or '').translate(_SEARCH_ESCAPES)}|{self.value.translate(_SEARCH_ESCAPES)}"

    def element(self) -> Json:
        return filled(system=self.system, value=self.value, assigner=self.assigner and {"display": self.assigner})


def filled(**elements: object) -> Json:
    """FHIR allows no null, empty string or empty list."""
    return {name: value for name, value in elements.items() if value}


def coded_as(system: str, code: str, display: str) -> Json:
    return {"coding": [{"system": system, "code": code, "display": display}]}


@lru_cache(maxsize=8192)
def codeable(coded: Coded) -> Json:
    codings = [filled(system=each.system, code=each.code, display=each.display) for each in coded.codings]
    return filled(coding=codings, text=coded.text)


def own_identifier(resource_id: str) -> list[Json]:
    return [{"system": urls.RESOURCE_IDS, "value": resource_id}]
