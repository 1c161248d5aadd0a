"""The English objective: every head's cross-entropy, and a Siamese loss on pulmonary nodules."""

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from nlp import heads
from nlp.labels import NODULE_CHANGE
from nlp.training.batches import IGNORED, Batch
from nlp.training.fit import Objective
from nlp.training.network import Network

_WEIGHTS = {"tag": 3.0, "advice": 2.0, "term": 2.0, "certainty": 1.5, "change": 1.5, "pointers": 1.5}
_WEIGHTS |= {"cue": 0.5, "organ": 0.5, "texture": 0.5}
_NODULE_CLASS = torch.tensor([[*NODULE_CHANGE.values()].index(NODULE_CHANGE[c]) for c in heads.ATTRIBUTES["change"]])


class FindingsObjective(Objective):
    """`alpha` shares the weight of change between classifying it and telling whether two nodules have the same."""

    network: Network

    def __init__(self, network: Network, *, siamese: bool) -> None:
        super().__init__(network)
        self.same = nn.Linear(network.scores.in_features, 1)
        self.siamese = siamese
        self.alpha = 0.8 if siamese else 1.0

    def forward(self, batch: Batch) -> Tensor:
        parts = self.parts(batch)
        parts["change"] = self.alpha * parts["change"] + (1 - self.alpha) * parts.pop("similarity")
        return torch.stack([_WEIGHTS.get(name, 1.0) * loss for name, loss in parts.items()]).sum()

    def rebalance(self, validation: dict[str, float]) -> None:
        """The task with the higher validation loss gets more weight; classification always keeps most."""
        if self.siamese:
            share = validation["change"] / (validation["change"] + validation["similarity"] + 1e-9)
            self.alpha = 0.7 + 0.3 * share

    def parts(self, batch: Batch) -> dict[str, Tensor]:
        hidden = self.network.encode(batch.ids, batch.mask)
        scores, pointers = self.network.read(hidden, batch.mask)
        spans = batch.spans.reshape(-1, 2 + len(heads.POOLED) + len(heads.POINTERS))
        first, last, *targets = spans.T
        position = torch.arange(hidden.shape[1], device=hidden.device)
        inside = ((position >= first[:, None]) & (position <= last[:, None])) / (last - first + 1)[:, None]
        pooled = (scores[batch.rows] * inside[..., None]).sum(1)
        wanted = dict(zip(heads.POOLED, targets, strict=False))
        nodular = wanted["pulmonary_nodular"] == 1
        nodules = (hidden[batch.rows[nodular]] * inside[nodular, :, None]).sum(1)
        return {
            **{
                name: mean_loss(scores[..., heads.COLUMNS[name]], tags)
                for name, tags in zip(heads.TAGGED, batch.tags, strict=True)
            },
            **{name: mean_loss(pooled[:, heads.COLUMNS[name]], target) for name, target in wanted.items()},
            "pointers": mean_loss(pointers[batch.rows, first], spans[:, -len(heads.POINTERS) :]),
            "similarity": self._similarity(nodules, _NODULE_CLASS.to(hidden.device)[wanted["change"][nodular]]),
        }

    def _similarity(self, nodules: Tensor, classes: Tensor) -> Tensor:
        a, b = torch.triu_indices(len(nodules), len(nodules), 1, device=nodules.device)
        same = self.same((nodules[a] - nodules[b]).abs())[:, 0].float()
        loss = binary_cross_entropy_with_logits(same, (classes[a] == classes[b]).float(), reduction="sum")
        return loss / max(1, len(a))


def mean_loss(scores: Tensor, targets: Tensor) -> Tensor:
    """Zero, where the usual mean would be NaN, for a batch with nothing to learn. Few targets do not weigh more."""
    loss = cross_entropy(scores.flatten(0, -2).float(), targets.flatten(), reduction="sum")
    return loss / (targets != IGNORED).sum().clamp(min=32)
