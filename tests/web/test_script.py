import shlex
import subprocess
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import tastemix as tm
from tastemix.cli.app import app_for
from tastemix.cli.web import as_commands
from tastemix.web.recipes import DATA, MODEL, Model, Reading, Upload
from tastemix.web.script import as_python, steps_of

ODD = ["$(echo x)", "`echo x`", 'a "b" \\', "it's!", "-5 off", "--person", "a=b; c", "é 茶"]


def script(files, kind="rankings", options=None, title="", **made):
    reading = Reading(
        tuple(Upload(Path(name), use) for name, use in files.items()), None, options or {}
    )
    return steps_of(Model(reading.saved_model or Path("unseen.tmx"), reading, **made), kind, title)


def test_a_shell_passes_on_every_option_as_it_was_given():
    options = {
        "attributes": ODD,
        "numeric": [],
        "weight": "",
        "roles": dict.fromkeys(ODD, "about"),
        "interactions": [("income", "unit price")],
        "constants": False,
    }
    line = as_commands(script({"a b.csv": DATA}, "choices", options, fitting={})).splitlines()[0]
    echo = f"tastemix() {{ printf '%s\\0' \"$@\"; }}; {line}"
    words = subprocess.check_output(["sh", "-c", echo], text=True).split("\0")[:-1]
    assert words == shlex.split(line)[1:]
    given = app_for(words).parse_args(words)[1].arguments
    assert given["file"] == Path("a b.csv")
    assert given["reading"].options() == options | {"numeric": [""]}


def test_no_result_takes_the_place_of_an_input():
    steps = script({"a.csv": DATA, "a-people.csv": "items"}, fitting={})
    assert 'write_csv("a-new-people.csv")' in as_python(steps)


@pytest.mark.parametrize("opened", [False, True])
def test_both_versions_repeat_a_choice_of_solution(
    opened, examples, tmp_path, monkeypatch, command
):
    monkeypatch.chdir(tmp_path)
    pl.read_csv(examples / "drinks.csv")[:150].write_csv("a.csv")
    data, fitting = (
        tm.read_rankings("a.csv", unranked="worse"),
        {"segments": [1, 2, 3], "model": "mixture"},
    )
    (fit := tm.fit(data, **fitting)).save("kept.tmx")
    files = {"a.csv": DATA} | ({"kept.tmx": MODEL} if opened else {})
    made = {"fitting": None if opened else fitting, "segments": 2, "names": {2: ODD[2]}}
    steps = script(files, options={"unranked": "worse"}, title=ODD[5], **made)
    monkeypatch.setattr(tm.Fit, "report", lambda _, path, data, title, **__: titles.append(title))

    def commands():
        for line in as_commands(steps).splitlines():
            command(line.removeprefix("tastemix "))

    for repeat in (lambda: exec(as_python(steps), {}), commands):
        titles = []
        repeat()
        expected = fit.with_segments(2).assign(data)
        assert_frame_equal(pl.read_csv("a-people.csv"), expected, check_dtypes=False)
        assert (tm.load("a-model.tmx").segment_names()[1], titles) == (ODD[2], [ODD[5]] * 2)
        for path in Path().glob("a-*"):
            path.unlink()
