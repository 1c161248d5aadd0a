"""What bounds the work on a document of any format."""

import re

from adapter.errors import UnreadableError
from adapter.report_text import MAX_TEXT

MAX_MARKUP = 2_000_000  # characters of RTF or HTML, without pictures
MAX_TAGS = 100_000


def check(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise UnreadableError(f"the document has {count:,} {what}, and the limit is {limit:,}")


def tidy(text: str) -> str:
    """RTF and PDF give a character beyond U+FFFF as two surrogates, which UTF-16 joins."""
    check(len(text), 10 * MAX_TEXT, "characters")
    whole = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").replace("\xad", "").lstrip("\ufeff")
    return re.sub(r"\n{3,}", "\n\n", "\n".join(" ".join(line.split()) for line in whole.splitlines())).strip()
