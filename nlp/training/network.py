"""The shared encoder and its heads."""

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from transformers import PreTrainedModel

from nlp import heads
from nlp.layout import LINE_END

_KEY_WIDTH = 32
_LOOKED_UP = ("certainty", "change", "side")  # often stated far from the mention, so each has an attention of its own
_TOKEN_REACH, _SENTENCE_REACH = 48, 2  # distances beyond these share one bias


class Nearness(nn.Module):
    """A bias on attention for each distance in tokens and in sentences.

    Without it the encoder must work out where sentences end, and lets a side or a change leak into the next one.
    """

    def __init__(self, locality: Tensor) -> None:
        super().__init__()
        tokens, sentences = (torch.arange(-reach, reach + 1).abs() for reach in (_TOKEN_REACH, _SENTENCE_REACH))
        self.by_tokens = nn.Parameter(-locality[:, None] * tokens / 16)
        self.by_sentences = nn.Parameter(-locality[:, None] * sentences * 2)

    def forward(self, sentence: Tensor, mask: Tensor) -> Tensor:
        """[window, head, from token, to token]. The window's first token is equally near to all."""
        position = torch.arange(mask.shape[1], device=mask.device)
        near = self.by_tokens[:, (position[None] - position[:, None]).clamp(-_TOKEN_REACH, _TOKEN_REACH) + _TOKEN_REACH]
        apart = (sentence[:, None] - sentence[:, :, None]).clamp(-_SENTENCE_REACH, _SENTENCE_REACH)
        steps = torch.arange(-_SENTENCE_REACH, _SENTENCE_REACH + 1, device=mask.device)
        together = self.by_sentences @ (apart.flatten(1)[:, None] == steps[:, None]).float()
        together = together.reshape(mask.shape[0], -1, mask.shape[1], mask.shape[1])
        return (near + together) * (position > 0) + (mask[:, None, None] - 1) * 1e4


class Network(nn.Module):
    stops: Tensor
    digits: Tensor

    def __init__(self, encoder: PreTrainedModel, tokenizer: Tokenizer) -> None:
        super().__init__()
        width, self.looks = encoder.config.hidden_size, len(heads.POINTERS) + len(_LOOKED_UP)
        self.encoder = encoder
        self.dropout = nn.Dropout(0.1)
        self.scores = nn.Linear(width, heads.WIDTH)
        self.keys = nn.Linear(width, 2 * self.looks * _KEY_WIDTH)
        self.values = nn.ModuleDict({name: nn.Linear(width, len(heads.ATTRIBUTES[name])) for name in _LOOKED_UP})
        self.encoder_nearness = Nearness(torch.linspace(0, 1.5, encoder.config.num_attention_heads))
        self.head_nearness = Nearness(torch.ones(self.looks))
        pieces = [tokenizer.decode([token]).strip() for token in range(tokenizer.get_vocab_size())]
        self.register_buffer("stops", torch.tensor([piece in (".", "?", LINE_END) for piece in pieces]))
        self.register_buffer("digits", torch.tensor([piece.isdigit() for piece in pieces]))

    def forward(self, ids: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Scores [window, token, column] and pointer scores [window, from token, pointer, to token]."""
        return self.read(ids, mask)[1:]

    def read(self, ids: Tensor, mask: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        sentence = self._sentence_numbers(ids)
        encoded = self.encoder(input_ids=ids, attention_mask=self.encoder_nearness(sentence, mask))
        hidden = self.dropout(encoded.last_hidden_state)
        keys = self.keys(hidden).reshape(*ids.shape, 2, self.looks, _KEY_WIDTH)
        pairs = keys[:, :, 0].permute(0, 2, 1, 3) @ keys[:, :, 1].permute(0, 2, 3, 1) / _KEY_WIDTH**0.5
        pairs = pairs + self.head_nearness(sentence, mask)
        own = self.scores(hidden)
        scores = {name: own[..., columns] for name, columns in heads.COLUMNS.items()}
        for look, name in enumerate(_LOOKED_UP, len(heads.POINTERS)):
            scores[name] = scores[name] + pairs[:, look].softmax(-1) @ self.values[name](hidden)
        return hidden, torch.cat(list(scores.values()), -1), pairs[:, : len(heads.POINTERS)].permute(0, 2, 1, 3)

    def _sentence_numbers(self, ids: Tensor) -> Tensor:
        digits = self.digits[ids]
        decimal_point = digits.roll(1, 1) & digits.roll(-1, 1)
        stops = (self.stops[ids] & ~decimal_point).long()
        return stops.cumsum(1) - stops
