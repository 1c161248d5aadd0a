"""Which findings are urgent."""

import csv
from functools import cache
from importlib.resources import files

from nlp.analysis import Described

TABLE = "critical.csv"
CERTAINTIES = ("present", "possible")
# With no comparison, a finding is `first` unless it is called chronic, and `acute` too if it is called so.
COURSES = ("new", "worse", "first", "acute", "unchanged", "improved")

_USUAL_COURSES = ("new", "worse", "first")


@cache
def shipped_critical() -> dict[str, str]:
    """When each concept is urgent. It never is if that is empty, whatever holds for a broader one."""
    rows = csv.DictReader(files("mappings").joinpath("tables", TABLE).read_text("utf-8").splitlines())
    return {row["key"]: row["when"] for row in rows}


def completed(words: set[str]) -> str:
    """In one order, and with the usual certainties or courses if it names none."""
    certainties = [each for each in CERTAINTIES if each in words] or CERTAINTIES
    return " ".join((*certainties, *([each for each in COURSES if each in words] or _USUAL_COURSES)))


def applies(when: str, finding: Described) -> bool:
    """No rule can name what is absent or resolved."""
    words = when.split()
    if finding.certainty not in words:
        return False
    if finding.change != "indeterminate":
        return finding.change in words
    return ("first" in words and finding.acuity != "chronic") or ("acute" in words and finding.acuity == "acute")
