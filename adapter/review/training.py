"""Reviews as labelled passages, in the format of docs/labels.md."""

import re
from collections.abc import Iterator, Sequence

from adapter.access import audit
from adapter.access.roles import Action, Actor
from adapter.review.anchors import Evidence
from adapter.review.opening import open_report
from adapter.review.settling import Settled
from adapter.store import reviews
from adapter.store.database import Database
from nlp.analysis import Mention, Span
from nlp.sizes import size_at
from nlp.training.markup import MarkupError, parse

HEADER = "# Passages whose findings were all reviewed. They are report text: keep this file as you keep reports."
BATCH = 100

_SIGNIFICANCE = {"significant": "sig", "insignificant": "insig", "indeterminate": "unclear"}
_NUMBER = re.compile(r"(?<![\w.,])\d+(?:[.,]\d+)?")


def export(database: Database, by: Actor) -> Iterator[str]:
    """Lines, each with its line break. The export is audited when this is called."""
    audit.record(database, by, Action.EXPORT, "training data")
    return (f"{line}\n" for line in _lines(database))


def _lines(database: Database) -> Iterator[str]:
    yield HEADER
    after = ""
    while True:
        with database.read() as tx:
            ids = reviews.reviewed_reports(tx, after, BATCH)
            found = [open_report(tx, report_id).settled for report_id in ids]
        yield from (line for settled in found if settled for line in passages(settled))
        if len(ids) < BATCH:
            return
        after = ids[-1]


def passages(settled: Settled) -> Iterator[str]:
    """Unmarked text is learnt as "no finding", so a sentence goes only if all its findings were reviewed."""
    analysis, standing = settled.analysis, settled.standing
    if analysis.language != "en":
        return
    vouched = {
        mention
        for key, finding in settled.findings.items()
        for mention in (analysis.mentions[index] for index in finding.mentions)
        if key in standing and mention.certainty == finding.certainty
    }
    evidence, done = Evidence(analysis), 0
    for sentence in sorted({each.sentence for each in (*vouched, *(m for _, own in settled.rejected for m in own))}):
        heading, body = evidence.context(sentence)
        spans = [heading, body] if heading else [body]
        inside = [each for each in analysis.mentions if _in(spans, each.start, each.end)]
        asks = any(_in(spans, each.start, each.end) for each in analysis.recommendations)
        if body[0] >= done and vouched.issuperset(inside) and not asks:
            done = body[1]
            if line := _line(analysis.text, spans, inside):
                yield line


def _in(spans: Sequence[Span], start: int, end: int) -> bool:
    return any(first < end and start < last for first, last in spans)


def _line(text: str, spans: Sequence[Span], mentions: Sequence[Mention]) -> str | None:
    """None if training would not read back what the reviewer said, as with a size that the words do not give."""
    plain, parts = _flat(" ".join(text[slice(*span)] for span in spans)), []
    for done, end in spans:
        for mention in (each for each in mentions if done <= each.start < end):
            parts += [_escaped(text[done : mention.start]), _mark(mention, plain)]
            done = mention.end
        parts += [_escaped(text[done:end]), " "]
    line = re.sub("^#", r"\\#", _flat("".join(parts)))
    try:
        sizes = [mark.values["size_mm"] for mark in parse(line).mentions]
    except MarkupError:
        return None
    return line if sizes == [each.size_mm for each in mentions] else None


def _mark(mention: Mention, plain: str) -> str:
    flags = (
        mention.organ,
        mention.certainty,
        mention.change != "indeterminate" and mention.change,
        mention.certainty != "absent" and _SIGNIFICANCE[mention.significance],
        mention.side,
        mention.acuity,
        mention.pulmonary_nodular and "nodular",
        mention.texture,
        mention.injury,
    )
    links = {
        "at": mention.place if mention.place and mention.place in plain else None,
        "size": _measurement(plain, mention.size_mm),
        "was": _measurement(plain, mention.prior_size_mm),
    }
    pairs = (f"{key}={_escaped(words)}" for key, words in links.items() if words)
    return f"[{'|'.join((_escaped(mention.text), ' '.join(flag for flag in flags if flag), *pairs))}]"


def _measurement(plain: str, size: tuple[float, ...]) -> str | None:
    for number in _NUMBER.finditer(plain):
        if size and size_at(plain, number.start()) == size:
            end = next(at for at in range(number.end(), len(plain) + 1) if not size_at(plain, at))
            return plain[number.start() : end]
    return None


def _flat(text: str) -> str:
    return " ".join(text.split())


def _escaped(text: str) -> str:
    return re.sub(r"[\[\]{}|\\]", r"\\\g<0>", text)
