"""Tell English and Simplified Chinese from the languages that the models cannot read."""

import re

# Frequent words that English reports do not use.
_FOREIGN = {
    "de": "der das und mit ohne kein keine keiner nicht bei des ist zur zum rechts links nachweis befund eine von",
    "fr": "le les des du et pas sans avec une est dans au aux sur gauche droite droit poumon épanchement rendu",
    "es": "el los las del con y una hay por derecho derecha izquierdo izquierda derrame lóbulo hallazgos informe",
    "it": "il della dei delle di che nel nella alla sono destra destro sinistra sinistro senza versamento referto",
    "pt": "não sem uma dos da em direito direita esquerdo esquerda há ausência",
    "nl": "het een geen van zijn bij geringe beiderzijds longen",
    "pl": "nie się bez oraz jest prawego lewego zmian badanie płuca",
    "tr": "ve bir ile sağ sol izlendi izlenmedi normaldir",
    "sv": "och med utan inga ingen höger vänster på",
}
_LANGUAGE_OF = {word: language for language, words in _FOREIGN.items() for word in words.split()}
# Words that English reports use and others do not.
_ENGLISH = frozenset(
    """the of is are and with without there not or to was were has have been be by from for at as this that which it
    seen left right both findings history comparison chest lung lungs heart head brain bone bones liver kidney
    small large mild old new clear unchanged unremarkable effusion opacity disease change changes mass image imaging
    likely negative none size upper lower view views contrast acute chronic tube artery infarct infarction hemorrhage
    cyst tear wall fluid pain follow up year rule out status prior previously clinical enlarged spine aortic
    pulmonary""".split()  # noqa: SIM905
)
_SHARED = frozenset(("no", "in", "rt", "lt", "normal", "stable", "nodule", "lesion", "fracture"))
_BENEFIT_OF_DOUBT = 18  # words; past them, one in thirty must be English
_WORD = re.compile(r"[^\W\d_]+")
_HAN = re.compile("[\u4e00-\u9fff]")
_NOT_LATIN = re.compile(r"[^\W\d_\u0000-\u024f]")
_KANA = re.compile("[\\u3041-\\u3096\\u30a1-\\u30fa\\uff66-\\uff9d]")
_REPORTING = re.compile("[见示未无呈侧見無側]")  # which a name or an address in an English report does not have
_TRADITIONAL_CUES = re.compile("[見無沒慮側雙]|陰性")  # one that the model misreads is one too many
_SAMPLE = 4000


def detect(text: str) -> str:
    """A language tag, or "und" for another script, an unknown language or no words at all."""
    sample = text[:_SAMPLE].lower()
    words = _WORD.findall(sample)
    if not words:
        return "und"
    if not sample.isascii() and _is_other_script(sample, words):
        return _by_script(text)
    foreign = [_LANGUAGE_OF[word] for word in words if word in _LANGUAGE_OF]
    english = sum(word in _ENGLISH for word in words)
    if len(foreign) > english and len(foreign) * 25 > len(words):
        return max(foreign, key=foreign.count)
    english += sum(word in _SHARED for word in words)
    return "und" if english * 30 < len(words) - _BENEFIT_OF_DOUBT else "en"


def _is_other_script(sample: str, words: list[str]) -> bool:
    """Names of sequences and sizes can make up most of the letters of a Chinese report."""
    letters = len(_NOT_LATIN.findall(sample))
    if letters * 5 > sum(map(len, words)):
        return True
    return bool(_REPORTING.search(sample)) and letters > 2 * sum(word in _ENGLISH for word in words)


def _by_script(text: str) -> str:
    """Only "zh" is read. Japanese with no kana cannot be told from Traditional Chinese."""
    han, kana = "".join(_HAN.findall(text)), len(_KANA.findall(text))
    if kana * 50 > len(han):
        return "ja"
    if len(han) * 2 <= len(_NOT_LATIN.findall(text)):
        return "und"
    rare = [each for each in han if not each.encode("gb2312", "ignore")]
    traditional = sum(bool(each.encode("big5", "ignore") or each.encode("shift_jis", "ignore")) for each in rare)
    return "zh-Hant" if traditional * 20 > len(han) or _TRADITIONAL_CUES.search(text) else "zh"
