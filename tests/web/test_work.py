import shutil
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import tastemix as tm
from tastemix.cli.web import as_commands
from tastemix.web.recipes import DATA, MODEL, Model, Query, Reading, Upload
from tastemix.web.script import as_python, steps_of
from tastemix.web.work import arranging, controls, examples, fitting, reading, tables


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    return examples.draw(tmp_path_factory.mktemp("examples"))


def test_the_examples_are_those_of_the_manual(drawn, examples):
    for path in examples.glob("*.csv"):
        assert (drawn / path.name).read_bytes() == path.read_bytes(), "run examples/make.py"


@pytest.mark.parametrize(
    "uses",
    [
        {"holidays-levels": "levels", "holidays": "data", "holidays-design": "design"},
        {"products": "items", "orders": "data"},
    ],
    ids=["conjoint", "shop"],
)
def test_files_are_told_apart_by_what_they_hold(uses, examples, tmp_path):
    paths = [
        shutil.copy(examples / f"{name}.csv", tmp_path / f"{n}.csv") for n, name in enumerate(uses)
    ]
    assert dict(arranging.arrange(Reading(), paths)) == dict(zip(paths, uses.values(), strict=True))


def test_two_waves_are_one_table(examples, tmp_path):
    waves = [tmp_path / "a.csv", tmp_path / "b.csv"]
    for path, part in zip(
        waves, pl.read_csv(examples / "drinks.csv").iter_slices(300), strict=True
    ):
        part.write_csv(path)
    both = Reading(tuple(arranging.arrange(Reading(), waves)), options={"unranked": "worse"})
    assert reading.read(both)["summary"].startswith("600 rankings")


def test_no_option_can_name_a_file(examples):
    assert not controls.settable() & {"source", "items", "design", "levels", "orders", "store"}
    log = Upload(examples / "orders.csv", DATA)
    found = reading.read(Reading((log,), options={"items": str(examples / "products.csv")}))
    assert found["problem"].parts == ("The app has no setting 'items'.",)


def test_a_saved_model_cannot_name_a_file(examples, tmp_path):
    answers, design = examples / "holidays.csv", examples / "holidays-design.csv"
    data = tm.read_choices(answers, design=design, levels=examples / "holidays-levels.csv")
    estimate = tm.fit(data, 1, model="mixture").estimate
    for remembered, reads in ((estimate.source.options["design"], True), (str(design), False)):
        source = replace(estimate.source, options=estimate.source.options | {"design": remembered})
        tm.Fit(replace(estimate, source=source)).save(path := tmp_path / f"{reads}.tmx")
        found = reading.read(Reading((Upload(path, MODEL), Upload(answers, DATA))))
        assert (found["problem"] is None) is reads


@pytest.mark.parametrize("name", ["ward.csv", "laptops.csv", "orders.csv"])
def test_every_table_is_shown_and_its_code_runs(name, examples, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tm.Fit, "report", lambda *_, **__: None)
    shutil.copy(examples / name, name)
    options = {"unranked": "worse"} if name == "ward.csv" else {}
    how = Reading((Upload(examples / name, DATA),), options=options)
    fitting.fit(model := Model(tmp_path / "m.tmx", how, {"segments": 2, "model": "mixture"}))
    alone = Model(model.path, Reading((Upload(model.path, MODEL),)))
    for opened in (alone, model):
        queries = [
            Query(
                table,
                "use" * (about["by"] and opened is model and name == "laptops.csv"),
                about["suggestions"][0][0] if about["subject"] else "",
            )
            for table, about in tables.menu(opened).items()
        ]
        for query in queries:
            grid = tables.show(opened, query)["grid"]
            assert {len(row) for row in grid["body"]} == {len(grid["head"])}

    steps = steps_of(model, tm.load(model.path).kind, "", queries)
    exec(as_python(steps), {})
    by_python = {file: pl.read_csv(Path(file).rename(f"python-{file}")) for file in steps.tables}
    for line in as_commands(steps).splitlines():
        command(line.removeprefix("tastemix "))
    assert len(by_python) == len(queries) - 1
    for file, table in by_python.items():
        figures = pl.exclude("segment")  # the command line gives everybody's null a label
        assert_frame_equal(pl.read_csv(file).select(figures), table.select(figures))


def test_a_product_to_look_up_is_never_a_file(examples, tmp_path):
    how = Reading((Upload(examples / "orders.csv", DATA),))
    fitting.fit(model := Model(tmp_path / "m.tmx", how, {"segments": 1}))
    for table in ("audience", "also_bought"):
        with pytest.raises(tm.InputError, match=r"products\.csv"):
            tables.show(model, Query(table, subject=str(examples / "products.csv")))


@pytest.mark.parametrize(("suggested", "finding"), [(2, "reproducible"), (1, "sliced")])
def test_segments_hold_up_only_if_the_search_found_some(suggested, finding, examples, tmp_path):
    fit = tm.fit(tm.read_choices(examples / "maxdiff.csv"), 2, model="mixture", starts=1)
    verdict = replace(fit.verdict(), finding="reproducible", suggested=suggested)
    tm.Fit(fit.estimate.with_part(verdict), None).save(path := tmp_path / "model.tmx")
    assert fitting.overview(Model(path, Reading(), None))["finding"][0] == finding
