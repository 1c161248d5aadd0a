"""Fictional reports, and a tour of the service with them."""
