"""Content hashes. They are stored, so what is hashed and how must not change."""

import hashlib

import msgspec


def digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="deterministic")).hexdigest()
