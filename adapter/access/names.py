"""The names of users and tokens."""

import re
import unicodedata

from adapter.access.roles import AccessError


def folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold().replace("\0", "\ufffd")


def checked(name: str) -> str:
    if not re.fullmatch(r"\w[\w.@+-]{0,63}", name := folded(name)):
        raise AccessError("a name has 1 to 64 letters, digits or any of . @ + - _ and starts with a letter or digit")
    return name
