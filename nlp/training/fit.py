"""Fine-tune the network."""

import random
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from tokenizers import Tokenizer
from torch import nn
from torch.optim import AdamW, Optimizer, SparseAdam

from nlp.training import encoder
from nlp.training.examples import Batch, augmented, batches, examples
from nlp.training.losses import Objective
from nlp.training.markup import Passage
from nlp.training.network import Network

Progress = Callable[[float, str], None]  # the share done, and a remark

_BATCH_TOKENS = 1400
_WARM_UP = 0.05
_MASKED = 0.06  # share of mentions' words hidden, so that a finding is also known by the words around it


@dataclass(frozen=True, kw_only=True)
class Recipe:
    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    layers: int | None = None  # the lowest so many of the encoder
    epochs: int = 13
    learning_rate: float = 5e-4
    device: str = "auto"
    siamese: bool = True
    seed: int = 0


def fit(
    files: Sequence[Sequence[Passage]], validation: Sequence[Passage], recipe: Recipe, progress: Progress
) -> tuple[Network, Tokenizer]:
    rng = random.Random(recipe.seed)
    torch.manual_seed(recipe.seed)
    device = _device(recipe.device)
    base, tokenizer = encoder.load(
        recipe.encoder, recipe.layers, (passage.text for passages in files for passage in passages)
    )
    objective = Objective(Network(base), siamese=recipe.siamese).to(device)
    optimizers = _optimizers(objective, recipe.learning_rate)
    unknown = tokenizer.token_to_id("[UNK]") or tokenizer.token_to_id("<unk>") or 0
    held_out = batches([e for passage in validation for e in examples(passage, tokenizer)], _BATCH_TOKENS, rng)
    for epoch in range(recipe.epochs):
        found = [e for passage in augmented(files, rng) for e in examples(passage, tokenizer)]
        todo = batches(found, _BATCH_TOKENS, rng)
        objective.train()
        for step, batch in enumerate(todo, 1):
            done = (epoch + step / len(todo)) / recipe.epochs
            batch.ids[(torch.rand(batch.ids.shape) < _MASKED) & (batch.tags > 0)] = unknown
            _step(objective, optimizers, batch.to(device), min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP)))
            progress(done, "")
        losses = _validate(objective, held_out, device)
        objective.rebalance(losses)
        listed = ", ".join(f"{name} {loss:.3f}" for name, loss in losses.items())
        progress((epoch + 1) / recipe.epochs, f"Epoch {epoch + 1}, validation loss: {listed}")
    return objective.network.cpu().eval(), tokenizer


def _device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise ValueError("the device is set to cuda, but torch finds no GPU")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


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
