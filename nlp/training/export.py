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
from onnx.utils import Extractor
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_dynamic, quantize_static
from torch import nn

from nlp.runtime import NETWORK, SHAPE, TOKENIZER
from nlp.training.batches import Example
from nlp.training.fit import Course
from nlp.training.markup import Passage
from nlp.training.network import Reader

_SAMPLES = 300
_BOUND = 5.0
_EXACT = "scores"  # the one matrix that is not rounded


class _Samples(CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, examples: Iterable[Example]) -> None:
        self.ids = (example.ids for example in examples)

    def get_next(self) -> dict[str, NDArray[np.int64]] | None:
        ids = next(self.ids, None)
        return {"ids": np.array([ids], np.int64), "mask": np.ones((1, len(ids)), np.int64)} if ids else None


def bound_inputs(network: Reader) -> None:
    """Call before training. A few huge activations would otherwise leave eight bits too coarse for all the others."""
    for name, module in network.named_modules():
        if isinstance(module, nn.Linear) and name != _EXACT:
            module.register_forward_pre_hook(lambda _module, inputs: nn.functional.hardtanh(inputs[0], -_BOUND, _BOUND))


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
            nodes_to_quantize=_products(small),
            activation_type=QuantType.QUInt8,
            per_channel=True,
            reduce_range=True,  # eight-bit weights overflow on processors without VNNI
            extra_options={"OpTypesToExcludeOutputQuantization": ["MatMul"], "DedicatedQDQPair": True},
        )
    _drop_clips(folder / NETWORK)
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


def _products(path: Path) -> list[str]:
    graph = onnx.load(path).graph
    weights = {tensor.name for tensor in graph.initializer}
    return [n.name for n in graph.node if n.op_type == "MatMul" and n.input[1] in weights and _EXACT not in n.name]


def _drop_clips(path: Path) -> None:
    """Rounding to eight bits stops at the same bounds by itself."""
    model = onnx.load(path)
    nodes = model.graph.node
    rounded = {node.input[0] for node in nodes if node.op_type == "QuantizeLinear"}
    clips = {node.output[0]: node.input[0] for node in nodes if node.op_type == "Clip" and node.output[0] in rounded}
    for node in nodes:
        node.input[:] = [clips.get(name, name) for name in node.input]
    names = [[value.name for value in values] for values in (model.graph.input, model.graph.output)]
    onnx.save(Extractor(onnx.shape_inference.infer_shapes(model)).extract_model(*names), path)
