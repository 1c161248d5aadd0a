"""Signing in through an OpenID Connect provider: the code flow with PKCE, state and nonce, all by Authlib."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from authlib.integrations.starlette_client import OAuth
from fastapi import Request, Response

from adapter.access import claims
from adapter.access.roles import AccessError
from adapter.logs import log_failure
from adapter.settings.access import Oidc
from adapter.tls import client_context


class Provider:
    def __init__(self, oidc: Oidc) -> None:
        self.oidc = oidc
        options = {"scope": oidc.scope, "code_challenge_method": "S256", "timeout": 15}
        self._client: Any = OAuth().register(
            "sso",
            client_id=oidc.client_id,
            client_secret=oidc.client_secret.get_secret_value() if oidc.client_secret else None,
            server_metadata_url=f"{oidc.issuer}/.well-known/openid-configuration",
            client_kwargs=options | {"verify": client_context(oidc.tls)},
        )

    async def start(self, request: Request, callback: str) -> Response:
        with _failing("the identity provider cannot be reached"):
            answer: Response = await self._client.authorize_redirect(request, callback)
        return answer

    async def finish(self, request: Request) -> dict[str, Any]:
        """The claims of the checked ID token. Some providers give the roles only from their userinfo endpoint."""
        with _failing("the identity provider did not sign you in"):
            token = await self._client.authorize_access_token(request)
            found = dict(token["userinfo"]) if "id_token" in token else {}
            subject = {"iss": found["iss"], "sub": found["sub"]}
            if not claims.values(found, self.oidc.roles_claim) and "userinfo_endpoint" in self._client.server_metadata:
                found = dict(await self._client.userinfo(token=token)) | found
        return found | subject


@contextmanager
def _failing(text: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # of the network, of JSON, of OAuth or of the token's checks
        log_failure("single sign-on failed", error)
        raise AccessError(f"{text} ({type(error).__name__})") from None
