"""Reprocessing past reports in bulk."""
