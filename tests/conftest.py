import os
from pathlib import Path

import pytest
from hypothesis import settings

# The suite runs one process per core. And with one thread, rounding does not vary with the load.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("quick", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data, named by MINDPRINT_DATA. Tests that need it skip without it."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("MINDPRINT_DATA", default))
    if not folder.is_dir():
        pytest.skip("the public data are not here")
    return folder
