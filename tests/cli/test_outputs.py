import errno
import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest

import tastemix as tm
from tastemix.cli import streams
from tastemix.cli.output import guard


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_every_file_is_written_though_nobody_reads_the_pipes(examples, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    line = [sys.executable, "-m", "tastemix", "fit", "choices", examples / "maxdiff.csv"]
    line += ["--segments", "1", "--progress", "-o", "m.tmx", "--report", "r.xlsx"]
    done = subprocess.run(line, stdout=writer, stderr=writer)
    os.close(writer)
    assert done.returncode == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m.tmx", "r.xlsx"]


@pytest.mark.parametrize(
    ("line", "code", "said"),
    [
        ("--version >/dev/full", 2, "Error: Cannot write to standard output: No space left"),
        ("--version >&-", 2, "Error: Cannot write to standard output"),
        ("--version 2>&-", 0, ""),
        ("show 2>&-", 2, ""),
        ("show 2>/dev/full", 2, ""),
    ],
)
def test_a_broken_stream_gives_no_traceback(line, code, said):
    shell = ["sh", "-c", f'"$0" -m tastemix {line}', sys.executable]
    done = subprocess.run(shell, capture_output=True, text=True)
    assert done.returncode == code
    assert done.stderr.startswith(said)
    assert done.stderr.count("\n") == bool(said)
    assert "Error" not in done.stdout


@pytest.mark.parametrize(("platform", "problem"), [("win32", None), ("linux", "Invalid argument")])
def test_error_22_is_a_closed_pipe_on_windows_only(monkeypatch, platform, problem):
    monkeypatch.setattr(streams, "sys", Mock(platform=platform))
    pipe = Mock(**{"write.side_effect": OSError(errno.EINVAL, "Invalid argument")})
    outlet = streams.Outlet(pipe)
    assert outlet.write(b"abc") == 3
    assert (outlet.ended, outlet.problem) == (True, problem)


@pytest.mark.parametrize(
    "line",
    [
        "fit rankings absent.csv -o kept.xlsx",
        "fit choices absent.csv --report kept.xlsx",
        "assign absent.tmx absent.csv -o kept.xlsx",
        "predict absent.tmx absent.csv -o kept.xlsx",
        "recommend absent.tmx absent.csv -o kept.xlsx",
        "evaluate choices absent.csv -o kept.xlsx",
        "report absent.tmx -o kept.xlsx",
        "rename absent.tmx 1=A -o kept.xlsx",
        "show absent.tmx tastes -o kept.xlsx",
        "study scores absent.tmx -o kept.xlsx",
        "cluster absent.csv -o kept.xlsx",
        "simulate absent.tmx --truth kept.xlsx",
    ],
)
def test_a_read_only_output_is_found_before_anything_is_read(command, tmp_path, line):
    (tmp_path / "kept.xlsx").touch(0o444)
    assert "kept.xlsx: it is read-only" in command(line, 2).err


def test_a_wrong_ending_is_found_before_anything_is_read(command):
    assert "a table as .xls" in command("evaluate choices absent.csv -o scores.xls", 2).err


@pytest.mark.parametrize("source", ["log", "log/*.csv", "l*/*", "log/**", "log/**/*.csv"])
def test_an_output_does_not_join_the_inputs(command, examples, tmp_path, source):
    (tmp_path / "log").mkdir()
    shutil.copy(examples / "orders.csv", "log")
    tm.from_tastes({"P101": 2, "P102": 1}, kind="purchases").save("m.tmx")
    assert "read as data" in command(f"assign m.tmx {source} -o log/people.csv", 2).err
    command(f"assign m.tmx {source} -o people.csv")
    assert [path.name for path in (tmp_path / "log").iterdir()] == ["orders.csv"]


def test_a_model_may_lie_in_an_input_folder_and_a_table_below_a_pattern(tmp_path):
    (tmp_path / "log/out").mkdir(parents=True)
    (tmp_path / "log/a.csv").touch()
    guard([Path("log/m.tmx"), Path("log/r.html")], ("log",))
    guard([Path("log/out/people.csv"), Path("log/people.xlsx")], ("log/*.csv",))
    for source in ("log", "log/**/*.csv"):
        with pytest.raises(tm.InputError, match="read as data"):
            guard([Path("log/out/people.csv")], (source,))
