"""The attributes of a finding and their values, with the words that show them."""

from typing import get_args

from nlp import labels, scores

ATTRIBUTES = {
    "certainty": "Certainty",
    "change": "Change from prior study",
    "significance": "Clinical significance",
    "side": "Side",
    "acuity": "Acuity",
    "texture": "Nodule texture",
    "injury": "Brain injury category",
    "injury_state": "Brain injury state",
    "size": "Size",
    "recommendation": "Follow-up recommendation",
    "modality": "Recommended test",
    "due": "Due",
    "timing": "Timing",
    "after": "Counted from",
    "condition": "Condition",
    **{str(system): f"{name} assessment" for system, name in scores.NAMES.items()},
}

_CHOICES = {
    "certainty": labels.Certainty,
    "change": labels.Change,
    "significance": labels.Significance,
    "side": labels.Side,
    "acuity": labels.Acuity,
    "texture": labels.Texture,
    "injury": labels.Injury,
    "injury_state": labels.InjuryState,
}
_REWORDED = {
    "texture.part_solid": "Part-solid",
    "texture.ground_glass": "Ground-glass",
    "injury.hemorrhage": "Intracranial hemorrhage",
    "injury.stroke": "Ischemic stroke",
    "injury.herniation": "Brain herniation",
    "injury.edema": "Cerebral edema",
    "injury.fluid": "Extra-axial fluid",
    "injury.lesion": "Intracranial lesion",
    "injury.vascular_malformation": "Aneurysm or vascular malformation",
    "injury.fracture": "Skull fracture",
    "injury.density_high": "High density",
    "injury.density_low": "Low density",
    "injury.density_mixed": "Mixed density",
    "injury.density_undifferentiated": "Undifferentiated density",
}

VALUES = {
    f"{attribute}.{value}": _REWORDED.get(f"{attribute}.{value}", value.replace("_", " ").capitalize())
    for attribute, choices in _CHOICES.items()
    for value in get_args(choices)
}
VALUES |= {
    f"modality.{value.lower()}": value if value.isupper() else value.capitalize() for value in get_args(labels.Modality)
}
SCORES = {
    f"{system}.{value.lower()}": f"{name} {value}"
    for system, name in scores.NAMES.items()
    for value in scores.CATEGORIES[system]
}
VALUES |= SCORES
