"""Runs a validator in its own environment: `.peers/validators/bin/python validate.py NAME PACKAGE < NDJSON`.

Prints a JSON list of errors for each line. Neither validator uses the network as it is set up here.
"""

import json
import sys
import tarfile
import warnings
from contextlib import redirect_stdout
from pathlib import Path

CORE = Path(sys.prefix) / "hl7.fhir.r4.core.tgz"
# What pyrofile wrongly refuses.
ALLOWED = (
    # HL7 added this code after it published the core package, whose copy of the code system is the only one here.
    "Code 'AIAST' is not valid in code system http://terminology.hl7.org/CodeSystem/v3-ObservationValue",
    # It knows a conditional reference only if there is a slash in it.
    "Invalid reference Patient?identifier=",
)


def pyrofile(package):
    from pyrofile_validator import Validator
    from pyrofile_validator.config import ValidatorConfig

    policy = {"profile.unknown": "error"}
    validator = Validator(ValidatorConfig(local_package_paths=[str(CORE), package], severity_policy=policy))

    def errors(resource):
        issues = validator.validate_resource(resource).issues
        wrong = [each for each in issues if each.severity.value == "error" and not each.message.startswith(ALLOWED)]
        return [f"{each.code} at {each.path}: {each.message}" for each in wrong]

    return errors


def definitions(package, name=""):
    with tarfile.open(package) as archive:
        wanted = (member for member in archive if member.name.startswith(f"package/StructureDefinition-{name}"))
        return [json.load(archive.extractfile(member)) for member in wanted]


def fhircraft(package):
    from fhircraft.config import override_config
    from fhircraft.fhir.resources.datatypes.registry import get_fhir_type
    from fhircraft.fhir.resources.factory import FHIRModelFactory
    from pydantic import ValidationError

    warnings.simplefilter("ignore")  # its advice, such as that a resource should have a narrative
    factory = FHIRModelFactory("R4")
    with override_config(validation_mode="skip"):  # checking the definitions themselves takes half a minute
        for definition in (*definitions(CORE, "workflow-supportingInfo"), *definitions(package)):
            factory.register(definition)
        models = {
            url: factory.build(canonical_url=url, mode="snapshot")
            for url in factory.list_registered_definitions("resource")
        }

    def errors(resource):
        """It does not follow `meta.profile` by itself, in a Bundle or outside one."""
        if "entry" in resource:
            return [error for entry in resource["entry"] for error in errors(entry["resource"])]
        claimed = resource.get("meta", {}).get("profile")
        model = models[claimed[0]] if claimed else get_fhir_type(resource["resourceType"], "R4")
        try:
            model.model_validate(resource)
        except ValidationError as refusal:
            return [f"{each['loc']}: {each['msg']}" for each in refusal.errors()]
        return []

    return errors


if __name__ == "__main__":
    check = {"pyrofile": pyrofile, "fhircraft": fhircraft}[sys.argv[1]](sys.argv[2])
    for line in sys.stdin.buffer:
        with redirect_stdout(None):  # FHIRPath's trace() prints
            found = check(json.loads(line))
        print(json.dumps(found))
