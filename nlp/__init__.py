"""Text in, Analysis out. Knows nothing of HL7, FHIR, SQL or terminology codes."""
