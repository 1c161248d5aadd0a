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
CUES: tuple[labels.Cue | None, ...] = (None, *get_args(labels.Cue))

# From a mention's first token to another token, or to the window's first token for "none".
POINTERS = ("place_start", "place_end", "size", "prior_size")

_WIDTHS = {"tag": 3, "cue": len(CUES), **{name: len(values) for name, values in ATTRIBUTES.items()}}
COLUMNS = {
    name: slice(end - _WIDTHS[name], end) for name, end in zip(_WIDTHS, accumulate(_WIDTHS.values()), strict=True)
}
WIDTH = sum(_WIDTHS.values())
