from tests.passages.conftest import cache  # noqa: F401
