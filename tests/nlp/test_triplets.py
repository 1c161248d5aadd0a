import itertools
import random

import numpy as np
import pytest
import torch

from nlp.analyzer import Analyzer
from nlp.chinese.layout import read_layout, windows
from nlp.chinese.tags import TAGS, best_paths
from nlp.training import markup
from nlp.training.crf import negative_log_likelihood
from nlp.training.outcomes import labelled_triplets


def shown(triplets):
    return [
        f"{t.location or ''}@{t.primary or ''}/{t.subsidiary or ''}/{t.attribute or ''}/{t.value}" for t in triplets
    ]


@pytest.mark.parametrize(
    ("line", "wanted"),
    [
        ("[脾|P][大小|A][、|C][密度|A][正常|V]", "@脾//大小/正常 @脾//密度/正常"),
        ("[双侧|L][额窦|P][、|C][筛窦|P][黏膜|S][增厚|V]", "双侧@额窦/黏膜//增厚 双侧@筛窦/黏膜//增厚"),
        ("[左|L][肾|P][增大|V]，[右侧|L][正常|V]。", "左@肾///增大 右侧@肾///正常"),
        ("[肝|P]见[两枚|V][囊肿|S]，[直径|A]约[8mm|V]", "@肝/囊肿//两枚 @肝/囊肿/直径/8mm"),
        ("[胃|P][壁|S][增厚|V]并[形成|V][肿块|S]", "@胃/壁//增厚 @胃/肿块//形成"),
        (
            "[口咽|P]见[肿物|S]，[侵犯|V][软腭|P][及|C][舌根|P]，[边界|A][不清|V]",
            "@软腭///侵犯 @舌根///侵犯 @口咽/肿物/边界/不清",
        ),
        ("[鼻咽|P]见[肿物|S]。", "@鼻咽///肿物"),
        ("[胰腺|P]，[脾|P][未见增大|V][及|C][钙化|V]", "@胰腺///未见增大及钙化 @脾///未见增大及钙化"),
        ("[胃癌术后|V]，[肝|P][增强后|A][强化|A][均匀|V]", "@肝//增强后/强化均匀"),
        ("[胆囊|P][增大|V][胆总管|P][扩张|V]", "@胆囊///增大 @胆总管///扩张"),
        ("[淋巴结|S]：[右|L][腋窝|P][肿大|V]", "右@腋窝/淋巴结//肿大"),
        ("[脑桥|P]见[点状低密度影|V]，[边界|A][清|V]", "@脑桥///点状低密度影 @脑桥/低密度影/边界/清"),
        ("印象：[左|L][肾|P][结石|V]；[脂肪肝|V]。", "左@肾///结石 @///脂肪肝"),
        ("临床诊断：[肺炎|V]\\n影像表现：[心影|P][不大|V]", "@心影///不大"),
    ],
)
def test_assembly(line, wanted):
    assert shown(labelled_triplets(markup.parse(line))) == wanted.split()


def test_a_wrapped_line_does_not_part_a_negation_from_its_value():
    text = "双侧上颌窦、筛窦、蝶窦及额窦气化良好，鼻中隔居中，双侧下鼻甲不大，双侧乳突未见明\n显积液。"
    (analysis,) = Analyzer(threads=1).analyze([text])
    assert shown(analysis.triplets)[-1] == "双侧@乳突///未见明显积液"


def test_windows_cover_every_sentence_of_any_text():
    rng = random.Random(1)
    for _ in range(200):
        layout = read_layout("".join(rng.choices("肝肾大小正常1.，。\n ", [9] * 7 + [1] * 5, k=rng.randrange(900))))
        read = [offset for window in windows(layout) for offset in range(window.start, window.end)]
        assert read == sorted(set(read))
        assert set(read) >= {offset for each in layout.sentences for offset in range(each.start, each.end)}


def test_the_crf_agrees_with_trying_every_path():
    rng = np.random.default_rng(0)
    transitions = rng.normal(size=(len(TAGS), len(TAGS))).astype("float32")
    emissions = [rng.normal(size=(length, len(TAGS))).astype("float32") for length in (3, 4, 2)]
    for scores, best in zip(emissions, best_paths(emissions, transitions), strict=True):
        paths = [(0, *rest) for rest in itertools.product(range(len(TAGS)), repeat=len(scores) - 1)]
        totals = np.array([sum(transitions[p[i - 1], p[i]] + scores[i, p[i]] for i in range(1, len(p))) for p in paths])
        assert tuple(best) == paths[totals.argmax()]
        tensors = (torch.tensor(each) for each in (scores[None], transitions, [best], [[1] * len(best)]))
        assert negative_log_likelihood(*tensors).item() == pytest.approx(
            np.logaddexp.reduce(totals) - totals.max(), 1e-4
        )
