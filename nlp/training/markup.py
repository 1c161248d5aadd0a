"""Read passages labelled inline, as docs/labels.md says. `python -m nlp.training.markup FILE...` checks files."""

import re
import sys
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

from nlp import labels
from nlp.analysis import Span
from nlp.sizes import first_number, size_at

_MARK = re.compile(r"\[((?:\\.|[^\[\]{}\\])*)\]|\{((?:\\.|[^\[\]{}\\])*)\}|((?:\\.|[^\[\]{}|\\])+)|(.)")
_BAR = re.compile(r"(?<!\\)\|")
_CHOICES = {
    "organ": labels.Organ,
    "certainty": labels.Certainty,
    "change": labels.Change,
    "side": labels.Side,
    "acuity": labels.Acuity,
    "texture": labels.Texture,
    "injury": labels.Injury,
}
_FLAGS: dict[str, tuple[str, str | bool]] = {
    **{value: (name, value) for name, values in _CHOICES.items() for value in get_args(values)},
    "sig": ("significance", "significant"),
    "insig": ("significance", "insignificant"),
    "unclear": ("significance", "indeterminate"),
    "nodular": ("pulmonary_nodular", True),
}
_PARTS = {part[0].upper(): part for part in get_args(labels.Part)}
_UNFLAGGED = {"change": "indeterminate", "side": None, "acuity": None, "texture": None, "injury": None}


class MarkupError(ValueError):
    """Labelled text that does not follow the format."""


@dataclass(frozen=True)
class Mark:
    """Labelled words. `links` are the spans that its `key=value` parts repeat."""

    span: Span
    values: dict[str, Any]
    links: dict[str, Span] = field(default_factory=dict)


@dataclass(frozen=True)
class Passage:
    text: str
    mentions: list[Mark]
    cues: list[Mark] = field(default_factory=list)
    recommendations: list[Mark] = field(default_factory=list)
    parts: list[Mark] = field(default_factory=list)  # of the triplets of a Chinese report

    @property
    def is_held_out(self) -> bool:
        """From training: one in thirty, and the same ones as the corpus grows."""
        return zlib.crc32(self.text.encode()) % 30 == 0


def read(paths: Iterable[Path]) -> list[Passage]:
    """The passages of these files, or one error that lists every bad line."""
    passages, problems = [], []
    for path in paths:
        for number, line in lines(path):
            try:
                passages.append(parse(line))
            except MarkupError as error:
                problems.append(f"{path}:{number}: {error}")
    if problems:
        raise MarkupError("\n".join(problems))
    return passages


def lines(path: Path) -> list[tuple[int, str]]:
    try:
        numbered = enumerate(path.read_text("utf-8-sig").split("\n"), 1)
    except UnicodeDecodeError:
        raise MarkupError(f"{path} is not UTF-8: save it as that") from None
    return [(number, line) for number, line in numbered if line.strip() and not line.startswith("#")]


def parse(line: str) -> Passage:
    text, marked = "", []
    for match in _MARK.finditer(line):
        square, curly, plain, stray = match.groups()
        if stray:
            raise MarkupError(f"stray or nested {stray!r} at column {match.start() + 1}")
        words, *parts = [_unescape(part) for part in _BAR.split(plain or square or curly or "")]
        if not plain:
            if not parts or not words or words != words.strip():
                raise MarkupError(f"{match[0]} needs its words, with no space around them, then '|' and its flags")
            marked.append((square is not None, (len(text), len(text) + len(words)), parts[0].split(), parts[1:]))
        text += words
    passage = Passage(text, [])
    for is_mention, span, flags, pairs in marked:
        if is_mention and flags[:1] and flags[0] in _PARTS:
            passage.parts.append(Mark(span, {"part": _PARTS[_one_of(flags + pairs, tuple(_PARTS))]}))
        elif is_mention:
            links = _links(text, span, pairs, ("at", "size", "was"))
            size = size_at(text, first_number(text, links["size"])[0]) if "size" in links else ()
            passage.mentions.append(Mark(span, _attributes(flags) | {"size_mm": size}, links))
        elif flags[:1] == ["recommend"]:
            modality = _one_of(flags[1:], get_args(labels.Modality)) if flags[1:] else None
            links = _links(text, span, pairs, ("when", "if", "for"))
            passage.recommendations.append(Mark(span, {"modality": modality}, links))
        else:
            passage.cues.append(Mark(span, {"cue": _one_of(flags + pairs, get_args(labels.Cue))}))
    for mark in passage.recommendations:
        if purpose := mark.links.pop("for", None):
            mark.links.update(_purpose(passage, mark.span, text[slice(*purpose)].lower()))
    return passage


def _purpose(passage: Passage, span: Span, words: str) -> dict[str, Span]:
    """The nearest mention with these words. The recommendation itself may repeat them."""
    names = {mark.span: passage.text[slice(*mark.span)].lower() for mark in passage.mentions}
    named = [at for at, name in names.items() if name == words] or [
        at for at, name in names.items() if name in words or words in name
    ]
    return {"for": min(named, key=lambda at: _distance(passage.text, span, at))} if named else {}


def _unescape(text: str) -> str:
    return re.sub(r"\\(.)", lambda match: "\n" if match[1] == "n" else match[1], text)


def _one_of(flags: list[str], allowed: tuple[str, ...]) -> str:
    if len(flags) != 1 or flags[0] not in allowed:
        raise MarkupError(f"{' '.join(flags)!r} is not one of {', '.join(allowed)}")
    return flags[0]


def _attributes(flags: list[str]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for flag in flags:
        if flag not in _FLAGS:
            raise MarkupError(f"unknown flag {flag!r}")
        name, value = _FLAGS[flag]
        if name in values:
            raise MarkupError(f"two values for {name} in {' '.join(flags)!r}")
        values[name] = value
    if values.get("certainty") == "absent":
        values["significance"] = "insignificant"
    elif values.get("change") == "resolved":
        raise MarkupError(f"a resolved finding is absent: {' '.join(flags)!r}")
    if missing := [name for name in ("organ", "certainty", "significance") if name not in values]:
        raise MarkupError(f"no {missing[0]} in {' '.join(flags)!r}")
    return {**_UNFLAGGED, "pulmonary_nodular": False, **values}


def _links(text: str, span: Span, pairs: list[str], keys: tuple[str, ...]) -> dict[str, Span]:
    links = {}
    for pair in pairs:
        key, _, words = pair.partition("=")
        _one_of([key], keys)
        pattern = rf"(?<![^\W\d])(?<!\d)(?<!\d[.,](?=\d)){re.escape(words)}(?![^\W\d])"
        found = [match.span() for match in re.finditer(pattern, text, re.IGNORECASE)] if words else []
        if not found:
            raise MarkupError(f"{pair!r} does not repeat whole words of the passage")
        links[key] = min(found, key=lambda other: _distance(text, span, other))
    return links


def _distance(text: str, one: Span, other: Span) -> tuple[int, int]:
    """Words in the same sentence are nearer than any in the next."""
    between = text[min(one[1], other[1]) : max(one[0], other[0])]
    return len(re.findall(r"\.\s|\n", between)), len(between)


if __name__ == "__main__":
    try:
        checked = read(map(Path, sys.argv[1:]))
    except MarkupError as problem:
        sys.exit(str(problem))
    sys.stdout.write(f"{len(checked)} passages, {sum(len(p.mentions + p.parts) for p in checked)} marks\n")
