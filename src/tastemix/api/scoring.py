"""The methods of `Fit` that assign people to segments and give probabilities."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
import polars as pl

from tastemix.analysis.precincts import people_columns
from tastemix.api import inputs
from tastemix.api.inputs import Readable
from tastemix.data import Data, Purchases
from tastemix.errors import InputError
from tastemix.estimation.cluster import Cluster
from tastemix.fitted import predicting, scoring
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.parts import TableParts
from tastemix.readers import read_rankings

if TYPE_CHECKING:
    from tastemix.api.results import Fit

Columns: TypeAlias = bool | str | Sequence[str]


def assign(
    fit: Fit, data: Readable, *, columns: Columns = False, client: Any = None
) -> pl.DataFrame:
    """Place each person in the segments, by Bayes' rule.

    Args:
        data: People's answers or purchases: data, or a path, frame or list to read as the model's
            own data was. They need not be those that it was fitted to.
        columns: Columns about people to carry along, such as a precinct, or True for all of them.
        client: A `dask.distributed.Client`, whose workers then do the work.

    Returns:
        person, segment (the likeliest), p1 ... pK, evidence (the picks that these rest on), and
        then any `columns`. One whose name is taken ends in "_given". In a mixture, p is the
        probability of being in the segment. In pLSA and LDA it is the part of the person's picks
        that the segment accounts for.

    Raises:
        InputError: The data is of another kind than the model's, or lacks one of `columns`.

    Examples:
        >>> model = tm.from_tastes([[8, 1, 1], [1, 8, 1]], items=["tea", "cola", "milk"])
        >>> model.assign([["tea", "milk", "cola"], ["cola", "milk", "tea"]])["segment"].to_list()
        [1, 2]
    """
    return pl.concat(fit.assign_parts(data, columns=columns, client=client))


def assign_parts(
    fit: Fit,
    data: Readable,
    *,
    columns: Columns = False,
    client: Any = None,
    store: str | os.PathLike[str] | None = None,
) -> TableParts:
    """`assign` in parts of bounded size, for more people than memory holds.

    Args:
        data: As for `assign`.
        columns: As for `assign`.
        client: A `dask.distributed.Client`, whose workers then do the work.
        store: For a path, the folder in which to keep its data on disk, as the readers take it.

    Returns:
        Tables that make up `assign`'s when laid end to end. Their `write(path)` saves them.

    Raises:
        InputError: The data is of another kind than the model's, or lacks one of `columns`.

    Examples:
        >>> model = tm.uniform_geometric(5, 2, 2)
        >>> sum(len(part) for part in model.assign_parts(model.simulate(30)))
        30
    """
    names = None if columns is True else inputs.several(columns or ())
    people = inputs.read(fit, data, client=client, store=store)
    frames = partial(_assignments, fit.estimate, names)
    return TableParts(fit.estimate, people, frames, Cluster.of(client))


def _assignments(estimate: Estimate, names: list[str] | None, part: Data) -> list[pl.DataFrame]:
    people = scoring.assignments(estimate, part)
    return [people.hstack(people_columns(part, names, people.columns).get_columns())]


def assign_purchases(fit: Fit, data: Readable, *, client: Any = None) -> pl.DataFrame:
    """Say which segment is most likely to be behind each line of a purchase log.

    Args:
        data: Purchases, or a path or frame to read as the model's own were.
        client: A `dask.distributed.Client`, whose workers then do the work.

    Returns:
        The lines, with segment and probability. Lines of unknown items are left out.

    Raises:
        InputError: The model is not of purchases, or the data cannot be read.

    Examples:
        >>> shop = tm.from_tastes([[9, 1], [1, 9]], kind="purchases")
        >>> shop.assign_purchases(shop.simulate(3, length=4)).columns[-2:]
        ['segment', 'probability']
    """
    return pl.concat(fit.assign_purchases_parts(data, client=client))


def assign_purchases_parts(
    fit: Fit, data: Readable, *, client: Any = None, store: str | os.PathLike[str] | None = None
) -> TableParts:
    """`assign_purchases` in parts of bounded size, for more lines than memory holds.

    Args:
        data: As for `assign_purchases`.
        client: A `dask.distributed.Client`, whose workers then do the work.
        store: For a path, the folder in which to keep its data on disk, as the readers take it.

    Returns:
        Tables that make up that of `assign_purchases` when laid end to end. Their `write(path)`
        saves them.

    Raises:
        InputError: The model is not of purchases, or the data cannot be read.

    Examples:
        >>> shop = tm.from_tastes([[9, 1], [1, 9]], kind="purchases")
        >>> sum(len(part) for part in shop.assign_purchases_parts(shop.simulate(3, length=4)))
        12
    """
    if fit.kind != Purchases.kind:
        raise InputError(f"This model was fitted to {fit.kind}, which have no purchases.")
    lines = inputs.read(fit, data, client=client, store=store)
    return TableParts(fit.estimate, lines, partial(_causes, fit.estimate), Cluster.of(client))


def _causes(estimate: Estimate, lines: Data) -> list[pl.DataFrame]:
    assert isinstance(lines, Purchases)
    return [scoring.causes(estimate, lines)]


def predict(fit: Fit, tasks: Readable, history: Readable | None = None) -> pl.DataFrame:
    """Give the chance that each alternative is picked first from its task.

    Under the ballot model that is its chance of being the highest of the task's items on a new
    ballot which ranks any of them.

    Args:
        tasks: A row per person, task and item on offer. Any answers are ignored.
        history: People's earlier answers. Those who are not in it get the overall shares.

    Returns:
        person, task, item, probability. Probabilities sum to 1 in each task.

    Raises:
        InputError: A task offers an item, or a level, that the model does not know.

    Examples:
        >>> tasks = pl.DataFrame({"person": 1, "task": 1, "item": ["milk", "tea"]})
        >>> tm.from_tastes({"milk": 1, "tea": 3}).predict(tasks)["probability"].round(2).to_list()
        [0.25, 0.75]
    """
    past = None if history is None else inputs.conformed(fit, history)
    return predicting.predictions(fit.estimate, inputs.tasks(fit, tasks), past)


def log_likelihood(fit: Fit, data: Readable) -> float:
    """The weighted log-likelihood of some data, with no prior term.

    For rankings it is that of each order given its length, in every model, so that the ballot
    model's compares with the plain mixture's. For pLSA and LDA it is taken at each person's
    fitted profile.

    Args:
        data: People's answers or purchases: data, or a path, frame or list to read as the model's
            own data was. They need not be those that it was fitted to.

    Returns:
        The natural logarithm. Entries of items that the model does not know are left out.

    Raises:
        InputError: The data is of another kind than the model's, or cannot be read.

    Examples:
        >>> round(tm.from_tastes({"milk": 1, "tea": 3}).log_likelihood([["tea", "milk"]]), 3)
        -0.288
    """
    parts = inputs.parts(fit, inputs.read(fit, data).normalised())
    return sum(scoring.log_likelihood(fit.estimate, part) for part in parts)


def choice_probabilities(fit: Fit, items: Sequence[Any]) -> pl.DataFrame:
    """What a random person picks when offered just these items (equation 1, mixed over tastes).

    Args:
        items: Those on offer.

    Returns:
        item, probability. Under the ballot model, people who would rank none are left out.

    Raises:
        InputError: The model does not know an item.

    Examples:
        >>> model = tm.from_tastes({"cola": 4, "milk": 1, "tea": 3})
        >>> model.choice_probabilities(["milk", "tea"])["probability"].round(2).to_list()
        [0.25, 0.75]
    """
    offer = read_rankings([[set(items)]], unranked="unseen")
    return fit.predict(offer).select("item", "probability")


def ranking_probability(
    fit: Fit, ranking: Sequence[Any], unranked: Literal["worse", "unseen"] | None = None
) -> float:
    """The probability of one ranking, among all those of its length (equations 2 and 3).

    Args:
        ranking: Items, best first, with a set for a tie.
        unranked: Whether the items left out are "worse", or were "unseen". By default, as in the
            model's own data.

    Returns:
        The probability. Under the ballot model, that of ["Ann"] is Ann's part of the ballots that
        name one candidate alone, which is not her part of all first choices.

    Raises:
        InputError: The model does not know an item.
        AmbiguousError: Items are left out, and nothing says how to read that.

    Examples:
        >>> model = tm.from_tastes({"cola": 4, "milk": 1, "tea": 3})
        >>> round(model.ranking_probability(["cola", "tea"], unranked="worse"), 3)
        0.375
    """
    data = read_rankings([ranking], unranked=unranked)
    predicting.offered(fit.estimate, data)
    return float(np.exp(fit.log_likelihood(data)))
