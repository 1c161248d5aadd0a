"""Encrypted query strings. A search stays a link, yet no patient shows in a proxy's log or a browser's history."""

import base64
import hmac
from urllib.parse import parse_qsl, urlencode

from cryptography.fernet import Fernet, InvalidToken
from fastapi import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

PARAMETER = "_s"
LONGEST = 4000  # characters; proxies refuse a much longer address


class Seal:
    def __init__(self, key: str) -> None:
        self._cipher = Fernet(base64.urlsafe_b64encode(hmac.digest(key.encode(), b"queries", "sha256")))

    def link(self, path: str, parameters: list[tuple[str, str]]) -> str:
        """Empty values are left out, as a blank field of a form means no filter."""
        query = urlencode([(name, value) for name, value in parameters if value], errors="replace")
        if len(query) > LONGEST or "%00" in query:
            raise HTTPException(400, "the search is too long, or has a NUL character")
        return f"{path}?{urlencode({PARAMETER: self._cipher.encrypt(query.encode())})}" if query else path

    def opened(self, query: bytes) -> bytes:
        given = parse_qsl(query.decode("latin-1"))
        try:
            parts = [self._cipher.decrypt(each[1]) if each[0] == PARAMETER else urlencode([each]) for each in given]
        except (InvalidToken, ValueError):
            raise HTTPException(400, "the link is damaged, or is from another installation: search again") from None
        return b"&".join(part if isinstance(part, bytes) else part.encode() for part in parts)


class Unsealing:
    """Routes see the plain parameters."""

    def __init__(self, app: ASGIApp, seal: Seal) -> None:
        self._app, self._seal = app, seal

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("query_string", b"").startswith(f"{PARAMETER}=".encode()):
            scope["query_string"] = self._seal.opened(scope["query_string"])
        await self._app(scope, receive, send)
