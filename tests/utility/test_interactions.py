from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import tastemix as tm

PAIRS = [("price", "room"), ("item", "age")]


def interacting(room, price, age, item, **_):
    return -price + 0.4 * price * (room == "inside") + 0.2 * age * (item == "y")


@pytest.fixture(scope="module")
def fit(study):
    return tm.fit(study(interacting, interactions=PAIRS), 1, model="mixture")


def test_mode_canada_has_the_published_estimates(public):
    trips = tm.read_choices(
        public / "choices/mode-canada.csv",
        attributes=["cost", "freq", "ovt", "ivt"],
        constants=True,
        interactions=[("income", "item"), ("ivt", "item")],
        base={"item": "train"},
    )
    fit = tm.fit(trips, 1, model="mixture", prior=0)
    assert fit.log_likelihood(trips) == pytest.approx(-1874.3427, abs=1e-4)
    found = dict(fit.coefficients().select("term", "estimate").iter_rows())
    right = {"cost": -0.03334, "income:item=bus": -0.05094, "ivt:item=train": -0.00145}
    right |= {"ivt:item=air": 0.05951, "ivt:item=car": -0.00646}
    assert {term: found[term] for term in right} == pytest.approx(right, abs=1e-5)


def test_intervals_cover_the_truth(fit):
    truth = {"price": -1, "price:room=inside": 0.4, "age:item=y": 0.2}
    table = fit.coefficients(level=0.99)
    assert len(table) == 7
    for term, lower, upper in table.select("term", "lower", "upper").iter_rows():
        assert lower < truth.get(term, 0) < upper


def test_products_have_the_terms_that_the_study_gave_them(fit, tmp_path):
    fit.save(tmp_path / "model.tmx")
    utility, data = tm.load(tmp_path / "model.tmx").estimate.utility, fit.training
    products, ages = data.to_frame().drop("age"), data.columns["age"]
    own = utility.of_products(products.with_columns(age=np.repeat(ages, 24)))
    assert np.allclose(own, fit.estimate.utility.alternatives(data))
    mean = utility.of_products(products.with_columns(age=ages.mean()))
    assert np.allclose(utility.of_products(products), mean)


def test_an_attribute_stands_at_the_mean_of_its_partner(fit):
    utility, taste = fit.estimate.utility, fit.estimate.parameters.coefficients[0]
    products = fit.training.to_frame()
    dear, cheap = (utility.of_products(products.with_columns(price=p)) @ taste for p in (4, 1))
    assert utility.price().slope(taste) == pytest.approx((dear - cheap).mean() / 3)
    assert utility.term_attributes[2:4] == [("price",), ("price", "room")]
    assert [one.name for one in utility.attributes] == ["room", "price", "item"]


def test_a_pair_that_was_never_shown_has_no_term(study):
    data = study(interacting, 60, categorical=["price"], interactions=[("price", "room")])
    shown = data.attributes.select((pl.col("price") != "1") | (pl.col("room") != "balcony"))
    utility = tm.fit(data.keep(shown.to_series().to_numpy()), 1, model="mixture").estimate.utility
    assert utility.size == 7  # the eight cells that were shown, less the base


def test_people_by_items_needs_no_attributes(study):
    data = replace(study(interacting, 60, interactions=PAIRS[1:]), attributes=None)
    fit = tm.fit(data, 2, model="hierarchical")
    assert fit.estimate.utility.terms == ["item=y", "item=z", "age:item=y", "age:item=z"]
    assert fit.predict(data)["probability"].sum() == pytest.approx(len(data.tasks))


def test_a_price_between_two_levels_is_interpolated(study):
    fit = tm.fit(study(interacting, 60, categorical=["price"]), 1, model="mixture")
    utility = fit.estimate.utility
    cabins = pl.DataFrame({"room": "inside", "price": [1.0, 2, 4, 1.25, 3, 5]})
    one, two, four, *others = utility.of_products(cabins)
    right = [0.75 * one + 0.25 * two, (two + four) / 2, four + (four - two) / 2]
    assert np.array(others) == pytest.approx(np.array(right))
    assert utility.price().tested == (1, 4)
    with pytest.raises(tm.InputError, match="plain numbers between"):
        utility.of_products(cabins.with_columns(price=pl.lit("cheap")))


def test_a_persons_part_worths_use_their_own_columns(fit):
    worths = fit.part_worths(fit.training).filter(attribute="item", level="y")["utility"]
    assert np.corrcoef(worths, fit.training.columns["age"])[0, 1] > 0.99


def test_simulated_people_keep_the_columns_that_interact(fit):
    table = fit.simulate(300, like=fit.training).to_frame()
    again = tm.read_choices(table, attributes=["room", "price"], interactions=PAIRS)
    estimate = tm.fit(again, 1, model="mixture").coefficients(level=0.999)
    assert (
        pl.Series(fit.estimate.parameters.coefficients[0])
        .is_between(estimate["lower"], estimate["upper"])
        .all()
    )


def everybody(table):
    return table.filter(pl.col("segment").is_null())


@pytest.mark.parametrize("pairs", [PAIRS, [*PAIRS, ("price", "item"), ("age", "price")]])
@pytest.mark.parametrize("constants", [True, False])
def test_a_line_up_of_items_is_seen_through_people_s_own_columns(study, pairs, constants):
    data = replace(study(interacting, interactions=pairs), constants=constants)
    fit = tm.fit(data, 1, model="mixture")
    old = replace(data, columns=data.columns.with_columns(age=6.5))
    utility = fit.estimate.utility
    seen = utility.alternatives(old).reshape(-1, 3, utility.size).mean(axis=0)
    weight = np.exp(seen @ fit.estimate.parameters.coefficients[0])
    shares = everybody(fit.shares(["x", "y", "z"], old))["share"]
    assert np.allclose(shares, weight / weight.sum())
    assert shares[1] > everybody(fit.shares(["x", "y", "z"]))["share"][1] + 0.05


def test_a_group_s_interval_is_that_of_its_own_terms(request):
    path = request.config.rootpath / "examples/laptops.csv"
    pairs = [("use", "memory_gb"), ("use", "brand")]
    fit = tm.fit(tm.read_choices(path, interactions=pairs), 1, model="mixture")
    laptop = {"brand": "A", "memory_gb": 8, "battery_hours": 12, "price": 900}
    table = fit.shares([laptop, laptop | {"brand": "B", "memory_gb": 32}], by="use")
    assert table["std_error"].max() < 0.06


def test_the_best_product_is_best_for_the_people_given(study):
    def utility(room, price, age, **_):
        return (age - 4) * (room == "balcony") + 0.5 * (room == "inside") - price

    data = study(utility, interactions=[("age", "room")])
    fit, rival = tm.fit(data, 1, model="mixture"), [{"room": "sea view", "price": 2}]
    young, old = (
        data.take(np.flatnonzero(sign * (data.columns["age"] - 4) > 0)) for sign in (-1, 1)
    )
    assert fit.best_products(rival, data=young)["room"][0] == "inside"
    assert fit.best_products(rival, data=old)["room"][0] == "balcony"
