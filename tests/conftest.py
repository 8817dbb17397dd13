import os
import shlex
from pathlib import Path

import pytest
from hypothesis import settings

from tastemix import cli

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def public():
    """The folder of public rankings and choices."""
    folder = os.environ.get("TASTEMIX_DATA")
    if not folder:
        pytest.skip("set TASTEMIX_DATA to the folder of public data")
    return Path(folder)


@pytest.fixture(scope="session")
def examples():
    """The folder of simulated examples."""
    return Path(__file__).parent.parent / "examples"


@pytest.fixture
def command(capsys):
    """Run a command line in this process, check its exit code, and return what it printed."""

    def run(line, code=0):
        returned = cli.run(shlex.split(line))
        printed = capsys.readouterr()
        assert returned == code, printed.err
        return printed

    return run
