"""Reports and charts."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl

from tastemix import display
from tastemix.api.core import Core, Readable
from tastemix.errors import InputError, listed, notify
from tastemix.estimation.driver import Driver
from tastemix.estimation.executors import Threads
from tastemix.learning import stability
from tastemix.learning.options import whole
from tastemix.learning.refits import problem_of
from tastemix.report import portraits
from tastemix.report.numbers import percent

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

    from tastemix.report.findings import Findings

_MOST_RESAMPLES = 1_000


class Reporting(Core):
    def report(
        self,
        path: str | os.PathLike[str],
        data: Readable | None = None,
        *,
        title: str | None = None,
        resamples: int | None = None,
        people: bool = False,
    ) -> None:
        """Write a self-contained page (.html) or a workbook (.xlsx) to send to a client.

        Args:
            path: Its ending picks the form.
            data: The answers that the map, the profiles and the checks use. By default the fit's
                own. A loaded model has none, and its report says what it could not check.
            title: The heading.
            resamples: The refits that measure stability; 0 skips it. By default 5 to 20.
            people: Show people's ids on the map, or list each person's segment in the workbook.
        """
        if is_workbook(path):
            from tastemix.report.workbook import write
        else:
            from tastemix.report.page import write
        if resamples not in (0, None):
            resamples = whole("resamples", resamples, 2, _MOST_RESAMPLES)
        with self._findings(data, resamples, people) as findings:
            write(findings, path, title)
        if data is None and self.training is None and self.estimate.settings:
            notify(
                "A model file holds no people, so this report has no map, profiles or stability. "
                "Give their answers too."
            )

    def stability(
        self, data: Readable | None = None, *, resamples: int | None = None
    ) -> pl.DataFrame:
        """segment, share, stability, verdict, came_back, share_low, share_high.

        The model is refitted to resamples of the people. `stability` is the mean overlap, from 0 to
        1, between those who lean to a segment and those who lean to its match in a refit. The
        verdict is "stable" from 0.75, "fair" from 0.6, and otherwise "unstable". `came_back` is the
        part of the refits with an overlap of a half or more, and the last two columns are the range
        of the share in those.

        Args:
            data: People's answers. By default the fit's own.
            resamples: By default 20, or as few as 5 where a refit is costly.
        """
        with self._findings(data) as findings:
            if findings.sample is None:
                raise InputError("A model file holds no people. Give their answers as the data.")
            problem = problem_of(self.estimate, findings.sample, findings.driver)
            if findings.thin:
                notify("The sample is thin for this many items, so stability is understated.")
            if resamples is None:
                resamples = stability.resamples_for(self.estimate, problem)
            count = whole("resamples", resamples, 2, _MOST_RESAMPLES)
            return stability.stability(self.estimate, problem, count)

    def plot(self, chart: str = "heat_map", data: Readable | None = None) -> "Figure":
        """One of the report's charts, as a Plotly figure.

        Args:
            chart: "segments", "heat_map", "people", "selection", "stability", "first_choices" or
                "pairwise_wins".
            data: People's answers. By default the fit's own.
        """
        from tastemix.report.charts import CHARTS, NEEDS

        if chart not in CHARTS:
            raise InputError(f"There is no chart {chart!r}. There are {listed(CHARTS, 9)}.")
        with self._findings(data) as findings:
            if (drawn := CHARTS[chart](findings)) is None:
                raise InputError(f"The chart {chart!r} needs {NEEDS[chart]}.")
        return _figure(drawn)

    def segment_names(self) -> list[str]:
        """The names given by `rename`, or else made from what sets each segment apart."""
        return list(portraits.likings(self.estimate).names)

    def rename(self, names: Mapping[int, str] | Sequence[str]) -> Self:
        """Name some segments by number, or all in order. `save` keeps them. Returns the fit."""
        current = self.segment_names()
        if not isinstance(names, Mapping):
            if isinstance(names, str) or len(names) != len(current):
                raise InputError(
                    f"Give {len(current)} names, or name some by number, as in {{1: 'Loyalists'}}."
                )
            names = dict(enumerate(names, 1))
        for number, name in names.items():
            if not isinstance(name, str) or not name.strip():
                raise InputError(f"Segment {number} needs some text as its name, not {name!r}.")
            current[whole("A segment's number", number, 1, len(current)) - 1] = name.strip()
        if twice := [name for name, uses in Counter(current).items() if uses > 1]:
            raise InputError(
                f"Two segments would be called {listed(twice)}. Give each its own name."
            )
        self.estimate = replace(self.estimate, names=tuple(current))
        return self

    def _repr_html_(self) -> str:
        estimate = self.estimate
        rows = [
            [f"{card.number}. {card.name}", percent(card.share), *portraits.listing(card, "; ")]
            for card in portraits.likings(estimate).portraits[: portraits.MOST_SHOWN]
        ]
        header = ["Segment", "Share", "Favourites", "Sets it apart", "Avoids"]
        body = display.table(header, rows, segments=True)
        return display.panel(f"Model '{self.model}' of {estimate.described}", self.notes, body)

    @contextmanager
    def _findings(
        self, data: Readable | None, resamples: int | None = None, people: bool = False
    ) -> Iterator["Findings"]:
        from tastemix.report.findings import Findings

        given = self.training if data is None else data
        answers = None if given is None else self._read(given)
        with Threads() as threads:
            yield Findings(self.estimate, answers, Driver(threads, hasty=True), resamples, people)


def is_workbook(path: str | os.PathLike[str]) -> bool:
    """Whether a report's name asks for a workbook. Anything but that or a page is refused."""
    if (suffix := Path(path).suffix.lower()) not in (".html", ".htm", ".xlsx"):
        raise InputError(f"Cannot write a report to {path}. End its name in .html or .xlsx.")
    return suffix == ".xlsx"


def dirichlet_triangle(alpha: Sequence[float], labels: Sequence[str] = ("1", "2", "3")) -> "Figure":
    """The density of a Dirichlet on the probability triangle, as a Plotly figure.

    Args:
        alpha: Its three parameters. The first belongs to the bottom right corner, the second to the
            top and the third to the bottom left.
        labels: The corners' names, in that order.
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


def _figure(chart: dict[str, Any]) -> "Figure":
    from plotly.graph_objects import Figure

    return Figure(chart)
