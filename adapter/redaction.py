"""Resources without the report's words. Pure functions."""

import re

from fhir_profiles.elements import Json, filled

UNMAPPED = "Unmapped finding"
REMOVED = "Text removed under the retention period"

_QUALIFIER = re.compile(r" \((?:possible|absent|resolved|possibly resolved)\)$")


def without_words(resource: Json) -> Json:
    """It still conforms to its profile, as it is what a later withdrawal sends."""
    if resource["resourceType"] == "DocumentReference":
        attachments = (_without(each["attachment"], "data") for each in resource["content"])
        return resource | {"content": [{"attachment": each} for each in attachments]}
    if resource["resourceType"] != "Observation":
        return resource
    quoted = {"valueString": REMOVED} if "valueString" in resource else {}
    coded = [each for each in resource.get("component", ()) if "valueString" not in each]
    return _without(resource, "note", "component") | quoted | filled(code=_code(resource["code"]), component=coded)


def _code(code: Json) -> Json:
    """With a code, the text is the mappings' and not the report's."""
    return code if code.get("coding") else {"text": UNMAPPED + "".join(_QUALIFIER.findall(code["text"]))}


def _without(element: Json, *names: str) -> Json:
    return {key: value for key, value in element.items() if key not in names}
