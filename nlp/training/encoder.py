"""Load a Hugging Face encoder, and teach a WordPiece one the corpus's words."""

import json
import re
from collections import Counter
from collections.abc import Iterable

import torch
from tokenizers import Tokenizer, pre_tokenizers
from transformers import AutoConfig, AutoModel, AutoTokenizer, PreTrainedModel, logging

_COMMON = 8  # uses in the corpus that earn a word its own token


def load(name: str, layers: int | None, texts: Iterable[str]) -> tuple[PreTrainedModel, Tokenizer]:
    config = AutoConfig.from_pretrained(name)
    config.attention_probs_dropout_prob = 0.0  # costs a fifth of the time on a CPU
    config.num_hidden_layers = min(layers or config.num_hidden_layers, config.num_hidden_layers)
    logging.set_verbosity_error()  # type: ignore[no-untyped-call]  # it would list every layer that is left out
    encoder = AutoModel.from_pretrained(name, config=config, attn_implementation="eager")
    tokenizer = Tokenizer.from_str(AutoTokenizer.from_pretrained(name).backend_tokenizer.to_str())
    tokenizer.no_padding()
    tokenizer.no_truncation()
    if type(tokenizer.model).__name__ == "WordPiece":
        tokenizer = _with_domain_words(encoder, tokenizer, texts)
    return encoder, tokenizer


def _with_domain_words(encoder: PreTrainedModel, tokenizer: Tokenizer, texts: Iterable[str]) -> Tokenizer:
    """A common word becomes one token in place of several, in a row that another script had."""
    spec = json.loads(tokenizer.to_str())
    vocabulary: dict[str, int] = spec["model"]["vocab"]
    spare = [token for token in vocabulary if re.fullmatch(r"\[unused\d+]|(##)?[\u0400-\u1fff\u2e80-\uffff]", token)]
    counts = Counter(word for text in texts for word in re.findall("[A-Za-z]{3,}", _normal(tokenizer, text)))
    new = [word for word, count in counts.most_common() if count >= _COMMON and word not in vocabulary]
    table = encoder.get_input_embeddings().weight
    assert isinstance(table, torch.Tensor)
    length = table.data.norm(dim=1).mean()
    for word, old in zip(new, spare, strict=False):
        row = vocabulary[word] = vocabulary.pop(old)
        mean = table.data[tokenizer.encode(word, add_special_tokens=False).ids].mean(0)
        table.data[row] = mean * length / mean.norm()
    adapted = Tokenizer.from_str(json.dumps(spec))
    adapted.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.BertPreTokenizer(), pre_tokenizers.Digits()])
    return adapted


def _normal(tokenizer: Tokenizer, text: str) -> str:
    return str(tokenizer.normalizer.normalize_str(text))
