import json
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import tastemix as tm
from tastemix.cli import run
from tastemix.recommend import lists

EXAMPLES = Path(__file__).parents[2] / "examples"
TASTES = [[0.6, 0.3, 0.1], [0.1, 0.3, 0.6]]


@pytest.fixture
def shop():
    return tm.from_tastes(TASTES, [0.7, 0.3], items=list("xyz"), kind="purchases")


def scores(table):
    return dict(zip(table["item"], table["score"], strict=True))


def test_the_score_is_the_next_purchase_probability(shop):
    table = shop.recommend(["z"], repeats=True)
    assert table.columns == ["person", "rank", "item", "score", "lift", "reason"]
    assert scores(table) == pytest.approx({"z": 0.46, "y": 0.30, "x": 0.24})
    assert table["lift"].to_list() == pytest.approx([0.46 / 0.25, 1, 0.24 / 0.45])
    assert table["reason"].to_list() == ["bought before", "popular overall", "popular overall"]
    assert scores(shop.recommend(["z"])) == pytest.approx({"y": 0.30, "x": 0.24})


def test_lists_are_never_padded(shop):
    log = pl.DataFrame({"person": list("aabbbc"), "item": list("xxxyz?")})
    table = shop.recommend(log, 5)
    assert table.select("person", "rank", "item").rows() == [
        ("a", 1, "y"), ("a", 2, "z"), ("c", 1, "x"), ("c", 2, "y"), ("c", 3, "z"),
    ]  # fmt: skip
    assert shop.recommend(list("xyz")).columns == table.columns
    never = tm.from_tastes([1, 1, 0], kind="purchases")
    assert [never.recommend([], by=by)["item"].to_list() for by in ("score", "lift")] == [
        [1, 2]
    ] * 2


def test_stock_and_exclusions_filter_and_leave_scores_alone(shop, caplog):
    everything = scores(shop.recommend([]))
    assert scores(shop.recommend([], only=["z", "x", "new"], exclude="x")) == {"z": everything["z"]}
    assert "'new'" in caplog.text
    assert shop.recommend([], only=[]).is_empty()
    assert shop.recommend([], only=pl.DataFrame({"sku": ["y"]}))["item"].to_list() == ["y"]


def test_a_file_of_items_may_be_named_by_a_string(shop, tmp_path):
    (path := tmp_path / "stock.txt").write_text("y\n")
    assert shop.recommend([], only=str(path))["item"].to_list() == ["y"]
    with pytest.raises(tm.InputError, match="no file"):
        shop.recommend([], exclude="recalled.csv")


def test_a_bad_history_is_not_offered_reading_options(shop):
    with pytest.raises(tm.InputError, match=r"^The history.*Write it like [\d-]+\.$"):
        shop.recommend([{"item": "x", "time": "soon"}])


def test_lift_puts_the_distinctive_first():
    tastes = [[0.7, 0.1, 0.01, 0.19], [0.6, 0.1, 0.29, 0.01]]
    fit = tm.from_tastes(tastes, kind="purchases")
    assert fit.recommend([1] * 30, 1, exclude=[4])["item"].to_list() == [2]
    top = fit.recommend([1] * 30, by="lift").row(0, named=True)
    assert (top["item"], top["reason"]) == (4, "liked by people of like taste")


def test_equal_scores_go_in_the_order_of_ids():
    fit = tm.from_tastes(np.ones(300), kind="purchases")
    assert fit.recommend([2], 4)["item"].to_list() == [1, 3, 4, 5]


@pytest.mark.parametrize("options", [{"n": 0}, {"n": 2.5}, {"by": "price"}, {"repeats": "no"}])
def test_bad_options_are_named(shop, options):
    with pytest.raises(tm.InputError, match=f"^{next(iter(options))} must"):
        shop.recommend(["x"], **options)


def test_a_ranking_goes_on_with_each_segment_renormalised():
    tastes = np.array([[0.4, 0.3, 0.2, 0.1], [0.1, 0.1, 0.2, 0.6]])
    fit = tm.from_tastes(tastes, items=list("ABCD"))
    posterior = tastes[:, 0] / tastes[:, 0].sum()
    expected = dict(zip("BCD", posterior / (1 - tastes[:, 0]) @ tastes[:, 1:], strict=True))
    for ranking in (["A"], ["A", {"B", "C", "D"}]):
        ballots = tm.read_rankings([ranking], unranked="worse")
        assert scores(fit.recommend(ballots)) == pytest.approx(expected)
    assert fit.recommend(list("ABCD")).is_empty()


