"""Trying a connection without writing anything, and saying what to mend."""

import ipaddress
import uuid
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from typing import Literal
from urllib.parse import urlsplit

from msgspec import Struct

from adapter.errors import DeliveryError, RefusedError, UnavailableError
from adapter.fhir_client import FhirClient
from adapter.fhir_client.answers import other_version
from adapter.inbound.notifications import REPORT
from adapter.outbound.fhir_server import FhirServer
from adapter.outbound.oru_receiver import OruReceiver
from adapter.settings.destination import WRITTEN, Destination, OruDestination
from adapter.settings.server import Server
from adapter.settings.source import Source
from adapter.source.server import SourceServer
from adapter.source.sweeper import search_since
from fhir_profiles import urls
from fhir_profiles.elements import Json

_NO_SWEEPS = "set `sweep_seconds = 0`"
_BY_STATUS = {
    401: "check the credential, and that the server has the client registered",
    403: "grant the client these permissions, or change `scope`",
    404: "`url` must be the FHIR base, under which /metadata is found",
}


class Remark(Struct, frozen=True):
    level: Literal["ok", "warning", "FAILED"]
    text: str


def probe(destination: Destination | OruDestination) -> Iterator[Remark]:
    if destination.shadow:
        yield Remark("warning", "it is in shadow mode, so nothing is sent to it")
    yield from _advised(_fhir(destination) if isinstance(destination, Destination) else _oru(destination))


def probe_source(source: Source) -> Iterator[Remark]:
    return _advised(_source(source))


def _advised(remarks: Iterator[Remark]) -> Iterator[Remark]:
    try:
        yield from remarks
    except DeliveryError as error:
        yield Remark("FAILED", ". To mend it, ".join(filter(None, (str(error), _advice(error)))))


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _advice(error: DeliveryError) -> str | None:
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return "name the certificate's issuer in `tls.ca`, and use the host name that the certificate has"
    if "SSL" in str(error):
        return "check that the port speaks TLS, and whether it wants `tls.certificate`"
    if "cannot be reached" in str(error):
        return "check the host and port, that the peer is running, and any firewall between"
    return "set `url` to where it redirects" if 300 <= (error.status or 0) < 400 else _BY_STATUS.get(error.status or 0)


def _transport(server: Server) -> Iterator[Remark]:
    url = urlsplit(server.url)
    if url.scheme == "http" and not is_loopback(url.hostname or ""):
        yield Remark("warning", "patient data and credentials travel unencrypted: use an https `url`")


def _source(source: Source) -> Iterator[Remark]:
    """A sweep of the future, which should find nothing."""
    yield from _transport(source)
    with closing(SourceServer(source)) as server:
        server.get("metadata")
        if source.patient_system:
            _search_patients(server)
        if not source.sweep_seconds:
            yield Remark("ok", f"{source.url} answers")
            yield Remark("warning", "`sweep_seconds` is 0, so a lost notification may be a lost report")
            return
        try:
            page = server.get(search_since(datetime.now(UTC) + timedelta(days=2), source))
        except RefusedError as error:
            raise RefusedError(f"a sweep is refused ({error}): correct `search`, or {_NO_SWEEPS}") from error
    if any(entry.get("resource", {}).get("resourceType") == REPORT for entry in page.get("entry", ())):
        raise RefusedError(f"the server ignores `_lastUpdated`, so it cannot be swept: {_NO_SWEEPS}")
    yield Remark("ok", f"{source.url} lets radobs search for reports. None was read")


def _search_patients(server: FhirClient) -> None:
    server.get("Patient", identifier=f"{urls.RESOURCE_IDS}|{uuid.uuid4()}", _count="1")


def _fhir(destination: Destination) -> Iterator[Remark]:
    yield from _transport(destination)
    with closing(FhirServer(destination)) as server:
        yield from _capabilities(server.get("metadata"), destination)
        _search_patients(server)
        server.check_identities()
    yield Remark("ok", f"{destination.url} lets radobs search. Nothing was written, so the right to write is untested")


def _capabilities(statement: Json, destination: Destination) -> Iterator[Remark]:
    if version := other_version(statement):
        yield Remark("FAILED", f"the server speaks FHIR {version}, and radobs writes R4: set `url` to its R4 base")
    rest: Json = next((each for each in statement.get("rest", ()) if each.get("mode") == "server"), {})
    if destination.writes == "transaction" and "transaction" not in _interactions(rest):
        yield Remark("warning", 'the server declares no transactions: set `writes = "single"`')
    declared = {each.get("type"): each for each in rest.get("resource", ())}
    for kind in WRITTEN if destination.provenance else WRITTEN[:-1]:
        if "update" not in _interactions(declared.get(kind, {})):
            remedy = "set `provenance = false`" if kind == "Provenance" else "an ORU destination may be the only way"
            yield Remark("warning", f"the server declares no update of {kind}: {remedy}")
    if destination.ids == "server" and declared.get("Observation", {}).get("conditionalUpdate") is False:
        yield Remark("warning", 'the server declares no conditional update: set `ids = "own"`')


def _interactions(declaration: Json) -> set[str]:
    return {each.get("code") for each in declaration.get("interaction", ())}


def _oru(destination: OruDestination) -> Iterator[Remark]:
    if not destination.tls and not is_loopback(destination.host):
        yield Remark("warning", "patient data travels unencrypted: set `tls`, unless a tunnel protects it")
    with closing(OruReceiver(destination)) as receiver:
        connection = receiver.open()
        connection.settimeout(0.5)  # TLS 1.3 refuses a client's certificate only after the handshake
        try:
            with suppress(TimeoutError):
                if not connection.recv(1):
                    raise ConnectionResetError("it was closed at once")
        except OSError as error:
            asks = "whether it allows this machine's address, and whether it wants `tls` or `tls.certificate`"
            raise UnavailableError(f"the receiver dropped the connection ({error}): ask {asks}") from error
    yield Remark("ok", f"{destination.address} takes connections. No message was sent")
