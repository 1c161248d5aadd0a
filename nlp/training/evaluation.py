"""Score a model on labelled passages, task by task, beside the baselines."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec

from nlp.analyzer import Analyzer
from nlp.labels import FINDING_CHANGE, NODULE_CHANGE
from nlp.training import baselines, metrics, outcomes
from nlp.training.markup import Passage
from nlp.training.matching import Pair, pairs

Values = Mapping[str, Any]
MODEL = "radobs"


@dataclass(frozen=True)
class _Task:
    attribute: str
    view: Mapping[Any, str] = field(default_factory=dict)
    applies: Callable[[Values], bool] = lambda _: True
    rivals: Mapping[str, baselines.Baseline] = field(default_factory=dict)

    def scores(self, wanted: Values) -> bool:
        return self.attribute in wanted and not wanted.get("optional") and self.applies(wanted)

    def class_of(self, values: Values) -> str:
        value = values[self.attribute]
        return self.view.get(value) or str(value).lower()


def _nodular(values: Values) -> bool:
    return bool(values.get("pulmonary_nodular"))


_TASKS = {
    "certainty": _Task("certainty"),
    "change": _Task("change", FINDING_CHANGE, rivals={"keywords": baselines.change_keywords}),
    "significance": _Task(
        "significance", applies=lambda values: values.get("certainty") != "absent", rivals={"tf-idf SVM": baselines.svm}
    ),
    "side": _Task("side"),
    "acuity": _Task("acuity"),
    "pulmonary nodular": _Task("pulmonary_nodular"),
    "nodule change": _Task("change", NODULE_CHANGE, _nodular, {"tf-idf logistic": baselines.logistic_regression}),
    "nodule texture": _Task("texture", applies=_nodular),
    "brain injury": _Task("injury"),
}


def evaluate(
    analyzer: Analyzer, passages: Sequence[Passage], corpus: Sequence[Passage]
) -> dict[str, dict[str, metrics.Scores]]:
    """By task, then by system. Attributes are scored on the mentions found; baselines learn from `corpus`."""
    analyses = analyzer.analyze([passage.text for passage in passages])
    paired = [
        (i, pair)
        for i, passage in enumerate(passages)
        if not passage.parts
        for pair in pairs(passage, analyses[i].mentions)
    ]
    tested = {passage.text for passage in passages}
    examples = [(passage, mark) for passage in corpus if passage.text not in tested for mark in passage.mentions]
    results = {"detection": _scored(_detection(paired)), "size": _scored(_sizes(paired))}
    results |= {name: _run(task, paired, examples) for name, task in _TASKS.items()}
    others: dict[str, list[metrics.Outcome]] = {}
    advised = any(passage.recommendations for passage in passages)  # else they may just be unlabelled
    for i, each in enumerate(zip(passages, analyses, strict=True)):
        for task, wanted, found in (
            *(outcomes.of_recommendations(*each) if advised else ()),
            *outcomes.of_triplets(*each),
        ):
            others.setdefault(task, []).append((i, wanted, found))
    results |= {task: _scored(seen) for task, seen in others.items()}
    return {name: systems for name, systems in results.items() if systems}


def _scored(seen: Sequence[metrics.Outcome], system: str = MODEL) -> dict[str, metrics.Scores]:
    return {system: metrics.score(seen)} if seen else {}


def _detection(paired: list[tuple[int, Pair]]) -> list[metrics.Outcome]:
    return [
        (i, "mention" if pair.wanted else "none", "mention" if pair.found else "none")
        for i, pair in paired
        if not (pair.wanted and pair.wanted.values.get("optional"))
    ]


def _sizes(paired: list[tuple[int, Pair]]) -> list[metrics.Outcome]:
    seen = []
    for i, pair in paired:
        if pair.wanted and pair.found and (wanted := pair.wanted.values.get("size_mm")) is not None:
            given = "sized" if not wanted or pair.agrees("size_mm") else "other size"
            seen.append((i, "sized" if wanted else "none", given if pair.found.size_mm else "none"))
    return seen


def _run(task: _Task, paired: list[tuple[int, Pair]], examples: baselines.Labelled) -> dict[str, metrics.Scores]:
    rows = [
        (i, p.passage, p.wanted, p.found) for i, p in paired if p.wanted and p.found and task.scores(p.wanted.values)
    ]
    if not rows:
        return {}
    answers = {MODEL: [task.class_of(msgspec.structs.asdict(found)) for *_, found in rows]}
    examples = [example for example in examples if task.scores(example[1].values)]
    for name, rival in task.rivals.items():
        classes = [task.class_of(mark.values) for _, mark in examples]
        answers[name] = rival(examples, classes, [(passage, mark) for _, passage, mark, _ in rows])
    wanted = [(i, task.class_of(mark.values)) for i, _, mark, _ in rows]
    return {
        name: metrics.score([(*truth, answer) for truth, answer in zip(wanted, given, strict=True)])
        for name, given in answers.items()
    }
