"""The settings of the FHIR server that reports come from."""

from typing import Annotated
from urllib.parse import parse_qsl

from pydantic import AfterValidator, Field, SecretStr

from adapter.settings.server import Server

_OWN_PARAMETERS = ("_lastUpdated", "_count", "_sort", "_summary", "_elements")


def _sees_every_version(search: str) -> str:
    names = {name.partition(":")[0] for name, _ in parse_qsl(search, strict_parsing=True)}
    if "status" in names:
        raise ValueError("a filter on `status` would hide retractions, and their findings would stay")
    if own := names & {*_OWN_PARAMETERS}:
        raise ValueError(f"`{own.pop()}` cannot be part of it")
    if any("?" in name for name in names):
        raise ValueError("give the parameters alone, as in `category=RAD`")
    return search


class Source(Server):
    scope: str = " ".join(f"system/{kind}.rs" for kind in ("DiagnosticReport", "Binary", "Observation", "Patient"))
    search: Annotated[str, AfterValidator(_sees_every_version)] = ""
    sweep_seconds: float = Field(default=300, ge=0)
    overlap_seconds: float = Field(default=600, ge=0, le=86400 * 30)
    max_attempts: int = Field(default=100, gt=0)  # about a day
    test: bool = False
    patient_system: str | None = None
    hook_secret: SecretStr | None = Field(default=None, min_length=1)
