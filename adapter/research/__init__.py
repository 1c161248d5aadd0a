"""Cohorts, exports and timelines, over the flat results. None of it is written to the EHR."""
