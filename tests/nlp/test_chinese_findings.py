"""From tagged Chinese text to findings. The tags are written by hand, so no model runs."""

import random
from pathlib import Path

import pytest

import nlp
from mappings.denial import denies_whole
from mappings.overlay import Rule, build
from nlp.analysis import Analysis, Finding
from nlp.chinese import layout, subjects, triplets, values
from nlp.chinese.interpretation import interpreted
from nlp.chinese.synonyms import canonical
from nlp.training import markup
from nlp.vocabulary import shipped


def analysed(passage: str | markup.Passage, confidence: float = 1.0) -> Analysis:
    passage = markup.parse(passage) if isinstance(passage, str) else passage
    read = layout.read_layout(passage.text)
    parts = [subjects.tagged(read.text, each.values["part"], *each.span, confidence) for each in passage.parts]
    found = triplets.assemble(read, parts)
    return interpreted(Analysis(text=passage.text, language="zh", model="", triplets=found), shipped())


def written(analysis: Analysis) -> list[Finding]:
    return [
        each
        for each in analysis.findings
        if not each.held and (each.certainty != "absent" or each.change == "resolved")
    ]


def summary(finding: Finding) -> str:
    words = [finding.concept, finding.site, finding.side, finding.certainty, finding.change, *finding.size_mm]
    return " ".join(str(each) for each in words if each not in (None, "present", "indeterminate"))


