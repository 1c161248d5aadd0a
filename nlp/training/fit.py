"""The training loop, for either language."""

import random
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.optim import AdamW, Optimizer, SparseAdam

from nlp.torch_runtime import torch_device
from nlp.training import pruning
from nlp.training.batches import Batch, Example, batches
from nlp.training.markup import Passage
from nlp.training.network import Reader

Progress = Callable[[float, str], None]  # the share done, and a remark
Files = Sequence[Sequence[Passage]]

_BATCH_TOKENS = 1400
_WARM_UP = 0.05


@dataclass(frozen=True, kw_only=True)
class Recipe:
    encoder: str
    layers: int | None = None  # the lowest so many of the encoder
    neurons: int | None = None  # how many of each layer's feed-forward neurons survive training
    epochs: int
    learning_rate: float
    device: str = "auto"
    siamese: bool = True
    seed: int = 0


class Objective(nn.Module):
    """A network with its losses. `forward` gives their weighted sum."""

    def __init__(self, network: Reader) -> None:
        super().__init__()
        self.network = network

    def parts(self, batch: Batch) -> dict[str, Tensor]:
        raise NotImplementedError

    def rebalance(self, validation: dict[str, float]) -> None:
        """After each epoch."""


@dataclass(frozen=True, kw_only=True)
class Course:
    """What a language brings to training."""

    objective: Objective
    tokenizer: Tokenizer
    augmented: Callable[[Files, random.Random], Iterable[Passage]]
    examples: Callable[[Passage, Tokenizer], Iterable[Example]]
    masked: float  # share of tagged tokens hidden, so that they are also known by the words around them


def fit(course: Course, files: Files, validation: Sequence[Passage], recipe: Recipe, progress: Progress) -> None:
    def batched(passages: Iterable[Passage]) -> list[Batch]:
        return batches([e for passage in passages for e in course.examples(passage, tokenizer)], _BATCH_TOKENS, rng)

    rng, device = random.Random(recipe.seed), torch_device(recipe.device)
    objective, tokenizer = course.objective.to(device), course.tokenizer
    optimizers = _optimizers(objective, recipe.learning_rate)
    narrow = pruning.schedule(objective.network.encoder, optimizers[0], recipe.neurons)
    unknown = tokenizer.token_to_id("[UNK]") or tokenizer.token_to_id("<unk>") or 0
    held_out = batched(validation)
    for epoch in range(recipe.epochs):
        todo = batched(course.augmented(files, rng))
        objective.train()
        for step, batch in enumerate(todo, 1):
            done = (epoch + step / len(todo)) / recipe.epochs
            batch.ids[(torch.rand(batch.ids.shape) < course.masked) & (batch.tags[0] > 0)] = unknown
            _step(objective, optimizers, batch.to(device), min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP)))
            narrow(done)
            progress(done, "")
        losses = _validate(objective, held_out, device)
        objective.rebalance(losses)
        listed = ", ".join(f"{name} {loss:.3f}" for name, loss in losses.items())
        progress((epoch + 1) / recipe.epochs, f"Epoch {epoch + 1}, validation loss: {listed}")
    objective.cpu().eval()


def _optimizers(objective: Objective, rate: float) -> list[Optimizer]:
    """A dense gradient for the word table would take a quarter of each step on a CPU."""
    table = objective.network.encoder.get_input_embeddings()
    assert isinstance(table, nn.Embedding)
    table.sparse = True
    body = [p for p in objective.network.encoder.parameters() if p is not table.weight]
    fresh = [p for name, p in objective.named_parameters() if not name.startswith("network.encoder.")]
    groups = [{"params": body, "peak": rate}, {"params": fresh, "peak": rate * 8}]
    return [
        AdamW(groups, betas=(0.9, 0.98), weight_decay=0.05, fused=True),
        SparseAdam([{"params": [table.weight], "peak": rate * 3}]),
    ]


def _autocast(device: torch.device) -> torch.autocast:
    """bfloat16 is several times slower than float32 on a CPU that lacks it."""
    native = device.type == "cuda" or torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=native)


def _step(objective: Objective, optimizers: list[Optimizer], batch: Batch, pace: float) -> None:
    with _autocast(batch.ids.device):
        loss = objective(batch)
    loss.backward()
    nn.utils.clip_grad_norm_([p for group in optimizers[0].param_groups for p in group["params"]], 2.0, foreach=True)
    for optimizer in optimizers:
        for group in optimizer.param_groups:
            group["lr"] = group["peak"] * pace
        optimizer.step()
        optimizer.zero_grad()


def _validate(objective: Objective, held_out: list[Batch], device: torch.device) -> dict[str, float]:
    objective.eval()
    total: Counter[str] = Counter()
    with torch.no_grad(), _autocast(device):
        for batch in held_out:
            total.update({name: loss.item() for name, loss in objective.parts(batch.to(device)).items()})
    return {name: value / len(held_out) for name, value in total.items()}
