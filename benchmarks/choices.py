"""Latent-class logit beside lcl-choice, a study of 100,000 people, and the tables for a client."""

import contextlib
import io
import json
import logging
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from timing import peak_megabytes, public, table, timed

import tastemix as tm

ATTRIBUTES = ["pf", "cl", "loc", "wk", "tod", "seas"]
PEOPLE, TASKS, OFFERED, CLASSES = 100_000, 12, 4, 5


def with_lcl(frame):
    """Five classes from ten starts, with no standard errors."""
    import lcl

    spec = lcl.LCLSpec(
        ids=lcl.ChoiceIds(alt="alt", case="chid", panel="person", choice="chosen"),
        utility_formula="chosen ~ " + " + ".join(ATTRIBUTES),
        classes=CLASSES,
    )
    options = lcl.Options(
        fit=lcl.FitOptions(seed=0, starts=10, num_devices=1),
        inference=lcl.InferenceOptions(skip=True),
    )
    logging.getLogger("lcl").setLevel(logging.ERROR)
    with contextlib.redirect_stdout(io.StringIO()):
        return lcl.fit(frame, spec, options=options)


def electricity():
    """Both programs start from the same frame, and both are warm."""
    frame = pl.read_csv(public("choices/electricity.csv"))

    def ours():
        return tm.fit(tm.read_choices(frame, attributes=ATTRIBUTES), CLASSES, prior=0)

    seconds, fit = timed(ours, 5)
    peer_seconds, peer = timed(lambda: with_lcl(frame), 2)
    row = fit.selection().row(0, named=True)
    table(
        ["Electricity, five classes", "starts", "seconds", "log-likelihood", "times as long"],
        [
            ["tastemix", row["starts"], seconds, f"{row['log_likelihood']:.4f}", 1.0],
            ["lcl-choice", 10, peer_seconds, f"{peer.loglik(frame):.4f}", peer_seconds / seconds],
        ],
    )


def write_study(path):
    """A simulated conjoint study in which everybody has tasks of their own. Returns the truth."""
    rng = np.random.default_rng(0)
    truth, rows = rng.normal(0, 0.7, (CLASSES, 6)), PEOPLE * TASKS * OFFERED
    segment = rng.choice(CLASSES, PEOPLE, p=[0.3, 0.25, 0.2, 0.15, 0.1])
    levels = rng.integers(0, 4, (6, rows), np.int8)
    utility = rng.gumbel(size=rows)
    for worth, column in zip(truth.T, levels, strict=True):
        utility += np.repeat(worth[segment], TASKS * OFFERED) * column
    utility, row = utility.reshape(-1, OFFERED), np.arange(rows)
    ids = {"person": row // (TASKS * OFFERED), "task": row // OFFERED % TASKS, "alt": row % OFFERED}
    chosen = (utility == utility.max(axis=1, keepdims=True)).ravel().astype(np.int8)
    pl.DataFrame(ids | {"chosen": chosen} | dict(zip("abcdef", levels, strict=True))).write_csv(
        path
    )
    return truth


def fit_study(path):
    """Runs in a process of its own, so that its peak memory is its own."""
    reading, data = timed(lambda: tm.read_choices(path, numeric=[*"abcdef"]), 1)
    fitting, fit = timed(lambda: tm.fit(data, CLASSES, model="mixture"), 1)
    errors, found = timed(fit.coefficients, 1)
    print(json.dumps([reading, fitting, errors, peak_megabytes(), found["estimate"].to_list()]))


def large_study():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "study.csv"
        truth = write_study(path)
        done = subprocess.run([sys.executable, __file__, path], stdout=subprocess.PIPE, check=True)
    *measures, found = json.loads(done.stdout)
    table(
        ["simulated", "read (s)", "fit (s)", "errors (s)", "peak MB", "worst coefficient off by"],
        [
            [
                f"{PEOPLE:,} people x {TASKS} tasks",
                *measures,
                float(abs(found - truth.ravel()).max()),
            ]
        ],
    )


def deliverables():
    maxdiff = tm.read_choices(public("choices/issues-maxdiff.csv"))
    classes, personal = tm.fit(maxdiff, 5), tm.fit(maxdiff, 1, model="hierarchical")
    conjoint = tm.fit(tm.read_choices(public("choices/electricity.csv")), 5, model="mixture")
    ballots = tm.fit(
        tm.read_rankings(public("rankings/dublin-west.soi"), unranked="worse"), 6, model="mixture"
    )
    weights = np.exp(np.random.default_rng(0).normal(0, 1.5, (500, 100)))
    few, many = tm.from_tastes(weights[:8]), tm.from_tastes(weights[:, :50])

    def errors(fit):
        return lambda: tm.Fit(fit.estimate, fit.training).coefficients()  # with nothing cached

    jobs = {
        "errors: Electricity, five classes": errors(conjoint),
        "errors: Dublin West, six segments": errors(ballots),
        "errors: MaxDiff, hierarchical": errors(personal),
        "TURF: 4 of MaxDiff's 13 items, 350 people": lambda: personal.turf(4, data=maxdiff),
        "TURF: 10 of 100 items, 8 simulated segments": lambda: few.turf(10),
        "TURF: 6 of 50 items, 500 simulated tastes": lambda: many.turf(6),
        "TURF: the same, by each taste's top 3": lambda: many.turf(6, top=3),
        "questionnaire: 4 MaxDiff tasks, five segments": lambda: classes.questionnaire(4),
    }
    rows = []
    for name, job in jobs.items():
        seconds, result = timed(job, 2)
        rows.append([name, seconds, result["exact"][0] if "exact" in result else ""])
    table(["table", "seconds", "exact"], rows)


def main():
    large_study()  # first: a child's peak memory starts from its parent's
    deliverables()
    electricity()


if __name__ == "__main__":
    fit_study(sys.argv[1]) if len(sys.argv) > 1 else main()
