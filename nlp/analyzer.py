"""Reports in, analyses out."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from nlp import brain, injuries, language, limbs, organs, recommendations, vocabulary
from nlp.analysis import Analysis, Mention
from nlp.calibration import Calibration
from nlp.context import in_context
from nlp.decoding import WindowDecoder
from nlp.interpretation import linked, with_mentions
from nlp.layout import read_layout
from nlp.runtime import CHINESE, NETWORK, SHIPPED, ModelError, Runtime, chosen_device, digest, read_folder
from nlp.windows import Window, windows

if TYPE_CHECKING:
    from nlp.chinese.tagger import Tagger

__all__ = ["Analyzer", "ModelError"]

_LIKELY = 0.5  # words that the vocabulary lacks are no mention unless they are more likely right than wrong
_ALWAYS_NODULAR = ("pulmonary_nodule", "nodular_opacity", "lung_mass", "lung_granuloma", "consolidation")
_KNOWN = {
    "There is no evidence of pneumothorax.": [("pneumothorax", "absent", None)],
    "No pleural effusion, but a small left pneumothorax.": [
        ("pleural effusion", "absent", None),
        ("pneumothorax", "present", "left"),
    ],
    "Right lower lobe pneumonia cannot be excluded.": [("pneumonia", "possible", "right")],
    "INDICATION: Concern for pneumonia.\nIMPRESSION: The lungs are clear.": [],
}


@dataclass
class _Reading:
    text: str
    language: str
    windows: list[Window]
    decoders: list[WindowDecoder] = field(default_factory=list)


class Analyzer:
    """Loads the shipped models, or those that `radobs train` wrote to `folder`. Each language falls back alone."""

    def __init__(self, folder: Path | None = None, threads: int | None = None, device: str = "cpu") -> None:
        folder, self._threads, self._device = folder or SHIPPED, threads, chosen_device(device)
        has_chinese = (folder / CHINESE).is_dir()
        self._chinese_folder = (folder if has_chinese else SHIPPED) / CHINESE
        english = SHIPPED if has_chinese and not (folder / NETWORK).exists() else folder
        self._runtime = Runtime(english, threads, self._device)
        self.calibration = msgspec.json.decode(self._runtime.calibration, type=Calibration)
        self.version = _content_hash(self._runtime.digest + digest(read_folder(self._chinese_folder)))

    def analyze(self, texts: Sequence[str], procedures: Sequence[str] | None = None) -> list[Analysis]:
        """A procedure name, such as "CT head", helps to recognise a head report, and gives a limb's side."""
        readings = [self._reading(text) for text in texts]
        owned = [(reading, window) for reading in readings for window in reading.windows]
        for index, output in self._runtime.run([window.text for _, window in owned]):
            reading, window = owned[index]
            reading.decoders.append(WindowDecoder(reading.text, window, output))
        chinese = self._chinese([reading.text for reading in readings if reading.language == "zh"])
        return [
            next(chinese) if reading.language == "zh" else self._analysis(reading, procedure)
            for reading, procedure in zip(readings, procedures or [""] * len(texts), strict=True)
        ]

    def check(self) -> None:
        """A broken install can turn negatives into positives without any error."""
        for analysis, wanted in zip(self.analyze(list(_KNOWN)), _KNOWN.values(), strict=True):
            if (got := [(m.text, m.certainty, m.side) for m in analysis.mentions]) != wanted:
                raise ModelError(f"the model misreads the test sentence {analysis.text!r} as {got}; reinstall it")

    @cached_property
    def _tagger(self) -> "Tagger":
        """Loaded and checked with the first Chinese report, as most sites have none."""
        from nlp.chinese.tagger import Tagger

        tagger = Tagger(self._chinese_folder, self._threads, self._device)
        tagger.check()
        return tagger

    def _chinese(self, texts: list[str]) -> Iterator[Analysis]:
        from nlp.chinese.interpretation import interpreted

        for text, triplets in zip(texts, self._tagger.triplets(texts), strict=True):
            analysis = Analysis(text=text, language="zh", model=self.version, triplets=triplets)
            yield interpreted(analysis, vocabulary.shipped())

    def _reading(self, text: str) -> _Reading:
        code = language.detect(text)
        return _Reading(text, code, list(windows(read_layout(text), self._runtime.count)) if code == "en" else [])

    def _analysis(self, reading: _Reading, procedure: str) -> Analysis:
        decoders = sorted(reading.decoders, key=lambda decoder: decoder.window.start)
        text, words = reading.text, vocabulary.shipped()
        read = [mention for decoder in decoders for mention in decoder.mentions()]
        whole = f"{procedure} {text}"
        mentions = linked(organs.borne_out(whole, brain.placed(whole, read)), words)
        calibrated = (replace(mention, confidence=self.calibration.confidence(mention)) for mention in mentions)
        found = in_context(text, [each for each in calibrated if each.concept or each.confidence >= _LIKELY])
        found = limbs.with_study_side(procedure, text, found)
        settled = zip(found, injuries.categories(text, found, words), strict=True)
        mentions = linked([replace(m, injury=injury, pulmonary_nodular=_is_nodular(m)) for m, injury in settled], words)
        advice = recommendations.completed(text, [each for decoder in decoders for each in decoder.advice()], mentions)
        analysis = Analysis(text=text, language=reading.language, model=self.version, recommendations=advice)
        if decoders and brain.is_head_report(procedure, (window.text for window in reading.windows), mentions):
            cues = tuple(brain.cue_entity(text, *cue) for decoder in decoders for cue in decoder.cues())
            analysis = replace(analysis, entities=cues, brain_injuries={})
        return with_mentions(analysis, mentions, words)


def _is_nodular(mention: Mention) -> bool:
    return mention.pulmonary_nodular or mention.concept in _ALWAYS_NODULAR


def _content_hash(weights: bytes) -> str:
    """The rules and the vocabulary shape an analysis as much as the weights do."""
    whole, package = hashlib.sha256(weights), Path(__file__).parent
    for path in sorted([*package.glob("*.py"), *package.glob("vocabulary/*.*"), *package.glob("chinese/*.*")]):
        whole.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return whole.hexdigest()[:16]
