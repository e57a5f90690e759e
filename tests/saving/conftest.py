import shutil
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def planted(tmp_path_factory):
    """The models that release 0.1.0 saved, in `models`, and the people to apply them to."""
    folder = tmp_path_factory.mktemp("format-1")
    shutil.unpack_archive(Path(__file__).parent / "format-1" / "planted.zip", folder)
    return folder
