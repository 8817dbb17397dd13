"""Survey weights are relative, whole or not. Only a tally's weights count copies."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import tastemix as tm


@pytest.fixture(scope="module")
def survey():
    """One taste, and rounded weights that expand 60 simulated people to a nation."""
    table = tm.uniform_geometric(5, 1, 1.5, kind="choices").simulate(60).to_frame().drop("weight")
    return table.with_columns(survey_weight=1_000 + pl.col("person") * 37 % 2_000)


def test_the_scale_of_survey_weights_changes_nothing(survey):
    whole, small = (
        tm.fit(tm.read_choices(table), range(1, 4), model="mixture")
        for table in (survey, survey.with_columns(pl.col("survey_weight") / 7_777))
    )
    assert len(whole.segments()) == 1
    assert_frame_equal(whole.selection()[:1, :4], small.selection()[:1, :4])
    assert whole.log_likelihood(survey) == pytest.approx(whole.selection()["log_likelihood"][0])
    for errors in ("classical", "clustered"):
        found = whole.coefficients(errors=errors)
        assert_frame_equal(found, small.coefficients(errors=errors), rel_tol=1e-4)
        assert found["std_error"].min() > 0.05


def test_the_sample_size_is_kish_s(survey):
    data = tm.read_choices(survey)
    kish = data.weight.sum() ** 2 / (data.weight**2).sum()
    assert data.normalised().weight.sum() == pytest.approx(kish)
    assert tm.fit(data, 1).notes[0].counts["effective_size"] == pytest.approx(kish)
    assert replace(data, copies=True).normalised().weight.sum() == data.weight.sum()


@pytest.mark.parametrize("model", ["mixture", "hierarchical"])
@pytest.mark.parametrize("odd", [1.0, "rare"])
def test_a_covariate_that_only_weightless_people_vary_in_is_refused(survey, model, odd):
    data, first = tm.read_choices(survey), np.arange(60) == 0
    columns = pl.DataFrame({"group": np.where(first, odd, type(odd)(0))})
    data = replace(data, columns=columns, weight=1.0 - first)
    with pytest.raises(tm.InputError, match="has the same 'group'"):
        tm.fit(data, 2, model=model, covariates="group")


def test_a_level_that_only_weightless_people_have_gets_no_term(survey):
    group = np.where(np.arange(60) == 0, "rare", np.resize(["a", "b"], 60))
    data = tm.read_choices(survey)
    data = replace(data, columns=pl.DataFrame({"group": group}), weight=1.0 * (group != "rare"))
    odds = tm.fit(data, 2, model="mixture", covariates="group").segment_odds()
    assert odds["term"].to_list() == ["intercept", "group=b"]
    assert odds["estimate"].is_finite().all()
