import io
import json
import os
import shutil
import signal
import subprocess
import sys

import polars as pl
import pytest

import tastemix as tm
from tastemix.cli.app import COMMANDS


@pytest.fixture
def folder(tmp_path, examples, monkeypatch):
    shutil.copytree(examples, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def drinks(folder, command):
    command("fit rankings drinks.csv --unranked worse -o drinks.tmx")
    return tm.load("drinks.tmx")


def test_fit_prints_what_an_analyst_wants_first(folder, command):
    out = command("fit rankings drinks.csv --unranked worse --segments 2-4").out
    for part in ("600 rankings of 8 items", "3 segments", "Segment 3", "favourites", "stands out"):
        assert part in out


def test_later_commands_need_no_flags_and_agree_with_python(drinks, command):
    command("assign drinks.tmx drinks.csv -o people.parquet")
    assert pl.read_parquet("people.parquet").equals(drinks.assign("drinks.csv"))
    piped = pl.read_csv(io.StringIO(command("recommend drinks.tmx drinks.csv -n 3").out))
    assert piped.equals(drinks.recommend("drinks.csv", 3))
    assert json.loads(command("show drinks.tmx tastes --json").out) == drinks.tastes().to_dicts()
    assert len(json.loads(command("show drinks.tmx --json").out)["segments"]) == 3


@pytest.mark.parametrize(
    ("kind", "flags", "reading"),
    [
        ("rankings", "--length 5", "--unranked worse"),
        ("rankings", "--offered 5 --tasks 3", "--unranked unseen"),
        ("choices", "--worst", ""),
        ("purchases", "--model lda --alpha 0.2", ""),
    ],
)
def test_simulated_files_read_back_with_their_segments(folder, command, kind, flags, reading):
    command(f"simulate --kind {kind} {flags} --items 20 --people 500 -o s.csv --truth truth.csv")
    summary = json.loads(command(f"fit {kind} s.csv {reading} --json").out)
    assert len(summary["segments"]) == pl.read_csv("truth.csv")["segment"].n_unique() == 3


def test_simulate_takes_known_tastes(folder, command):
    (folder / "t.json").write_text('{"tastes": [{"tea": 1000000, "coffee": 1}]}')
    assert command("simulate t.json --people 1").out.split() == [
        "person,task,item,rank",
        "1,1,tea,1",
        "1,1,coffee,2",
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit rankings drinks.csv", "--unranked worse"),
        ("fit rankings absent.csv", "absent.csv"),
        ("fit rankings drinks.csv --unranked worse --segments 5-2", "--segments 5-2"),
        ("fit rankings drinks.csv --unranked worse -o nowhere/m.tmx", "no folder nowhere"),
        ("fit rankings drinks.csv --colour", "--colour"),
        ("show drinks.csv", "not a tastemix model"),
    ],
)
def test_bad_input_gets_one_message_and_exit_code_2(folder, command, line, message):
    out, err = command(line, code=2)
    assert out == ""
    assert message in err


def test_an_output_never_replaces_an_input(drinks, folder, command):
    before = (folder / "drinks.csv").read_bytes()
    os.link("drinks.csv", "twin.csv")
    for line in (
        "fit rankings drinks.csv --unranked worse -o ./drinks.csv",
        "fit purchases orders.csv --items drinks.csv -o drinks.csv",
        "assign drinks.tmx drinks.csv -o twin.csv",
        "recommend drinks.tmx drinks.csv -o drinks.tmx",
    ):
        assert "would replace" in command(line, code=2).err
    assert (folder / "drinks.csv").read_bytes() == before


def test_labels_cannot_drive_the_terminal(folder, command):
    tm.from_tastes({"\x1b[2J[bold]tea": 2, "coffee": 1}).save("m.tmx")
    assert "\\x1b[2J[bold]tea" in command("show m.tmx").out


@pytest.mark.parametrize(
    "name",
    [*sorted(set(COMMANDS) - {"fit", "study"}), "fit rankings", "fit choices", "fit purchases"],
)
def test_help_has_an_example(command, name):
    assert f"  tastemix {name} " in command(f"{name} --help").out


def test_help_imports_nothing_heavy():
    code = (
        "import sys; from tastemix.cli import run, app\n"
        "for name in app.COMMANDS: run([name, '--help'])\n"
        "sys.exit(sorted({'numpy', 'polars', 'numba'} & set(sys.modules)) or 0)"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).stderr == b""


def test_ctrl_c_stops_a_fit_and_leaves_no_file(folder):
    before = set(folder.iterdir())
    line = "-m tastemix fit choices laptops.csv --segments 1-400 -o m.tmx"
    with subprocess.Popen([sys.executable, *line.split()], stderr=subprocess.PIPE) as process:
        process.stderr.readline()  # the reader's note, so the work has begun
        process.send_signal(signal.SIGINT)
        assert b"Traceback" not in process.stderr.read()
    assert process.returncode == 130
    assert set(folder.iterdir()) == before


def test_an_argument_too_many_is_named(command):
    assert "no place for 'drinks.csv'" in command("check rankings drinks.csv", 2).err
