"""Run a model folder's network over texts, in batches, on ONNX Runtime."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

NETWORK, TOKENIZER, CALIBRATION = FILES = "network.onnx", "tokenizer.json", "calibration.json"
SHIPPED = Path(__file__).with_name("weights")
_BATCH_TOKENS = 512  # larger batches fall out of the processor's cache
_SLOWER_FUSED = ["SkipLayerNormFusion"]  # six times the cost of the two steps that it replaces

Floats = NDArray[np.float32]


class ModelError(Exception):
    """The model cannot be loaded, or cannot be trusted."""


@dataclass(frozen=True, slots=True)
class Output:
    encoding: Encoding
    scores: Floats  # [token, column]
    pointers: NDArray[np.intp]  # [token, pointer]: the token pointed at


class Runtime:
    def __init__(self, folder: Path, threads: int | None = None) -> None:
        if missing := [name for name in FILES if not (folder / name).is_file()]:
            raise ModelError(f"{folder} is not a model folder: it has no {missing[0]}")
        network, tokenizer, calibration = ((folder / name).read_bytes() for name in FILES)
        self.digest = hashlib.sha256(network + tokenizer + calibration).digest()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads or _cores()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = onnxruntime.InferenceSession(
                network, options, providers=["CPUExecutionProvider"], disabled_optimizers=_SLOWER_FUSED
            )
            self._tokenizer = Tokenizer.from_buffer(tokenizer)
        except Exception as error:  # neither library has a base class for its errors
            raise ModelError(f"the model in {folder} is damaged: {error}") from error

    def count(self, text: str) -> int:
        return len(self._tokenizer.encode(text))

    def run(self, texts: Sequence[str]) -> Iterator[tuple[int, Output]]:
        """Each text's index and output, in no particular order."""
        encodings = [self._tokenizer.encode(text) for text in texts]
        for batch in _batches([len(encoding) for encoding in encodings]):
            ids = np.zeros((len(batch), len(encodings[batch[-1]])), np.int64)
            mask = np.zeros_like(ids)
            for row, index in enumerate(batch):
                ids[row, : len(encodings[index])] = encodings[index].ids
                mask[row, : len(encodings[index])] = 1
            scores, pointers = self._session.run(None, {"ids": ids, "mask": mask})
            targets = pointers.argmax(-1)
            for row, index in enumerate(batch):
                length = len(encodings[index])
                yield index, Output(encodings[index], scores[row, :length], targets[row, :length])


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _batches(lengths: list[int]) -> Iterator[list[int]]:
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[index] > _BATCH_TOKENS:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch
