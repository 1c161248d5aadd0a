"""Read a file of labelled reports to score against: inline markup, or JSON Lines with offsets."""

from pathlib import Path
from typing import Any

import msgspec
from msgspec import UNSET, Struct, UnsetType

from nlp import labels
from nlp.training import markup
from nlp.training.markup import Mark, MarkupError, Passage


class _Mention(Struct):
    """An attribute that is left out is not scored."""

    start: int
    end: int
    optional: bool = False
    certainty: labels.Certainty | UnsetType = UNSET
    change: labels.Change | UnsetType = UNSET
    significance: labels.Significance | UnsetType = UNSET
    side: labels.Side | UnsetType | None = UNSET
    size_mm: tuple[float, ...] | UnsetType = UNSET
    acuity: labels.Acuity | UnsetType | None = UNSET
    texture: labels.Texture | UnsetType | None = UNSET
    injury: labels.Injury | UnsetType | None = UNSET
    pulmonary_nodular: bool | UnsetType = UNSET

    def mark(self) -> Mark:
        given: dict[str, Any] = {k: v for k, v in msgspec.structs.asdict(self).items() if v is not UNSET}
        return Mark((given.pop("start"), given.pop("end")), given)


class _Report(Struct):
    text: str
    mentions: list[_Mention]


def read(path: Path) -> list[Passage]:
    if path.suffix.lower() != ".jsonl":
        return markup.read([path])
    passages = []
    for number, line in markup.lines(path):
        try:
            report = msgspec.json.decode(line, type=_Report)
        except msgspec.MsgspecError as error:
            raise MarkupError(f"{path}:{number}: {error}") from None
        passages.append(Passage(report.text, [mention.mark() for mention in report.mentions]))
    return passages
