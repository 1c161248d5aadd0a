"""Reviews. These records are stored, so a new field needs a default. They hold no report text, only hashes of it."""

from typing import Literal

from msgspec import Struct

from adapter.errors import RadobsError
from adapter.identity.matching import Signature
from adapter.report import Patient
from nlp.analysis import Described, Finding, Mention, Span
from nlp.labels import Certainty, Change, Side, Significance

Verdict = Literal["confirmed", "corrected", "rejected"]
State = Literal["standing", "replaced", "undone", "reopened", "moved"]
Reason = Literal["low_confidence", "contradicted", "reopened", "critical"]


class ReviewError(RadobsError):
    """What was asked cannot be done: tell whoever asked."""


class MissingError(ReviewError):
    """There is no such report."""


class ConflictError(ReviewError):
    """The reviewer saw something else than what now stands: show it again."""


class Stated(Struct, frozen=True, kw_only=True):
    """What a reviewer can correct."""

    concept: str | None
    certainty: Certainty
    change: Change
    significance: Significance
    side: Side | None
    site: str | None
    size_mm: tuple[float, ...]


FIELDS = Stated.__struct_fields__


def stated(described: Described) -> Stated:
    return Stated(**{name: getattr(described, name) for name in FIELDS})


class Anchor(Struct, frozen=True, kw_only=True):
    """One mention. Spans within its sentence count no white space, so they hold when lines are wrapped anew."""

    key: str | None  # a hash of the sentence and its context; None if the report has them twice
    sentence: Span
    words: Span
    phrase: Span
    place: Span | None
    name: str  # a hash of its phrase and place, as the model gave them
    mention: Mention  # less its words


class Review(Struct, frozen=True, kw_only=True):
    number: int  # within its report
    finding_id: str
    verdict: Verdict
    state: State = "standing"
    by: str
    at: float
    patient: Patient
    finding: Finding  # as the reviewer left it, less its words
    machine: Stated  # as the model read it when it was first reviewed
    claim: str | None = None  # a hash of what its Observation last said as final
    amends: bool = False  # it has said something else as final
    signature: Signature
    anchors: tuple[Anchor, ...]
    text: str  # a hash of the text in which the anchors were last found
    reading: str  # a hash of what the model last made of those words


class Waiting(Struct, frozen=True, kw_only=True):
    """A finding that a person should see."""

    finding_id: str
    reason: Reason
    critical: bool
