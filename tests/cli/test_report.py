import shutil
from pathlib import Path

import polars as pl
import pytest

import tastemix as tm
from tastemix.cli.report import rename


@pytest.fixture(autouse=True)
def fitted(tmp_path, monkeypatch, examples):
    monkeypatch.chdir(tmp_path)
    shutil.copy(examples / "drinks.csv", ".")
    tm.fit(tm.read_rankings("drinks.csv", unranked="worse"), 3).save("m.tmx")


def test_fit_writes_a_report(command):
    command("fit rankings drinks.csv --unranked worse --segments 3 --report out.html")
    assert "The segments hold up" in Path("out.html").read_text("utf-8")


def test_a_saved_model_gives_a_page_or_a_workbook(command):
    command("report m.tmx --title Drinks")
    assert "<h1>Drinks</h1>" in Path("m.html").read_text("utf-8")
    command("report m.tmx drinks.csv -o m.xlsx --people --resamples 0")
    assert len(pl.read_excel("m.xlsx", sheet_name="People")) == 600


@pytest.mark.parametrize("output", ["drinks.csv", "m.tmx", "out.pdf", "nowhere/out.html"])
def test_bad_outputs_are_refused(output, command):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert output in command(f"report m.tmx drinks.csv -o {output}", 2).err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_rename_saves_names_and_prints_them_as_text(capsys):
    rename(Path("m.tmx"), "2=a=b \x1b[31m")
    assert tm.load("m.tmx").segment_names()[1] == "a=b \x1b[31m"
    assert "2  a=b \\x1b[31m" in capsys.readouterr().out
    with pytest.raises(tm.InputError, match="Write it as in"):
        rename(Path("m.tmx"), "Purists")
