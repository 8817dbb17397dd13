import json
import subprocess
import sys
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from distributed import LocalCluster
from polars.testing import assert_frame_equal
from recommend.shops import gift_shop

import tastemix as tm
from tastemix.api import evaluating
from tastemix.cli import run
from tastemix.evaluation import intervals
from tastemix.evaluation.lists import score_lists
from tastemix.evaluation.splits import cut_short, split

METHODS = ["model", "one segment", "own history", "popularity"]
LAST_FOUR_WEEKS = pl.col("time") > datetime(2024, 1, 1) + timedelta(days=139 - 28)


def truth(kind, items=8):
    return tm.uniform_geometric(items, 2, 1.8, kind=kind)


@pytest.fixture(scope="module")
def log():
    lines = tm.uniform_geometric(40, 2, 1.2, kind="purchases").simulate(150, length=20).to_frame()
    day = pl.Series(np.random.default_rng(0).integers(0, 140, len(lines)))
    return lines.select("person", "item", time=datetime(2024, 1, 1) + pl.duration(days=day))


@pytest.fixture(scope="module")
def choices():
    return truth("choices").simulate(200, tasks=8).to_frame().drop("weight")


@pytest.fixture
def fitted(monkeypatch):
    """The fits that evaluate makes."""
    fits, fit = [], evaluating.fit

    def spy(*arguments, **options):
        fits.append(fit(*arguments, **options))
        return fits[-1]

    spy.__wrapped__ = fit
    monkeypatch.setattr(evaluating, "fit", spy)
    return fits


def value(table, **where):
    return table.filter(**where)["value"].item()


def same_bytes(fits, folder):
    for number, fit in enumerate(fits):
        fit.save(folder / f"{number}.tmx")
    saved = [(folder / f"{number}.tmx").read_bytes() for number in range(4)]
    return saved[:2] == saved[2:]


def test_held_out_weeks_do_not_reach_the_fit(log, fitted, tmp_path):
    other = log.with_columns(
        pl.when(LAST_FOUR_WEEKS).then(pl.col(name) * 3).otherwise(name).alias(name)
        for name in ("person", "item")
    )
    tables = [tm.evaluate(tm.read_purchases(lines), last=4, segments=2) for lines in (log, other)]
    assert same_bytes(fitted, tmp_path)
    assert not tables[0].equals(tables[1])
    assert len(fitted[0].training.item) == len(log.filter(~LAST_FOUR_WEEKS))


def test_held_out_tasks_do_not_reach_the_fit_or_the_choice_of_segments(choices, fitted, tmp_path):
    late = pl.col("task") > 6
    other = choices.with_columns(item=pl.when(late).then(pl.col("item") + 1).otherwise("item"))
    for frame in (choices, other):
        tm.evaluate(tm.read_choices(frame))
    assert same_bytes(fitted, tmp_path)
    assert fitted[2].estimate.items.values.to_list() == list(range(1, 9))


@pytest.mark.parametrize("unranked", ["worse", "unseen"])
def test_held_out_places_leave_no_trace(unranked):
    parts = []
    for tail in ("cd", "dc"):
        data = tm.read_rankings([[*"ab", *tail], [*"edc"]], unranked=unranked)
        parts.append(cut_short(data, np.isin(np.arange(7), [2, 3])).training)
    assert np.array_equal(parts[0].item, parts[1].item)
    assert parts[0].to_frame().equals(parts[1].to_frame())


def test_choices_are_scored_as_by_hand(choices):
    table = tm.evaluate(tm.read_choices(choices), segments=2)
    assert table["method"].to_list() == METHODS * 2
    early, late = (
        tm.read_choices(choices.filter((pl.col("task") > 6) == s)) for s in (False, True)
    )
    chance = tm.fit(early, 2).predict(late, early).join(choices, on=["person", "task", "item"])
    chance = chance.with_columns(
        hit=pl.col("probability") == pl.col("probability").max().over("person", "task"),
        loss=-pl.col("probability").log(),
    ).filter("chosen")
    assert value(table, method="model", metric="hit_rate") == pytest.approx(chance["hit"].mean())
    row = table.filter(method="model", metric="log_loss").row(0, named=True)
    by_person = chance.group_by("person").agg(pl.col("loss").mean())["loss"]
    assert row["value"] == pytest.approx(by_person.mean())
    assert row["high"] - row["value"] == pytest.approx(1.972 * by_person.std() / 200**0.5, rel=1e-3)
    losses = [value(table, method=method, metric="log_loss") for method in METHODS]
    assert losses[0] < losses[2] < losses[3] < np.log(4)
    assert (table.filter(metric="log_loss")["lead_low"].drop_nulls() > 0).all()


