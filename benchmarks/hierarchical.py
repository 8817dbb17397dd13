"""The hierarchical model on each person's last two tasks, and on larger simulated studies.

No hierarchical peer installs from PyPI, so bayesm's figures are stated, not measured here.
"""

from dataclasses import replace

import numpy as np
from timing import public, table, timed

import tastemix as tm
from tastemix.data.choices import BEST
from tastemix.evaluation.splits import split
from tastemix.models.spreads import NormalSpread

STUDIES = {
    "electricity": "pf cl loc wk tod seas",
    "camera": "canon sony nikon panasonic pixels zoom video swivel wifi price",
    "issues-maxdiff": None,
}
MODELS = {
    "hierarchical": {"model": "hierarchical"},
    "10 latent classes": {"segments": 10},
    "one segment": {"segments": 1},
}


def held_out(name, terms):
    columns = {} if terms is None else {"item": "alt", "attributes": terms.split()}
    rest, last, *_ = split(tm.read_choices(public(f"choices/{name}.csv"), **columns), 2, 0)
    for label, options in MODELS.items():

        def fit_and_predict(options=options):
            fit = tm.fit(rest, **options)
            return fit.estimate.segments, fit.predict(last, history=rest)

        seconds, (segments, predicted) = timed(fit_and_predict, 2)
        chance, picked = predicted["probability"].to_numpy(), last.pick == BEST
        hits = chance[picked] == np.maximum.reduceat(chance, last.entry_bounds[:-1])
        loss = -np.log(chance[picked]).mean()
        yield name, label, segments, seconds, f"{loss:.3f}", f"{hits.mean():.1%}"


def simulated(people, items, tasks):
    """MaxDiff answers from one segment, in which each log weight has a variance of about 1."""
    known = tm.from_tastes(np.exp(np.linspace(-2, 2, items)), kind="choices").estimate
    truth = replace(known.parameters, spread=NormalSpread.of(np.eye(items) - 1 / items))
    model = tm.Fit(replace(known, model_name="hierarchical", parameters=truth))
    data = model.simulate(people, tasks=tasks, worst=True)
    seconds, fit = timed(lambda: tm.fit(data, model="hierarchical"), 1)
    variance = fit.estimate.parameters.spread.covariance.trace() / (items - 1)
    assigning, _ = timed(lambda: fit.assign(data), 1)
    return people, items, tasks, fit.estimate.segments, seconds, assigning, f"{variance:.2f}"


def main():
    rows = [row for study in STUDIES.items() for row in held_out(*study)]
    rows.insert(1, ("electricity", "bayesm (R), stated", "", 27, "0.790", "69.3%"))
    table(["data", "model", "segments", "fit and predict, s", "log loss", "hits"], rows)
    table(
        ["people", "items", "tasks", "segments", "fit, s", "assign, s", "variance (true: 1)"],
        [simulated(*size) for size in ((1_000, 30, 20), (500, 60, 36), (30_000, 12, 10))],
    )


if __name__ == "__main__":
    main()
