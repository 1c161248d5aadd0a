"""What the analyser says about one report. These records are stored, so a new field needs a default."""

from typing import Literal

from msgspec import Struct

from nlp.labels import Acuity, Certainty, Change, Injury, InjuryState, Modality, Organ, Side, Significance, Texture

Span = tuple[int, int]
Section = Literal["findings", "impression", "addendum", "advice"]  # no mention is under "advice"
ScoreSystem = Literal["lung_rads", "bi_rads", "li_rads", "pi_rads", "ti_rads", "aspects"]


class Described(Struct, frozen=True, kw_only=True):
    """What mentions and findings have in common. `concept` and `site` are keys of the vocabulary."""

    concept: str | None = None
    site: str | None = None
    phrase: str  # the whole noun phrase, for display
    organ: Organ = "other"
    certainty: Certainty = "present"
    change: Change = "indeterminate"
    significance: Significance = "significant"
    side: Side | None = None
    size_mm: tuple[float, ...] = ()
    acuity: Acuity | None = None
    texture: Texture | None = None
    injury: Injury | None = None
    pulmonary_nodular: bool = False
    confidence: float = 1.0

    @property
    def says_nothing_new(self) -> bool:
        """True of "no new X", which must never be recorded as "X is absent"."""
        return self.certainty == "absent" and self.change == "unchanged"


class Mention(Described, frozen=True, kw_only=True):
    """The words that name one abnormality. Offsets are code points in the analysed text."""

    start: int
    end: int
    text: str
    sentence: Span
    section: Section = "findings"
    place: str | None = None  # the report's own words for the site
    prior_size_mm: tuple[float, ...] = ()


class Finding(Described, frozen=True, kw_only=True):
    """All mentions of one thing, merged. `mentions` are indexes, the most telling one first."""

    mentions: tuple[int, ...]
    held: Literal["low_confidence", "contradicted"] | None = None  # why a person must see it before it is written


class Entity(Struct, frozen=True, kw_only=True):
    """An injury of a head report, or words that qualify one."""

    start: int
    end: int
    text: str
    group: Literal["injury", "magnitude", "location", "time", "other"]
    subtype: str


class Recommendation(Struct, frozen=True, kw_only=True):
    """A test or referral that the radiologist asks for."""

    start: int
    end: int
    text: str
    modality: Modality | None = None
    timing: str | None = None  # the report's own words
    interval_months: tuple[float, float] | None = None
    after: str | None = None  # what the interval counts from, if not from this exam: "treatment"
    condition: str | None = None
    mentions: tuple[int, ...] = ()  # indexes of what it is for
    findings: tuple[int, ...] = ()
    confidence: float = 1.0


class Score(Struct, frozen=True, kw_only=True):
    """A category that the report gives this exam or a lesion in it."""

    system: ScoreSystem
    value: str  # as in "4A"
    side: Side | None = None
    start: int
    end: int
    sentence: Span


class Triplet(Struct, frozen=True, kw_only=True):
    """One statement of a Chinese report. The parts are copied from the text, and the offsets are the value's."""

    primary: str | None = None
    subsidiary: str | None = None
    attribute: str | None = None
    value: str
    location: str | None = None
    start: int
    end: int
    lesion: Span | None = None  # of the subsidiary, which tells two nodules of one organ apart
    sentence: Span
    section: Section = "findings"
    confidence: float = 1.0  # that its parts are tagged rightly


class Analysis(Struct, frozen=True, kw_only=True):
    """Only English and Chinese are read: with any other `language`, no mentions does not mean no findings."""

    text: str
    language: str
    model: str  # content hash
    mentions: tuple[Mention, ...] = ()
    findings: tuple[Finding, ...] = ()
    entities: tuple[Entity, ...] = ()
    brain_injuries: dict[Injury, InjuryState] | None = None  # None unless it is a head report
    recommendations: tuple[Recommendation, ...] = ()
    scores: tuple[Score, ...] = ()
    triplets: tuple[Triplet, ...] = ()
