"""Tying a review to words of the report, and finding them again in another version. No model is asked."""

from collections import defaultdict
from functools import cached_property
from itertools import takewhile

from msgspec.structs import replace

from adapter.digest import digest
from adapter.review.records import Anchor
from nlp.analysis import Analysis, Mention, Span
from nlp.layout import read_layout
from nlp.windows import REFERS_BACK


class Evidence:
    def __init__(self, analysis: Analysis) -> None:
        self._text, self._mentions = analysis.text, analysis.mentions
        self._sentences = read_layout(analysis.text).sentences

    def anchor(self, mention: Mention) -> Anchor:
        key, sentence = self._key(mention.sentence), mention.sentence
        start = len(_squeezed(self._text[sentence[0] : mention.start]))
        words = start, start + len(_squeezed(self._text[mention.start : mention.end]))
        return Anchor(
            key=key if len(self._spans[key]) == 1 else None,
            sentence=sentence,
            words=words,
            phrase=self._within(sentence, mention.phrase) or words,
            place=self._within(sentence, mention.place or ""),
            name=_name(mention),
            mention=replace(mention, text="", phrase="", place=None),
        )

    def relocated(self, anchor: Anchor) -> Anchor | None:
        """In this text, if it has the same sentence in the same context, and only once."""
        spans = self._spans.get(anchor.key or "", set())
        return replace(anchor, sentence=min(spans)) if len(spans) == 1 else None

    def mention(self, anchor: Anchor) -> Mention:
        """As the reviewer left it, with its words."""
        start, end = self._offsets(anchor, anchor.words)
        same = next((each for each in self.claimed(anchor) if _name(each) == anchor.name), None)
        phrase = same.phrase if same else self._words(anchor, anchor.phrase)
        place = same.place if same else self._words(anchor, anchor.place) if anchor.place else None
        found = replace(anchor.mention, start=start, end=end, sentence=anchor.sentence)
        return replace(found, text=self._text[start:end], phrase=phrase, place=place)

    def claimed(self, anchor: Anchor) -> list[Mention]:
        """The model's mentions of those words. In Chinese one word can be said of two places, and is two mentions."""
        start, end = self._offsets(anchor, anchor.words)
        met = [each for each in self._mentions if each.start < end and start < each.end]
        return [each for each in met if _name(each) == anchor.name] or met

    def context(self, sentence: Span) -> tuple[Span | None, Span]:
        """The heading above it, which may give the side; and itself with what continues it: "It has grown."."""
        own = next((each for each in self._sentences if each.start <= sentence[0] < each.end), None)
        later = (each for each in self._sentences if each.start >= sentence[1])
        more = takewhile(lambda each: not each.starts_block and REFERS_BACK.match(self._text, each.start), later)
        heading = own.heading if own and own.heading and own.heading[1] <= sentence[0] else None
        return heading, (sentence[0], max((each.end for each in more), default=sentence[1]))

    @cached_property
    def _spans(self) -> dict[str, set[Span]]:
        """Chinese is cut into sentences by other rules than the layout's, so those of the mentions count too."""
        spans = {each.sentence for each in self._mentions}
        starts = {start for start, _ in spans}
        found = defaultdict[str, set[Span]](set)
        for span in spans | {(each.start, each.end) for each in self._sentences if each.start not in starts}:
            found[self._key(span)].add(span)
        return found

    def _key(self, sentence: Span) -> str:
        section = next((each.section for each in self._sentences if each.start <= sentence[0] < each.end), None)
        spans = filter(None, (sentence, *self.context(sentence)))
        return digest([section, *(self._text[start:end].split() for start, end in spans)])

    def _offsets(self, anchor: Anchor, span: Span) -> Span:
        kept = [at for at in range(*anchor.sentence) if not self._text[at].isspace()]
        return kept[span[0]], kept[span[1] - 1] + 1

    def _words(self, anchor: Anchor, span: Span) -> str:
        return " ".join(self._text[slice(*self._offsets(anchor, span))].split())

    def _within(self, sentence: Span, words: str) -> Span | None:
        wanted = _squeezed(words)
        start = _squeezed(self._text[slice(*sentence)]).find(wanted)
        return (start, start + len(wanted)) if wanted and start >= 0 else None


def _name(mention: Mention) -> str:
    return digest([_squeezed(mention.phrase), _squeezed(mention.place or "")])


def _squeezed(text: str) -> str:
    return "".join(text.split())
