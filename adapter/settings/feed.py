"""The settings of an HL7 feed."""

import codecs
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from pydantic import AfterValidator

from adapter.settings.fields import Port, Section


def _known_encoding(name: str) -> str:
    try:
        return codecs.lookup(name).name
    except LookupError as error:
        raise ValueError(error) from error


class Feed(Section):
    """An MLLP port, and the dialect of HL7 that is spoken on it."""

    host: str = "127.0.0.1"
    port: Port = 2575
    ack: Literal["as_asked", "original"] = "as_asked"
    encoding: Annotated[str, AfterValidator(_known_encoding)] | None = None
    timezone: ZoneInfo | None = None
    accession_field: Literal["OBR-2", "OBR-3", "OBR-18"] = "OBR-3"
    authorities: dict[str, str] = {}
    processing_ids: tuple[str, ...] = ("P", "")
