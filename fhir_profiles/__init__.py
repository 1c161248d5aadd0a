"""The FHIR R4 profiles, and the builders of resources that conform to them."""
