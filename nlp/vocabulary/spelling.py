"""Reduce text to words that are the same whatever their case, number, hyphens or side of the Atlantic."""

import re
import unicodedata
from functools import lru_cache

Words = tuple[str, ...]

# "Mass-like" names no mass and "pleural-based" nothing of the pleura, so both words go.
_COMPARISON = re.compile(r"\b\w+[\s-](?:like|based|related|containing|appearing|simulating|mimicking)\b")
_PREFIX = re.compile(
    r"\b(non|pseudo|micro|macro|hyper|hypo|iso|sub|supra|infra|intra|extra|inter|peri|para|retro|pre|post|re|hemi"
    r"|hydro|pneumo|broncho|endo|trans|multi|bi)[\s-]+(?=[a-z]{3})"
)
_TOKEN = re.compile(r"[^\W_]+|[,&+]")
_BRITISH = re.compile(r"[ao]e(?=\w\w)|(?<=tum)ou|(?<=[bt])re(?=s?$)|is(?=ation|ing|ed$)")
_AMERICAN = {"ae": "e", "oe": "e", "ou": "o", "re": "er", "is": "iz"}
# Stems need not be words: "metastasis" and "metastases" both become "metastas".
_ENDING = re.compile(r"(?:(?<=ss)es|(?<=[^s]s)(?:es|is|e)|(?<=ch)es?|(?<=x)es|(?<=a)e|(?<=[^su])(?<!ti)s)$")
_IRREGULAR = dict(
    pair.split(":")
    for pair in """emboli:embolus thrombi:thrombus calculi:calculus foci:focus bronchi:bronchus thalami:thalamus
    sulci:sulcus gyri:gyrus nuclei:nucleus globi:globus pallidi:pallidus hippocampi:hippocampus menisci:meniscus
    rami:ramus splenunculi:splenunculus hila:hilum hilus:hilum atria:atrium diverticula:diverticulum ganglia:ganglion
    apices:apex cortices:cortex varices:varix calyces:calyx calices:calyx pneumothoraces:pneumothorax
    hemothoraces:hemothorax hydropneumothoraces:hydropneumothorax hemithoraces:hemithorax testes:testis feet:foot
    teeth:tooth femora:femur granulomata:granuloma leiomyomata:leiomyoma foramina:foramen putamina:putamen
    grey:gray disk:disc disks:disc dilation:dilatation dilations:dilatation distention:distension mucous:mucus
    phalanges:phalanx rt:right lt:left bilat:bilateral
    ,:and &:and +:and""".split()  # noqa: SIM905
)


# An adjective, a Latin plural or a diminutive, and the noun that it may be a form of.
_FORMS = [
    (re.compile(form), noun)
    for form, _, noun in (
        pair.rpartition(":")
        for pair in """otic$:osis itic$:itis omatous$:oma omata$:oma omatos$:oma ctatic$:ctasis plastic$:plasia
        (?<=troph)ic$:y (?<=path)ic$:y (?<=em)ic$:ia (?<=megal)ic$:y (?<=ectom)ized$:y (?<=l)i$:us (?<=l)a$:um
        (?<=at)(?:ed|ing)$:ion (?<=[cs]t)ed$:ion ^m[ai]cro(?=.{4}):""".split()  # noqa: SIM905
    )
]


def words(text: str) -> Words:
    """The stems of the text's words, in order."""
    text = text.lower()
    if not text.isascii():
        text = _unaccented(text)
    if not text.isalpha():
        text = _PREFIX.sub(r"\1", _COMPARISON.sub(" ", text.replace("'s", "")))
    return tuple(map(stem, _TOKEN.findall(text)))


@lru_cache(maxsize=16384)
def stem(word: str) -> str:
    word = _BRITISH.sub(lambda match: _AMERICAN[match[0]], word)
    word = _IRREGULAR.get(word, word)
    if len(word) < 4:
        return word
    return word[:-3] + "y" if word.endswith("ies") else _ENDING.sub("", word)


@lru_cache(maxsize=16384)
def nouns(word: str) -> Words:
    """What a stem may be a form of: "pyelonephritic" of pyelonephritis, "microcyst" of cyst. Most are no words."""
    return tuple(stem(form.sub(noun, word)) for form, noun in _FORMS if form.search(word))


def _unaccented(text: str) -> str:
    letters = (each for each in unicodedata.normalize("NFKD", text) if not unicodedata.combining(each))
    return re.sub("[‐‑–]", "-", "".join(letters).replace("’", "'"))
