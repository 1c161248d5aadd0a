"""The Chinese objective: a linear-chain conditional random field over the characters' scores."""

import torch
from torch import Tensor, nn

from nlp.chinese.tags import BEGINS, FORBIDDEN, TAGS
from nlp.training.batches import Batch
from nlp.training.fit import Objective
from nlp.training.losses import mean_loss
from nlp.training.network import CharacterNetwork


class CrfObjective(Objective):
    """Each character's own cross-entropy is added, so that its scores can serve as a confidence."""

    barred: Tensor

    def __init__(self, network: CharacterNetwork) -> None:
        super().__init__(network)
        self.learnt = nn.Parameter(torch.zeros(len(TAGS), len(TAGS)))
        continues = [tag is not None and index != BEGINS[tag] for index, tag in enumerate(TAGS)]
        barred = [[continues[after] and before != TAGS[after] for after in range(len(TAGS))] for before in TAGS]
        self.register_buffer("barred", torch.tensor(barred))

    @property
    def transitions(self) -> Tensor:
        return self.learnt.masked_fill(self.barred, FORBIDDEN)

    def forward(self, batch: Batch) -> Tensor:
        parts = self.parts(batch)
        return 3 * parts["crf"] + parts["tag"]

    def parts(self, batch: Batch) -> dict[str, Tensor]:
        (scores,) = self.network(batch.ids, batch.mask)
        with torch.autocast(scores.device.type, enabled=False):
            surprise = negative_log_likelihood(scores.float(), self.transitions, batch.tags[0].clamp(min=0), batch.mask)
        return {"crf": surprise.sum() / batch.mask.sum(), "tag": mean_loss(scores, batch.tags[0])}


def negative_log_likelihood(emissions: Tensor, transitions: Tensor, tags: Tensor, mask: Tensor) -> Tensor:
    """Of each window's tags, by the forward algorithm. A window's first token is outside every part."""
    steps = transitions[tags[:, :-1], tags[:, 1:]] + emissions[:, 1:].gather(2, tags[:, 1:, None])[..., 0]
    factors, peaks = transitions.exp(), emissions.amax(2, keepdim=True).detach()
    shares, totals = nn.functional.one_hot(tags[:, 0], len(transitions)).float(), []
    for likely in (emissions - peaks).clamp(min=-30).exp().unbind(1)[1:]:
        shares = shares @ factors * likely
        totals.append(shares.sum(1, keepdim=True))
        shares = shares / totals[-1]
    everything = torch.cat(totals, 1).log() + peaks[:, 1:, 0]
    return ((everything - steps) * mask[:, 1:]).sum(1)
