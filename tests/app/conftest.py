import gc

import pytest


@pytest.fixture
def db(tmp_path):
    return tmp_path / "runs.db"


@pytest.fixture(autouse=True)
def _rare_collections():
    """As in the app itself: drawing makes many small objects, and each full collection walks every module."""
    before = gc.get_threshold()
    gc.set_threshold(100_000)
    yield
    gc.set_threshold(*before)
