import polars as pl
import pytest

import tastemix as tm
from tastemix.fitted import scoring


@pytest.fixture
def parts(monkeypatch):
    monkeypatch.setattr(scoring, "_PART", 100)
    model = tm.uniform_geometric(5, 2, 2)
    return lambda: model.assign_parts(model.simulate(50))


def test_a_star_makes_a_folder_of_numbered_files(parts, tmp_path):
    (tmp_path / "people").mkdir()  # an empty one may be there
    assert parts().write(tmp_path / "people" / "day-*.parquet") == 50
    files = sorted((tmp_path / "people").iterdir())
    assert [file.name for file in files] == [f"day-{n:06}.parquet" for n in range(4)]
    assert pl.read_parquet(files).equals(pl.concat(parts()))
    with pytest.raises(tm.InputError, match="something is there already"):
        parts().write(tmp_path / "people" / "*.csv")
    assert sorted(tmp_path.rglob("*")) == [tmp_path / "people", *files]


@pytest.mark.parametrize("name", ["people.parquet", "people/*.parquet"])
def test_a_failure_part_way_leaves_nothing(parts, tmp_path, monkeypatch, name):
    assignments = scoring.assignments

    def failing(estimate, data):
        if data.people.values[0] > 20:
            raise tm.InputError("No more.")
        return assignments(estimate, data)

    monkeypatch.setattr(scoring, "assignments", failing)
    with pytest.raises(tm.InputError) as kept:  # as a notebook keeps its last error
        parts().write(tmp_path / name)
    assert not list(tmp_path.iterdir())
    assert kept.match("No more")


def test_the_working_folder_is_never_replaced(parts, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(tm.InputError, match="it is the working folder"):
        parts().write("*.csv")


@pytest.mark.parametrize("pattern", ["**/*.csv", "*/*.csv"])
def test_a_new_folder_never_joins_a_pattern_of_inputs(tmp_path, command, pattern):
    (tmp_path / "may").mkdir()
    (tmp_path / "may" / "log.csv").touch()
    result = command(f"assign m.tmx {tmp_path}/{pattern} -o {tmp_path}/people/*.csv", code=2)
    assert "could be read as data" in result.err
