"""From labelled files to a model folder."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from shutil import copytree

import msgspec
from sklearn.linear_model import LogisticRegression

from nlp.analyzer import Analyzer
from nlp.calibration import Calibration, evidence
from nlp.runtime import CALIBRATION
from nlp.training import markup
from nlp.training.export import export
from nlp.training.fit import Progress, Recipe, fit
from nlp.training.markup import Passage
from nlp.training.matching import pairs

_FEWEST_PASSAGES = 50


def build(paths: Sequence[Path], folder: Path, recipe: Recipe, progress: Progress) -> None:
    """A model that is already in the folder is replaced only by a finished one."""
    files = [markup.read([path]) for path in paths]
    validation = [passage for passages in files for passage in passages if passage.is_held_out]
    training = [[passage for passage in passages if not passage.is_held_out] for passages in files]
    if sum(map(len, training)) < _FEWEST_PASSAGES or not validation:
        raise ValueError(f"{sum(map(len, files))} passages are too few to train on and to hold some out")
    folder.mkdir(parents=True, exist_ok=True)
    network, tokenizer = fit(training, validation, recipe, progress)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name, "model")
        export(network, tokenizer, [passage.text for passages in training for passage in passages], scratch)
        calibrate(scratch, validation)
        copytree(scratch, folder, dirs_exist_ok=True)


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
