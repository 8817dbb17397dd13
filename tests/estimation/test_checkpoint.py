import errno
import os
import subprocess
import sys

import pytest

import tastemix as tm
from tastemix.estimation import fused
from tastemix.estimation.checkpoint import Slot

KILLED = """
import os, sys, tastemix as tm
from tastemix.estimation.checkpoint import Slot
from tastemix.estimation import fused
Slot.due, fused.WORK_A_CALL, steps = True, 0, []
def die(status):
    steps.append(status)
    if len(steps) == 16:
        os.kill(os.getpid(), 9)
data = tm.uniform_geometric(30, 3, 1.2, kind=sys.argv[1]).simulate(1000, length=9)
tm.fit(data, 3, starts=1, checkpoint=sys.argv[2], progress=die)
"""


def sample(kind="rankings", seed=0):
    return tm.uniform_geometric(30, 3, 1.2, kind=kind).simulate(1000, length=9, seed=seed)


@pytest.mark.parametrize("kind", ["rankings", "purchases"])
def test_a_killed_fit_resumes_to_the_same_bits(tmp_path, kind, monkeypatch):
    monkeypatch.setattr(fused, "WORK_A_CALL", 0)  # a step for each pass
    assert subprocess.run([sys.executable, "-c", KILLED, kind, tmp_path]).returncode == -9
    whole, rest = [], []
    fresh = tm.fit(sample(kind), 3, starts=1, progress=whole.append)
    resumed = tm.fit(sample(kind), 3, starts=1, checkpoint=tmp_path, progress=rest.append)
    assert resumed.tastes().equals(fresh.tastes())
    assert len(rest) == len(whole) - 15


def test_a_damaged_ascent_is_made_again(tmp_path):
    first = tm.fit(sample(), [2, 3], checkpoint=tmp_path)
    for path in sorted(tmp_path.glob("*.npz"))[::3]:
        path.write_bytes(path.read_bytes()[:100])
    assert tm.fit(sample(), [2, 3], checkpoint=tmp_path).selection().equals(first.selection())


def test_a_checkpoint_of_other_data_or_options_is_refused(tmp_path):
    tm.fit(sample(), 2, checkpoint=tmp_path)
    with pytest.raises(tm.InputError, match="differed in its data"):
        tm.fit(sample(seed=1), 2, checkpoint=tmp_path)
    with pytest.raises(tm.InputError, match="differed in its segments, seed"):
        tm.fit(sample(), 3, seed=1, checkpoint=tmp_path)


def test_a_full_disk_damages_neither_checkpoint_nor_model(tmp_path, monkeypatch):
    fit = tm.fit(sample(), 2, checkpoint=tmp_path)
    fit.save(tmp_path / "model.tmx")
    max(tmp_path.glob("*.npz")).unlink()
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    monkeypatch.setattr(Slot, "due", True)
    with pytest.raises(tm.InputError, match="No space left"):
        tm.fit(sample(), 2, checkpoint=tmp_path)
    with pytest.raises(tm.InputError, match="No space left"):
        fit.save(tmp_path / "model.tmx")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