CASES = {
    "[左侧|L][咽隐窝|P][消失|V]。": ["effacement pharyngeal_recess left"],
    "[鼻咽|P][粘膜|S][稍增厚|V]，[最厚|A]约[１.２厘米|V]，[T2WI|A]呈[高信号|V]。": [
        "mucosal_thickening nasopharynx 12.0"
    ],
    "病灶[累及|V][右侧|L][头长肌|P][及|C][斜坡|P]。": ["invasion longus_capitis right", "invasion clivus"],
    "[右|L][肾|P]见[无回声区|V]，[大小|A]约[8mm|V]。": ["anechoic_area right_kidney right 8.0"],
    "[右|L][肺中叶|P][不张|V]。": ["atelectasis right_middle_lobe right"],
    "[鼻咽|P][不对称|V]。": ["asymmetry nasopharynx"],
    "[斜坡|P][转移不除外|V]。": ["bone_metastasis clivus possible"],
    "[肝|P][血管瘤|V]？": ["liver_hemangioma liver possible"],
    "[肝|P]考虑[囊肿|V]。": ["liver_cyst liver possible"],
    "[肝|P][囊肿|V]或[脓肿可能|V]。": ["liver_cyst liver possible", "liver_abscess liver possible"],
    "[左|L][胸腔|P][积液|S][已消失|V]。": ["pleural_effusion pleural_cavity left absent resolved"],
    "[左|L][胸腔|P][积液|S][未完全吸收|V]。": ["pleural_effusion pleural_cavity left improved"],
    "[肝|P][结节|S][未见明显增大|V]。": ["liver_nodule liver unchanged"],
    "[肝|P][结节|S][未见明显变化|V]。": ["liver_nodule liver unchanged"],
    "[肝|P][结节|S][未消失|V]。": ["liver_nodule liver unchanged"],
    "[鼻咽|P][肿物|S][未见消退|V]。": ["mass nasopharynx unchanged"],
    "[鼻咽|P][肿物|S][未见明显缩小|V]，[强化|A][已消失|V]。": ["mass nasopharynx unchanged"],
    "[鼻咽|P][肿物|S][1.2cm|V]（原2.5cm）。": ["mass nasopharynx improved 12.0"],
    "[鼻咽|P][肿物|S][长径|A]增加约[4mm|V]。": ["mass nasopharynx"],
    "[左|L][颈Ⅱ区|P]见[肿大|V][淋巴结|S]，[较前缩小|V]。": ["lymphadenopathy cervical_level_2 left improved"],
    "印象：[鼻咽癌放疗后|V]。": ["radiation_change nasopharynx"],
    "[鼻咽癌|V]放疗后。": [],
    "[鼻咽癌|V]，放化疗后复查。": [],
    "[鼻咽癌|V]放疗后，[未见复发|V]。": [],
    "[鼻咽|P][肿物|S][切除术后|V]。": ["postoperative_change nasopharynx"],
    "[肋骨|P][未见骨折及骨质破坏|V]。": [],
    "[肺|P][未见结节|V][、|C][肿块|V][及|C][实变|V]。": [],
    "[肺|P]内未见明显[实变|V]。": [],
    "[肺|P]内未见[实性|V][结节|S]，[大小|A][正常|V]。": [],
    "[胸腔|P][积液|V]未见。": [],
    "[胸腔|P][积液|V][未见|V]。": [],
    "[胸腔|P][积液|V]：[无|V]。": [],
    "[颈部|P][淋巴结|S][不大|V]。": [],
    "[颈部|P][未见肿大|V][淋巴结|S]及[肿块|S]。": [],
    "[双侧|L][咽隐窝|P][对称|V]，[黏膜|S][增强后|A][均匀强化|V]。": [],
    "[斜坡|P][骨质|S][未见吸收|V]。": [],
    "[脾|P]未见[缩小|V]。": [],
    "[肝|P][转移瘤|V]建议复查。": ["liver_metastasis liver"],
    "[肋膈角|P][清晰|V]，[考虑骨瘤|V]。": ["osteoma possible"],
    "[肝|P][不考虑转移|V]。": [],
    "[脾|P][稍大|V]。[脾|P][不大|V]。": ["splenomegaly spleen"],
    "[脾|P][大量气体|V]。": [],
    "[右侧|L][斜坡|P][受侵|V]。": ["invasion clivus right"],
    "[气管插管在位|V]。[关节|P][在位|V]。": ["endotracheal_tube trachea"],
    "[脾|P][腹水|V]。": ["ascites peritoneum"],
    "[左|L][胸锁乳突肌|P][炎症|V]。": ["inflammation sternocleidomastoid left"],
    "[颈部|P][左侧|L][颌下腺|P][肿大|V]。": ["enlargement submandibular_gland left"],
    "[肝|P][囊肿|S]，[壁|S][T2WI|A][高信号|V]，[后方回声增强|V]。": ["liver_cyst liver"],
    "[颈部|P][淋巴结|S][无坏死|V][、|C][融合|V]。": [],
    "[斜坡|P]未见明显\\n[骨质破坏|V]。": [],
    "[斜坡|P][未见水肿|V]及\\n[骨质破坏|V]。": [],
    "[鼻咽癌待|V]\\n排。": [],
    "[胸腔|P][未见积液|V]\\n[肝|P][囊肿|V]": ["liver_cyst liver"],
}


@pytest.mark.parametrize(("tagged", "wanted"), CASES.items())
def test_what_is_written(tagged: str, wanted: list[str]) -> None:
    assert [summary(each) for each in written(analysed(tagged))] == wanted


def test_findings_and_impression_merge_and_two_nodules_stay_two() -> None:
    analysis = analysed(
        "[右|L][肺上叶|P]见[磨玻璃|V][结节|S]，[直径|A]约[5mm|V]，[边缘|A][毛糙|V]；另见[小|V][结节|S]。"
        "[左|L][肾|P]见[结石|V]。印象：[左|L][肾|P][结石|V]。"
    )
    first, second, stone = analysis.findings
    assert (summary(first), first.texture) == ("pulmonary_nodule right_upper_lobe right 5.0", "ground_glass")
    assert first.pulmonary_nodular and summary(second) == "pulmonary_nodule right_upper_lobe right"
    assert (stone.concept, len(stone.mentions)) == ("renal_calculus", 2)


def test_no_new_one_is_not_absence() -> None:
    analysis = analysed("[肝|P][未见新发转移|V]。")
    assert [each.says_nothing_new for each in analysis.findings] == [True]
    assert not denies_whole(analysis.findings[0], analysis, build([]))


