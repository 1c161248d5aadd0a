"""Find Chinese terms, which have no spaces between them, in the words of a mention."""

import re
import unicodedata
from collections.abc import Iterable, Mapping

from nlp.vocabulary.hierarchy import Line, covering
from nlp.vocabulary.terms import Term, read_terms

HAN = re.compile("[\u4e00-\u9fff]")
LAST = "$"  # after a phrase that must end the words, as 脾大 does and 脾大量积液 does not

_DEGREE = re.compile("明显|显著|轻度|中度|重度|轻微|普遍|弥漫性?|广泛|局部|稍|略|较前|均匀(?=[增减])|的")
_LEVELS = re.compile(r"(?:[IV]+[AB]?区?[、,~至及-])+[IV]+[AB]?区")
_BESIDE = ("旁", "周")


def spelled(text: str) -> str:
    """Full-width letters, Roman numerals and wrapped lines make no difference."""
    return re.sub("粘(?=[膜液])", "黏", "".join(unicodedata.normalize("NFKC", text).split()))


def plain(text: str) -> str:
    """信号稍减低 is 信号减低."""
    return _DEGREE.sub("", spelled(text).upper())


def is_shipped(term: Term) -> bool:
    return term.source.startswith("chinese/")


class ChineseTerms:
    """The shipped table of this name, and the Chinese ones among a site's `rules`."""

    def __init__(self, name: str, rules: Iterable[Term]) -> None:
        self.listed = [*read_terms(name, "chinese"), *(term for term in rules if HAN.search(term.phrase))]
        self._terms: dict[str, list[Term]] = {}
        for term in self.listed:
            self._terms.setdefault(plain(term.phrase), []).append(term)
        self._longest = max(map(len, self._terms), default=0)

    def head(self, text: str, phrase: str, organ: str) -> Term | None:
        """The last term of `text`, as a Chinese phrase ends in its noun. It may begin earlier in the phrase."""
        named, said = plain(text), plain(phrase)
        said = said if named in said else said + named
        start = said.rindex(named)
        found = (self._ending(said, end, organ) for end in range(start + len(named), start, -1))
        last = start + len(named)
        return next(filter(None, found), None) or self._ending(said[:last] + LAST + said[last:], last + 1, organ)

    def site(self, place: str, organ: str, lines: Mapping[str, Line]) -> tuple[str | None, list[Term]]:
        """A place narrows down from left to right. What lies beside a structure is only in the one around it."""
        said = _LEVELS.sub("颈部", plain(place))
        end, terms, found = len(said), [], []
        while end > 0:
            if term := self._ending(said, end, organ):
                beside = said.startswith(_BESIDE, end) and "node" not in term.organs
                terms.append(term)
                found.append(lines[term.key][beside:])
            end -= len(plain(term.phrase)) if term else 1
        if organ == "node" and any(term.organs for term in terms):
            found = [line for line, term in zip(found, terms, strict=True) if term.organs]
        found = [line for line in found if line and not any(line[0] in other[1:] for other in found)]
        if not found:
            return None, []
        return covering(found) if "、" in said else found[-1][0], terms

    def _ending(self, said: str, end: int, organ: str) -> Term | None:
        """The longest term that ends here, and of equals a site's own, then the one with the most conditions."""
        for start in range(max(0, end - self._longest), end):
            fitting = [term for term in self._terms.get(said[start:end], ()) if _applies(term, said, organ)]
            if fitting:
                return max(fitting, key=lambda term: (not is_shipped(term), bool(term.near), bool(term.organs)))
        return None


def _applies(term: Term, said: str, organ: str) -> bool:
    said = said.replace("胸锁乳突肌", "肌")  # which is no mastoid
    return (not term.organs or organ in term.organs) and any(plain(each) in said for each in term.near.split("|"))
