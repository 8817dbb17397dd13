import tracemalloc
from dataclasses import replace
from datetime import datetime

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from recommend.shops import gift_shop, gift_table

import tastemix as tm
from tastemix.data import Labels
from tastemix.recommend.audiences.features import Activity
from tastemix.recommend.holdout import Clock

LOG, CUT = gift_shop(), datetime(2024, 10, 7)
PAST, LATER = LOG.filter(pl.col("time") < CUT), LOG.filter(pl.col("time") >= CUT)
ITEMS = [f"G{number}" for number in range(100, 160, 2)]


@pytest.fixture(scope="module")
def fit():
    return tm.fit(tm.read_purchases(PAST, items=gift_table()), 3, model="lda", starts=1)


def bought(table):
    return len(table.join(LATER, on=["person", "item"], how="semi"))


def test_an_audience_beats_the_busiest_and_the_keenest(fit):
    table = fit.audience(ITEMS, n=40)
    assert table.columns == ["item", "rank", "person", "score", "name", "category"]
    assert table["item"].unique(maintain_order=True).to_list() == ITEMS
    assert table["rank"].to_list() == [*range(1, 41)] * len(ITEMS)
    assert table.join(PAST, on=["person", "item"], how="semi").is_empty()
    rivals = fit.recommend(PAST, 99, only=ITEMS).join(PAST["person"].value_counts(), on="person")
    for key in ("score", "count"):
        assert bought(table) > 1.2 * bought(rivals.sort(key, "person").group_by("item").tail(40))


@pytest.mark.parametrize("repeats", [False, True])
def test_scores_add_up_to_the_buyers(fit, repeats):
    table = fit.audience(ITEMS, n=10_000, repeats=repeats, period=8)
    assert table["score"].sum() == pytest.approx(bought(table), rel=0.15)
    assert (len(table) == len(ITEMS) * PAST["person"].n_unique()) == repeats


@pytest.mark.parametrize("repeats", [False, True])
def test_a_category_s_scores_add_up_to_its_buyers(fit, repeats):
    table = fit.audience(["kitchen", "Garden", "Toys"], n=10_000, repeats=repeats, period=8)
    later = LATER.join(gift_table(), on="item").select("person", item="category")
    buyers = len(table.join(later, on=["person", "item"], how="semi"))
    assert table["score"].sum() == pytest.approx(buyers, rel=0.15 if repeats else 0.3)
    assert table["item"][0] == "Kitchen"


def test_someone_who_has_stopped_coming_is_less_likely(fit):
    lines = PAST.filter(pl.col("time") > datetime(2024, 9, 1)).head(12).drop("person")
    earlier = lines.with_columns(pl.col("time") - pl.duration(weeks=25), person=pl.lit("gone"))
    both = pl.concat([lines.with_columns(person=pl.lit("here")), earlier])
    table = fit.audience("G159", both, repeats=True)
    assert table["person"].to_list() == ["here", "gone"]
    assert table["score"][0] > 3 * table["score"][1]


def test_a_longer_period_stretches_the_rate(fit, caplog):
    short, long = (np.log1p(-fit.audience("G100", period=p)["score"].to_numpy()) for p in (2, 6))
    np.testing.assert_allclose(long, 3**0.9 * short)
    fit.audience("G100")
    assert "the next 5 weeks" in caplog.text


def test_offers_may_be_mixed_named_or_unsold(fit, caplog):
    table = fit.audience(["NEW1", "Toys", "Gift 7", "G107", "nothing"], n=30)
    assert table["item"].unique(maintain_order=True).to_list() == ["NEW1", "Toys", "G107"]
    assert "'nothing'" in caplog.text
    fans = fit.audience("Kitchen", n=30, repeats=True)
    assert table.filter(item="NEW1")["person"].equals(fans["person"])
    assert (table.filter(item="NEW1")["score"] < fans["score"] / 3).all()


def test_blocks_and_model_files_change_nothing(fit, monkeypatch, tmp_path):
    offers = [*ITEMS, "Toys", "NEW1"]
    expected = fit.audience(offers, n=7, repeats=True)
    fit.save(tmp_path / "shop.tmx")
    monkeypatch.setattr("tastemix.recommend.audiences.lists._LINES", 500)
    found = tm.load(tmp_path / "shop.tmx").audience(offers, PAST, n=7, repeats=True)
    assert_frame_equal(found, expected, check_exact=True)


def test_memory_does_not_grow_as_people_times_items(fit):
    few = fit.training.keep(np.arange(len(fit.training.item)) % 20 == 0)
    crowd = few.take(np.sort(np.arange(200_000) % len(few.people)))
    crowd = replace(crowd, people=Labels.numbered(200_000))
    items = fit.estimate.items.values
    fit.audience(items)
    tracemalloc.start()
    fit.audience(items, crowd, 10)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200_000 * len(items) * 2 + 8e6 * pl.thread_pool_size()


def test_a_stated_model_learns_from_the_data_that_it_is_given():
    model = tm.from_tastes([np.ones(30)], items=ITEMS, kind="purchases")
    assert len(model.audience("G100", PAST, 5)) == 5
    with pytest.raises(tm.InputError, match="holds no people"):
        model.audience("G100")


@pytest.mark.parametrize(
    "options", [{"items": "nothing"}, {"items": []}, {"n": 0}, {"period": -1}, {"repeats": "no"}]
)
def test_bad_requests_are_refused(fit, options):
    with pytest.raises(tm.InputError):
        fit.audience(**{"items": "G100"} | options)


def test_activity_matches_plain_sums():
    data = tm.read_purchases(PAST.head(300).with_columns(pl.col("time").dt.ordinal_day()))
    own = Activity.of(data, slice(0, len(data.people)), Clock("f", 300.0, 200.0))
    fading = 2 ** (-4 * (300 - pl.col("time")) / 200)
    cells = data.to_frame().group_by("person", "item", maintain_order=True)
    cells = cells.agg(
        "count",
        *((fading**p).sum().alias(str(p)) for p in (1, 4, 16)),
        a=fading.max(),
        b=fading.min(),
    ).with_columns(pl.col("count").list.sum())
    np.testing.assert_allclose(own.cells, cells[:, 2:].to_numpy(), rtol=1e-4)
    people = cells.group_by("person", maintain_order=True).agg(
        pl.col("count", "1", "4", "16").sum(),
        pl.col("a").max(),
        pl.col("b").min(),
        *((pl.col("b") ** p).sum().alias(f"first {p}") for p in (1, 4, 16)),
    )
    np.testing.assert_allclose(own.people, people[:, 1:].to_numpy(), rtol=1e-4)
