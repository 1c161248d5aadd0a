"""A cohort's filters in words, for the audit log."""

from msgspec.structs import asdict

from adapter.research.cohort import Filters


def described(filters: Filters) -> dict[str, object]:
    given = {name: value for name, value in asdict(filters).items() if value}
    return {name: ", ".join(value) if isinstance(value, tuple) else value for name, value in given.items()}
