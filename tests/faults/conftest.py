from tests.adapter.conftest import analyzer, database, postgres  # noqa: F401
