import numpy as np
import polars as pl
import pytest

import tastemix as tm
from tastemix.estimation import fused
from tastemix.estimation.driver import Driver
from tastemix.learning import constraining
from tastemix.learning.options import Options
from tastemix.learning.problem import Problem


def simulated(kind, items, ratio=1.3, **design):
    return tm.uniform_geometric(items, 3, ratio, kind=kind).simulate(300, **design)


def tied():
    frame = simulated("rankings", 8).to_frame().with_columns((pl.col("rank") - 1) // 2 * 2 + 1)
    return tm.read_rankings(frame, unranked="worse")


def priced(values=1_000):
    rng, rows = np.random.default_rng(0), 150 * 4 * 3
    price, size = rng.integers(values, size=(2, rows)) / values
    utility = (size - 0.1 * price + rng.gumbel(size=rows)).reshape(-1, 3)
    chosen = (utility == utility.max(axis=1, keepdims=True)).ravel()
    row = np.arange(rows)
    ids = {"person": row // 12, "task": row // 3, "item": row % 3}
    frame = pl.DataFrame(ids | {"price": price, "size": size, "chosen": chosen})
    return tm.read_choices(frame, attributes=["price", "size"])


CASES = {
    "top few": (lambda: simulated("rankings", 12, length=4), {}),
    "steep": (lambda: simulated("rankings", 60, 3.0, length=15), {}),
    "ties": (tied, {}),
    "best and worst": (lambda: simulated("choices", 9, offered=4, tasks=5, worst=True), {}),
    "by task": (lambda: simulated("choices", 9, offered=3, tasks=4), {"model": "shared"}),
    "attributes": (priced, {"model": "mixture"}),
    "repeated rows": (lambda: priced(3), {"model": "mixture"}),
    "attributes by task": (priced, {"model": "shared"}),
    "constraints": (priced, {"constraints": {"price": "decreasing", "size": "increasing"}}),
}


@pytest.mark.parametrize("case", CASES)
def test_the_fused_passes_are_the_plain_ones(case, monkeypatch):
    make, options = CASES[case]
    data = make()
    problem = Problem.of(data, Options.checked(data, **options), Driver())
    if "constraints" in options:
        problem = constraining.constrained(problem)[0]
    model, shards, rng = problem.model(3), problem.packed.shards, np.random.default_rng(1)
    theta = np.array([model.start(problem.centre, rng) for _ in range(5)])
    assert fused.suits(model, shards)
    quick = Driver().optimise(model, shards, theta, 12, 1e-4)
    monkeypatch.setattr(fused, "suits", lambda *_: False)
    plain = Driver().optimise(model, shards, theta, 12, 1e-4)
    assert quick.passes.tolist() == plain.passes.tolist()
    assert quick.objective == pytest.approx(plain.objective, rel=1e-9)
    assert quick.theta == pytest.approx(plain.theta, abs=1e-6)


def test_the_length_of_a_call_changes_no_bit(monkeypatch):
    data = simulated("rankings", 12, length=4)
    whole = tm.fit(data, 3, model="mixture")
    monkeypatch.setattr(fused, "WORK_A_CALL", 0)
    assert tm.fit(data, 3, model="mixture").tastes().equals(whole.tastes())
