"""Run a model folder's network over texts, in batches: on ONNX Runtime, or through torch on a GPU."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from ctypes.util import find_library
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

NETWORK, TOKENIZER, SHAPE, CALIBRATION = FILES = "network.onnx", "tokenizer.json", "encoder.json", "calibration.json"
SHIPPED = Path(__file__).with_name("weights")
CHINESE = "zh"  # the Chinese model's own folder, inside a model folder
_SLOWER_FUSED = ["SkipLayerNormFusion"]  # six times the cost of the two steps that it replaces

Floats = NDArray[np.float32]
Ids = NDArray[np.int64]


class ModelError(Exception):
    """The model cannot be loaded, or cannot be trusted."""


@dataclass(frozen=True, slots=True)
class Output:
    encoding: Encoding
    scores: Floats  # [token, column]
    pointers: Ids = field(default_factory=lambda: np.zeros(0, np.int64))  # [token, pointer]: the token pointed at


class Backend(Protocol):
    batch_tokens: int

    def __call__(self, ids: Ids, mask: Ids) -> Sequence[NDArray[Any]]: ...


class _Onnx:
    batch_tokens = 512  # larger batches fall out of the processor's cache

    def __init__(self, network: bytes, threads: int | None) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads or _cores()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(
            network, options, providers=["CPUExecutionProvider"], disabled_optimizers=_SLOWER_FUSED
        )

    def __call__(self, ids: Ids, mask: Ids) -> Sequence[NDArray[Any]]:
        outputs: Sequence[NDArray[Any]] = self._session.run(None, {"ids": ids, "mask": mask})
        return outputs


def read_folder(folder: Path) -> dict[str, bytes]:
    if missing := [name for name in FILES if not (folder / name).is_file()]:
        raise ModelError(f"{folder} is not a model folder: it has no {missing[0]}")
    return {name: (folder / name).read_bytes() for name in FILES}


def digest(files: dict[str, bytes]) -> bytes:
    return b"".join(hashlib.sha256(content).digest() for content in files.values())


def chosen_device(name: str) -> str:
    """Importing torch takes seconds, so "auto" first looks for a driver."""
    if name != "auto":
        return name
    if not (find_library("cuda") and find_spec("torch")):
        return "cpu"
    import torch

    return "cuda" if torch.cuda.is_available() else "cpu"


class Runtime:
    """Any device but "cpu" is torch's name for one: "cuda", "cuda:1", or "cpu:0" to try that path with no GPU."""

    def __init__(self, folder: Path, threads: int | None = None, device: str = "cpu") -> None:
        files = read_folder(folder)
        self.digest, self.calibration = digest(files), files[CALIBRATION]
        try:
            self.backend: Backend = _Onnx(files[NETWORK], threads) if device == "cpu" else _torch(files, device)
            self._tokenizer = Tokenizer.from_buffer(files[TOKENIZER])
        except ModelError:
            raise
        except Exception as error:  # these libraries have no base class for their errors
            raise ModelError(f"the model in {folder} is damaged: {error}") from error

    def count(self, text: str) -> int:
        return len(self._tokenizer.encode(text))

    def run(self, texts: Sequence[str]) -> Iterator[tuple[int, Output]]:
        """Each text's index and output, in no particular order."""
        encodings = [self._tokenizer.encode(text) for text in texts]
        lengths = [len(encoding) for encoding in encodings]
        for batch in self._batches(lengths):
            ids = np.zeros((len(batch), lengths[batch[-1]]), np.int64)
            mask = np.zeros_like(ids)
            for row, index in enumerate(batch):
                ids[row, : lengths[index]] = encodings[index].ids
                mask[row, : lengths[index]] = 1
            outputs = self.backend(ids, mask)
            for row, index in enumerate(batch):
                yield index, Output(encodings[index], *(output[row, : lengths[index]] for output in outputs))

    def _batches(self, lengths: list[int]) -> Iterator[list[int]]:
        batch: list[int] = []
        for index in sorted(range(len(lengths)), key=lengths.__getitem__):
            if batch and (len(batch) + 1) * lengths[index] > self.backend.batch_tokens:
                yield batch
                batch = []
            batch.append(index)
        if batch:
            yield batch


def _torch(files: dict[str, bytes], device: str) -> Backend:
    try:
        from nlp.torch_runtime import TorchBackend
    except ModuleNotFoundError as error:
        raise ModelError(f"{device} needs {error.name}: in the radobs folder, run pip install '.[gpu]'") from None
    return TorchBackend(files[NETWORK], files[SHAPE], device)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
