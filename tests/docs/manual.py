"""The manual, as the tests read it: its code blocks, commands, links and anchors."""

import re
import shlex
from dataclasses import dataclass
from functools import cache
from itertools import takewhile
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
START = re.compile(r"(?:^(?P<variables>(?:\w+=\w+ )*)|[|;] |\(|\S*bin/|exec radobs )radobs (?P<rest>.*)")


@dataclass(frozen=True, kw_only=True)
class Command:
    arguments: list[str]
    variables: dict[str, str]
    given: str | None
    shown: str | None

    def __str__(self):
        return " ".join(self.arguments)


def name_of(page):
    return page.stem


@cache
def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def inline(page, *kinds):
    return [child for token in tokens(page) for child in token.children or () if child.type in kinds]


def blocks(page, language):
    return [token.content for token in tokens(page) if token.type == "fence" and token.info == language]


def commands(page):
    """Each `radobs` command of the `sh` blocks, and then of the `console` blocks with its output."""
    lines = [(line, None) for block in blocks(page, "sh") for line in block.replace("\\\n", " ").splitlines()]
    for block in blocks(page, "console"):
        lines += [part.split("\n", 1) for part in re.split(r"(?m)^\$ ", block)[1:]]
    return [_command(line, start, shown) for line, shown in lines if (start := START.search(line))]


def _command(line, start, shown):
    words = shlex.shlex(start["rest"], posix=True, punctuation_chars=True)
    words.whitespace_split = True
    return Command(
        arguments=list(takewhile(lambda word: word not in ("|", ">", ")"), words)),
        variables=dict(each.split("=") for each in (start["variables"] or "").split()),
        given=shlex.split(line)[1] if line.startswith("echo ") else None,
        shown=shown,
    )


def links(page):
    targets = (each.attrs.get("href") or each.attrs["src"] for each in inline(page, "link_open", "image"))
    return [target for target in targets if "://" not in target]


def anchors(page):
    """As GitHub makes them."""
    headings = (tokens(page)[at + 1].content for at, token in enumerate(tokens(page)) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
