import numpy as np
import polars as pl
import pytest
from readers.reading import baskets, orders, picks

from tastemix.data import Labels, population
from tastemix.readers import read_choices, read_purchases, read_rankings
from tastemix.utility import utility_of


@pytest.mark.parametrize(
    "values", [[5, 3, 5, 4], [10**15, -7, 10**15], ["b", "a", "b"], [2.5, 1.0]]
)
def test_encoding_sorts_the_labels_and_leads_back_to_the_column(values):
    labels, positions = Labels.encode(pl.Series(values))
    assert labels.values.to_list() == sorted(set(values))
    assert (labels.take(positions).to_list(), positions.dtype) == (values, np.int32)


def test_items_match_in_any_case_but_never_two_to_one():
    known = Labels(pl.Series(["Milk", "Tea"]))
    assert known.match(Labels(pl.Series(["Tea", "milk", "tea"]))).tolist() == [1, 0, -1]


def test_other_items_keep_the_order_and_close_up_the_ranks():
    as_text = Labels(pl.Series(["10", "2", "3"]))
    rankings, unknown = read_rankings([[7, {2, 10}, 3]]).over(as_text)
    assert (orders(rankings), unknown) == ([[{"2", "10"}, "3"]], 1)
    purchases, _ = read_purchases({"person": [1, 1], "item": [2, 10]}).over(as_text)
    assert baskets(purchases) == {1: {"10": 1, "2": 1}}


def test_none_follows_its_item():
    table = {"person": [1, 1], "item": ["b", "skip"], "chosen": [0, 1]}
    moved, _ = read_choices(table, none="skip").over(Labels(pl.Series(["a", "b", "skip"])))
    assert (moved.none, picks(moved)) == (2, [({"b", "skip"}, "skip")])


def test_an_excerpt_of_long_data_shows_every_level_and_both_ends(examples, monkeypatch):
    row = pl.int_range(pl.len())
    data = read_choices(
        pl.read_csv(examples / "laptops.csv").with_columns(
            brand=pl.when(row == 5_001).then(pl.lit("rare")).otherwise("brand"),
            price=pl.when(row == 7_001).then(9_999).otherwise("price"),
        )
    )
    whole = utility_of(data)
    monkeypatch.setattr(population, "RUN", 2_000)
    assert data.excerpted(lambda some: len(some.people)) < len(data.people) / 5
    assert utility_of(data).coding == whole.coding
