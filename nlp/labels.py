"""The values that each attribute of a mention can take. docs/labels.md says what they mean."""

from typing import Literal

Certainty = Literal["present", "possible", "absent"]
Change = Literal["indeterminate", "new", "worse", "unchanged", "improved", "resolved"]
Significance = Literal["significant", "insignificant", "indeterminate"]
Side = Literal["left", "right", "bilateral"]
Acuity = Literal["acute", "subacute", "chronic"]
Texture = Literal["solid", "part_solid", "ground_glass", "calcified"]
InjuryState = Literal["not_mentioned", "negative", "possible", "positive"]

# fmt: off
Injury = Literal[
    "hemorrhage", "stroke", "hydrocephalus", "surgical_intervention", "herniation", "mass_effect", "midline_shift",
    "edema", "fluid", "lesion", "pneumocephalus", "vascular_malformation", "fracture",
    "density_high", "density_low", "density_mixed", "density_undifferentiated",
]
Organ = Literal[
    "other", "brain", "head_vessel", "skull", "scalp", "face", "sinus", "orbit", "neck", "thyroid",
    "lung", "airway", "pleura", "heart", "pericardium", "coronary", "pulmonary_vessel", "mediastinum", "hilum",
    "esophagus", "diaphragm", "breast",
    "liver", "bile_duct", "gallbladder", "pancreas", "spleen", "adrenal", "kidney", "ureter", "bladder", "prostate",
    "scrotum", "uterus", "ovary", "stomach", "bowel", "appendix", "peritoneum",
    "aorta", "artery", "vein", "node", "spine", "cord", "rib", "bone", "joint", "soft_tissue", "device",
]
Cue = Literal[
    "size", "better", "worse", "same", "resolved", "side", "compartment", "region", "territory",
    "new", "old", "date", "negation", "uncertainty",
]
# fmt: on
Modality = Literal["CT", "MRI", "US", "XR", "PET", "biopsy", "other"]
Part = Literal["primary", "subsidiary", "attribute", "value", "location", "conjunction"]  # of a triplet

# The published schemes, as views of Change.
FINDING_CHANGE: dict[Change, str] = {
    "new": "new_or_worse",
    "worse": "new_or_worse",
    "unchanged": "unchanged",
    "improved": "improved",
    "resolved": "improved",
    "indeterminate": "indeterminate",
}
NODULE_CHANGE: dict[Change, str] = {
    "new": "new_or_indeterminate",
    "indeterminate": "new_or_indeterminate",
    "worse": "worsening",
    "unchanged": "unchanged",
    "improved": "improving",
    "resolved": "improving",
}
