"""Tell a lesion that the patient once had from one that the images show."""

import re

from nlp.analysis import Mention

_PAST = re.compile("[^，,。；;建请]{0,8}?(?:[术疗]后|病?史|复查|随访)|[，,][^，,。；;建请]{0,6}[术疗]后(?!改变)")
_REMOVED = re.compile("[^，,。；;建请]{0,4}(?:切除|摘除|清扫|根治)术?后|术后")
_KNOWN_BEFORE = re.compile("(?:既往|曾|确诊|因|病史)[^，,。；;]{0,8}$")


def is_history(text: str, mention: Mention, line: tuple[str, ...]) -> bool:
    """鼻咽癌放疗后 names a cancer that was treated, and 鼻咽癌放疗后复发 one that is back. `line` is its concept's."""
    if _REMOVED.match(text, mention.end) and {"lesion", "lymph_node"} & {*line}:
        return True
    if "neoplasm" not in line or mention.concept == "recurrent_tumor":
        return False
    start, end = mention.sentence
    treated = re.search("[癌瘤].*(?:[术疗]后|史|复查)", mention.text) or _PAST.match(text, mention.end, end)
    return bool(treated or _KNOWN_BEFORE.search(text, start, mention.start))
