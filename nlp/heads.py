"""What the network's outputs mean. Training and decoding both follow these tables."""

from itertools import accumulate
from typing import Any, get_args

from nlp import labels

OUTSIDE, BEGIN, INSIDE = range(3)

# Of a mention: the mean of its tokens' scores.
ATTRIBUTES: dict[str, tuple[Any, ...]] = {
    "certainty": get_args(labels.Certainty),
    "change": get_args(labels.Change),
    "significance": get_args(labels.Significance),
    "side": (None, *get_args(labels.Side)),
    "acuity": (None, *get_args(labels.Acuity)),
    "texture": (None, *get_args(labels.Texture)),
    "injury": (None, *get_args(labels.Injury)),
    "organ": get_args(labels.Organ),
    "pulmonary_nodular": (False, True),
}
MODALITIES: tuple[labels.Modality | None, ...] = (None, *get_args(labels.Modality))  # of a recommendation, likewise
POOLED = ATTRIBUTES | {"modality": MODALITIES}

CUES: tuple[labels.Cue | None, ...] = (None, *get_args(labels.Cue))
TERMS = (None, "when", "if")  # the words that give a recommendation's time and condition
# Of each word. "tag" finds mentions and "advice" recommendations.
TAGGED = {"tag": 3, "cue": len(CUES), "advice": 3, "term": len(TERMS)}

# From the first token of a mention to another token, or to the window's first token for "none". The last one is from
# a recommendation to the mention that it is for.
POINTERS = ("place_start", "place_end", "size", "prior_size", "purpose")

_WIDTHS = TAGGED | {name: len(values) for name, values in POOLED.items()}
COLUMNS = {
    name: slice(end - _WIDTHS[name], end) for name, end in zip(_WIDTHS, accumulate(_WIDTHS.values()), strict=True)
}
WIDTH = sum(_WIDTHS.values())
