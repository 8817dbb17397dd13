"""Reports and charts."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from tastemix.api import inputs
from tastemix.api.inputs import Readable
from tastemix.errors import InputError, listed, notify
from tastemix.estimation.driver import Driver
from tastemix.estimation.executors import Threads
from tastemix.files import check_writable
from tastemix.fitted.scoring import conform
from tastemix.inference import uncertainty
from tastemix.inference.factors import NoErrors
from tastemix.inference.subgroups import is_fitted_to
from tastemix.learning.options import whole
from tastemix.learning.refits import problem_of
from tastemix.messages import Notice
from tastemix.selection import stability as resampling

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

    from tastemix.api.results import Fit
    from tastemix.report.findings import Findings

_MOST_RESAMPLES = 1_000
_Z = 1.96  # standard errors, for margins at 95%


def report(
    fit: Fit,
    path: str | os.PathLike[str],
    data: Readable | None = None,
    *,
    title: str | None = None,
    resamples: int | None = None,
    people: bool = False,
    price: str | None = None,
) -> None:
    """Write a self-contained page (.html) or a workbook (.xlsx) to send to a client.

    Args:
        path: Its ending picks the form.
        data: The people to describe. By default the fit's own. Other people, such as one region's,
            get the same segments with their own sizes and tastes. A loaded model has none, and its
            report says what it could not check.
        title: The heading.
        resamples: Add this many bootstrap refits, as in `stability`, to the section on method.
        people: Show people's ids on the map, or list each person's segment in the workbook.
        price: The attribute that is the price, if its name or unit does not say so.

    Raises:
        InputError: The path has another ending or cannot be written, or the data is about other
            items.

    Examples:
        >>> fit = tm.from_tastes([{"tea": 3, "milk": 1}, {"tea": 1, "milk": 3}], [0.6, 0.4])
        >>> fit.report("drinks.html", title="What our guests drink")
        >>> "What our guests drink" in open("drinks.html", encoding="utf-8").read()
        True
    """
    check_writable(path)
    if is_workbook(path):
        from tastemix.report.workbook import write
    else:
        from tastemix.report.page import write
    if resamples not in (0, None):
        resamples = whole("resamples", resamples, 2, _MOST_RESAMPLES)
    with _findings(fit, data, resamples or 0, people, price) as findings:
        write(findings, path, title)
    if data is None and fit.training is None and fit.estimate.settings:
        fact = (
            "A model file holds no people, so this report has no map, profiles or counted figures."
        )
        notify(Notice("report-without-people", fact, "Give their answers too."))


def stability(
    fit: Fit, data: Readable | None = None, *, resamples: int | None = None
) -> pl.DataFrame:
    """Whether each segment comes back when the model is refitted to bootstrap resamples.

    Args:
        data: People's answers. By default the fit's own.
        resamples: By default 20, or as few as 5 where a refit is costly.

    Returns:
        segment, share, stability, verdict, came_back, share_low, share_high. `stability` is the
        mean Jaccard overlap, from 0 to 1, between those who lean to a segment and those who lean to
        its match in a refit. The verdict is "stable" from 0.75, "fair" from 0.6, and otherwise
        "unstable" (Hennig 2007). `came_back` is the part of the refits with an overlap of a half or
        more, and the last two columns are the range of the share in those.

    Raises:
        InputError: The model was loaded from a file, and no data is given.

    Examples:
        >>> truth = tm.from_tastes([[27, 9, 3, 1], [1, 3, 9, 27]])
        >>> tm.fit(truth.simulate(200), 2, model="mixture").stability(resamples=2)["verdict"][0]
        'stable'
    """
    with _findings(fit, data) as findings:
        if findings.sample is None:
            raise InputError("A model file holds no people. Give their answers as the data.")
        problem = problem_of(fit.estimate, findings.sample, findings.driver)
        if findings.thin:
            fact = "The sample is thin for this many items, so stability is understated."
            notify(Notice("thin-sample", fact))
        if resamples is None:
            resamples = resampling.resamples_for(fit.estimate, problem)
        count = whole("resamples", resamples, 2, _MOST_RESAMPLES)
        return resampling.stability(fit.estimate, problem, count)


def plot(fit: Fit, chart: str = "heat_map", data: Readable | None = None) -> Figure:
    """One of the report's charts, as a Plotly figure.

    Args:
        chart: "segments", "heat_map", "people", "selection", "stability", "first_choices" or
            "pairwise_wins".
        data: People's answers. By default the fit's own.

    Returns:
        The figure, to show or to save.

    Raises:
        InputError: There is no such chart, or it needs something that this fit lacks.

    Examples:
        >>> fit = tm.from_tastes([{"tea": 3, "milk": 1}, {"tea": 1, "milk": 3}], [0.6, 0.4])
        >>> fit.plot("segments").data[0].text
        ('60%', '40%')
    """
    from tastemix.report.charts import CHARTS, NEEDS

    if chart not in CHARTS:
        raise InputError(f"There is no chart {chart!r}. There are {listed(CHARTS, 9)}.")
    with _findings(fit, data) as findings:
        if (drawn := CHARTS[chart](findings)) is None:
            raise InputError(f"The chart {chart!r} needs {NEEDS[chart]}.")
    return _figure(drawn)


@contextmanager
def _findings(
    fit: Fit,
    data: Readable | None,
    resamples: int = 0,
    people: bool = False,
    price: str | None = None,
) -> Iterator[Findings]:
    from tastemix.report.findings import Findings

    estimate, given = fit.estimate, fit.training if data is None else data
    answers = None if given is None else inputs.read(fit, given)
    others = False
    if answers is not None and answers is not fit.training and estimate.settings:
        estimate = estimate.with_part(fit._baseline)
        if answers.kind == "purchases":  # whose likelihood varies a little as profiles are refitted
            others = answers.describe() != estimate.described
        else:
            others = not is_fitted_to(estimate, conform(estimate, answers, quiet=True))
    with Threads() as threads:
        driver, errors = Driver(threads, coarse=True), partial(_quick_errors, fit)
        yield Findings(
            estimate, answers, driver, errors, fit._recommender, others, resamples, people, price
        )


def _quick_errors(fit: Fit) -> uncertainty.Uncertainty:
    """Those that a model file would keep. A report without them only lacks its margins."""
    estimate, factor = fit.estimate, None
    if fit.training is None or uncertainty.is_quick(estimate, fit.training):
        with suppress(NoErrors):
            factor = (
                fit._factors.classical if fit._factors.clustered is None else fit._factors.clustered
            )
    return uncertainty.Uncertainty(estimate.parameters, factor, _Z)


def is_workbook(path: str | os.PathLike[str]) -> bool:
    """Whether a report's name asks for a workbook. Anything but that or a page is refused."""
    if (suffix := Path(path).suffix.lower()) not in (".html", ".htm", ".xlsx"):
        raise InputError(f"Cannot write a report to {path}. End its name in .html or .xlsx.")
    return suffix == ".xlsx"


def dirichlet_triangle(alpha: Sequence[float], labels: Sequence[str] = ("1", "2", "3")) -> Figure:
    """The density of a Dirichlet on the probability triangle, as a Plotly figure.

    Args:
        alpha: Its three parameters. The first belongs to the bottom right corner, the second to the
            top and the third to the bottom left.
        labels: The corners' names, in that order.

    Returns:
        The figure, to show or to save.

    Raises:
        InputError: There are not three positive parameters and three labels.

    Examples:
        >>> tm.dirichlet_triangle([8, 2, 3], ["tea", "coffee", "cola"]).layout.title.text
        'Dirichlet(8, 2, 3)'
    """
    from tastemix.report import maps

    try:
        values = np.array(alpha, float)
    except (TypeError, ValueError):
        values = np.zeros(0)
    if values.shape != (3,) or not ((values > 0) & (values <= 1e6)).all() or len(labels) != 3:
        raise InputError(
            f"Give three parameters above 0 and up to a million, and three labels; got {alpha!r}."
        )
    return _figure(maps.dirichlet_triangle(values, list(map(str, labels))))


def _figure(chart: dict[str, Any]) -> Figure:
    from plotly.graph_objects import Figure

    return Figure(chart)
