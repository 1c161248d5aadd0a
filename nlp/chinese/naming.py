"""Make one linked mention from the words that name an abnormality and the triplet that places it."""

import re
from collections.abc import Sequence
from itertools import pairwise

from msgspec.structs import replace

from nlp.analysis import Mention, Span, Triplet
from nlp.chinese.values import CLAUSE_END, Stance
from nlp.findings import HOLD_BELOW
from nlp.labels import Acuity, Side, Texture
from nlp.vocabulary.linking import Vocabulary

DOUBTFUL = 0.5  # a confidence at which a finding is held

_NODE = re.compile("淋巴结|LN")
_NO_SIDE = re.compile("[左右](?:心?[房室]|[内外前后]?叶(?!间))|向[左右]|[左右][偏移倾凸弯]|两[端个条枚]")
_MIDLINE = ("斜坡", "枕骨斜坡", "蝶骨体", "蝶骨基底部", "纵隔", "鼻中隔", "垂体", "脑干", "会厌", "气管")
_ACUITIES: dict[str, Acuity] = {
    "亚急性": "subacute",
    "急性": "acute",
    "新鲜": "acute",
    "慢性": "chronic",
    "陈旧": "chronic",
}
_TEXTURES: dict[str, Texture] = {
    "部分实性|混合磨玻璃|混杂磨玻璃|亚实性": "part_solid",
    "磨玻璃": "ground_glass",
    "(?<!囊)实性": "solid",
    "钙化": "calcified",
}
_NODULAR = frozenset({"pulmonary_nodule", "nodular_opacity", "lung_mass", "lung_granuloma", "consolidation"})
_HARMLESS = frozenset(
    """cyst hemangioma lipoma scar atrophy degenerative_change osteophyte anatomical_variant postoperative_change
    device mucosal_thickening sinusitis nasal_septal_deviation fat_deposition fatty_degeneration tortuosity
    lymphoid_hyperplasia loss_of_lordosis sequelae_of_tuberculosis""".split()  # noqa: SIM905
)


def named(text: str, span: Span, before: str, triplet: Triplet, stance: Stance, vocabulary: Vocabulary) -> Mention:
    """`before` is what stands between the place and the words in the phrase: a tissue, a property, a shape."""
    words = text[span[0] : span[1]]
    place = "" if _is_elsewhere(words, triplet, vocabulary) else _place(text, triplet)
    phrase = "".join((place + before + words).split())
    mention = Mention(
        start=span[0],
        end=span[1],
        text=words,
        phrase=phrase,
        place=place or None,
        sentence=triplet.sentence,
        section=triplet.section,
        certainty=stance.certainty,
        change=stance.change,
        acuity=next((acuity for word, acuity in _ACUITIES.items() if word in phrase), None),
        confidence=min(triplet.confidence, DOUBTFUL) if stance.doubtful else triplet.confidence,
    )
    node = _NODE.search(phrase + (triplet.subsidiary or ""))
    organ = "node" if node else vocabulary.organ_of(vocabulary.link(mention)[1])
    sided = place or words
    mention = replace(mention, organ=organ, side=_side(sided if organ == "thyroid" else _NO_SIDE.sub("", sided)))
    concept, site = vocabulary.link(mention)
    line = vocabulary.concept_line(concept) if concept else ()
    plain = concept and site and not stance.doubtful and _is_spelled_out(text, mention, triplet, vocabulary)
    textures = (texture for pattern, texture in _TEXTURES.items() if re.search(pattern, phrase))
    return replace(
        mention,
        confidence=max(mention.confidence, HOLD_BELOW) if plain else mention.confidence,
        concept=concept,
        site=site,
        significance="insignificant" if _is_harmless(line, site, vocabulary) else "significant",
        texture=next(textures, None) if "lesion" in line else None,
        pulmonary_nodular=concept in _NODULAR,
    )


def _is_spelled_out(text: str, mention: Mention, triplet: Triplet, vocabulary: Vocabulary) -> bool:
    """The clause alone gives the same concept, site and side, so that the tagger's doubt about a part is no matter."""
    before = CLAUSE_END.split(text[triplet.sentence[0] : mention.start])[-1]
    after = CLAUSE_END.split(text[mention.end : triplet.sentence[1]])[0]
    clause = "".join((before + mention.text + after).split())
    alone = replace(mention, text=clause, phrase=clause, place=clause)
    same_side = _side(_NO_SIDE.sub("", clause)) == mention.side
    return same_side and bool(mention.place) and vocabulary.link(alone) == vocabulary.link(mention)


def narrowest(text: str, triplets: Sequence[Triplet], vocabulary: Vocabulary) -> list[Triplet]:
    """鼻咽左侧咽隐窝 is one place, though it was tagged as two, and 中耳乳突 are two."""
    kept = list(triplets[:1])
    for outer, inner in pairwise(triplets):
        joined = f"{re.escape(outer.primary or '')}[左右双两]?侧?{re.escape(inner.primary or '')}"
        if outer.start == inner.start and re.compile(joined).search(text, *inner.sentence):
            wide, narrow = (_site(each.primary or "", vocabulary) for each in (outer, inner))
            if wide and narrow and wide in vocabulary.site_line(narrow)[1:]:
                kept[-1] = replace(inner, location=inner.location or outer.location)
                continue
        kept.append(inner)
    return kept


def _site(words: str, vocabulary: Vocabulary, place: str | None = None) -> str | None:
    return vocabulary.link(Mention(start=0, end=0, sentence=(0, 0), text=words, phrase=words, place=place))[1]


def _is_elsewhere(words: str, triplet: Triplet, vocabulary: Vocabulary) -> bool:
    """肺淤血 is in the lung, whatever structure it inherits from the clause before."""
    own, given = _site(words, vocabulary), _site(words, vocabulary, triplet.primary)
    if not own or not given or own in ("joint", "artery", "vein") or re.search("[与向达至于入经沿较]", words):
        return False
    return vocabulary.site_line(own)[-1] != vocabulary.site_line(given)[-1] or (
        own in ("nasopharynx", "peritoneum", "spleen") and own not in vocabulary.site_line(given)
    )


def _place(text: str, triplet: Triplet) -> str:
    """The side goes before the structure and the rest after it: 左侧肾下极, but 鼻咽左侧壁."""
    location, primary = triplet.location or "", triplet.primary or ""
    side = re.match("(?:其?余|其他|[左右双两]侧?(?![侧壁份缘叶顶]))?", location)
    cut = side.end() if side else 0
    sentence = text[slice(*triplet.sentence)]
    if primary in _MIDLINE and re.search(f"[、及和与]{primary}(?![左右双两])", sentence):
        return primary + location[cut:]  # the side of 右侧岩尖及斜坡 is not the clivus's
    return location[:cut] + primary + location[cut:]


def _side(place: str) -> Side | None:
    left, right = "左" in place, "右" in place
    if (left and right) or re.search("[双两](?![J线轨])", place):
        return "bilateral"
    return "left" if left else "right" if right else None


def _is_harmless(line: tuple[str, ...], site: str | None, vocabulary: Vocabulary) -> bool:
    """Thick mucosa is trivial in a sinus, and the first sign of a carcinoma in the pharynx."""
    if "mucosal_thickening" in line:
        return vocabulary.organ_of(site) == "sinus"
    cyst = bool(line) and line[0].endswith("_cyst")
    return cyst or line[:1] in (("lymph_node",), ("radiation_change",)) or not _HARMLESS.isdisjoint(line)
