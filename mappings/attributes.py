"""The attributes of a finding and their values, with the words that show them."""

from typing import get_args

from nlp import labels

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
