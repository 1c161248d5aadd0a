"""Which version of a report stands, and which finding is which. Pure functions."""
