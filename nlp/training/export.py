"""Write a trained network as an int8 ONNX model."""

import logging
import tempfile
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_dynamic, quantize_static

from nlp.runtime import NETWORK, SHAPE, TOKENIZER
from nlp.training.batches import Example
from nlp.training.fit import Course
from nlp.training.markup import Passage
from nlp.training.network import Reader

_SAMPLES = 300


class _Samples(CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, examples: Iterable[Example]) -> None:
        self.ids = (example.ids for example in examples)

    def get_next(self) -> dict[str, NDArray[np.int64]] | None:
        ids = next(self.ids, None)
        return {"ids": np.array([ids], np.int64), "mask": np.ones((1, len(ids)), np.int64)} if ids else None


def export(course: Course, passages: Sequence[Passage], folder: Path) -> None:
    """Ranges are fixed from `passages`. Found per batch, they would make a result depend on the reports around it."""
    network, tokenizer = course.objective.network, course.tokenizer
    spread = passages[:: max(1, len(passages) // _SAMPLES)]
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, _quietly():
        full, small = Path(scratch, "full.onnx"), Path(scratch, "small.onnx")
        _trace(network, full)
        quantize_dynamic(full, small, op_types_to_quantize=["Gather"])
        quantize_static(
            small,
            folder / NETWORK,
            _Samples(example for passage in spread for example in course.examples(passage, tokenizer)),
            op_types_to_quantize=["MatMul"],
            nodes_to_quantize=_encoder_products(small),
            activation_type=QuantType.QUInt8,
            per_channel=True,
            reduce_range=True,  # eight-bit weights overflow on processors without VNNI
            extra_options={"OpTypesToExcludeOutputQuantization": ["MatMul"], "DedicatedQDQPair": True},
        )
    _spare_residuals(folder / NETWORK)
    tokenizer.save(str(folder / TOKENIZER), pretty=False)
    network.encoder.config.architectures = [type(network).__name__]
    network.encoder.config.to_json_file(folder / SHAPE)


@contextmanager
def _quietly() -> Iterator[None]:
    """The tracer and the quantiser give advice that is meant for a model's author."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)


def _trace(network: Reader, path: Path) -> None:
    mask = torch.tensor([[1] * 9, [1] * 7 + [0] * 2])
    axes = {0: "window", 1: "token"}
    torch.onnx.export(
        network,
        (mask * 5, mask),
        path,
        input_names=["ids", "mask"],
        output_names=list(network.outputs),
        dynamic_axes=dict.fromkeys(("ids", "mask", *network.outputs), axes),
        opset_version=17,
        dynamo=False,
    )


def _encoder_products(path: Path) -> list[str]:
    graph = onnx.load(path).graph
    weights = {tensor.name for tensor in graph.initializer}
    return [n.name for n in graph.node if n.op_type == "MatMul" and n.input[1] in weights and "/encoder/" in n.name]


def _spare_residuals(path: Path) -> None:
    """The quantiser hands a rounded value to everything that uses it, though only a product gains by that."""
    model = onnx.load(path)
    exact = {n.output[0]: n.input[0] for n in model.graph.node if n.op_type == "QuantizeLinear"}
    exact = {n.output[0]: exact[n.input[0]] for n in model.graph.node if n.input and n.input[0] in exact}
    for node in model.graph.node:
        if node.op_type != "MatMul":
            node.input[:] = [exact.get(name, name) for name in node.input]
    onnx.save(model, path)
