"""The URLs that appear in resources. Sites' data refers to them, so they are permanent."""

from mappings.systems import BASE

FINDING_PROFILE = f"{BASE}/StructureDefinition/radiology-finding"
NODULE_PROFILE = f"{BASE}/StructureDefinition/pulmonary-nodule"
INJURY_PROFILE = f"{BASE}/StructureDefinition/brain-injury"
SUMMARY_PROFILE = f"{BASE}/StructureDefinition/brain-injury-summary"
RECOMMENDATION_PROFILE = f"{BASE}/StructureDefinition/recommendation"
SCORE_PROFILE = f"{BASE}/StructureDefinition/stated-score"
CONFIDENCE = f"{BASE}/StructureDefinition/confidence"
RESOURCE_IDS = f"{BASE}/id"

DERIVATION = "http://hl7.org/fhir/StructureDefinition/derivation-reference"
SUPPORTING_INFO = "http://hl7.org/fhir/StructureDefinition/workflow-supportingInfo"
CATEGORIES = "http://terminology.hl7.org/CodeSystem/observation-category"
INTERPRETATIONS = "http://terminology.hl7.org/CodeSystem/v3-ObservationInterpretation"
IDENTIFIER_TYPES = "http://terminology.hl7.org/CodeSystem/v2-0203"
SECURITY_LABELS = "http://terminology.hl7.org/CodeSystem/v3-ObservationValue"
LOINC = "http://loinc.org"
UCUM = "http://unitsofmeasure.org"
URI = "urn:ietf:rfc:3986"
