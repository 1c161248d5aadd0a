"""TLS for the connections that radobs opens. The peer's certificate and name are always checked."""

import ssl

from adapter.errors import SetupError
from adapter.settings.server import ClientTls


def client_context(tls: ClientTls) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=tls.ca)
        if tls.certificate:
            context.load_cert_chain(tls.certificate, tls.key, tls.key_password.get_secret_value())
    except OSError as error:
        files = ", ".join(str(path) for path in (tls.ca, tls.certificate, tls.key) if path)
        raise SetupError(f"cannot load {files}: {error.strerror}. `tls` takes PEM files") from error
    return context
