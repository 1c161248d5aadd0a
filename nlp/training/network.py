"""The networks in torch: an encoder and its heads."""

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from nlp import heads
from nlp.chinese.tags import TAGS

_POINTER_WIDTH = 32
_REACH = 48  # tokens; distances beyond it share one bias


class Reader(nn.Module):
    """An encoder, to which each language adds its heads. `forward` gives these outputs, each by window and token."""

    outputs: tuple[str, ...]

    def __init__(self, encoder: PreTrainedModel) -> None:
        super().__init__()
        self.encoder = encoder
        self.dropout = nn.Dropout(0.1)

    def encode(self, ids: Tensor, mask: Tensor) -> Tensor:
        hidden: Tensor = self.dropout(self.encoder(input_ids=ids, attention_mask=mask).last_hidden_state)
        return hidden


class CharacterNetwork(Reader):
    """Chinese: each character's score for each tag, before the CRF."""

    outputs = ("scores",)

    def __init__(self, encoder: PreTrainedModel) -> None:
        super().__init__(encoder)
        self.scores = nn.Linear(encoder.config.hidden_size, len(TAGS))

    def forward(self, ids: Tensor, mask: Tensor) -> tuple[Tensor]:
        return (self.scores(self.encode(ids, mask)),)


class Network(Reader):
    """English."""

    outputs = ("scores", "pointers")

    def __init__(self, encoder: PreTrainedModel) -> None:
        super().__init__(encoder)
        width = encoder.config.hidden_size
        self.scores = nn.Linear(width, heads.WIDTH)
        self.pointers = nn.Linear(width, 2 * len(heads.POINTERS) * _POINTER_WIDTH)
        self.distance = nn.Embedding(2 * _REACH + 1, len(heads.POINTERS))
        self.distance.weight.data[:] = -torch.arange(-_REACH, _REACH + 1).abs()[:, None] / 16

    def forward(self, ids: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Scores [window, token, column] and the tokens pointed at [window, token, pointer]."""
        scores, pointers = self.read(self.encode(ids, mask), mask)
        return scores, pointers.argmax(-1)

    def read(self, hidden: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Scores, and pointer scores [window, from token, pointer, to token]."""
        count, length = hidden.shape[:2]
        vectors = self.pointers(hidden).reshape(count, length, 2, len(heads.POINTERS), _POINTER_WIDTH)
        pairs = vectors[:, :, 0].permute(0, 2, 1, 3) @ vectors[:, :, 1].permute(0, 2, 3, 1) / _POINTER_WIDTH**0.5
        position = torch.arange(length, device=hidden.device)
        nearness = self.distance((position[None] - position[:, None]).clamp(-_REACH, _REACH) + _REACH)
        nearness = nearness.permute(2, 0, 1) * (position > 0)  # "none" is equally near to every token
        pairs = pairs + nearness + (mask[:, None, None] - 1) * 1e4
        return self.scores(hidden), pairs.permute(0, 2, 1, 3)
