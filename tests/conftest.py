import os
import shlex
import shutil
from pathlib import Path

import polars as pl
import pytest
from hypothesis import settings

from tastemix import cli

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_xdist_auto_num_workers(config):
    """The whole suite takes every core. A part of it runs in one process, which starts sooner."""
    whole = config.args_source == pytest.Config.ArgsSource.TESTPATHS and not config.option.keyword
    return pl.thread_pool_size() if whole else 0


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _failed_if_skipped_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _failed_if_skipped_in_ci((yield))


def _failed_if_skipped_in_ci(report):
    """CI has everything that a test needs, so a skip there means that something went untested."""
    if os.environ.get("CI") == "true" and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"No test may skip in CI. {report.longrepr[2]}"
    return report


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


@pytest.fixture(scope="module")
def browser():
    """A Chromium that makes no requests of its own."""
    program = shutil.which("chromium") or pytest.skip("install Chromium and put it on PATH")
    quiet = ["gpu", "quic", "background-networking", "component-update", "sync"]
    flags = ["--no-first-run", *(f"--disable-{feature}" for feature in quiet)]
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=flags)
