"""The chance that a mention is real and has the right certainty and side."""

from math import exp, log

from msgspec import Struct

from nlp.analysis import Mention


def evidence(mention: Mention) -> tuple[float, float]:
    """How sure the network is, as log odds; and whether the vocabulary lacks the words, as it does most false ones."""
    return log(max(mention.confidence, 1e-5) / max(1 - mention.confidence, 1e-5)), float(mention.concept is None)


class Calibration(Struct, frozen=True, kw_only=True):
    """A logistic regression on `evidence`, fitted on passages that training held out. The defaults change nothing."""

    slope: float = 1.0
    unlinked: float = 0.0
    intercept: float = 0.0

    def confidence(self, mention: Mention) -> float:
        odds, unlinked = evidence(mention)
        return round(1 / (1 + exp(-self.slope * odds - self.unlinked * unlinked - self.intercept)), 5)
