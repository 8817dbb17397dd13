import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pytest


class Running(NamedTuple):
    address: str
    process: subprocess.Popen
    temporary: Path


@pytest.fixture(scope="session")
def launch(tmp_path_factory):
    """Start `tastemix app` as a user does, with a temporary folder of its own."""

    @contextmanager
    def launch(*flags, **variables):
        temporary = tmp_path_factory.mktemp("temporary")
        line = [sys.executable, "-m", "tastemix", "app", *flags]
        environment = os.environ | {"TMPDIR": str(temporary)} | variables
        with subprocess.Popen(line, stdout=subprocess.PIPE, text=True, env=environment) as process:
            try:
                yield Running(process.stdout.readline().split()[1], process, temporary)
            finally:
                process.terminate()

    return launch


@pytest.fixture(scope="module")
def app(launch):
    with launch("--no-browser") as running:
        yield running
