"""Tell English from the languages that the models cannot read."""

import re

# Frequent words that English reports do not use.
_FOREIGN = {
    "de": "der das und mit ohne kein keine keiner im nicht bei des ist zur zum rechts links nachweis befund eine von",
    "fr": "le les des du et pas sans avec une est dans au aux sur gauche droite droit poumon épanchement",
    "es": "el los las del con y una se hay por derecho derecha izquierdo izquierda derrame lóbulo hallazgos",
    "it": "il della dei delle di che nel nella alla sono destra destro sinistra sinistro senza versamento",
    "pt": "não com sem uma dos da em direito direita esquerdo esquerda há ausência",
    "nl": "het een geen van zijn bij geringe beiderzijds longen",
    "pl": "nie się bez oraz jest prawego lewego zmian badanie płuca",
    "tr": "ve bir ile sağ sol izlendi izlenmedi normaldir",
    "sv": "och med utan inga ingen höger vänster på",
}
_LANGUAGE_OF = {word: language for language, words in _FOREIGN.items() for word in words.split()}
_ENGLISH = frozenset(
    "the of is are and with without there not or to was seen left right findings impression".split()  # noqa: SIM905
)
_WORD = re.compile(r"[^\W\d_]+")
_HAN = re.compile("[\u4e00-\u9fff]")
_NOT_LATIN = re.compile(r"[^\W\d_\u0000-\u024f]")
_SAMPLE = 4000


def detect(text: str) -> str:
    """An ISO 639 code, or "und" for another script or no words at all."""
    sample = text[:_SAMPLE].lower()
    words = _WORD.findall(sample)
    if not words:
        return "und"
    if not sample.isascii() and len(_NOT_LATIN.findall(sample)) * 5 > sum(map(len, words)):
        return "zh" if _HAN.search(sample) else "und"
    foreign = [_LANGUAGE_OF[word] for word in words if word in _LANGUAGE_OF]
    if len(foreign) > sum(word in _ENGLISH for word in words) and len(foreign) * 25 > len(words):
        return max(foreign, key=foreign.count)
    return "en"
