"""From the cells of a site's file to rules, or to all that is wrong with them."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from difflib import get_close_matches
from itertools import combinations, islice
from typing import get_args

import msgspec
from msgspec.structs import replace
from stdnum import verhoeff

from mappings import critical
from mappings.coder import load
from mappings.overlay import MOST_PROBLEMS, ORGANS, Action, MappingError, Rule, wording
from mappings.rows import Kind
from mappings.systems import OWN, RADLEX, SNOMED

Cells = Mapping[str, str]
Placed = tuple[str, Rule]  # with the file and row that it came from

LONGEST_CELL = 1000

# The cells that an action needs, and those that it may have. Any row may have a display and a note.
_CELLS = {
    "code": ({"system", "code"}, set()),
    "remove": ({"system"}, set()),
    "phrase": ({"phrase"}, {"organs", "near"}),
    "suppress": (set(), set()),
    "negative": (set(), {"phrase"}),
    "critical": (set(), {"when"}),
    "routine": (set(), set()),
}
_KINDS = {"phrase": ("concept", "site")} | dict.fromkeys(("suppress", "negative", "critical", "routine"), ("concept",))
_SYSTEMS = {"snomed": SNOMED, "snomed ct": SNOMED, "snomed-ct": SNOMED, "sct": SNOMED, "radlex": RADLEX}
_URI = re.compile(r"https?://[^\s/|]+[^\s|]*|urn:oid:[0-2](\.(0|[1-9][0-9]*))+|urn:(?!oid:)[a-z0-9-]+:[^\s|]+")
_MISSPELT = re.compile(r"snomed\.info|radlex\.org|2\.16\.840\.1\.113883\.6\.(96|256)$", re.I)
_EXPONENT = re.compile(r"\d([.,]\d+)?E\+\d+", re.I)
_SCTID = re.compile(r"[1-9][0-9]{5,17}")
_RID = re.compile(r"RID[1-9][0-9]*(_RID[1-9][0-9]*)?")


def parse(rows: Iterable[tuple[str, Cells]]) -> list[Placed]:
    """Each row comes with its place. Raises unless all are sound and none conflict."""
    rules: list[Placed] = []
    problems: list[str] = []
    for place, cells in rows:
        try:
            rules += ((place, rule) for rule in _rules(cells))
        except MappingError as error:
            problems.append(f"{place}: {error}")
        if len(problems) == MOST_PROBLEMS:
            raise MappingError(*problems, f"stopped after {MOST_PROBLEMS} problems")
    if problems := problems + conflicts(rules):
        raise MappingError(*problems)
    return rules


def check(rules: Iterable[Rule]) -> list[Placed]:
    """For rules that need not have come from a file."""
    return parse((f"rule {number}", msgspec.structs.asdict(rule)) for number, rule in enumerate(rules, 1))


def conflicts(rules: Iterable[Placed]) -> list[str]:
    found = (
        f"{place}: `{brief(rule)}` conflicts with `{brief(other)}` ({elsewhere})"
        for (elsewhere, other), (place, rule) in _rivals(list(rules))
    )
    return list(islice(found, MOST_PROBLEMS))


def brief(rule: Rule) -> str:
    """A rule in a line."""
    conditions = (
        rule.phrase and f'"{rule.phrase}"',
        rule.organs and f"in {rule.organs}",
        rule.near and f"near {rule.near}",
        rule.when and f"when {rule.when}",
    )
    key = rule.key if rule.kind == "concept" else f"{rule.kind} {rule.key}"
    return " ".join(filter(None, (rule.action, key, rule.system, rule.code, rule.display, *conditions)))


def _rivals(rules: list[Placed]) -> Iterator[tuple[Placed, Placed]]:
    first: dict[Hashable, Placed] = {}
    phrases: dict[Hashable, list[Placed]] = defaultdict(list)
    for placed in rules:
        rule = placed[1]
        earlier = first.setdefault(rule.subject, placed)
        if _meaning(earlier[1]) != _meaning(rule):
            yield earlier, placed
        elif earlier is placed and rule.organs:
            phrases[rule.kind, wording(rule.phrase), rule.near].append(placed)
    for one, other in (pair for alike in phrases.values() for pair in combinations(alike, 2)):
        if one[1].key != other[1].key and set(one[1].organs.split()) & set(other[1].organs.split()):
            yield one, other
    suppressed = {rule.key: (place, rule) for place, rule in rules if rule.action == "suppress"}
    for placed in (each for each in rules if each[1].action == "negative"):
        above = load().vocabulary.concept_line(placed[1].key)[1:]
        yield from ((suppressed[key], placed) for key in above if key in suppressed)


def _meaning(rule: Rule) -> object:
    return rule.key if rule.action == "phrase" else replace(rule, note="")


def _rules(cells: Cells) -> list[Rule]:
    given = {name: value for name, value in cells.items() if value}
    if long := next((name for name, value in given.items() if len(value) > LONGEST_CELL), None):
        raise MappingError(f"the {long} is over the limit of {LONGEST_CELL:,} characters")
    action = _choice("action", given.get("action", "phrase" if "phrase" in given else "code"), get_args(Action))
    kind = _choice("kind", given.get("kind", "concept"), _KINDS.get(action, get_args(Kind)))
    _check_cells(action, given)
    rule = msgspec.convert(given | {"action": action, "kind": kind}, Rule)
    rule = replace(
        rule,
        key=_key(rule),
        organs=" ".join(sorted({_choice("organ", each, ORGANS) for each in re.findall(r"[^\s,;|]+", rule.organs)})),
        display=rule.display if action == "code" else "",
        system=rule.system and system_uri(rule.system),
        phrase=_phrases(rule.phrase),
        near=_phrases(rule.near),
        when=_when(rule.when) if action == "critical" else "",
    )
    if rule.code and (problem := _code_problem(rule.system, rule.code)):
        raise MappingError(problem)
    return [replace(rule, phrase=each) for each in rule.phrase.split("|")] if action == "phrase" else [rule]


def _check_cells(action: str, given: Cells) -> None:
    needed, optional = _CELLS[action]
    if missing := sorted({"key", *needed} - given.keys()):
        hint = " (to take a code away, use the action `remove`)" if missing == ["code"] else ""
        raise MappingError(f"a `{action}` row needs a {' and a '.join(missing)}{hint}")
    if extra := sorted(given.keys() - {"action", "kind", "key", "display", "note", *needed, *optional}):
        raise MappingError(f"a `{action}` row takes no {' or '.join(extra)}: use a row for each action")


def _key(rule: Rule) -> str:
    keys = load().displays
    fitting = [kind for kind in keys if _as_key(rule.key) in keys[kind]]
    if fitting and rule.kind not in fitting:
        raise MappingError(f"unknown {rule.kind} {rule.key!r}: that key has the `kind` {fitting[0]}")
    return _choice(rule.kind, rule.key, keys[rule.kind])


def _as_key(given: str) -> str:
    return given.lower().replace(" ", "_")


def _choice(what: str, given: str, choices: Mapping[str, str] | frozenset[str] | tuple[str, ...]) -> str:
    value = _as_key(given)
    if value in choices:
        return value
    near = sorted(choices) if len(choices) < 10 else get_close_matches(value, choices)
    raise MappingError(f"unknown {what} {given!r}" + (f": did you mean {' or '.join(near)}?" if near else ""))


def _when(cell: str) -> str:
    known = (*critical.CERTAINTIES, *critical.COURSES)
    return critical.completed({_choice("`when`", each, known) for each in re.findall(r"[^\s,;|]+", cell)})


def _phrases(cell: str) -> str:
    phrases = [each.strip() for each in cell.split("|") if each.strip()]
    if cell and not (phrases and all(map(wording, phrases))):
        raise MappingError(f"{cell!r} has no word that can be matched")
    return "|".join(phrases)


def system_uri(given: str) -> str:
    system = _SYSTEMS.get(given.lower(), given)
    if system == OWN:
        raise MappingError("radobs's own codes cannot be changed")
    if system not in (SNOMED, RADLEX) and _MISSPELT.search(system):
        raise MappingError(f"{given!r} is not how FHIR names that system: write {SNOMED} or {RADLEX}")
    if not _URI.fullmatch(system):
        raise MappingError(f"the system {given!r} is not SNOMED, RadLex, or a URI such as urn:oid:2.999.7")
    return system


def _code_problem(system: str, code: str) -> str | None:
    if _EXPONENT.fullmatch(code):
        return f"Excel turned the id into {code} and digits are lost: format the column as Text, and enter it again"
    if system == RADLEX and not _RID.fullmatch(code):
        return f"{code!r} is a malformed RadLex id: it must be RID and a number"
    return _snomed_problem(code) if system == SNOMED else None


def _snomed_problem(code: str) -> str | None:
    if not _SCTID.fullmatch(code):
        return f"{code!r} is not a SNOMED CT id, which is 6 to 18 digits and nothing else"
    if not verhoeff.is_valid(code):
        rounded = len(code) > 15 and not code[15:].strip("0")
        return f"{code} has a wrong SNOMED CT check digit" + (": Excel keeps only 15 digits of a number" * rounded)
    if code[-3:-1] not in ("00", "10"):
        return f"{code} is not the id of a SNOMED CT concept, but of a description or another component"
    return None
