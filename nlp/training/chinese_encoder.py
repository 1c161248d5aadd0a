"""Cut a Chinese BERT down to a small encoder of single characters."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import torch
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, processors
from torch import Tensor
from transformers import AutoModel, AutoTokenizer, PreTrainedModel, logging

from nlp.layout import LINE_END

_SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]"]
_WIDTH, _NEURONS = 256, 768
_SAMPLES, _SAMPLE_LENGTH = 120, 128


def load(name: str, layers: int | None, texts: Sequence[str]) -> tuple[PreTrainedModel, Tokenizer]:
    logging.set_verbosity_error()  # type: ignore[no-untyped-call]  # it would list every layer that is left out
    kept: dict[str, Any] = {"num_hidden_layers": layers} if layers else {}
    large = AutoModel.from_pretrained(name, attn_implementation="eager", **kept).eval()
    known: dict[str, int] = AutoTokenizer.from_pretrained(name).get_vocab()
    used = set("".join(texts).lower())
    common = (token for token in known if len(token) == 1 and (token in used or token.encode("gb2312", "ignore")))
    characters = [*_SPECIAL, *sorted(common)]
    tokenizer = _tokenizer(characters)
    table = large.get_input_embeddings()
    table.weight.data = table.weight.data[[known[character] for character in characters]]
    large.config.vocab_size = len(characters)
    if large.config.hidden_size <= _WIDTH:
        return large, tokenizer
    sample = [tokenizer.encode(text).ids[:_SAMPLE_LENGTH] for text in texts[:: max(1, len(texts) // _SAMPLES)]]
    return _projected(large, sample), tokenizer


def _tokenizer(characters: list[str]) -> Tokenizer:
    """Full-width and ASCII forms are one, and so are all digits."""
    tokenizer = Tokenizer(models.WordLevel({each: index for index, each in enumerate(characters)}, "[UNK]"))
    tokenizer.normalizer = normalizers.Sequence(
        [
            normalizers.NFKC(),
            normalizers.Lowercase(),
            normalizers.Replace(Regex(r"\d"), "1"),
            normalizers.Replace(LINE_END, "。"),
        ]
    )
    tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex(r"\S"), "removed", invert=True)
    special = [(token, characters.index(token)) for token in ("[CLS]", "[SEP]")]
    tokenizer.post_processor = processors.TemplateProcessing("[CLS] $A [SEP]", special_tokens=special)
    return tokenizer


@torch.no_grad()
def _projected(large: Any, sample: list[list[int]]) -> PreTrainedModel:
    """Keeps the directions along which reports vary most, and the attention heads that look at neighbours."""
    outputs = [large(torch.tensor([ids]), output_hidden_states=True, output_attentions=True) for ids in sample]
    states = torch.cat([state[0] for output in outputs for state in output.hidden_states])
    words = large.embeddings.word_embeddings.weight
    spread = torch.cov(states.T) + torch.cov(words.T) * states.var(0).sum() / words.var(0).sum()
    rotation = torch.linalg.qr(torch.randn(_WIDTH, _WIDTH)).Q  # so that no one dimension is large, which int8 needs
    basis = torch.linalg.eigh(spread).eigenvectors[:, -_WIDTH:] @ rotation
    config, head = deepcopy(large.config), large.config.hidden_size // large.config.num_attention_heads
    config.update({"hidden_size": _WIDTH, "num_attention_heads": _WIDTH // head, "intermediate_size": _NEURONS})
    config.attention_probs_dropout_prob = 0.0
    small: Any = AutoModel.from_config(config, attn_implementation="eager")  # type: ignore[no-untyped-call]
    for table in ("word_embeddings", "position_embeddings", "token_type_embeddings"):
        getattr(small.embeddings, table).weight.copy_(getattr(large.embeddings, table).weight @ basis)
    for number, (source, target) in enumerate(zip(large.encoder.layer, small.encoder.layer, strict=True)):
        nearness = torch.stack([_nearness(output.attentions[number][0]) for output in outputs]).mean(0)
        rows = (nearness.topk(_WIDTH // head).indices[:, None] * head + torch.arange(head)).flatten()
        for name in ("query", "key", "value"):
            _copy_rows(getattr(source.attention.self, name), getattr(target.attention.self, name), rows, basis)
        target.attention.output.dense.weight.copy_(basis.T @ source.attention.output.dense.weight[:, rows])
        neurons = (basis.T @ source.output.dense.weight).norm(dim=0).topk(_NEURONS).indices
        _copy_rows(source.intermediate.dense, target.intermediate.dense, neurons, basis)
        target.output.dense.weight.copy_(basis.T @ source.output.dense.weight[:, neurons])
    encoder: PreTrainedModel = small
    return encoder


def _nearness(attention: Tensor) -> Tensor:
    return torch.stack([attention.diagonal(offset, 1, 2).mean(1) for offset in (-3, -2, -1, 1, 2, 3)]).sum(0)


def _copy_rows(source: Any, target: Any, rows: Tensor, basis: Tensor) -> None:
    target.weight.copy_(source.weight[rows] @ basis)
    target.bias.copy_(source.bias[rows])
