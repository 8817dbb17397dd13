from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import tastemix as tm


def flag(brand):
    return (pl.col("brand") == brand).fill_null(False).cast(float)


def refit(laptops, **columns):
    data = laptops.training
    return tm.fit(replace(data, attributes=data.attributes.select(**columns)), 1, prior=0)


def names(fit):
    return fit.importance().filter(segment=1)["attribute"].to_list()


@pytest.mark.parametrize(
    ("columns", "name"),
    [
        ({"A": flag("A"), "price": "price", "B": flag("B"), "C": flag("C")}, "A / B / C"),
        ({"B": flag("B"), "C": flag("C"), "price": "price"}, "B / C"),
        ({"make_B": flag("B"), "make_C": flag("C"), "price": "price"}, "make"),
        ({"b1": flag("B") - flag("A"), "b2": flag("C") - flag("A"), "price": "price"}, "b"),
    ],
)
def test_importance_does_not_depend_on_how_levels_are_coded(laptops, tmp_path, columns, name):
    expected = refit(laptops, brand="brand", price="price").importance()
    refit(laptops, **columns).save(tmp_path / "model.tmx")
    fit = tm.load(tmp_path / "model.tmx")
    assert names(fit) == [name, "price"]
    assert_allclose(fit.importance()[:, 2:], expected[:, 2:], atol=0.01)


def regrouped(fit, groups):
    design = replace(fit.estimate.design, utility=replace(fit.estimate.utility, groups=groups))
    return tm.Fit(replace(fit.estimate, design=design))


def test_brands_that_every_product_has_need_no_record(laptops):
    fit = refit(laptops, A=flag("A"), B=flag("B"), C=flag("C"), price="price")
    assert names(regrouped(fit, [0, 1, 2, 3])) == ["A / B / C", "price"]


def test_features_stay_apart_also_if_too_rare_to_meet(laptops):
    row = pl.int_range(pl.len())
    fit = refit(
        laptops,
        big=(pl.col("memory_gb") > 8).cast(float),
        B=flag("B"),
        rare=(row % 101 == 0).cast(float),
        scarce=(row % 101 == 1).cast(float),
    )
    assert names(fit) == ["big", "B", "rare", "scarce"]


def test_features_of_a_few_fixed_items_stay_apart(drinks):
    data = drinks.training
    marks = {"hot": [0, 1, 2], "fizzy": [3, 4], "size_1": [0, 3], "size_2": [1, 4, 5]}
    frame = pl.DataFrame({name: np.isin(data.item, at) * 1.0 for name, at in marks.items()})
    assert names(tm.fit(replace(data, attributes=frame), 1)) == ["hot", "fizzy", "size"]


def test_a_product_of_two_brands_is_remarked_on(laptops, caplog):
    fit = refit(laptops, B=flag("B"), C=flag("C"))
    fit.shares([{"B": 0, "C": 0}, {"B": 1, "C": 0}])
    assert "a guess" not in caplog.text
    fit.shares([{"B": 1, "C": 1}])
    assert "one level of B / C" in caplog.text


def test_a_product_need_name_only_its_own_brand(laptops):
    fit = refit(laptops, A=flag("A"), B=flag("B"), C=flag("C"))
    whole = [{"A": 1, "B": 0, "C": 0}, {"A": 0, "B": 1, "C": 0}]
    assert fit.shares([{"A": 1}, {"B": 1}]).equals(fit.shares(whole))
    with pytest.raises(tm.InputError, match="Product 2 has no 'B'"):
        fit.shares([{"A": 1}, {"A": 0}])


def test_groups_that_do_not_fit_the_model_are_refused(laptops, tmp_path):
    regrouped(laptops, [0, 0]).save(tmp_path / "model.tmx")
    with pytest.raises(tm.InputError, match="damaged"):
        tm.load(tmp_path / "model.tmx")
