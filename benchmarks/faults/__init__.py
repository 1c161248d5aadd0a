"""A seeded run of `radobs serve` through faults, compared with an undisturbed one. See docs/faults.md."""
