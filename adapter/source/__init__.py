"""Calls to the FHIR server that reports come from: fetches, sweeps and the Subscription."""
