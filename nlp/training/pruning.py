"""Narrow an encoder's feed-forward layers while it learns, since they are most of what reading a report costs."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import Optimizer
from transformers import PreTrainedModel

_FROM, _UNTIL = 0.06, 0.4  # shares of the training
_STEP = 64


def schedule(encoder: PreTrainedModel, optimizer: Optimizer, neurons: int | None) -> Callable[[float], None]:
    """What to call after each step, with the share of the training that is done."""
    if neurons is None:
        return lambda _done: None
    layers: Any = getattr(getattr(encoder, "encoder", None), "layer", None)
    if layers is None or not hasattr(layers[0], "intermediate"):
        raise ValueError("only an encoder that is built like BERT can be narrowed")
    config = encoder.config
    surplus = max(0, config.intermediate_size - neurons)

    def narrow(done: float) -> None:
        left = (1 - min(1, max(0, (done - _FROM) / (_UNTIL - _FROM)))) ** 2  # fast at first, while much is idle
        width = neurons + -(-int(surplus * left) // _STEP) * _STEP
        if width < config.intermediate_size:
            config.intermediate_size = width
            for layer in layers:
                _keep(width, layer.intermediate.dense, layer.output.dense, optimizer)

    return narrow


def _keep(width: int, widening: nn.Linear, narrowing: nn.Linear, optimizer: Optimizer) -> None:
    """Adam's squared gradients estimate how much the loss would rise without each weight."""
    worth = (narrowing.weight.data**2 * optimizer.state[narrowing.weight]["exp_avg_sq"]).sum(0)
    kept = worth.topk(width).indices.sort().values
    for module, name, axis in ((widening, "weight", 0), (widening, "bias", 0), (narrowing, "weight", 1)):
        old = getattr(module, name)
        new = nn.Parameter(old.data.index_select(axis, kept))
        setattr(module, name, new)
        optimizer.state[new] = {key: _cut(value, axis, kept) for key, value in optimizer.state.pop(old).items()}
        for group in optimizer.param_groups:
            group["params"] = [new if each is old else each for each in group["params"]]
    widening.out_features = narrowing.in_features = width


def _cut(moment: Tensor, axis: int, kept: Tensor) -> Tensor:
    return torch.index_select(moment, axis, kept) if moment.dim() else moment
