"""BrainNERD's outputs: entities as a long or a wide CSV table, and as highlighted text."""

import sys
from collections.abc import Iterable, Iterator
from html import escape
from typing import get_args

from adapter.spreadsheet import csv_text
from nlp.analysis import Analysis, Entity, Mention
from nlp.labels import Cue, Injury

_INJURIES: tuple[Injury, ...] = get_args(Injury)
_TYPES = (*_INJURIES, "other_finding", *get_args(Cue))
_DETAILS = ("category", "certainty", "change", "acuity", "side", "site", "size_mm")
_COLOURS = {"injury": "#ffd5d0", "magnitude": "#ffeab0", "location": "#d0e6ff", "time": "#d5f2d5", "other": "#e6dcf5"}

LONG_HEADER = ("report", "start", "end", "text", "group", "subtype", *_DETAILS)
WIDE_HEADER = ("report", *_INJURIES, *(f"{name}_words" for name in _TYPES))
HTML_HEAD = (
    '<!doctype html>\n<meta charset="utf-8">\n<title>radobs</title>\n<style>\n'
    "body { font: 16px/1.9 system-ui, sans-serif; max-width: 56rem; margin: 2rem auto; padding: 0 1rem }\n"
    "p { white-space: pre-wrap } mark { padding: .1em .25em; border-radius: .25em }\n"
    "mark[data-label]::after { content: attr(data-label); font-size: .65em; margin-left: .4em; color: #444 }\n"
    + "".join(f".{group} {{ background: {colour} }}\n" for group, colour in _COLOURS.items())
    + ".absent { background: #e8e8e8 }\n</style>\n<p>"
    + " ".join(f'<mark class="{group}">{group.replace("injury", "finding")}</mark>' for group in (*_COLOURS, "absent"))
    + "</p>\n"
)


def write_rows(rows: Iterable[Iterable[object]]) -> None:
    sys.stdout.write(csv_text(rows))


def long_rows(report: str | int, analysis: Analysis) -> Iterator[tuple[object, ...]]:
    mentions = {mention.start: mention for mention in analysis.mentions}
    for entity in analysis.entities:
        details = _details(mentions[entity.start]) if entity.group == "injury" else [None] * len(_DETAILS)
        yield report, entity.start, entity.end, entity.text, entity.group, entity.subtype, *details


def wide_rows(report: str | int, analysis: Analysis) -> Iterator[tuple[object, ...]]:
    if analysis.brain_injuries is None:
        return
    categories = {mention.start: mention.injury or "other_finding" for mention in analysis.mentions}
    words: dict[str, list[str]] = {name: [] for name in _TYPES}
    for entity in analysis.entities:
        words[categories[entity.start] if entity.group == "injury" else entity.subtype].append(entity.text)
    yield report, *(analysis.brain_injuries[name] for name in _INJURIES), *("; ".join(each) for each in words.values())


def html_section(report: str | int, analysis: Analysis) -> str:
    """Every mention is marked; a head report also shows its other entities, and its summary."""
    parts, done = [f"<h2>{escape(str(report))}</h2>\n<p>"], 0
    marked: list[Mention | Entity] = [*analysis.mentions, *(e for e in analysis.entities if e.group != "injury")]
    for each in sorted(marked, key=lambda each: each.start):
        if each.start >= done:
            parts += escape(analysis.text[done : each.start]), _mark(each)
            done = each.end
    parts.append(f"{escape(analysis.text[done:])}</p>\n")
    states = ((name, state) for name, state in (analysis.brain_injuries or {}).items() if state != "not_mentioned")
    if items := "".join(f"<li>{name.replace('_', ' ')}: {state}</li>" for name, state in states):
        parts.append(f"<ul>{items}</ul>\n")
    return "".join(parts)


def _mark(each: Mention | Entity) -> str:
    if isinstance(each, Entity):
        return f'<mark class="{each.group}" title="{each.subtype}">{escape(each.text)}</mark>'
    label = "no new" if each.says_nothing_new else f"{each.certainty} {each.change}".removesuffix(" indeterminate")
    style = "absent" if each.certainty == "absent" else "injury"
    return f'<mark class="{style}" data-label="{label}" title="{escape(each.concept or "")}">{escape(each.text)}</mark>'


def _details(mention: Mention) -> list[object]:
    size = " x ".join(f"{size:g}" for size in mention.size_mm)
    return [mention.injury, mention.certainty, mention.change, mention.acuity, mention.side, mention.site, size]
