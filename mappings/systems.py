"""The canonical base and the code systems. These are permanent."""

BASE = "https://radobs.example/fhir"
OWN = f"{BASE}/CodeSystem/radobs"
SNOMED = "http://snomed.info/sct"
RADLEX = "http://radlex.org"
