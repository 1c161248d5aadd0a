"""Turn the network's scores for a window into mentions, cues and recommendations."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, TypeVar

import numpy as np

from nlp import heads, sides, sizes
from nlp.analysis import Mention, Span
from nlp.labels import Cue
from nlp.layout import LINE_END, Sentence
from nlp.phrases import noun_phrase
from nlp.recommendations import Advice
from nlp.runtime import Floats, Output
from nlp.windows import Window

T = TypeVar("T")

_LAPSE = 4  # tokens
_SURE_OF_ORGAN = 0.7  # a guessed organ would give a finding a wrong code or site, where "other" gives a generic one
_LONGEST_PLACE = 16  # tokens
_FIRST_COLUMNS = np.array([columns.start for columns in heads.COLUMNS.values()])
_HEAD_OF_COLUMN = np.repeat(np.arange(len(heads.COLUMNS)), [c.stop - c.start for c in heads.COLUMNS.values()])
_MISTAKEN = re.compile(r"\b(?:not|rather than|instead of)\s+$", re.I)  # "9 mm, not 6 mm" corrects; it does not compare
_NAME = re.compile(r"[^\W\d]{2}")


def probabilities(scores: Floats) -> Floats:
    """Each head's softmax, side by side."""
    raised: Floats = np.exp(scores - np.maximum.reduceat(scores, _FIRST_COLUMNS, axis=-1)[..., _HEAD_OF_COLUMN])
    raised /= np.add.reduceat(raised, _FIRST_COLUMNS, axis=-1)[..., _HEAD_OF_COLUMN]
    return raised


