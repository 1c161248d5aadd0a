"""The chance that a mention is real and has the right certainty and side."""

from math import exp, log

from msgspec import Struct


def log_odds(chance: float) -> float:
    return log(max(chance, 1e-5) / max(1 - chance, 1e-5))


class Calibration(Struct, frozen=True, kw_only=True):
    """The defaults say only how sure the heads are together; training fits them on passages that it held out."""

    slope: float = 1.0
    intercept: float = 0.0

    def confidence(self, sureness: dict[str, float]) -> float:
        joint = sureness["tag"] * sureness["certainty"] * sureness["side"]
        return round(1 / (1 + exp(-self.slope * log_odds(joint) - self.intercept)), 5)
