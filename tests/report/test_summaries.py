from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import naive
import tastemix as tm
from tastemix.arrays import top
from tastemix.display import colour
from tastemix.report.advice import best_products
from tastemix.report.naming import level_phrases
from tastemix.report.products import Products
from tastemix.report.summaries import summarise
from tastemix.utility.grouping import Attribute

WEIGHTS = [
    {"milk": 50, "tea": 40, "beer": 1, "bread": 9},
    {"milk": 50, "tea": 1, "beer": 40, "bread": 9},
]


def test_a_card_tells_favourites_from_what_sets_a_segment_apart():
    card = summarise(tm.from_tastes(WEIGHTS).estimate).cards[0]
    assert card.name == "Tea"
    assert card.favourites[0] == ("milk", "50%")
    assert [label for label, _ in card.apart] == ["tea"]
    assert [label for label, _ in card.avoids] == ["beer"]


@pytest.mark.parametrize(
    ("second", "names"),
    [
        ([80, 2, 4, 9], ["Ann, then Bo", "Ann, then Di"]),
        ([80, 9, 2, 4], ["Ann, then Bo + Cy", "Ann, then Bo + Di"]),
        ([70, 9, 4, 2], ["Ann (30% of people)", "Ann (20% of people)"]),
    ],
)
def test_namesakes_are_told_apart_by_what_they_like_next(second, names):
    tastes, items = [[1, 30, 30, 30], [80, 9, 4, 2], second], ["Ann", "Bo", "Cy", "Di"]
    assert tm.from_tastes(tastes, [0.5, 0.3, 0.2], items=items).segment_names()[1:] == names


def test_identical_segments_still_get_distinct_names():
    assert len(set(tm.from_tastes([[1, 2]] * 4).segment_names())) == 4


def test_the_heat_map_of_a_vast_catalogue_has_each_segments_favourite():
    estimate = tm.uniform_geometric(20_000, 20, 1.01).estimate
    heat = summarise(estimate).heat(0)
    assert heat.shade.shape == (30, 20)
    assert {estimate.item_names[item] for item in estimate.weights[:12].argmax(1)} <= set(
        heat.labels
    )


def test_a_darker_cell_has_a_higher_figure(shop):
    for apart in (0, 0.5, 1):
        heat = summarise(shop.estimate).heat(apart)
        assert (np.diff(heat.shade.ravel()[heat.values.ravel().argsort()]) >= 0).all()


def test_segments_of_a_large_catalogue_are_named_by_category():
    estimate = tm.from_tastes(
        [[3] * 200 + [1] * 400, [1] * 400 + [3] * 200], kind="purchases"
    ).estimate
    categories = pl.DataFrame({"category": np.repeat(["BAKING", "Dairy", "Tea"], 200)})
    assert set(summarise(replace(estimate, catalogue=categories)).names) == {"Baking", "Tea"}


def test_conjoint_cards_speak_of_levels(laptops):
    card = summarise(laptops.estimate).cards[0]
    assert card.avoids[0].label == "higher price"
    assert "none" not in str(card)


def test_brands_as_columns_read_as_one_column_of_brands_does(laptops):
    data = laptops.training
    brands = {name: (pl.col("brand") == name).fill_null(False).cast(float) for name in "ABC"}
    split, named = (
        tm.fit(replace(data, attributes=data.attributes.select(columns)), 1, prior=0)
        for columns in ([*(e.alias(n) for n, e in brands.items()), "price"], ["brand", "price"])
    )
    assert summarise(split.estimate).worth == pytest.approx(
        summarise(named.estimate).worth, abs=1e-4
    )
    assert best_products(Products.of(split.estimate, split.estimate, None)).height == 1


def test_items_of_the_same_name_are_told_apart(tmp_path):
    estimate = tm.from_tastes([[5, 4, 1], [1, 2, 7]], items=["a", "b", "c"]).estimate
    fit = tm.Fit(replace(estimate, catalogue=pl.DataFrame({"name": ["Milk", "Milk", "Jam"]})))
    fit.report(tmp_path / "report.html")
    for text in (fit.summary(), fit._repr_html_(), (tmp_path / "report.html").read_text()):
        assert all(label in text for label in ("Milk (a)", "Milk (b)", "Jam"))
        assert "Jam (c)" not in text
    with pytest.raises(tm.InputError, match="one of their ids: 'a' and 'b'"):
        fit.shares(["Milk", "Jam"])
    assert fit.turf(1, include="Jam")["item"].to_list() == ["c"]


def test_names_are_saved(tmp_path):
    tm.from_tastes(WEIGHTS).rename({2: "Pub goers"}).save(tmp_path / "m.tmx")
    fit = tm.load(tmp_path / "m.tmx")
    assert fit.segments()["name"].to_list() == ["Tea", "Pub goers"]
    assert fit.rename(["A", "B"]).segment_names() == ["A", "B"]


@pytest.mark.parametrize("names", [{3: "C"}, {0: "C"}, {1: " "}, {1: 5}, ["A"], "AB", ["A", "A"]])
def test_bad_names_are_refused(names):
    fit = tm.from_tastes(WEIGHTS)
    with pytest.raises(tm.InputError):
        fit.rename(names)
    assert fit.estimate.names is None


def test_colours_are_distinct():
    assert len({colour(k) for k in range(36)}) == 36


@given(st.lists(st.integers(0, 5), min_size=1), st.integers(1, 9))
def test_top_is_the_head_of_a_stable_sort(scores, count):
    scores = np.array(scores, float)
    assert top(scores, count).tolist() == np.argsort(-scores, kind="stable")[:count].tolist()


def test_conjoint_names_read_as_a_person_would_write_them(laptops):
    assert tm.fit(laptops.training, 3, model="mixture").segment_names() == [
        "Price-sensitive, cares less about memory",
        "Wants more memory, less price-sensitive",
        "Less price-sensitive, wants more battery hours",
    ]


@pytest.mark.parametrize(
    ("name", "levels", "phrases"),
    [
        ("Sugar", ["Standard", "Sugar free"], ["standard sugar", "Sugar free"]),
        ("Nuts", ["Almonds", "No"], ["Almonds", "no nuts"]),
        ("brand", ["A", "Sony"], ["brand A", "Sony"]),
        ("port", ["Oslo (Norway)", "Rome, Italy"], ["Oslo", "Rome"]),
        ("origin", ["Peru", "Peru (Criollo)"], ["Peru", "Peru (Criollo)"]),
    ],
)
def test_a_level_is_named_with_its_attribute_only_where_it_needs_that(name, levels, phrases):
    attribute = Attribute(name, [name], np.arange(1), np.eye(2, 1), levels)
    assert level_phrases(attribute, [attribute]) == phrases


def test_advice_ranks_attributes_by_their_importance(laptops):
    """With a wide spread, brand matters to people although its mean part-worths are flat."""
    spread = np.diag([9.0, 9, 1e-6, 1e-6, 1e-9, 1e-6])
    fit = naive.with_spread(laptops, spread)
    ranked = fit.importance().drop_nulls("segment").sort("segment", -pl.col("importance"))
    advised = (
        best_products(Products.of(fit.estimate, fit.estimate, None))["item"]
        .str.split(":")
        .list.first()
    )
    assert advised.to_list() == [name for name in ranked["attribute"] if name != "price"]
    assert advised[0] == "brand"
