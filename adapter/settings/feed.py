"""The settings of an HL7 feed."""

import codecs
from pathlib import Path
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field, IPvAnyNetwork, SecretStr, StringConstraints, model_validator

from adapter.settings.fields import Port, Section


def _known_encoding(name: str) -> str:
    try:
        "".encode(name)  # refuses codecs that are not character sets, such as zlib
    except LookupError as error:
        raise ValueError(error) from error
    return codecs.lookup(name).name


def _takes_tests(ids: tuple[str, ...]) -> bool:
    return bool({*ids} - {"P", ""})


def _one_environment(ids: tuple[str, ...]) -> tuple[str, ...]:
    if "P" in ids and _takes_tests(ids):
        raise ValueError("a feed that takes production messages (P) takes no test or training messages")
    return ids


Code = Annotated[str, StringConstraints(to_upper=True, strip_whitespace=True)]
FieldName = Annotated[Code, StringConstraints(pattern=r"(?i)^[A-Z][A-Z0-9]{2}-[1-9]\d?(\.[1-9]\d?)?$")]
Meaning = Literal["unsigned", "signed", "corrected", "cancelled", "addendum"]


class Tls(Section):
    """With `client_ca`, a sender must show a certificate that it issued."""

    certificate: Path
    key: Path | None = None
    key_password: SecretStr = SecretStr("")
    client_ca: Path | None = None
    client_names: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _names_are_checked(self) -> Self:
        if self.client_names and not self.client_ca:
            raise ValueError("`client_names` needs `client_ca`")
        return self


class Feed(Section):
    """An MLLP port, and the dialect of HL7 that is spoken on it."""

    host: str = "127.0.0.1"
    port: Port = 2575
    tls: Tls | None = None
    allowed_addresses: tuple[IPvAnyNetwork, ...] = ()
    allowed_senders: tuple[str, ...] = ()
    max_connections: int = Field(default=100, gt=0)
    ack: Literal["as_asked", "original", "both", "none"] = "as_asked"
    encoding: Annotated[str, AfterValidator(_known_encoding)] | None = None
    timezone: ZoneInfo | None = None
    accession_field: FieldName = "OBR-3"
    authorities: dict[str, str] = {}
    patient_system: str | None = None
    patient_id_types: tuple[Code, ...] = ()
    accession_system: str | None = None
    statuses: dict[Code, Meaning] = {}
    processing_ids: Annotated[tuple[Code, ...], AfterValidator(_one_environment)] = ("P", "")
    radiology_only: bool = True
    only: dict[FieldName, tuple[str, ...]] = {}
    never: dict[FieldName, tuple[str, ...]] = {}

    @property
    def test(self) -> bool:
        return _takes_tests(self.processing_ids)
