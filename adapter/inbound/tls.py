"""The server's side of TLS and mutual TLS."""

import ssl
from typing import Any

from adapter.errors import SetupError
from adapter.inbound.selection import matches
from adapter.settings.feed import Tls

HANDSHAKE_SECONDS = 10


def context(settings: Tls) -> ssl.SSLContext:
    """TLS 1.2 or later. Only `client_ca` vouches for a sender, never the system's authorities."""
    made = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    made.minimum_version = ssl.TLSVersion.TLSv1_2
    try:
        made.load_cert_chain(settings.certificate, settings.key, settings.key_password.get_secret_value)
        if settings.client_ca:
            made.load_verify_locations(settings.client_ca)
            made.verify_mode = ssl.CERT_REQUIRED
    except OSError as error:
        files = ", ".join(map(str, filter(None, (settings.certificate, settings.key, settings.client_ca))))
        raise SetupError(f"cannot set up TLS from {files}: check the PEM files and `key_password` ({error})") from error
    return made


def handshake_problem(connection: ssl.SSLSocket, settings: Tls) -> str | None:
    connection.settimeout(HANDSHAKE_SECONDS)
    try:
        connection.do_handshake()
    except OSError as error:
        return f"TLS handshake failed: {getattr(error, 'reason', None) or type(error).__name__}"
    connection.settimeout(None)
    names = _names(connection.getpeercert() or {})
    if settings.client_names and not any(matches(name, settings.client_names) for name in names):
        return "the certificate's name is not in client_names"
    return None


def _names(certificate: dict[str, Any]) -> list[str]:
    common = [value for part in certificate.get("subject", ()) for key, value in part if key == "commonName"]
    return [value for kind, value in certificate.get("subjectAltName", ()) if kind == "DNS"] or common
