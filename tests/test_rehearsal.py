import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tastemix._kernels import ahead
from tastemix._kernels.locks import turn

# In a new process, as this one has met other kernels.
KERNELS = """
import sys, tastemix as tm
from tastemix._kernels import ahead, jit
from tastemix.rehearsal import rehearse

def met():
    kernels = [k for m in list(sys.modules.values()) if m.__name__.startswith("tastemix")
               for k in vars(m).values() if isinstance(k, jit._Kernel)]
    return {(k.__name__, s) for k in kernels for s in k.signatures}

for scene in ("rankings-open", "choices", "extras", "purchases"):
    rehearse(scene)
rehearsed, ahead.begin = met(), lambda scene: None
tm.fit(tm.read_rankings("drinks.csv", unranked="worse"), 2, model="hierarchical", starts=1)
tm.fit(tm.read_choices("laptops.csv"), 1, model="hierarchical")
tm.fit(orders := tm.read_purchases("orders.csv"), 2, starts=1).recommend(orders)
for kernels in (rehearsed, met() - rehearsed):
    print(*(name for name, _ in kernels))
"""


def python(program, cache=None, **options):
    """A script with no main guard."""
    env = os.environ | ({"NUMBA_CACHE_DIR": str(cache)} if cache else {})
    return subprocess.Popen([sys.executable, "-c", program], env=env, text=True, **options)


def test_rehearsals_compile_the_slow_kernels_as_real_jobs_call_them(examples):
    printed = python(KERNELS, cwd=examples, stdout=subprocess.PIPE).communicate()[0]
    rehearsed, missed = ({*line.split()} for line in printed.splitlines())
    assert {"sample", "_climb", "_profiles", "_count", "_scores_at"} <= rehearsed - missed


@pytest.mark.parametrize("ending", ["", "os._exit(1)"])
def test_a_rehearsal_ends_with_its_parent_and_is_tried_again(tmp_path, ending):
    program = (
        f"import os; from tastemix._kernels import ahead; ahead.begin('choices'); input(); {ending}"
    )
    parent, deadline = python(program, tmp_path, stdin=subprocess.PIPE), time.monotonic() + 60

    def is_rehearsing():
        for lock in tmp_path.glob("choices.*.lock"):
            with turn(lock, 0) as free:
                return not free
        return False

    while not is_rehearsing():
        assert time.monotonic() < deadline
        time.sleep(0.05)
    parent.communicate("\n")
    with turn(next(tmp_path.glob("choices.*.lock")), 60) as free:
        assert free
    assert not list(tmp_path.glob("*.rehearsed"))


@pytest.fixture
def started(tmp_path, monkeypatch):
    """The scenes of each process that a new installation tries to start, which always fails."""
    calls = []

    def refuse(line, **_):
        calls.append([Path(marker).name.split(".")[0] for marker in line[4:]])
        raise PermissionError

    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(subprocess, "Popen", refuse)
    monkeypatch.setattr(ahead, "_begun", set())
    monkeypatch.setattr(ahead, "_marker", ahead._marker.__wrapped__)
    return calls


def test_only_a_first_fit_starts_a_process_and_it_needs_none(started, command, examples):
    line = f"fit rankings {examples}/drinks.csv --unranked worse --segments 1"
    command(f"{line} --model mixture")
    command(f"{line} --threads 1")
    assert started == []
    for _ in range(2):
        command(line)
        ahead._begun.clear()  # as in the next process
        assert started == [["rankings-open"]]


def test_nothing_is_rehearsed_where_nothing_can_be_cached(started, monkeypatch):
    monkeypatch.setattr(ahead, "_cache", lambda: None)
    ahead.begin("choices")
    ahead.finish()
    assert started == []


def test_a_lock_is_waited_for_only_so_long_and_needs_no_folder(tmp_path):
    with turn(tmp_path / "lock", 0) as first, turn(tmp_path / "lock", 0.02) as second:
        assert (first, second) == (True, False)
    with turn(tmp_path / "lock", 0) as again, turn(tmp_path / "missing" / "lock", 0) as anyway:
        assert again
        assert anyway
