"""A conjoint design, answered by simulated people, comes back through the reader."""

import numpy as np
import polars as pl
import pytest

import tastemix as tm

TRUTH = {"brand": {"A": 0, "B": 0.8, "C": -0.5}, "colour": {"red": 0, "dark, blue": -0.7}}


@pytest.mark.parametrize("none", [False, True])
def test_answers_to_a_conjoint_design_give_back_the_utilities(none, tmp_path):
    rng, people, tasks = np.random.default_rng(0), 600, 8
    attributes = {name: list(levels) for name, levels in TRUTH.items()}
    design = tm.design_conjoint(attributes, concepts=3, tasks=tasks, versions=7, none=none)
    design.save(tmp_path / "design.csv", labels=tmp_path / "levels.csv")
    version = np.arange(people) % 7
    codes = design.to_frame().to_numpy()[:, 3:].reshape(7, tasks, 3, 2)[version] - 1
    worths = [np.array(list(levels.values())) for levels in TRUTH.values()]
    utility = sum(worth[codes[..., a]] for a, worth in enumerate(worths))
    utility = np.pad(utility, [(0, 0), (0, 0), (0, int(none))])  # "none" is the last answer
    picks = (utility + rng.gumbel(size=utility.shape)).argmax(axis=2) + 1
    answers = {"sys_RespNum": np.arange(people) + 1, "sys_CBCVersion_CBC": version + 1}
    answers |= {f"CBC_Random{task + 1}": picks[:, task] for task in range(tasks)}
    data = tm.read_choices(
        pl.DataFrame(answers), design=tmp_path / "design.csv", levels=tmp_path / "levels.csv"
    )
    found = tm.fit(data, 1, model="mixture").coefficients()

    def worth(label):  # a base level has no row, or a row of 0
        return found.filter(pl.col("term").str.ends_with(label))["estimate"].sum()

    for levels in TRUTH.values():
        estimates = np.array([worth(label) for label in levels])
        assert estimates - estimates[0] == pytest.approx(list(levels.values()), abs=0.15)