@pytest.mark.parametrize("repeats", [False, True])
def test_lists_are_scored_as_by_hand(log, repeats):
    early, late = log.filter(~LAST_FOUR_WEEKS), log.filter(LAST_FOUR_WEEKS)
    buyers = early.group_by("item").agg(n=pl.col("person").n_unique())
    popular = buyers.sort("n", "item", descending=[True, False])["item"].to_list()
    expected = {"popularity": [], "own history": [], "model": []}
    for (person,), lines in early.sort("person").group_by("person", maintain_order=True):
        bought = lines["item"].to_list()
        allowed = [item for item in popular if repeats or item not in bought]
        wanted = set(late.filter(person=person)["item"]) & set(allowed)
        own = sorted(allowed, key=lambda item: -bought.count(item))
        for method, items in zip(expected, (allowed, own, sorted(allowed)), strict=True):
            if wanted:
                hits = np.isin(items[:5], list(wanted))
                gain = 1 / np.log2(np.arange(2, 7))
                ndcg = hits @ gain / gain[: len(wanted)].sum()
                expected[method].append((ndcg, hits.sum() / len(wanted)))

    def first_items(history, n):
        everything = np.arange(len(history.items))
        own = np.split(history.item, history.line_bounds[1:-1])
        new = np.array([np.setdiff1d(everything, items)[:n] for items in own])
        return new, np.tile(everything[:n], (len(own), 1))

    training, held, *_ = split(tm.read_purchases(log), 4, 0)
    scores = score_lists(
        dict.fromkeys(METHODS[:2], first_items), replace(training, time=None), held, 5
    )
    table = intervals.table(scores, "").filter(target="with repeats" if repeats else "new items")
    for method, pairs in expected.items():
        found = table.filter(method=method)
        assert found["metric"].to_list() == ["ndcg@5", "recall@5"]
        assert found["value"].to_list() == pytest.approx(np.mean(pairs, axis=0))
        assert found["people"][0] == len(pairs)


def test_audiences_and_carts_are_scored_beside_their_baselines(fitted):
    lines = gift_shop()
    table = tm.evaluate(tm.read_purchases(lines), last=8, segments=1, n=3)
    is_late = pl.col("time") > lines["time"].max() - timedelta(weeks=8)
    early, late = lines.filter(~is_late), lines.filter(is_late)
    size, items = early["person"].n_unique() // 10, sorted(set(early["item"]) - {"POST"})
    listed = fitted[0].audience(items, early.filter(pl.col("item") != "POST"), size, period=8)
    response = len(listed.join(late, on=["person", "item"], how="semi")) / len(listed)
    rows = table.filter(target="audience")
    assert rows["method"].to_list() == ["model", "busiest customers", "anybody", "model"]
    assert rows["value"][[0, 3]].to_list() == pytest.approx([response, listed["score"].mean()])
    assert (rows["lead_low"].drop_nulls() > 0).all()
    for target in ("cart of 1", "cart of 3"):
        rows = table.filter(target=target)
        assert rows["method"].to_list() == ["model", "bought together", "popularity"]
        assert rows["value"][:2].min() > 2 * rows["value"][2]
    assert split(tm.read_purchases(lines.drop("time")), None, 0).what.endswith("of the orders")


def test_what_is_held_out_follows_the_data(log):
    weeks = log.with_columns(pl.col("time").dt.week())
    cases = {
        "the last 3 weeks": tm.read_purchases(log),
        "the lines after time 18": tm.read_purchases(weeks),
        "a random fifth of the lines": tm.read_purchases(log.drop("time")),
        "each person's last 1 task": truth("rankings").simulate(50, tasks=3, length=2),
        "the second half of 10 random rankings": truth("rankings").simulate(50),
        "10 random people": truth("choices").simulate(50, tasks=1),
    }
    for what, data in cases.items():
        assert split(data, None, 0).what == what
        table = tm.evaluate(data, segments=2)
        assert table.select(pl.col("value").is_between(pl.col("low"), pl.col("high")).all()).item()


@pytest.mark.parametrize("design", [{"length": 4}, {"offered": 5}, {}])
def test_segments_predict_the_next_place(design):
    table = tm.evaluate(truth("rankings").simulate(1_000, **design), segments=2)
    assert table["target"].unique().to_list() == ["next place"]
    assert table.filter(metric="log_loss", method="one segment")["lead_low"].item() > 0


def test_the_next_place_is_picked_from_what_is_left():
    table = tm.evaluate(tm.read_rankings([[*"abc"], [*"acb"]] * 200), segments=1)
    assert value(table, method="model", metric="log_loss") == pytest.approx(np.log(2), abs=0.02)
    rankings = [[*"ab"], [*"ac"], [*"ad"]] * 200
    table = tm.evaluate(tm.read_rankings(rankings, unranked="worse"), segments=1)
    assert value(table, method="model", metric="log_loss") == pytest.approx(np.log(3), abs=0.02)