class WindowDecoder:
    def __init__(self, report: str, window: Window, output: Output) -> None:
        self.report, self.window, self.output = report, window, output
        self.offsets: list[Span] = output.encoding.offsets
        self.words: list[int | None] = output.encoding.word_ids

    def mentions(self) -> Iterator[Mention]:
        """Not yet linked, and with the network's own confidence."""
        tags = np.exp(self.output.scores[:, heads.COLUMNS["tag"]])
        tags /= tags.sum(1, keepdims=True)
        spans = list(self._tagged(tags))
        if not spans or self.window.sentences[0].section == "advice":
            return
        shares = probabilities(np.stack([self.output.scores[first : last + 1].mean(0) for first, last in spans]))
        best = {name: shares[:, heads.COLUMNS[name]].argmax(1).tolist() for name in heads.ATTRIBUTES}
        sureness = np.maximum.reduceat(shares, _FIRST_COLUMNS, axis=1).tolist()
        earliest = 0
        for row, (first, last) in enumerate(spans):
            values = {name: choices[best[name][row]] for name, choices in heads.ATTRIBUTES.items()}
            sure = dict(zip(heads.COLUMNS, sureness[row], strict=True))
            if sure["organ"] < _SURE_OF_ORGAN:
                values["organ"] = "other"
            real = 1 - float(tags[list(self._word_starts(range(first, last + 1))) or first, heads.OUTSIDE].min())
            mention = self._mention(first, last, earliest, confidence=real * sure["certainty"] * sure["side"], **values)
            earliest = mention.end
            yield mention

    def cues(self) -> Iterator[tuple[Span, Cue]]:
        return self._labelled("cue", heads.CUES)

    def advice(self) -> Iterator[Advice]:
        scores = self.output.scores
        if not scores[1:-1, heads.COLUMNS["advice"]].argmax(1).any():
            return
        tags = probabilities(scores)[:, heads.COLUMNS["advice"]]
        terms = list(self._labelled("term", heads.TERMS))
        for first, last in self._tagged(tags, bridging=_LAPSE):
            span = self._span(first, last)
            sentence = self._sentence(span[0])
            purpose = int(self.output.pointers[first, -1])
            words = list(self._word_starts(range(first, last + 1))) or [first]
            yield Advice(
                span=span,
                modality=heads.MODALITIES[scores[first : last + 1, heads.COLUMNS["modality"]].mean(0).argmax()],
                terms=[(at, term) for at, term in terms if sentence.start <= at[0] < sentence.end],
                purpose=self._span(purpose, purpose)[0] if purpose else None,
                confidence=round(1 - float(tags[words, heads.OUTSIDE].mean()), 5),
            )

    def _labelled(self, head: str, names: Sequence[T | None]) -> Iterator[tuple[Span, T]]:
        best = self.output.scores[:, heads.COLUMNS[head]].argmax(1).tolist()
        for index, run in groupby(self._word_starts(range(1, len(best) - 1)), best.__getitem__):
            if name := names[index]:
                tokens = list(run)
                yield self._span(tokens[0], self._word_end(tokens[-1])), name

    def _word_starts(self, tokens: range | list[int]) -> Iterator[int]:
        first, last = self.window.start - self.window.shift, self.window.end - self.window.shift
        for token in tokens:
            if self.words[token] not in (None, self.words[token - 1]) and first <= self.offsets[token][0] < last:
                yield token

    def _word_end(self, token: int) -> int:
        while self.words[token + 1] == self.words[token] is not None:
            token += 1
        return token

    def _tagged(self, tags: Floats, bridging: int = 0) -> Iterator[Span]:
        """The first and last token of each run of whole words, which may skip so many tokens of its sentence."""
        runs: list[list[int]] = []
        for token in self._word_starts(np.flatnonzero(tags[:, heads.OUTSIDE] < 0.5).tolist()):
            near = runs and token - runs[-1][1] <= 1 + bridging
            if near and bridging:
                near = self._sentence(self._span(token, token)[0]) is self._sentence(self._span(*runs[-1])[0])
            if near and not _two_things(tags[runs[-1][0]], tags[token]):
                runs[-1][1] = self._word_end(token)
            else:
                runs.append([token, self._word_end(token)])
        for first, last in runs:
            words = [token for token in range(first, last + 1) if self._text(token, token).isalnum()]
            if words and _NAME.search(self._text(words[0], words[-1])):
                yield words[0], words[-1]

    def _mention(self, first: int, last: int, earliest: int, **values: Any) -> Mention:
        start, end = self._span(first, last)
        sentence = self._sentence(start)
        place_start, place_end, size, prior, _ = self.output.pointers[first].tolist()
        placed = 0 < place_start <= place_end < min(place_start + _LONGEST_PLACE, len(self.words) - 1)
        values["size_mm"] = self._size(size)
        values["prior_size_mm"] = self._size(prior) if prior != size else ()
        if values["prior_size_mm"] and _MISTAKEN.search(self.window.text, 0, self.offsets[prior][0]):
            values |= {"prior_size_mm": (), "change": "indeterminate"}
        values["place"] = self._text(place_start, self._word_end(place_end)) if placed else None
        words = self.report[sentence.start : sentence.end]
        values["side"] = sides.settle(values["side"], values["place"] or "", words, self.window.text)
        return Mention(
            start=start,
            end=end,
            text=self.report[start:end],
            phrase=noun_phrase(self.report, (start, end), max(sentence.start, earliest)),
            sentence=(sentence.start, sentence.end),
            section=sentence.section,
            **_consistent(values, self.window.text),
        )

    def _sentence(self, offset: int) -> Sentence:
        sentences = self.window.sentences
        return sentences[bisect_right(sentences, offset, key=lambda sentence: sentence.start) - 1]

    def _span(self, first: int, last: int) -> Span:
        return self.offsets[first][0] + self.window.shift, self.offsets[last][1] + self.window.shift

    def _text(self, first: int, last: int) -> str:
        return " ".join(self.window.text[self.offsets[first][0] : self.offsets[last][1]].replace(LINE_END, " ").split())

    def _size(self, token: int) -> tuple[float, ...]:
        return sizes.size_at(self.window.text, self.offsets[token][0]) if token else ()


def _two_things(first: Floats, second: Floats) -> bool:
    """Doubt about where "focal consolidation" begins must not make two mentions of it."""
    return bool(min(first[heads.BEGIN], second[heads.BEGIN]) > 0.85)


def _consistent(values: dict[str, Any], text: str) -> dict[str, Any]:
    """Apply what holds by definition, which separate heads cannot promise."""
    if values["certainty"] == "absent":
        values["significance"] = "insignificant"
        if values["change"] in ("new", "worse"):
            values["change"] = "unchanged"
        elif values["change"] == "improved":
            values["change"] = "resolved"
    elif values["change"] == "resolved":
        values["change"] = "improved"
    if values["certainty"] != "absent" and values["size_mm"] and values["prior_size_mm"]:
        values["change"] = sizes.settle(values["change"], values["size_mm"], values["prior_size_mm"], text)
    if not values["pulmonary_nodular"]:
        values["texture"] = None
    return values
