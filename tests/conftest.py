import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def public():
    """The folder of public rankings and choices."""
    folder = os.environ.get("TASTEMIX_DATA")
    if not folder:
        pytest.skip("set TASTEMIX_DATA to the folder of public data")
    return Path(folder)
