"""The methods of `Fit` that give what election scholars publish."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import polars as pl

from tastemix.analysis import ballot_checks, ballots, precincts
from tastemix.api import inputs
from tastemix.api.inputs import Readable
from tastemix.api.intervals import uncertainty_of
from tastemix.errors import InputError
from tastemix.messages import Option

if TYPE_CHECKING:
    from tastemix.api.results import Fit


def transfers(
    fit: Fit, data: Readable | None = None, *, level: float | None = None
) -> pl.DataFrame:
    """Where each candidate's voters go next, as counted and as modelled.

    Args:
        data: The ballots. By default the fit's own. A loaded ballot model needs none, and then
            gives only the modelled figures.
        level: Add intervals for the modelled figures with this coverage, such as 0.95.

    Returns:
        segment (null for everybody), source, target (null when exhausted), observed, modelled,
        voters. `observed` and `modelled` are parts of the ballots that put `source` first, of which
        there are `voters`, so each sums to 1 over the targets. A ballot counts in a segment by its
        probability of being in it, and a tie is split evenly. A model that does not say where
        rankings stop, such as "mixture", is lent the ballots' own lengths.

    Raises:
        InputError: The data is not ballots: rankings from the top of one list of items.

    Examples:
        >>> fit = tm.fit(tm.read_rankings("examples/ward.csv", unranked="worse"), 2, model="ballot")
        >>> flows = fit.transfers().filter(pl.col("segment").is_null(), source="Green")
        >>> round(flows["observed"].sum(), 6), flows["target"].null_count()
        (1.0, 1)
    """
    people = fit.training if data is None else inputs.conformed(fit, data)
    uncertainty = None if level is None else uncertainty_of(fit, "clustered", level, people)
    return ballots.transfers(fit.estimate, people, uncertainty)


def agreement(fit: Fit, data: Readable | None = None) -> pl.DataFrame:
    """The model's first choices, transfers and lengths beside those on the ballots.

    Args:
        data: The ballots. By default the fit's own. Others show how well the model carries over.

    Returns:
        check, source, target, length, observed, modelled, miss, with the largest miss first. The
        figures are parts of all the ballots. A first choice has a `source`. A transfer also has a
        `target`, which is null when exhausted. Only the ballot model has rows for lengths.

    Raises:
        InputError: The data is not ballots, or a loaded model was given none.

    Examples:
        >>> fit = tm.fit(tm.read_rankings("examples/ward.csv", unranked="worse"), 2, model="ballot")
        >>> fit.agreement()["miss"].abs().max() < 0.005
        True
    """
    people = inputs.people(fit, data)
    ballots.required(fit.estimate, people)
    found = ballot_checks.agreement(fit.estimate, people)
    assert found is not None
    return found.table.sort(pl.col("miss").abs(), descending=True, maintain_order=True)


def blocs(fit: Fit, data: Readable | None = None, by: str | Sequence[str] = ()) -> pl.DataFrame:
    """Each segment's share of each precinct, or of any other group, however many there are.

    A mean of `assign`'s probabilities would pull every group towards everybody's shares. So each
    group's own odds are estimated first, by empirical Bayes, and its people are placed from those.

    Args:
        data: Answers with columns about people. By default the fit's own.
        by: The column, or columns, that name the groups. Numbers are taken as codes.

    Returns:
        The columns `by`, then segment, share and people. Shares sum to 1 in each group. `people` is
        the group's size, without those who picked nothing.

    Raises:
        InputError: There is no such column, or a loaded model was given no data.

    Examples:
        >>> fit = tm.fit(tm.read_rankings("examples/ward.csv", unranked="worse"), 2, model="ballot")
        >>> fit.blocs(by="precinct").columns
        ['precinct', 'segment', 'share', 'people']
    """
    if not (names := inputs.several(by)):
        raise InputError("Name the column of precincts, or other groups, with ", Option("by"), ".")
    return precincts.blocs(fit.estimate, inputs.people(fit, data), names)
