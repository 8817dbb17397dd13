import polars as pl

import tastemix as tm


def test_maxdiff_in_a_pipe_is_the_design_alone(command):
    printed = command("design maxdiff a b c d e f --versions 3 --prohibited a b --prohibited 3 4")
    same = tm.design_maxdiff(list("abcdef"), versions=3, prohibited=[("a", "b"), ("c", "d")])
    assert printed.out == same.to_frame().write_csv()
    assert same.summary() in printed.err


def test_conjoint_writes_its_precision_and_spares_its_input(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "levels.csv").write_text("attribute,label\nbrand,A\nbrand,B\nprice,5\nprice,6\n")
    line = "design conjoint levels.csv --concepts 2 --versions 3 --none 0.2"
    printed = command(f"{line} -o d.csv --precision p.csv --respondents 90 --utilities 0 0 1 -1")
    same = tm.design_conjoint("levels.csv", concepts=2, versions=3, none=0.2)
    assert pl.read_csv("d.csv").equals(same.to_frame())
    assert pl.read_csv("p.csv").equals(same.precision(90, utilities=[0, 0, 1, -1]))
    assert "With 90 respondents" in printed.out
    assert "would replace" in command(f"{line} -o levels.csv", 2).err
    assert "--prohibited names 'brand=C'" in command(f"{line} --prohibited brand=C 5", 2).err
