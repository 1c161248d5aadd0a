"""The analyser as a spaCy component: `spacy.blank("en").add_pipe("radobs")`."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc, Span

from nlp.analyzer import Analyzer

SPANS = "radobs"


class Component:
    """Sets `doc._.radobs` to the Analysis, and `doc.spans["radobs"]` to the mentions, each with `span._.mention`."""

    def __init__(self, model: Path | None) -> None:
        self._analyzer = Analyzer(model)
        Doc.set_extension("radobs", default=None, force=True)
        Span.set_extension("mention", default=None, force=True)

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], batch_size: int = 64) -> Iterator[Doc]:
        waiting = iter(docs)
        while batch := list(islice(waiting, batch_size)):
            for doc, analysis in zip(batch, self._analyzer.analyze([doc.text for doc in batch]), strict=True):
                doc._.radobs = analysis
                doc.spans[SPANS] = []
                for mention in analysis.mentions:
                    label = mention.concept or "finding"
                    span = doc.char_span(mention.start, mention.end, label, alignment_mode="expand")
                    assert span is not None
                    span._.mention = mention
                    doc.spans[SPANS].append(span)
                yield doc


@Language.factory("radobs", default_config={"model": None})
def make_component(nlp: Language, name: str, model: str | None) -> Component:
    return Component(Path(model) if model else None)
