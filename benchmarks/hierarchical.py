"""The hierarchical model beside its peers, on each person's last two tasks, and at larger sizes.

    python benchmarks/hierarchical.py [--peers] [--tiny]

`--peers` runs only the comparison, and `--tiny` runs that with few draws, to check the set-up.
xlogit and jaxlogit run in the interpreter that PEERS_PYTHON names, by default this one, and
bayesm in that of RSCRIPT, by default Rscript. A peer that is not installed is left out.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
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
    "hierarchical": {"segments": 1, "model": "hierarchical"},
    "10 latent classes": {"segments": 10, "model": "mixture"},
    "one segment": {"segments": 1, "model": "mixture"},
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
    seconds, fit = timed(lambda: tm.fit(data, 1, model="hierarchical"), 1)
    variance = fit.estimate.parameters.spread.covariance.trace() / (items - 1)
    assigning, _ = timed(lambda: fit.assign(data), 1)
    return people, items, tasks, fit.estimate.segments, seconds, assigning, f"{variance:.2f}"


def peers(tiny):
    """Each peer's name, how to tell that it is installed, its script and its draws."""
    folder = Path(__file__).with_name("peers")
    python, r = os.environ.get("PEERS_PYTHON", sys.executable), os.environ.get("RSCRIPT", "Rscript")
    for name, model in (("xlogit", "uncorrelated"), ("jaxlogit", "correlated")):
        script = [python, folder / "mixed_logit.py", name]
        yield f"{name}, {model}", [python, "-c", f"import {name}"], script, 10 if tiny else 600
    script = [r, folder / "bayesm.R"]
    yield "bayesm, correlated", [r, "-e", "library(bayesm)"], script, 100 if tiny else 20_000


def beside_peers(tiny):
    """The normal mixed logit on all of Electricity. No time includes reading or standard errors."""
    terms = STUDIES["electricity"].split()
    data = tm.read_choices(public("choices/electricity.csv"), item="alt", attributes=terms)
    times = []
    for label, rules in (("correlated", {}), ("with a falling price", {"pf": "decreasing"})):
        seconds, fit = timed(lambda c=rules: tm.fit(data, 1, model="hierarchical", constraints=c))
        times.append(seconds)
        yield f"tastemix, {label}", "", seconds, seconds / times[0], fit.log_likelihood(data)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "choices.csv"
        data.to_frame().drop("weight").cast({pl.Boolean: pl.Int8}).write_csv(path)
        for name, check, script, draws in peers(tiny):
            if not shutil.which(check[0]) or subprocess.run(check, capture_output=True).returncode:
                yield name, "", "not installed", "", ""
                continue
            printed = subprocess.check_output([*script, path, str(draws)], text=True)
            seconds, reached = map(float, printed.split()[-2:])
            yield name, draws, seconds, seconds / times[0], "" if np.isnan(reached) else reached


def main():
    header = ["program", "draws", "fit, s", "times the first", "log-likelihood"]
    table(header, beside_peers("--tiny" in sys.argv))
    if {"--peers", "--tiny"} & set(sys.argv):
        return
    rows = [row for study in STUDIES.items() for row in held_out(*study)]
    table(["data", "model", "segments", "fit and predict, s", "log loss", "hits"], rows)
    table(
        ["people", "items", "tasks", "segments", "fit, s", "assign, s", "variance (true: 1)"],
        [simulated(*size) for size in ((1_000, 30, 20), (500, 60, 36), (30_000, 12, 10))],
    )


if __name__ == "__main__":
    main()