def test_a_dominant_ranked_item_does_not_cancel_the_rest():
    fit = tm.from_tastes([[1, 3e-200, 1e-200], [1, 1e-200, 1e-200]])
    ballots = tm.read_rankings([[1]], unranked="worse")
    assert scores(fit.recommend(ballots)) == pytest.approx({2: 0.625, 3: 0.375})


def test_choices_leave_out_best_worst_and_none():
    rows = {"person": 1, "task": 1, "item": list("abc"), "best": [1, 0, 0], "worst": [0, 0, 1]}
    fit = tm.from_tastes([4, 3, 2, 1], items=list("abcd"), kind="choices")
    assert fit.recommend(pl.DataFrame(rows))["item"].to_list() == ["b", "d"]
    assert len(fit.recommend(pl.DataFrame(rows), repeats=True)) == 4
    answers = fit.simulate(50).to_frame()
    learned = tm.fit(tm.read_choices(answers, none="a", attributes=[]), 1)
    assert set(learned.recommend([], repeats=True)["item"]) == set("bcd")


def test_hierarchical_lists_follow_each_persons_own_taste():
    answers = tm.read_choices(EXAMPLES / "maxdiff.csv")
    table = tm.fit(answers, 1, model="hierarchical").recommend(answers, 99, repeats=True)
    assert table.filter(rank=1)["item"].n_unique() > 1
    np.testing.assert_allclose(table.group_by("person").agg(pl.col("score").sum())["score"], 1)


@pytest.mark.parametrize("kind", ["purchases", "rankings", "choices"])
def test_parts_and_blocks_change_nothing(kind, monkeypatch):
    fit = tm.uniform_geometric(30, 3, 1.2, kind=kind)
    data = fit.simulate(200, **({} if kind == "choices" else {"length": 5}))
    whole = fit.recommend(data)
    monkeypatch.setattr(lists, "_ENTRIES", 200)
    monkeypatch.setattr(lists, "_SCORES", 100)
    parts = list(fit.recommend_parts(data))
    assert len(parts) > 3
    assert_frame_equal(pl.concat(parts), whole, check_exact=True)


def test_memory_stays_below_people_by_items():
    fit = tm.uniform_geometric(20_000, 2, 1.001, kind="purchases")
    data = fit.simulate(3_000, length=3)
    fit.recommend([1])
    tracemalloc.start()
    assert len(fit.recommend(data)) == 30_000
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3_000 * 20_000 * 2


@pytest.mark.parametrize("stock", ["x\nz\n", "sku,left\nx,3\nz,1\n"])
def test_the_command_takes_ids_and_files(shop, tmp_path, monkeypatch, capsys, stock):
    monkeypatch.chdir(tmp_path)
    shop.save("shop.tmx")
    Path("log.csv").write_text("person,item\n1,y\n")
    Path("stock.csv").write_text(stock)
    command = ["recommend", "shop.tmx", "log.csv", "--only", "stock.csv"]
    assert run([*command, "--exclude", "z", "--json"]) == 0
    assert [row["item"] for row in json.loads(capsys.readouterr().out)] == ["x"]
    assert run([*command, "--exclude", "missing.csv"]) == 2
    assert run([*command, "-o", "stock.csv"]) == 2


def test_with_personal_tastes_an_empty_history_gets_what_is_popular():
    data = tm.uniform_geometric(6, 2, 2, kind="choices").simulate(100, tasks=6)
    table = tm.fit(data, 2, model="hierarchical", starts=1).recommend([])
    np.testing.assert_allclose(table["lift"], 1)


def test_reasons_follow_the_names_of_segments():
    fit = tm.from_tastes([[5, 4, 1, 1], [1, 1, 4, 5]], kind="purchases")
    assert fit.recommend([1], 1)["reason"][0] == "liked by fans of 1"
    fit.estimate = replace(fit.estimate, names=("Bakers", "Cooks"))
    assert fit.recommend([1], 1)["reason"][0] == "liked by Bakers"


@pytest.mark.parametrize("form", [np.array, pl.Series])
def test_a_history_may_be_an_array_or_a_series(form):
    truth = tm.uniform_geometric(9, 2, 1.5, kind="purchases")
    assert truth.recommend(form([2, 5])).equals(truth.recommend([2, 5]))
