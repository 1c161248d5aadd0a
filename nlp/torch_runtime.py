"""Run an int8 ONNX network through torch, so that one set of weights serves the CPU and the GPU."""

import json
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx.numpy_helper import to_array
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel

from nlp.runtime import Ids, ModelError, chosen_device
from nlp.training import network as networks

Arrays = dict[str, NDArray[Any]]


def torch_device(name: str) -> torch.device:
    device = torch.device(chosen_device(name))
    if device.type == "cuda" and not torch.cuda.is_available():
        raise ModelError("the device is set to cuda, but torch finds no GPU")
    return device


class TorchBackend:
    """In half precision on a GPU."""

    batch_tokens = 32_768

    def __init__(self, graph: bytes, shape: bytes, device: str) -> None:
        self._device = torch_device(device)
        config: Any = AutoConfig.for_model(**json.loads(shape))
        encoder = AutoModel.from_config(config, dtype=torch.float32)  # type: ignore[no-untyped-call]
        self.network: networks.Reader = getattr(networks, config.architectures[0])(encoder)
        _load(self.network, onnx.load_from_string(graph).graph)
        self.network.to(self._device).eval()
        self.half = self._device.type == "cuda"

    def __call__(self, ids: Ids, mask: Ids) -> Sequence[NDArray[Any]]:
        """If memory runs out, the batch is halved, and later ones are smaller from the start."""
        try:
            return self._run(ids, mask)
        except torch.OutOfMemoryError:
            if len(ids) == 1:
                raise
        self.batch_tokens = min(self.batch_tokens, ids.size // 2)
        halves = map(self, np.array_split(ids, 2), np.array_split(mask, 2))
        return [np.concatenate(parts) for parts in zip(*halves, strict=True)]

    def _run(self, ids: Ids, mask: Ids) -> list[NDArray[Any]]:
        with torch.inference_mode(), torch.autocast(self._device.type, torch.float16, enabled=self.half):
            outputs = self.network(*(torch.from_numpy(array).to(self._device) for array in (ids, mask)))
            return [(each.float() if each.is_floating_point() else each).cpu().numpy() for each in outputs]


def _load(network: nn.Module, graph: onnx.GraphProto) -> None:
    """The exporter keeps the names of all but the matrices, which are found by the name of the node that uses them."""
    arrays = {tensor.name: to_array(tensor) for tensor in graph.initializer}
    makers = {node.output[0]: node for node in graph.node}
    for node in graph.node:
        if node.op_type == "Identity" and node.input[0] in arrays:  # equal weights are stored once
            arrays[node.output[0]] = arrays[node.input[0]]
    weights = {name: _weight(arrays, name) for name in network.state_dict()}
    for node in graph.node:
        stored = makers[node.input[1]].input[0] if node.op_type == "MatMul" and node.input[1] in makers else ""
        if node.op_type == "MatMul" and (node.input[1] in arrays or stored.endswith("_quantized")):
            path = ".".join(node.name.split("/")[1:-1])
            matrix = _weight(arrays, stored.removesuffix("_quantized") or node.input[1])
            weights[f"{path}.weight"] = None if matrix is None else matrix.T
            if stored:
                step, zero = (arrays[name].item() for name in makers[node.input[0]].input[1:])
                network.get_submodule(path).register_forward_pre_hook(partial(_rounded, step, zero))
    if missing := [name for name, weight in weights.items() if weight is None and ".pooler." not in name]:
        raise ModelError(f"this encoder runs only on the CPU: {missing[0]} cannot be found in its ONNX file")
    network.load_state_dict({k: torch.tensor(v) for k, v in weights.items() if v is not None}, strict=False)


def _weight(arrays: Arrays, name: str) -> NDArray[Any] | None:
    if f"{name}_quantized" not in arrays:
        return arrays.get(name)
    steps = arrays[f"{name}_quantized"].astype(np.float32) - arrays[f"{name}_zero_point"]
    return np.asarray(steps * arrays[f"{name}_scale"])


def _rounded(step: float, zero: int, _module: nn.Module, inputs: tuple[Tensor]) -> Tensor:
    """As the CPU rounds what goes into a matrix, so that both give the same labels."""
    return torch.fake_quantize_per_tensor_affine(inputs[0].float(), step, zero, 0, 255)