def test_row_order_changes_nothing():
    lists = truth("rankings").simulate(200, length=3).item.reshape(200, 3).tolist()
    one, other = (tm.read_rankings(rows, unranked="worse") for rows in (lists, lists[::-1]))
    assert_frame_equal(*(tm.evaluate(data, segments=2) for data in (one, other)), rel_tol=1e-12)


def test_weights_count():
    hits = dict.fromkeys(METHODS, np.array([1.0, 0.0]))
    scores = intervals.Scores("", "hit_rate", hits, np.ones(2), np.array([3.0, 1.0]))
    assert intervals.table([scores], "")["value"].to_list() == [0.75] * 4


def test_a_level_seen_only_later_is_left_out(choices, caplog):
    unseen = (pl.col("task") == 8) & (pl.col("item") == 1)
    frame = choices.with_columns(
        brand=pl.when(unseen).then(pl.lit("new")).otherwise(pl.col("item").cast(str))
    )
    table = tm.evaluate(
        tm.read_choices(frame, attributes=["brand"], categorical=["brand"]), segments=2
    )
    assert "levels that the training part lacks" in caplog.text
    assert table["value"].is_finite().all()


def test_a_fit_lends_its_settings_and_not_its_choices(choices, fitted, tmp_path):
    data = tm.read_choices(choices)
    fit = tm.fit(data, prior=1.0, seed=3)
    fit.save(tmp_path / "model.tmx")
    table = tm.evaluate(data, prior=1.0, seed=3)
    assert tm.evaluate(fit).equals(table)
    assert tm.evaluate(choices, tmp_path / "model.tmx").equals(table)
    assert tm.evaluate(tmp_path / "model.tmx", data).equals(table)
    assert tm.evaluate(tmp_path / "model.tmx", choices).equals(table)
    assert fitted[-2].estimate.settings["segments"] is None
    with pytest.raises(tm.InputError, match="holds no data"):
        tm.evaluate(tm.load(tmp_path / "model.tmx"))


def test_bad_requests_are_refused(log, choices):
    shop = tm.read_purchases(log)
    for message, data, options in [
        ("Read it first", choices, {}),
        ("has the option 'segmnts'", shop, {"segmnts": 2}),
        ("nothing to fit", shop, {"last": 50}),
        ("may have seen the held-out part", shop, {"start": truth("purchases")}),
        ("n must be", shop, {"n": 0}),
        ("no times", tm.read_purchases(log.drop("time")), {"last": 2}),
        ("more than one task", truth("rankings").simulate(9), {"last": 2}),
        ("Fewer than two people", tm.read_choices(choices.filter(person=1)), {}),
        ("stated, not fitted", shop, {"like": truth("purchases")}),
    ]:
        with pytest.raises(tm.InputError, match=message):
            tm.evaluate(data, **options)


def test_the_command_prints_the_same_table(choices, tmp_path):
    choices.write_csv(tmp_path / "picks.csv")
    table = tm.evaluate(tm.read_choices(choices), segments=2, last=1)
    command = "evaluate choices picks.csv --segments 2 --last 1 --json"
    done = subprocess.run(
        [sys.executable, "-m", "tastemix", *command.split()],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=True,
    )
    assert [row["value"] for row in json.loads(done.stdout)] == table["value"].to_list()
    assert "Holding out each person's last 1 task" in done.stderr


def test_the_command_resumes_from_a_checkpoint_and_runs_on_a_cluster(
    choices, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    choices.write_csv("picks.csv")

    def printed(*flags):
        assert run(["evaluate", "choices", "picks.csv", "--segments=2", "--starts=1", *flags]) == 0
        return capsys.readouterr().out

    expected = printed("--checkpoint=saved")
    assert list(tmp_path.glob("saved/ascent-*"))
    assert printed("--checkpoint=saved") == expected
    local = {"host": "127.0.0.1", "protocol": "tcp", "worker_dashboard_address": "127.0.0.1:0"}
    local["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, processes=False, **local) as cluster:
        assert printed(f"--cluster={cluster.scheduler_address}") == expected
        assert cluster.scheduler.n_tasks > 0


def test_a_mistyped_kind_is_not_taken_for_a_model(capsys):
    assert run(["evaluate", "ranking", "survey.csv"]) == 2
    assert "is not rankings, choices, purchases or a model" in capsys.readouterr().err


def test_none_of_these_is_counted_once():
    rng = np.random.default_rng(0)
    person, task, item = np.indices((400, 6, 3)).reshape(3, -1)
    picked = np.repeat(rng.choice(3, 2_400, p=[0.2, 0.2, 0.6]), 3) == item
    frame = pl.DataFrame({"person": person, "task": task, "item": item, "chosen": picked})
    frame = frame.with_columns(price=rng.random(7_200), size=rng.integers(0, 3, 7_200))
    data = tm.read_choices(frame, attributes=["price", "size"], none=2)
    table = tm.evaluate(data, segments=1).filter(metric="log_loss")
    assert value(table, method="popularity") == pytest.approx(
        value(table, method="model"), abs=0.02
    )
