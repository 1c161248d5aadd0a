"""The Authorization header: a bearer token, basic, or OAuth client credentials as SMART Backend Services has them."""

import base64
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlencode, urlsplit

from authlib.oauth2.auth import ClientAuth
from authlib.oauth2.rfc7523 import PrivateKeyJWT
from joserfc.errors import JoseError
from joserfc.jwk import ECKey, RSAKey

from adapter.errors import SetupError, UnavailableError
from adapter.fhir_client.answers import Answer
from adapter.settings.server import Server, is_token
from fhir_profiles.elements import Json

ASSERTION_SECONDS = 240  # SMART allows five minutes, and the two clocks may differ

Exchange = Callable[[str, str, dict[str, str], bytes | None], Answer]

_KEYS: dict[str, type[RSAKey] | type[ECKey]] = {"RS384": RSAKey, "ES384": ECKey}
_JSON = {"Accept": "application/json"}


class Credentials:
    def __init__(self, server: Server, exchange: Exchange) -> None:
        self._server, self._exchange = server, exchange
        self._client = _oauth_client(server)
        self._lock = threading.Lock()
        self._token, self._renew_at = "", 0.0

    def header(self) -> dict[str, str]:
        server = self._server
        if server.password:
            pair = f"{server.username}:{server.password.get_secret_value()}"
            return {"Authorization": f"Basic {base64.b64encode(pair.encode()).decode()}"}
        with self._lock:
            if self._client and time.time() >= self._renew_at:
                self._renew(self._client)
        token = server.token.get_secret_value() if server.token else self._token
        return {"Authorization": f"Bearer {token}"} if token else {}

    def forget(self) -> bool:
        """After a 401. True if another token can be had."""
        self._renew_at = 0
        return self._client is not None

    def _renew(self, client: ClientAuth) -> None:
        """No failure here is a report's fault, and Epic's bare 400 passes, so none is permanent."""
        form = {"grant_type": "client_credentials"} | ({"scope": self._server.scope} if self._server.scope else {})
        headers = _JSON | {"Content-Type": "application/x-www-form-urlencoded"}
        url, signed, body = client.prepare("POST", self._token_url(), headers, urlencode(form))
        answer = self._exchange("POST", url, dict(signed), body.encode())
        granted = answer.body
        token, seconds = granted.get("access_token"), str(granted.get("expires_in"))
        if not (answer.ok and isinstance(token, str) and is_token(token)):
            said = "".join(f": {granted[name]}" for name in ("error", "error_description") if name in granted)
            reason = f"the token endpoint answered {answer.status} and gave no token{said}"
            raise UnavailableError(reason[:1000], answer.retry_after, status=401)
        self._token, self._renew_at = token, time.time() + 0.8 * (float(seconds) if seconds.isdecimal() else 300)

    def _token_url(self) -> str:
        if self._server.token_url:
            return str(self._server.token_url)
        answer = self._exchange("GET", f"{self._server.url}/.well-known/smart-configuration", _JSON, None)
        found = answer.body.get("token_endpoint")
        if not answer.ok or not isinstance(found, str):
            reason = f"the server's SMART configuration ({answer.status}) names no token endpoint: set `token_url`"
            raise UnavailableError(reason, answer.retry_after)
        if urlsplit(found)[:2] != urlsplit(self._server.url)[:2]:
            raise UnavailableError(f"the token endpoint is on another host: to trust it, set `token_url` to {found}")
        return found


def public_key(private_key: Path, key_id: str | None) -> Json:
    """The JWK to register with the server."""
    key, header = _signing(private_key, key_id)
    return {**key.as_dict(private=False), **header, "use": "sig"}


def _oauth_client(server: Server) -> ClientAuth | None:
    if server.client_id and server.private_key:
        key, header = _signing(server.private_key, server.key_id)
        method = PrivateKeyJWT(headers=header | {"typ": "JWT"}, alg=header["alg"], expires_in=ASSERTION_SECONDS)
        return ClientAuth(server.client_id, key, method)
    if server.client_id and server.client_secret:
        place = "client_secret_basic" if server.client_secret_in == "header" else "client_secret_post"
        return ClientAuth(server.client_id, server.client_secret.get_secret_value(), place)
    return None


def _signing(path: Path, key_id: str | None) -> tuple[RSAKey | ECKey, dict[str, str]]:
    try:
        pem = path.read_bytes()
    except OSError as error:
        raise SetupError(f"cannot read `private_key`, {path}: {error.strerror}") from error
    for algorithm, kind in _KEYS.items():
        with suppress(ValueError, TypeError, JoseError):
            key = kind.import_key(pem)
            if key.is_private and key.get("crv", "P-384") == "P-384":
                return key, {"alg": algorithm, "kid": key_id or key.thumbprint()}
    raise SetupError(f"`private_key` must be an RSA or P-384 private key in PEM with no password, and {path} is not")
