import io
import json
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import tastemix as tm
from tastemix.cli import run

EXAMPLES = Path(__file__).parents[2] / "examples"
MAXDIFF, LAPTOPS = str(EXAMPLES / "maxdiff.csv"), str(EXAMPLES / "laptops.csv")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    tm.fit(tm.read_choices(MAXDIFF), 3).save(folder / "hotel.tmx")
    tm.fit(tm.read_choices(LAPTOPS), 3, covariates="age").save(folder / "laptops.tmx")
    shelf = "product,brand,memory_gb,battery_hours,price\nx,A,8,8,700\ny,C,16,18,1200\n"
    (folder / "shelf.csv").write_text(shelf)
    return folder


@pytest.fixture(autouse=True)
def inside(folder, monkeypatch):
    monkeypatch.chdir(folder)


@pytest.mark.parametrize(
    ("command", "table"),
    [
        ("scores hotel.tmx MAXDIFF --level 0.9", lambda fit: fit.scores(MAXDIFF, level=0.9)),
        ("importance laptops.tmx", lambda fit: fit.importance()),
        (
            "wtp laptops.tmx --errors classical",
            lambda fit: fit.willingness_to_pay(errors="classical"),
        ),
        ("importance laptops.tmx LAPTOPS --by use", lambda fit: fit.importance(LAPTOPS, by="use")),
        ("part-worths laptops.tmx LAPTOPS", lambda fit: fit.part_worths(LAPTOPS)),
        ("mean-part-worths laptops.tmx", lambda fit: fit.mean_part_worths()),
        ("people hotel.tmx MAXDIFF", lambda fit: fit.people(MAXDIFF)),
        ("profiles laptops.tmx LAPTOPS --by use", lambda fit: fit.profiles(LAPTOPS, "use")),
        (
            "shares hotel.tmx MAXDIFF --items Gym Pool",
            lambda fit: fit.shares(["Gym", "Pool"], MAXDIFF),
        ),
        (
            "shares laptops.tmx --products shelf.csv --no-none",
            lambda fit: fit.shares("shelf.csv", none=False),
        ),
        (
            "turf hotel.tmx -k 3 --top 2 --include Gym",
            lambda fit: fit.turf(3, top=2, include="Gym"),
        ),
        (
            "price-curve laptops.tmx --products shelf.csv --product y --prices 900 800 --cost 500",
            lambda fit: fit.price_curve("shelf.csv", "y", [800, 900], cost=500),
        ),
        ("questionnaire laptops.tmx LAPTOPS --tasks 2", lambda fit: fit.questionnaire(2, LAPTOPS)),
        (
            "intervals hotel.tmx coefficients --reference Gym",
            lambda fit: fit.coefficients(reference="Gym"),
        ),
        ("intervals hotel.tmx tastes", lambda fit: fit.taste_intervals()),
        ("intervals laptops.tmx segments", lambda fit: fit.segment_intervals()),
        ("intervals laptops.tmx odds", lambda fit: fit.segment_odds()),
    ],
)
def test_commands_give_pythons_tables(command, table):
    words = [{"MAXDIFF": MAXDIFF, "LAPTOPS": LAPTOPS}.get(word, word) for word in command.split()]
    assert run(["study", *words, "-o", "out.parquet"]) == 0
    assert_frame_equal(pl.read_parquet("out.parquet"), table(tm.load(words[1])))


def test_everybody_is_all_for_people_and_null_for_programs(capsys):
    run(["study", "scores", "hotel.tmx"])
    assert pl.read_csv(io.StringIO(capsys.readouterr().out))["segment"][0] == "all"
    run(["study", "scores", "hotel.tmx", "--json"])
    assert json.loads(capsys.readouterr().out)[0]["segment"] is None


def test_show_gives_errors_with_no_data(capsys):
    assert run(["show", "laptops.tmx", "coefficients", "--json"]) == 0
    assert all(row["std_error"] > 0 for row in json.loads(capsys.readouterr().out))


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("importance hotel.tmx", "no attributes"),
        ("shares laptops.tmx --products missing.csv", "missing.csv"),
        ("shares laptops.tmx --products shelf.csv -o shelf.csv", "would replace"),
        ("shares laptops.tmx --products shelf.csv --items 1", "not both"),
        ("questionnaire laptops.tmx", "study's file"),
        ("intervals hotel.tmx tastes --reference Gym", "coefficients only"),
    ],
)
def test_bad_input(command, message, capsys):
    assert run(["study", *command.split()]) == 2
    assert message in capsys.readouterr().err
