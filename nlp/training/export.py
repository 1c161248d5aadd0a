"""Write a trained network as an int8 ONNX model."""

import logging
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_dynamic, quantize_static
from tokenizers import Tokenizer

from nlp.layout import read_layout
from nlp.runtime import NETWORK, TOKENIZER
from nlp.training.network import Network
from nlp.windows import windows

_SAMPLES = 300


class _Samples(CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, tokenizer: Tokenizer, texts: Sequence[str]) -> None:
        spread = texts[:: max(1, len(texts) // _SAMPLES)]
        self.ids = (tokenizer.encode(window.text).ids for text in spread for window in windows(read_layout(text)))

    def get_next(self) -> dict[str, NDArray[np.int64]] | None:
        ids = next(self.ids, None)
        return {"ids": np.array([ids], np.int64), "mask": np.ones((1, len(ids)), np.int64)} if ids else None


def export(network: Network, tokenizer: Tokenizer, texts: Sequence[str], folder: Path) -> None:
    """Ranges are fixed from `texts`. Found per batch, they would make a result depend on the reports around it."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, _quietly():
        full, small = Path(scratch, "full.onnx"), Path(scratch, "small.onnx")
        _trace(network, full)
        quantize_dynamic(full, small, op_types_to_quantize=["Gather"])
        quantize_static(
            small,
            folder / NETWORK,
            _Samples(tokenizer, texts),
            op_types_to_quantize=["MatMul"],
            nodes_to_quantize=_encoder_products(small),
            activation_type=QuantType.QUInt8,
            per_channel=True,
            reduce_range=True,  # eight-bit weights overflow on processors without VNNI
            extra_options={"OpTypesToExcludeOutputQuantization": ["MatMul"], "DedicatedQDQPair": True},
        )
    tokenizer.save(str(folder / TOKENIZER), pretty=False)


@contextmanager
def _quietly() -> Iterator[None]:
    """The tracer and the quantiser give advice that is meant for a model's author."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)


def _trace(network: Network, path: Path) -> None:
    mask = torch.tensor([[1] * 9, [1] * 7 + [0] * 2])
    axes = {0: "window", 1: "token"}
    torch.onnx.export(
        network,
        (mask * 5, mask),
        path,
        input_names=["ids", "mask"],
        output_names=["scores", "pointers"],
        dynamic_axes={"ids": axes, "mask": axes, "scores": axes, "pointers": {**axes, 3: "token"}},
        opset_version=17,
        dynamo=False,
    )


def _encoder_products(path: Path) -> list[str]:
    graph = onnx.load(path).graph
    weights = {tensor.name for tensor in graph.initializer}
    return [n.name for n in graph.node if n.op_type == "MatMul" and n.input[1] in weights and "/encoder/" in n.name]
