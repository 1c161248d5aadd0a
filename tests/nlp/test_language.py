import pytest

from nlp import training
from nlp.language import detect
from nlp.training import markup


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("Kein Nachweis eines Pneumothorax. Erguss rechts.", "de"),
        ("Pas de pneumothorax. Épanchement pleural gauche.", "fr"),
        ("No se observa derrame pleural.", "es"),
        ("Geen pneumothorax.", "nl"),
        ("鼻咽顶后壁黏膜增厚，T1WI呈等信号。", "zh"),
        ("Ax T1WI、T2WI、FLAIR、DWI、SWI、3D-TOF MRA：未见异常。", "zh"),
        ("左腘窝囊肿。", "zh"),
        ("Patient 李无忌. The lungs are clear and there is no effusion.", "en"),
        ("胸水は認めません。", "ja"),
        ("肝囊腫。", "zh-Hant"),
        ("흉수 없음.", "und"),
        ("Пневмоторакса нет.", "und"),
        ("Sydän on normaalin kokoinen. Keuhkoissa ei tulehdukseen sopivaa eikä ilmarintaa. " * 2, "und"),
        ("12 34 --", "und"),
        ("Pneumothorax.", "en"),
    ],
)
def test_languages(text, wanted):
    assert detect(text) == wanted


def test_every_passage_with_a_finding_is_english():
    assert [p.text for p in markup.read(training.corpus()) if p.mentions and detect(p.text) != "en"] == []
