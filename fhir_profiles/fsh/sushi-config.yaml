canonical: https://radobs.example/fhir
fhirVersion: 4.0.1
version: 0.1.0
status: draft
FSHOnly: true
