import os
import signal
import subprocess
import sys

import pytest

START = """
import os, sys
from pathlib import Path
from tastemix import cli, temporary
from tastemix.files import replacing
"""
FOLDER = """
Path("store").mkdir(); Path("store/lines").touch()
temporary.track(Path("store").resolve(), swept=True)
"""
# Windows refuses to delete a file while this process has it open or mapped.
WINDOWS = """
def refuse(*_, **__):
    raise PermissionError(13, "The file is being used by another process")
os.unlink = refuse
"""
WRITING = """
def run(_):
    with replacing("out.csv"):
        print(flush=True)
        sys.stdin.read()
    return 0
cli.run = run
cli.main()
"""
WAIT = "print(flush=True); sys.stdin.read()"


def ended(code, folder, number=None):
    """Run a program, signal it once it is ready, and return its exit code and standard error."""
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    program = [sys.executable, "-c", START + code]
    with subprocess.Popen(program, cwd=folder, start_new_session=True, **pipes) as process:
        assert process.stdout.readline(), process.stderr.read()
        assert list(folder.iterdir())
        if number:
            os.killpg(process.pid, number)  # as a terminal does
            process.wait(30)
        _, said = process.communicate(timeout=30)  # a sweeper holds standard error until it is done
    return process.returncode, said


@pytest.fixture(autouse=True)
def _hang_ups_heeded():
    """Children would inherit the indifference of a test run under nohup."""
    before = signal.signal(signal.SIGHUP, signal.SIG_DFL)
    yield
    signal.signal(signal.SIGHUP, before)


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGKILL])
def test_a_killed_program_leaves_no_store(tmp_path, number):
    store = "from tastemix.store import Store; store = Store('.')\n"
    assert ended(store + WAIT, tmp_path, number) == (-number, b"")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("system", ["", WINDOWS], ids=["posix", "windows"])
@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGINT])
def test_a_stopped_command_leaves_no_draft_or_store(tmp_path, system, number):
    assert ended(system + FOLDER + WRITING, tmp_path, number) == (128 + number, b"Stopped.\n")
    assert list(tmp_path.iterdir()) == []


def test_a_store_that_windows_keeps_mapped_goes_after_the_process(tmp_path):
    store = """
import numpy as np
from tastemix.store import Store
store = Store(".")
mapped = store.write_arrays("lines", [np.arange(9)])[0].open()
"""
    assert ended(store + WINDOWS + WAIT, tmp_path) == (0, b"")
    assert list(tmp_path.iterdir()) == []


def test_a_command_under_nohup_goes_on(tmp_path):
    ignoring = "import signal; signal.signal(signal.SIGHUP, signal.SIG_IGN)\n"
    hanging_up = WRITING.replace("sys.stdin.read()", "os.kill(os.getpid(), 1); sys.stdin.read()")
    assert ended(ignoring + hanging_up, tmp_path) == (0, b"")
    assert [path.name for path in tmp_path.iterdir()] == ["out.csv"]


def test_a_forked_child_leaves_its_parent_s_store(tmp_path):
    fork = "if not os.fork(): temporary.discard_all(); os._exit(0)\nos.wait()\n"
    assert ended(FOLDER + fork + WAIT, tmp_path) == (0, b"")
