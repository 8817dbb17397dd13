from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import naive
import tastemix as tm

EVERYBODY = pl.col("segment").is_null()


def test_part_worths_are_zero_centred_differences(laptops):
    table = laptops.part_worths()
    assert table.columns == ["person", "attribute", "level", "utility"]
    by_attribute = table.group_by("person", "attribute").agg(
        total=pl.sum("utility"), range=pl.max("utility") - pl.min("utility")
    )
    assert_allclose(by_attribute["total"], 0, atol=1e-9)
    assert_allclose(by_attribute.group_by("person").agg(pl.mean("range"))["range"], 100)
    b, price = laptops.people().select("coefficient_brand=B", "coefficient_price").row(0)
    a_, b_, *_, cheap, dear = table.filter(person=1)["utility"]
    assert (b_ - a_) / (dear - cheap) == pytest.approx(b / (700 * price))


def test_a_segments_part_worths_span_its_importances(laptops):
    table = laptops.mean_part_worths().filter(segment=2)
    ranges = table.group_by("attribute", maintain_order=True).agg(
        pl.max("utility") - pl.min("utility")
    )
    assert_allclose(ranges["utility"] / 4, laptops.importance().filter(segment=2)["importance"])
    assert (table["std_error"] > 0).all()


@pytest.mark.parametrize("spread", [False, True])
def test_paying_everybodys_willingness_to_pay_leaves_the_share_as_it_was(laptops, shelf, spread):
    variances = np.diag([1, 1, 1e-3, 1e-2, 4e-6, 1])
    fit = naive.with_spread(laptops, variances) if spread else laptops
    worth = fit.willingness_to_pay().filter(EVERYBODY, term="brand=C").row(0, named=True)
    better = shelf[0] | {"product": "b", "brand": "C", "price": 700 + worth["willingness_to_pay"]}
    assert_allclose(fit.shares([shelf[0], better], none=False).filter(EVERYBODY)["share"], 0.5)
    assert worth["base"] == "A"


def test_a_segment_that_ignores_price_does_not_lead_everybody(laptops):
    def worth(slope):
        tastes = laptops.estimate.parameters.coefficients.copy()
        tastes[2, 4] = slope
        parameters = replace(laptops.estimate.parameters, coefficients=tastes)
        table = tm.Fit(replace(laptops.estimate, parameters=parameters)).willingness_to_pay()
        return table.filter(EVERYBODY)["willingness_to_pay"]

    assert_allclose(worth(-1e-7), worth(1e-7), rtol=0.01)


def test_one_taste_gives_the_ratio_and_fiellers_bounds(laptops):
    fit = tm.fit(laptops.training, 1, model="mixture")
    row = fit.willingness_to_pay().row(2, named=True)
    top, bottom = fit.estimate.parameters.coefficients[0, [2, 4]]
    factor = fit._factors.clustered
    assert row["willingness_to_pay"] == pytest.approx(-top / bottom)
    for bound in (row["lower"], row["upper"]):
        error = np.linalg.norm(factor[:, 2] + bound * factor[:, 4])
        assert abs(top + bound * bottom) / error == pytest.approx(1.96, abs=1e-3)


def test_price_in_levels_keeps_its_order_and_is_interpolated(examples):
    fits = [
        tm.fit(tm.read_choices(examples / "laptops.csv", categorical=names), 1, model="mixture")
        for names in (["brand"], ["brand", "price"])
    ]
    levels = fits[1].mean_part_worths().filter(EVERYBODY, attribute="price")["level"]
    assert levels.to_list() == ["600", "800", "1000", "1300"]
    line, steps = (fit.willingness_to_pay() for fit in fits)
    assert steps["term"].equals(line["term"])
    assert_allclose(steps["willingness_to_pay"], line["willingness_to_pay"], rtol=0.15)


def test_a_level_that_nobody_chose_has_no_figures(examples, caplog):
    frame = pl.read_csv(examples / "laptops.csv")
    unchosen = (pl.col("chosen") == 0) & (pl.col("brand") == "C") & (pl.col("person") % 2 == 0)
    frame = frame.with_columns(brand=pl.when(unchosen).then(pl.lit("D")).otherwise("brand"))
    fit = tm.fit(tm.read_choices(frame), 1, model="mixture")
    importance = fit.importance().filter(EVERYBODY)
    assert importance.filter(pl.col("importance").is_null())["attribute"].to_list() == ["brand"]
    assert importance["importance"].sum() == pytest.approx(100)
    assert "sets no limit" in caplog.text
    for table, name, key in (
        (fit.willingness_to_pay(), "willingness_to_pay", "term"),
        (fit.mean_part_worths(), "utility", "level"),
    ):
        assert {key[-1] for key in table.filter(pl.col(name).is_null())[key]} == {"D"}


def test_the_public_studies_have_a_willingness_to_pay(public):
    folder = public / "choices"
    study = tm.read_choices(
        folder / "chocolate-answers.csv", design=folder / "chocolate-design.csv"
    )
    table = tm.fit(study, 4, model="mixture").willingness_to_pay()
    _, _, worth, _, lower, upper, base = table.filter(EVERYBODY, term="Brand=Hershey").row(0)
    assert 0.3 < worth < 1
    assert lower < 0.1750 / 0.2389 < upper  # the pooled logit's
    assert base == "Dove"


def test_anchored_scores_are_against_the_threshold():
    known = tm.from_tastes([{"a": 3, "anchor": 1, "b": 1, "c": 0.5}], kind="choices").estimate
    design = replace(known.design, offered=3, utility=replace(known.utility, anchor=1))
    fit = tm.Fit(replace(known, design=design))
    table = fit.scores().filter(EVERYBODY)
    assert table["item"].to_list() == ["a", "b", "c"]
    assert_allclose(table["score"], [180, 100, 60])
    assert_allclose(fit.coefficients()["estimate"], np.log([3, 1, 0.5]), atol=1e-12)
