"""Assemble tagged parts into triplets: lists give one each, and a clause with no subject inherits the last."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from nlp.analysis import Span, Triplet
from nlp.chinese.clauses import clauses, is_history
from nlp.chinese.subjects import NAMING, Subject, Tagged, subjects, with_previous
from nlp.layout import Layout, Sentence

_INTRODUCES = re.compile("[见示有并伴]|探及")
_ENDS_ATTRIBUTE = re.compile("[并伴的]")
_INVADES = re.compile(
    "侵(?:犯|及|入|袭|蚀)?$|(?<!受)[累波]及$|[至达入向]$|压迫$|包[绕埋]$|推[压挤移]$|填塞$|占据$|延伸$"
)
_LESION = re.compile("肿[物块瘤]|结[节石]|[团包]块|囊肿|占位|息肉|积[液气]|[灶影]$")
_SIGN = re.compile(
    r"(?!.*[未无])(?:.*(?:[状样形量许]|[多单]发|散在|许多)的?)?(?P<core>.*(?:信号|密度|回声|强化|透亮)[影灶区]?|.*[片索线点]影)"
)


@dataclass(frozen=True, slots=True)
class _Statement:
    value: Tagged
    attributes: tuple[Tagged, ...]


def assemble(layout: Layout, parts: Sequence[Tagged]) -> tuple[Triplet, ...]:
    """`parts` are in the order of the text."""
    reader, index = _Reader(layout.text), 0
    triplets: list[Triplet] = []
    for sentence in layout.sentences:
        own = []
        while index < len(parts) and parts[index].start < sentence.end:
            own.append(parts[index])
            index += 1
        triplets += reader.read(sentence, [part for part in own if part.start >= sentence.start])
    described = {triplet.lesion for triplet in triplets}
    triplets += (each for each in reader.seen if (each.start, each.end) not in described)
    return tuple(sorted(dict.fromkeys(triplets), key=lambda triplet: triplet.start))


class _Reader:
    """Remembers what the report is talking about."""

    def __init__(self, text: str) -> None:
        self._text = text
        self.seen: list[Triplet] = []  # 鼻咽见肿物: a lesion is itself the value, unless something is said of it
        self._topic = [Subject()]
        self._heading: Tagged | None = None  # "淋巴结：", of which the primaries that follow are places
        self._attributes: tuple[Tagged, ...] = ()  # named, and still without a value

    def read(self, sentence: Sentence, parts: list[Tagged]) -> Iterator[Triplet]:
        self._heading, self._attributes = None, ()
        for number, clause in enumerate(clauses(self._text, parts)):
            opens = number == 0
            if sentence.section == "findings" and not self._topic[0].primary and is_history(self._text, clause):
                continue
            new_item = opens or bool(re.search("[；;]", self._text[clause[0].start - 4 : clause[0].start]))
            if (opens and sentence.starts_block) or (new_item and sentence.section != "findings"):
                self._topic = [Subject()]  # each item of an impression stands alone
            for subject, statement in self._clause(clause):
                for attribute in statement.attributes or (None,):
                    yield _triplet(subject, attribute, statement.value, sentence)
            last = clause[-1]
            if last.kind == "subsidiary" and _LESION.search(last.text) and not self._is_heading(last):
                owners = (each for each in self._topic if each.subsidiary and each.primary)
                self.seen += (_triplet(replace(each, subsidiary=None), None, last, sentence) for each in owners)

    def _is_heading(self, part: Tagged) -> bool:
        return self._text.startswith(("：", ":", "】"), part.end)

    def _gap(self, before: Tagged, after: Tagged) -> str:
        return self._text[before.end : after.start]

    def _clause(self, clause: list[Tagged]) -> Iterator[tuple[Subject, _Statement]]:
        """Runs of naming and of describing alternate. Each describing run is shared between its neighbours."""
        if [part.kind for part in clause] == ["subsidiary"] and self._is_heading(clause[0]):
            self._heading = clause[0]
        runs = [list(run) for _, run in groupby(clause, lambda part: part.kind in NAMING)]
        named: list[Tagged] = []
        ahead: list[_Statement] = []
        before = self._topic
        for run, following in pairwise([*runs, []]):
            if run[0].kind in NAMING:
                before, named = self._topic, run
                self._topic = subjects(self._text, run, before, self._heading)
                yield from self._introduced(ahead, run)
                if ahead and _INVADES.search(ahead[-1].value.text) and before[0].primary:
                    self._topic = before
                ahead = []
            else:
                statements = list(self._statements(run))
                split = len(statements) - self._count_ahead(statements, named, following)
                ahead = statements[split:]
                yield from ((subject, each) for subject in self._topic for each in statements[:split])
                self._move_on(statements[:split], named, before)

    def _statements(self, run: list[Tagged]) -> Iterator[_Statement]:
        attributes, self._attributes = self._attributes, ()
        for before, part in with_previous(run):
            after_value = before is not None and before.kind == "value"
            if part.kind == "attribute":
                attributes = (*attributes, part) if before and not after_value else (part,)
                continue
            if before and after_value and _ENDS_ATTRIBUTE.search(self._gap(before, part)):
                attributes = ()
            yield _Statement(part, attributes)
        if run[-1].kind == "attribute":
            self._attributes = attributes

    def _count_ahead(self, statements: list[_Statement], named: list[Tagged], following: list[Tagged]) -> int:
        """How many of the last values are said of what follows them."""
        if not following or not statements:
            return 0
        values = [statement.value for statement in statements]
        if any(part.kind == "primary" for part in following) and following[0].kind != "subsidiary":
            return int(
                bool(_INVADES.search(values[-1].text)) or (not named and not self._gap(values[-1], following[0]))
            )
        if self._gap(values[-1], following[0]).strip("的之一 ") or following[0].kind != "subsidiary":
            return 0
        chain = [*named[-1:], *values]
        breaks = [i for i, pair in enumerate(pairwise(chain), 1) if _INTRODUCES.search(self._gap(*pair))]
        if breaks:
            return len(chain) - breaks[-1]
        return 1 if named and (named[-1].kind == "subsidiary" or values[-1].text == "形成") else len(values)

    def _introduced(self, ahead: list[_Statement], run: list[Tagged]) -> Iterator[tuple[Subject, _Statement]]:
        """The values before a lesion or an invaded structure. With a sign, they make one value."""
        plain = [each for each in ahead if not each.attributes]
        if plain and run[0].kind == "subsidiary" and _SIGN.fullmatch(run[0].text):
            whole = _Statement(plain[0].value.through(self._text, run[0]), ())
            yield from ((replace(subject, subsidiary=None), whole) for subject in self._topic)
            ahead = [each for each in ahead if each.attributes]
        yield from ((subject, each) for subject in self._topic for each in ahead)

    def _move_on(self, said: list[_Statement], named: list[Tagged], before: list[Subject]) -> None:
        """A sign that was seen is what the next clause describes; a structure that a lesion borders is not."""
        if not named or not said:
            return
        if self._text[named[0].start - 1 : named[0].start] == "与" and before[0].primary:
            self._topic = before
        elif "见" in self._gap(named[-1], said[0].value) and (sign := _SIGN.fullmatch(said[-1].value.text)):
            value = said[-1].value
            core = replace(value, kind="subsidiary", start=value.end - len(sign["core"]), text=sign["core"])
            self._topic = [replace(subject, sign=core) for subject in self._topic]


def _triplet(subject: Subject, attribute: Tagged | None, value: Tagged, sentence: Sentence) -> Triplet:
    describes = subject.sign and subject.sign.end < value.end and "见" not in value.text[:2]
    subsidiary = subject.sign if describes or (subject.sign and attribute) else subject.subsidiary
    lesion: Span | None = (subsidiary.start, subsidiary.end) if subsidiary else None
    return Triplet(
        primary=subject.primary.text if subject.primary else None,
        subsidiary=subsidiary.text if subsidiary else None,
        attribute=attribute.text if attribute else None,
        value=value.text,
        location=subject.location,
        start=value.start,
        end=value.end,
        lesion=lesion,
        sentence=(sentence.start, sentence.end),
        section=sentence.section,
        confidence=min(part.confidence for part in (subject.primary, subsidiary, attribute, value) if part),
    )
