"""From labelled files to a model folder."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from shutil import copytree

import msgspec
import torch
from sklearn.linear_model import LogisticRegression

from nlp.analyzer import Analyzer
from nlp.calibration import Calibration, evidence
from nlp.chinese.tags import Transitions
from nlp.runtime import CALIBRATION, CHINESE
from nlp.training import chinese_encoder, chinese_examples, encoder, examples, markup
from nlp.training.crf import CrfObjective
from nlp.training.export import bound_inputs, export
from nlp.training.fit import Course, Progress, Recipe, fit
from nlp.training.losses import FindingsObjective
from nlp.training.markup import Passage
from nlp.training.matching import pairs
from nlp.training.network import CharacterNetwork, Network

RECIPES = {
    "en": Recipe(encoder="sentence-transformers/all-MiniLM-L6-v2", neurons=640, epochs=12, learning_rate=5e-4),
    "zh": Recipe(encoder="google-bert/bert-base-chinese", layers=4, epochs=40, learning_rate=7e-4),
}
_FEWEST_PASSAGES = 50


def build(paths: Sequence[Path], folder: Path, language: str, recipe: Recipe, progress: Progress) -> None:
    """A model that is already in the folder is replaced only by a finished one."""
    files = [markup.read([path]) for path in paths]
    for path, passages in zip(paths, files, strict=True):
        if any(passage.mentions if language == "zh" else passage.parts for passage in passages):
            raise ValueError(f"{path} is not labelled for the language {language}: see --language")
    validation = [passage for passages in files for passage in passages if passage.is_held_out]
    training = [[passage for passage in passages if not passage.is_held_out] for passages in files]
    everything = [passage for passages in training for passage in passages]
    if len(everything) < _FEWEST_PASSAGES or not validation:
        raise ValueError(f"{sum(map(len, files))} passages are too few to train on and to hold some out")
    folder.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(recipe.seed)
    course = (_chinese if language == "zh" else _english)(recipe, [passage.text for passage in everything])
    bound_inputs(course.objective.network)
    fit(course, training, validation, recipe, progress)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name, "model")
        export(course, everything, scratch)
        if isinstance(course.objective, CrfObjective):
            (scratch / CALIBRATION).write_bytes(msgspec.json.encode(Transitions(course.objective.transitions.tolist())))
        else:
            calibrate(scratch, validation)
        copytree(scratch, folder / CHINESE if language == "zh" else folder, dirs_exist_ok=True)


def _english(recipe: Recipe, texts: Sequence[str]) -> Course:
    base, tokenizer = encoder.load(recipe.encoder, recipe.layers, texts)
    return Course(
        objective=FindingsObjective(Network(base), siamese=recipe.siamese),
        tokenizer=tokenizer,
        augmented=examples.augmented,
        examples=examples.examples,
        masked=0.06,
    )


def _chinese(recipe: Recipe, texts: Sequence[str]) -> Course:
    base, tokenizer = chinese_encoder.load(recipe.encoder, recipe.layers, texts)
    return Course(
        objective=CrfObjective(CharacterNetwork(base)),
        tokenizer=tokenizer,
        augmented=chinese_examples.augmented,
        examples=chinese_examples.examples,
        masked=0.08,
    )


def calibrate(folder: Path, passages: Sequence[Passage]) -> None:
    """Fit the confidence to how often the int8 model is right on passages that it has not seen."""
    (folder / CALIBRATION).write_bytes(msgspec.json.encode(Calibration()))
    analyses = Analyzer(folder).analyze([passage.text for passage in passages])
    seen = [
        (evidence(pair.found), pair.agrees("certainty", "side"))
        for passage, analysis in zip(passages, analyses, strict=True)
        for pair in pairs(passage, analysis.mentions)
        if pair.found
    ]
    if len({right for _, right in seen}) == 2:
        curve = LogisticRegression().fit(*zip(*seen, strict=True))
        slope, unlinked = curve.coef_[0].tolist()
        fitted = Calibration(slope=slope, unlinked=unlinked, intercept=float(curve.intercept_[0]))
        (folder / CALIBRATION).write_bytes(msgspec.json.encode(fitted))
