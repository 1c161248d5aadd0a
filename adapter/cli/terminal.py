"""Printing users' text, which must stay text: neither Rich markup nor terminal control codes."""

import re
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]+")


def inert(text: str) -> str:
    return _CONTROL.sub(" ", text)


def print_line(text: str = "", style: str = "") -> None:
    _console().print(Text(inert(text), style))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str | None]]) -> None:
    table = Table(*(Column(heading, overflow="fold") for heading in headings), box=box.SIMPLE_HEAD, show_edge=False)
    for row in rows:
        table.add_row(*(Text(inert(cell or "")) for cell in row))
    _console().print(table)


def _console() -> Console:
    console = Console()
    return console if console.is_terminal else Console(width=160)
