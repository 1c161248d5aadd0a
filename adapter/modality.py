"""The kind of exam, as a DICOM code, except that every radiograph is XR."""

import re
from collections.abc import Iterable

# The codes of DICOM and of HL7 table 0074, and what senders use beside them. RAD names no modality.
_CODES = {
    "PT": "PT PET",
    "NM": "NM NMS SPECT",
    "CT": "CT CTA CAT",
    "MR": "MR MRI MRA NMR",
    "US": "US RUS CUS OUS VUS",
    "MG": "MG MAM MAMMO",
    "BMD": "BMD DXA DEXA",
    "XA": "XA",
    "RF": "RF FL FLUORO",
    "XR": "XR DX CR DR RX",
}
# The first that fits counts: a PET/CT is PT, a CT angiogram is CT, and a breast ultrasound is US.
_NAMES = {
    "PT": r"\bpet(?:ct)?\b|positron",
    "NM": r"\b(?:nm|spect|hida)\b|scintigra|nuclear med|single photon|bone scan|\bv/?q\b",
    "CT": r"\b(?:hr|ld|nc|md)?ct(?:a|v|pa)?\b|\bcat scan|comput\w* (?:axial )?tomogra",
    "MR": r"\bmr(?:i|a|v|cp)?\b|magnetic resonance",
    "US": r"\bus\b|ultras|sonogra|doppler|duplex|echocardio",
    "MG": r"\bmg\b(?<!\d mg)|mammo|tomosynth",
    "BMD": r"\bde?xa\b|densitometr|bone density",
    "XA": r"angiogra|arteriogra",
    "RF": r"fluoro|barium|esophagra",
    "XR": r"\b(?:c?xr|kub)\b|\bx.?ray|radiograph|\b(?:\d|one|two|three) ?views?\b",
}
MODALITIES = tuple(_CODES)

_OF_CODE = {code: name for name, codes in _CODES.items() for code in codes.split()}
_PATTERNS = {name: re.compile(pattern, re.I) for name, pattern in _NAMES.items()}


def modality_of(codes: Iterable[str] = (), procedure: str = "") -> str:
    """That of the first code or name that tells one, else the procedure's, else empty."""
    return next(filter(None, map(normalised, (*codes, procedure))), "")


def normalised(name: str) -> str:
    """Of a code or a name, such as `MRI` or `CT head without contrast`. Empty if it tells no modality."""
    words = name[:500].replace("_", " ").strip()
    return _OF_CODE.get(words.upper()) or next((each for each, found in _PATTERNS.items() if found.search(words)), "")
