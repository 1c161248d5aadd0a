"""A site's rules, laid over the shipped tables each time they are loaded, so that they survive an upgrade."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import Literal, get_args

from msgspec import Struct
from msgspec.structs import replace

from mappings.coder import Coder, load
from mappings.critical import shipped_critical
from mappings.rows import Kind, Row, shipped_rows
from nlp.labels import Organ
from nlp.vocabulary import shipped
from nlp.vocabulary.linking import Term, Vocabulary
from nlp.vocabulary.spelling import words

Action = Literal["code", "remove", "phrase", "suppress", "negative", "critical", "routine"]

ORGANS: frozenset[str] = frozenset(get_args(Organ))
SITE = "the site's rules"  # as the source of a term or a code
MOST_PROBLEMS = 100

_URGENCY = ("critical", "routine")
_LINKING_WORDS = frozenset({"of", "the", "in"})


class MappingError(ValueError):
    """Each problem names its file, row and cause."""

    def __init__(self, *problems: str) -> None:
        super().__init__("\n".join(problems))
        self.problems = problems


class Rule(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One row of an overlay. These are stored, so a new field needs a default."""

    action: Action
    kind: Kind = "concept"
    key: str
    system: str = ""
    code: str = ""
    display: str = ""
    phrase: str = ""
    organs: str = ""  # sorted, with spaces between
    near: str = ""
    note: str = ""
    when: str = ""

    @property
    def subject(self) -> Hashable:
        """What the rule decides. An overlay has one rule for each."""
        if self.action == "phrase":
            return self.kind, wording(self.phrase), self.near, self.organs
        return self.kind, self.key, "urgency" if self.action in _URGENCY else self.system


class Difference(Struct, frozen=True, kw_only=True):
    before: Rule | None
    after: Rule | None


def wording(phrase: str) -> frozenset[str]:
    """The same for phrases that match the same mentions."""
    return frozenset(words(phrase)) - _LINKING_WORDS


def merged(base: Iterable[Rule], changes: Iterable[Rule]) -> tuple[Rule, ...]:
    """A copy of a shipped row is dropped, as it would hold back a correction that comes with an upgrade."""
    copies = set(shipped_codes())
    return tuple(rule for rule in _by_subject([*base, *changes]).values() if rule not in copies)


def differences(before: Iterable[Rule], after: Iterable[Rule]) -> list[Difference]:
    old, new = _by_subject(before), _by_subject(after)
    return [Difference(before=old.get(key), after=new.get(key)) for key in old | new if old.get(key) != new.get(key)]


def reach(concept: str) -> tuple[list[str], list[str]]:
    """The concepts below this one, and those with its words in their name that stand under another parent."""
    vocabulary, name = shipped(), {*words(concept.replace("_", " "))}
    lines = {key: vocabulary.concept_line(key) for key in sorted(vocabulary.concepts) if key != concept}
    below = [key for key, line in lines.items() if concept in line]
    return below, [
        key for key, line in lines.items() if concept not in line and name <= {*words(key.replace("_", " "))}
    ]


def shipped_codes() -> list[Rule]:
    """The rows of all shipped tables, that of critical findings too."""
    return [
        Rule(action="code", kind=row.kind, key=row.key, system=row.system, code=row.code, display=row.display)
        for row in shipped_rows()
    ] + [Rule(action="critical" if when else "routine", key=key, when=when) for key, when in shipped_critical().items()]


def with_shipped_codes(rules: Iterable[Rule]) -> list[Rule]:
    return list(_by_subject([*shipped_codes(), *rules]).values())


def build(rules: Sequence[Rule]) -> Coder:
    if not rules:
        return load()
    rows = [
        Row(kind=rule.kind, key=rule.key, system=rule.system, code=rule.code, display=rule.display)
        for rule in rules
        if rule.action in ("code", "remove")
    ]
    negatives = [rule for rule in rules if rule.action == "negative"]
    return Coder(
        _vocabulary([rule for rule in rules if rule.action == "phrase"]),
        [*shipped_rows(), *rows],
        negatives=[rule.key for rule in negatives],
        denials=[(rule.key, phrase) for rule in negatives for phrase in rule.phrase.split("|") if phrase],
        suppressed=[rule.key for rule in rules if rule.action == "suppress"],
        critical=[(rule.key, rule.when) for rule in rules if rule.action in _URGENCY],
    )


def _by_subject(rules: Iterable[Rule]) -> dict[Hashable, Rule]:
    return {rule.subject: rule for rule in rules}


def _vocabulary(phrases: Sequence[Rule]) -> Vocabulary:
    base = shipped()
    if not phrases:
        return base
    return Vocabulary(
        concepts=base.concepts,
        sites=base.sites,
        concept_terms=_overlaid(base.concept_terms, [rule for rule in phrases if rule.kind == "concept"]),
        site_terms=_overlaid(base.site_terms, [rule for rule in phrases if rule.kind == "site"]),
    )


def _overlaid(terms: Iterable[Term], rules: Iterable[Rule]) -> list[Term]:
    """Where a site's phrase applies, other meanings of the same words do not. The narrowest rule is laid last."""
    alike: dict[frozenset[str], list[Term]] = defaultdict(list)
    for term in terms:
        alike[wording(term.phrase)].append(term)
    for rule in sorted(rules, key=lambda rule: (bool(rule.near), bool(rule.organs))):
        own = Term(phrase=rule.phrase, key=rule.key, organs=frozenset(rule.organs.split()), near=rule.near, source=SITE)
        rivals = alike[wording(rule.phrase)]
        rivals[:] = [*filter(None, (_giving_way(rival, own, rule.kind) for rival in rivals)), own]
    return [term for group in alike.values() for term in group]


def _giving_way(rival: Term, own: Term, kind: Kind) -> Term | None:
    """A concept's term with no condition already ranks below one with organs, and giving it some would raise it."""
    outranked = kind == "concept" and own.organs and not (rival.organs or rival.near)
    if outranked or own.near not in ("", rival.near):
        return rival
    left = (rival.organs or ORGANS) - (own.organs or ORGANS)
    return replace(rival, organs=left) if left else None
