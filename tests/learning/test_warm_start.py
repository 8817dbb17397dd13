from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import naive
import tastemix as tm

TASTES = np.random.default_rng(0).dirichlet(np.full(42, 0.3), 3) + 1e-4


@pytest.mark.parametrize(("kind", "model"), [("rankings", "mixture"), ("purchases", "lda")])
def test_segments_keep_their_numbers_and_names_in_fewer_passes(kind, model, tmp_path):
    def population(tastes, shares, **items):
        alpha = np.array(shares) / 2 if model == "lda" else None
        return tm.from_tastes(tastes, shares, kind=kind, model=model, alpha=alpha, **items)

    before = population(TASTES[:, :40], [0.5, 0.3, 0.2]).simulate(2000, length=12)
    old = tm.fit(before, 3, model=model)
    tm.Fit(replace(old.estimate, names=("a", "b", "c"))).save(tmp_path / "old.tmx")
    now = population(TASTES[:, 1:], [0.25, 0.3, 0.45], items=range(2, 43))
    data, warm, cold = now.simulate(2000, length=12, seed=1), [], []
    new = tm.fit(data, start=tmp_path / "old.tmx", progress=warm.append)
    fresh = tm.fit(data, 3, model=model, starts=1, progress=cold.append)
    assert new.segments()["name"].to_list() == ["a", "b", "c"]
    np.testing.assert_allclose(new.segments()["share"], [0.25, 0.3, 0.45], atol=0.05)
    assert naive.matched(fresh, new)[1] < 0.02
    assert len(warm) < len(cold)


@pytest.mark.parametrize("model", ["mixture", "hierarchical"])
def test_attributes_may_gain_a_level(examples, model):
    table = pl.read_csv(examples / "laptops.csv")
    old = tm.fit(
        tm.read_choices(table.with_columns(pl.col("brand").replace("A", "B"))), 2, model=model
    )
    new = tm.fit(tm.read_choices(table), start=old)
    assert new.estimate.utility.terms[:2] == ["brand=B", "brand=C"]
    np.testing.assert_allclose(new.segments()["share"], old.segments()["share"], atol=0.05)


def test_a_start_settles_the_count():
    model = tm.uniform_geometric(6, 2, 2)
    with pytest.raises(tm.InputError, match="settles 'segments'"):
        tm.fit(model.simulate(50), 3, start=model)