def test_doubt_and_contradiction_hold_a_finding() -> None:
    inherited, spelled_out = analysed("[肝|P]内，[囊肿|V]。[脾|P][囊肿|V]。", confidence=0.6).findings
    assert (inherited.held, spelled_out.held) == ("low_confidence", None)
    both = analysed("[左|L][胸腔|P][未见积液|V]。印象：[左|L][胸腔|P][积液|V]。")
    assert {each.held for each in both.findings} == {"contradicted"}


def test_an_unknown_value_is_held_until_a_site_gives_it_a_concept() -> None:
    analysis = analysed("[肝|P][紫癜病|V]。[胃泡|P][囊肿|V]。")
    assert [(each.concept, each.held) for each in analysis.findings] == [(None, "low_confidence"), ("cyst", None)]
    rules = [
        Rule(action="phrase", key="liver_disease", phrase="紫癜病"),
        Rule(action="phrase", kind="site", key="gastric_fundus", phrase="胃泡"),
    ]
    mapped = build(rules).apply(analysis)
    assert [summary(each) for each in written(mapped)] == ["liver_disease liver", "cyst gastric_fundus"]
    assert build([]).apply(mapped) == analysis


def test_the_tables_name_only_defined_keys() -> None:
    concepts, sites = shipped().chinese
    assert {term.key for term in concepts.listed} <= set(shipped().concepts)
    assert {term.key for term in sites.listed} <= set(shipped().sites)


def test_a_site_phrase_outranks_a_shipped_one() -> None:
    coder = build([Rule(action="phrase", key="lesion", phrase="增厚")])
    assert [each.concept for each in coder.apply(analysed("[鼻咽|P][黏膜|S][增厚|V]。")).findings] == ["lesion"]
    assert coder.version != build([]).version


def test_synonyms_merge() -> None:
    one = analysed("[两侧|L][鼻咽部|P][粘膜|S][未见明显异常|V]。").triplets[0]
    merged = canonical(one)
    assert (merged.location, merged.primary, merged.subsidiary, merged.value) == ("双侧", "鼻咽", "黏膜", "未见异常")


def test_no_negated_or_normal_value_is_ever_present() -> None:
    chance = random.Random(8)
    terms, places = ([term.phrase for term in table.listed] for table in shipped().chinese)
    forms = ("[{n}{a}|V]", "[{n}{a}及{b}|V]", "{n}[{a}|V]", "[{n}{a}|V][、|C][{b}|V]", "[{n}|V][{a}|S]", "[{ok}|V]")
    for _ in range(3000):
        said = chance.choice(forms).format(
            n=chance.choice(("未见", "未见明显", "无", "无明显", "未发现", "未探及", "均未见", "未见新发", "不伴")),
            a=chance.choice([each for each in terms if not each.startswith(("回声", "信号"))]),
            b=chance.choice(terms),
            ok=chance.choice(("正常", "对称", "显示清晰", "未见异常", "(-)", "不大", "尚可", "均匀")),
        )
        tagged = f"[{chance.choice(places)}|P]{chance.choice(('', '[黏膜|S]', '[骨质|S]', '[信号|A]'))}{said}。"
        assert all(each.certainty == "absent" for each in analysed(tagged).findings), tagged


def test_the_corpus_links_the_same_again_and_its_denials_stay_absent() -> None:
    passages = markup.read(sorted((Path(nlp.__file__).parent / "corpus/zh").glob("*.txt")))
    for analysis in map(analysed, passages):
        assert build([]).apply(analysis) is analysis
        denied = [each for each in analysis.triplets if values.is_negated(each.value) or values.is_normal(each.value)]
        for mention in analysis.mentions:
            assert analysis.text[mention.start : mention.end] == mention.text
            within = any(each.start <= mention.start < each.end for each in denied)
            assert mention.certainty == "absent" or not within, mention.phrase
