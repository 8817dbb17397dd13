"""Batches with little or nothing in them. CI runs these again with the kernels' bounds checked."""

from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tastemix as tm
from tastemix.data import Labels
from tastemix.likelihoods import pack
from tastemix.likelihoods.personal import Walk
from tastemix.models import MODELS

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

DESIGNS = {
    "top": ("rankings", {"length": 3, "tasks": 2}),
    "subsets": ("rankings", {"offered": 4, "tasks": 2}),
    "best-worst": ("choices", {"tasks": 3, "worst": True}),
    "conjoint": ("choices", {"tasks": 3}),
    "log": ("purchases", {"length": 5}),
}
CASES = [(design, model) for design, (kind, _) in DESIGNS.items() for model in MODELS[kind]]
CASES.remove(("subsets", "ballot"))  # which it refuses to be fitted to


@cache
def fitted(design, model):
    kind, options = DESIGNS[design]
    data = tm.uniform_geometric(6, 2, 2, kind=kind).simulate(40, **options)
    if design == "conjoint":
        rng, entries = np.random.default_rng(0), len(data.item)
        attributes = {"price": rng.random(entries), "brand": rng.choice([*"ABC"], entries)}
        data = tm.read_choices(data.to_frame().with_columns(**attributes), attributes=[*attributes])
    return tm.fit(data, 2, model=model, starts=1)


def unanswered(data):
    return data.keep(np.zeros(len(data.item), bool))


def all_tied(data):
    if isinstance(data, tm.Rankings):
        return replace(data, rank=np.ones_like(data.rank))
    return replace(data, pick=np.zeros_like(data.pick)) if isinstance(data, tm.Choices) else data


def single(data):
    return data.keep(np.arange(len(data.item)) == 0)


def weightless(data):
    return replace(data, weight=np.zeros_like(data.weight))


def some_unknown(data):
    return replace(data, items=Labels(data.items.values + 3))


def all_unknown(data):
    return replace(data, items=Labels(data.items.values + 100))


CHANGES = [unanswered, all_tied, single, weightless, some_unknown, all_unknown]


def check(fit, batch):
    people = fit.assign(batch)
    assert len(people) == len(batch.people)
    np.testing.assert_allclose(people.select(r"^p\d+$").to_numpy().sum(axis=1), 1, rtol=1e-5)
    assert fit.recommend(batch, 2, repeats=True)["score"].is_finite().all()
    assert np.isfinite(fit.log_likelihood(batch))
    assert len(fit.people(batch)) == len(people)
    if fit.estimate.utility.by_item:
        tasks = pl.DataFrame({"person": 1, "task": 1, "item": [1, 2]})
        assert fit.predict(tasks, history=batch)["probability"].sum() == pytest.approx(1)


@pytest.mark.parametrize(("design", "model"), CASES)
def test_every_model_takes_each_odd_batch(design, model):
    fit = fitted(design, model)
    assert len(fit.recommend([], 2)) == 2
    check(fit, fit.training.take(np.arange(0)))
    for change in CHANGES:
        check(fit, change(fit.training.take(np.arange(2))))


@settings(max_examples=100)
@given(
    st.sampled_from(CASES),
    st.sets(st.integers(0, 39), max_size=4),
    st.lists(st.sampled_from(CHANGES), max_size=3),
)
def test_every_model_takes_odd_batches_of_any_mix(case, people, changes):
    fit = fitted(*case)
    batch = fit.training.take(np.array(sorted(people), int))
    for change in changes:
        batch = change(batch)
    check(fit, batch)


def test_attributes_with_no_rows_are_not_taken_for_items():
    fit = fitted("conjoint", "hierarchical")
    (shard,), _ = pack(unanswered(fit.training), fit.estimate.utility)
    assert not Walk.of(shard, fit.estimate.utility.size).by_item
    with pytest.raises(IndexError, match="shape"):
        Walk.of(shard, fit.estimate.utility.size + 1)


@pytest.mark.parametrize("model", MODELS["choices"])
def test_a_fit_to_one_item_saves_and_loads(model, tmp_path):
    data = tm.from_tastes([1], kind="choices").simulate(30, tasks=2)
    tm.fit(data, 1, model=model).save(tmp_path / "one.tmx")
    assert tm.load(tmp_path / "one.tmx").tastes()["weight"].to_list() == [1]
