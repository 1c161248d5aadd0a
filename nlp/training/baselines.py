"""The published baselines. Each is given a labelled mention and its sentence, and says only the class."""

import re
from collections.abc import Callable, Sequence

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from nlp.training.markup import Mark, Passage

Labelled = Sequence[tuple[Passage, Mark]]
Baseline = Callable[[Labelled, Sequence[str], Labelled], list[str]]  # examples, their classes, the mentions to class

_KEYWORDS = (
    (r"\b(?:no|not|without)\b.*\b(?:new|increas|develop|progress|more|change)", "unchanged"),
    (r"\b(?:stable|unchanged|remain|persist)", "unchanged"),
    (r"\b(?:new|increas|develop|progress|more\b)", "new_or_worse"),
    (r"\b(?:improv|decreas)", "improved"),
)


def change_keywords(_examples: Labelled, _classes: Sequence[str], mentions: Labelled) -> list[str]:
    """After Hassanpour et al."""
    return [
        next((change for pattern, change in _KEYWORDS if re.search(pattern, sentence)), "indeterminate")
        for sentence in _sentences(mentions)
    ]


def svm(examples: Labelled, classes: Sequence[str], mentions: Labelled) -> list[str]:
    return _on_tfidf(LinearSVC(), examples, classes, mentions)


def logistic_regression(examples: Labelled, classes: Sequence[str], mentions: Labelled) -> list[str]:
    return _on_tfidf(LogisticRegression(C=20, max_iter=300), examples, classes, mentions)


def _on_tfidf(classifier: object, examples: Labelled, classes: Sequence[str], mentions: Labelled) -> list[str]:
    model = make_pipeline(TfidfVectorizer(ngram_range=(1, 3), min_df=2, sublinear_tf=True), classifier)
    return [str(name) for name in model.fit(_with_names(examples), classes).predict(_with_names(mentions))]


def _sentences(mentions: Labelled) -> list[str]:
    return [
        (re.split(r"\.\s|\n", passage.text[:start])[-1] + re.split(r"\.\s|\n", passage.text[start:])[0]).lower()
        for passage, mark in mentions
        for start in [mark.span[0]]
    ]


def _with_names(mentions: Labelled) -> list[str]:
    """The mention's own words count apart from those of its sentence."""
    names = (" ".join(f"named_{word}" for word in p.text[slice(*mark.span)].split()) for p, mark in mentions)
    return [f"{name} {sentence}" for name, sentence in zip(names, _sentences(mentions), strict=True)]
