"""The bearer token that every route but health requires."""

import os
import secrets
from pathlib import Path

from adapter.errors import SetupError

FILE_NAME = "api-token"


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
