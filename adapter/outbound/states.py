"""The states of a finding, which each destination maps to statuses of its own."""

from fhir_profiles.elements import Json
from fhir_profiles.transaction import WITHDRAWN

_STATES = {"preliminary": "machine_read", "final": "confirmed", "corrected": "corrected", WITHDRAWN: "withdrawn"}


def state_of(observation: Json) -> str:
    """The name of a field of a status map."""
    return _STATES[observation["status"]]
