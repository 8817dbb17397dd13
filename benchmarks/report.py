"""The time and size of reports, on public data and on a million simulated people."""

import tempfile
from pathlib import Path

import polars as pl
from timing import judge, public, table, timed

import tastemix as tm


def fits():
    """A name and a fit for each study."""
    ballots = tm.read_rankings(public("rankings/dublin-west.soi"), unranked="worse")
    yield "Dublin West, default fit", tm.fit(ballots)
    attributes = ["pf", "cl", "loc", "wk", "tod", "seas"]
    study = tm.read_choices(public("choices/electricity.csv"), attributes=attributes)
    yield "Electricity, default fit", tm.fit(study)
    yield "MaxDiff, default fit", tm.fit(tm.read_choices(public("choices/issues-maxdiff.csv")))
    lines = judge().log().select("person", "item").filter(pl.len().over("item") >= 10)
    yield "Complete Journey, 20 segments", tm.fit(tm.read_purchases(lines), 20)
    truth = tm.uniform_geometric(50, 4, 1.2)
    crowd = truth.simulate(1_000_000, length=5)
    yield "1,000,000 simulated top-5 rankings", tm.Fit(truth.estimate, crowd)
    truth = tm.uniform_geometric(20_000, 8, 1.002, kind="purchases", model="lda", alpha=0.2)
    crowd = truth.simulate(1_000_000, length=10)
    yield "1,000,000 simulated shoppers", tm.Fit(truth.estimate, crowd)


def measure(fit, folder):
    """Seconds and megabytes."""
    page, book = folder / "report.html", folder / "report.xlsx"
    return [
        timed(lambda: fit.report(page), 1)[0],
        page.stat().st_size / 1e6,
        timed(lambda: fit.report(book), 1)[0],
    ]


def main():
    with tempfile.TemporaryDirectory() as folder:
        rows = [[name, *measure(fit, Path(folder))] for name, fit in fits()]
    table(["study", "page, s", "page, MB", "workbook, s"], rows)


if __name__ == "__main__":
    main()
