"""The settings of a destination: a FHIR server, which has a `url`, or an ORU receiver, which has a `host`."""

from typing import Annotated, Literal, Self

from pydantic import Discriminator, Field, StringConstraints, Tag, model_validator

from adapter.settings.fields import Section
from adapter.settings.server import ClientTls, Server

WRITTEN = ("Device", "DocumentReference", "Observation", "Provenance")  # each refers only to those before it

# No map can make a withdrawn finding look current, or the reverse.
_FhirLive = Literal["preliminary", "final", "amended", "corrected"]
_ObxLive = Literal["P", "R", "F", "C"]
_Word = Annotated[str, StringConstraints(pattern=r"^[^|^~\\&\x00-\x1f]*$", max_length=60)]
_Designator = Annotated[str, StringConstraints(pattern=r"^[^|^~\\&\x00-\x1f]{0,20}(\^[^|^~\\&\x00-\x1f]+\^\w+)?$")]


class FhirStatuses(Section):
    machine_read: _FhirLive = "preliminary"
    confirmed: _FhirLive = "final"
    corrected: _FhirLive = "corrected"
    withdrawn: Literal["entered-in-error", "cancelled"] = "entered-in-error"


class ObxStatuses(Section):
    machine_read: _ObxLive = "P"
    confirmed: _ObxLive = "F"
    corrected: _ObxLive = "C"
    withdrawn: Literal["W", "D", "X"] = "W"


class Queue(Section):
    """What all destinations share."""

    unsigned: bool = False
    chinese: bool = False
    critical_flags: bool = False
    shadow: bool = False
    test: bool = False
    moved_from: str | None = None
    max_attempts: int = Field(default=100, gt=0)  # about a day


class Destination(Server, Queue):
    scope: str = " ".join(("system/Patient.rs", *(f"system/{kind}.crus" for kind in WRITTEN)))
    writes: Literal["transaction", "single"] = "transaction"
    max_entries: int = Field(default=500, ge=4)  # an Observation needs its text, its Device and a Provenance
    ids: Literal["server", "own"] = "server"
    provenance: bool = True
    statuses: FhirStatuses = FhirStatuses()

    @property
    def address(self) -> str:
        return self.url


class OruDestination(Queue):
    host: str = Field(min_length=1)
    port: int = Field(gt=0, le=65535)
    tls: ClientTls | None = None
    timeout_seconds: float = Field(default=30, gt=0)
    ack: Literal["original", "commit", "application"] = "original"
    sending_facility: _Designator = ""
    receiving_application: _Designator = ""
    receiving_facility: _Designator = ""
    processing_id: Literal["P", "T", "D"] = Field(default_factory=lambda given: "T" if given.get("test") else "P")
    charset: Literal["UNICODE UTF-8", "GB 18030-2000", "8859/1", "ASCII"] = "UNICODE UTF-8"
    service: tuple[_Word, _Word, _Word] = ("findings", "Coded imaging findings, machine-read", "99RADOBS")
    coding_systems: dict[str, _Word] = {}
    authorities: dict[str, _Word] = {}
    text_length: int = Field(default=120, ge=30, le=199)
    statuses: ObxStatuses = ObxStatuses()

    @model_validator(mode="after")
    def _holds_chinese(self) -> Self:
        if self.chinese and self.charset in ("8859/1", "ASCII"):
            raise ValueError(f'{self.charset} cannot hold Chinese: set `charset` to "UNICODE UTF-8" or "GB 18030-2000"')
        return self

    @property
    def address(self) -> str:
        return f"{self.host}:{self.port}"


def _kind(section: object) -> str:
    if isinstance(section, dict):
        return "oru" if section.keys() & {"host", "port"} else "fhir"
    return "oru" if isinstance(section, OruDestination) else "fhir"


AnyDestination = Annotated[
    Annotated[Destination, Tag("fhir")] | Annotated[OruDestination, Tag("oru")], Discriminator(_kind)
]
