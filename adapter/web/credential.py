"""The built-in tokens: the admin's, and the lesser one that a FHIR server is given."""

import hmac
import os
import secrets
from pathlib import Path

from adapter.errors import SetupError
from adapter.settings import Settings

FILE_NAME = "api-token"


def api_token(settings: Settings) -> str:
    return settings.api_token.get_secret_value() if settings.api_token else stored_token(settings.data_dir)


def hook_token(token: str) -> str:
    """Whoever can read a Subscription can read this, so it only lets reports in."""
    return hmac.digest(token.encode(), b"radobs hook", "sha256").hex()


def keep_link(data_dir: Path, link: str) -> Path:
    """In a file that only its owner can read."""
    path = data_dir / "setup-link"
    path.touch(0o600)
    path.write_text(f"{link}\n")
    return path


def stored_token(data_dir: Path) -> str:
    """Made on the first start, and readable by its owner only."""
    path = data_dir / FILE_NAME
    if not path.exists():
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
            file.write(secrets.token_urlsafe(32) + "\n")
    token = path.read_text("utf-8").strip()
    if len(token) < 16:
        raise SetupError(f"the token in {path} is shorter than 16 characters: delete the file to get a new one")
    return token


def is_authorised(header: str, token: str) -> bool:
    scheme, _, given = header.partition(" ")
    return scheme.lower() == "bearer" and secrets.compare_digest(given.strip().encode(), token.encode())


def is_signed(body: bytes, signature: str, secret: str) -> bool:
    expected = hmac.digest(secret.encode(), body, "sha256").hex()
    return secrets.compare_digest(signature.strip().lower().encode(), expected.encode())
