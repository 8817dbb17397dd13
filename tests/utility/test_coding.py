import numpy as np
import polars as pl
import pytest

import tastemix as tm


@pytest.fixture(scope="module")
def laptops(examples):
    return pl.read_csv(examples / "laptops.csv")


def test_collinear_columns_are_both_named(laptops):
    table = laptops.with_columns(cents=pl.col("price") * 100)
    with pytest.raises(tm.InputError, match="'price' and 'cents' are collinear"):
        tm.fit(tm.read_choices(table, attributes=["memory_gb", "price", "cents"]), 1)


def test_an_attribute_that_never_varies_in_a_task_is_named(laptops):
    table = laptops.filter(
        (pl.col("chosen") * (pl.col("alt") == "none")).sum().over("person", "task") == 0,
        pl.col("alt") != "none",
    )
    with pytest.raises(tm.InputError, match="'age'"):
        tm.fit(tm.read_choices(table, attributes=["price", "age"]), 1)


def test_an_attribute_s_unit_changes_only_its_coefficient(laptops):
    fits = [
        tm.fit(
            tm.read_choices(
                laptops.with_columns(pl.col("price") * unit), attributes=["price", "brand"]
            ),
            2,
            model="mixture",
        )
        for unit in (1, 1e6)
    ]
    plain, scaled = (fit.estimate.parameters.coefficients for fit in fits)
    np.testing.assert_allclose(scaled * [1e6, 1, 1, 1], plain, rtol=1e-3)


def test_an_unknown_level_is_refused_by_name(laptops):
    fit = tm.fit(tm.read_choices(laptops, attributes=["price", "brand"]), 1)
    with pytest.raises(tm.InputError, match=r"'brand' holds 'Z'.*'A', 'B' and 'C'"):
        fit.assign(laptops.with_columns(pl.col("brand").replace("C", "Z")))


def test_attributes_work_on_rankings():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1500 * 4, 2))
    table = pl.DataFrame(
        {
            "person": np.repeat(np.arange(1500), 4),
            "item": np.tile(list("abcd"), 1500),
            "x": x[:, 0],
            "y": x[:, 1],
            "noisy": x @ [1.0, -0.5] + rng.gumbel(size=len(x)),
        }
    ).with_columns(rank=pl.col("noisy").rank("ordinal", descending=True).over("person"))
    fit = tm.fit(tm.read_rankings(table, attributes=["x", "y"]), 1)
    np.testing.assert_allclose(fit.estimate.parameters.coefficients, [[1, -0.5]], atol=0.06)
