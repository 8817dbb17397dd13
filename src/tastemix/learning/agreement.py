"""What people did, beside what the model says that people would do.

Simulated people answer the same tasks, with the same lengths and ties, and both sets of answers
are counted by the same code. So short rankings and uneven designs bias neither side.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from tastemix.arrays import Floats, Ints, owners
from tastemix.data import Choices, Data, Labels, Purchases, Rankings
from tastemix.fitted import sampling
from tastemix.fitted.estimate import Estimate

_TASKS = 60_000  # simulated, which leaves about 0.2 points of noise in a share
_ENTRIES = 600_000
_MOST_LABELS = 15
_MOST_ATTRIBUTES = 12
_FEWEST_MEETINGS = 20


class Agreement(NamedTuple):
    """Shares, as observed and as predicted."""

    firsts: pl.DataFrame  # item, observed, predicted: of first choices, or of purchases
    pairs: pl.DataFrame  # item, other, observed, predicted: how often item comes before other


def agreement(estimate: Estimate, data: Data, membership: Floats) -> Agreement:
    """For the commonest items, or the levels of each attribute, of conformed data."""
    if isinstance(data, Purchases):
        return Agreement(_purchases(estimate, data, membership), pl.DataFrame())
    twins = _twins(estimate, data, np.random.default_rng(estimate.settings.get("seed", 0)))
    firsts, pairs = [], []
    for names, (real, simulated) in _groupings(estimate, data, twins):
        first, wins = _tally(data, real, len(names))
        expected_first, expected = _tally(twins, simulated, len(names))
        firsts.append(pl.DataFrame({"item": names, "observed": first, "predicted": expected_first}))
        met, expected_met = wins + wins.T, expected + expected.T
        i, j = np.nonzero(
            np.triu(met >= _FEWEST_MEETINGS * data.weight.mean()) & (expected_met > 0)
        )
        columns = {
            "item": names.gather(i),
            "other": names.gather(j),
            "observed": wins[i, j] / met[i, j],
            "predicted": expected[i, j] / expected_met[i, j],
        }
        pairs.append(pl.DataFrame(columns))
    return Agreement(pl.concat(firsts), pl.concat(pairs))


def _purchases(estimate: Estimate, data: Purchases, membership: Floats) -> pl.DataFrame:
    person = owners(data.line_bounds)
    bought = data.weight[person] * data.count
    observed = np.bincount(data.item, bought, len(data.items))
    predicted = np.bincount(person, bought, len(membership)) @ membership @ estimate.weights
    top = np.argsort(-observed, kind="stable")[:_MOST_LABELS]
    return pl.DataFrame(
        {
            "item": [estimate.item_names[item] for item in top],
            "observed": observed[top] / bought.sum(),
            "predicted": predicted[top] / bought.sum(),
        }
    )


def _twins(
    estimate: Estimate, data: Rankings | Choices, rng: np.random.Generator
) -> Rankings | Choices:
    """The people several times over, or some of them, with answers drawn from the model."""
    items, people = len(data.items), len(data.people)
    whole = _from_catalogue(estimate, data)
    length = int(np.diff(data.entry_bounds).max())
    if whole and estimate.parameters.covariance is not None:
        length = items
    entries = len(data.tasks) * length if whole else len(data.item)
    count = max(int(people * min(_TASKS / len(data.tasks), _ENTRIES / entries)), 1)
    taken = np.sort(np.resize(rng.permutation(people), count))
    design = replace(data.take(taken), people=Labels.numbered(count))
    if not whole:
        worst = isinstance(data, Choices) and data.best_worst
        drawn = sampling.answers(estimate, design, data.kind, worst, rng)
        if isinstance(design, Choices):
            return drawn
        return replace(design, item=drawn.item, attributes=drawn.attributes)
    tasks = len(design.tasks)
    if estimate.parameters.covariance is None:
        drawn = sampling.top_rankings(estimate, tasks, 1, length, rng)
    else:
        offers = sampling.random_tasks(estimate, tasks, 1, items, rng)
        drawn = sampling.answers(estimate, offers, data.kind, False, rng)
    listed = np.arange(length) < np.diff(design.entry_bounds)[:, None]
    return replace(design, item=drawn.item[listed.ravel()])


def _from_catalogue(estimate: Estimate, data: Rankings | Choices) -> bool:
    """Whether items that a task does not list were on offer too."""
    short = isinstance(data, Rankings) and data.unranked == "worse"
    return short and estimate.design.coding is None


def _groupings(
    estimate: Estimate, data: Rankings | Choices, twins: Rankings | Choices
) -> Iterator[tuple[pl.Series, list[Ints]]]:
    """Names, and for both sets of answers the name that each entry falls under, or -1."""
    if data.attributes is None or twins.attributes is None or not data.attributes.width:
        top = np.argsort(-np.bincount(data.item), kind="stable")[:_MOST_LABELS]
        code = np.full(len(data.items), -1)
        code[top] = np.arange(len(top))
        names = estimate.item_names if data.items is estimate.items else data.items.values
        yield pl.Series(names).cast(pl.String).gather(top), [code[data.item], code[twins.item]]
        return
    for name in data.attributes.columns[:_MOST_ATTRIBUTES]:
        columns = data.attributes[name], twins.attributes[name]
        values = columns[0].drop_nulls().unique().sort()
        if values.dtype.is_numeric() and len(values) > 3:
            middle = values[(len(values) - 1) // 2]
            labels = [f"up to {middle:g}", f"over {middle:g}"]
            codes = [(column > middle).cast(pl.Int64) for column in columns]
        else:
            values = values.head(_MOST_LABELS)
            labels = [f"{value:g}" if values.dtype.is_numeric() else value for value in values]
            codes = [c.replace_strict(values, range(len(values)), default=-1) for c in columns]
        names = pl.Series([f"{name}: {label}" for label in labels], dtype=pl.String)
        yield names, [code.fill_null(-1).to_numpy() for code in codes]


def _tally(data: Rankings | Choices, code: Ints, count: int) -> tuple[Floats, Floats]:
    """Each code's share of first places, which ties split, and its weighted wins over each other."""
    task, weight = owners(data.entry_bounds), data.weight[owners(data.task_bounds)]
    place = data.rank if isinstance(data, Rankings) else 2 - data.pick
    first = place == 1
    credit = (weight / np.maximum(np.bincount(task, first, len(weight)), 1))[task] * first
    firsts = np.bincount(code + 1, credit, count + 1)[1:] / max(credit.sum(), 1e-300)
    # An item that is not listed loses to all that are, or was not there to be compared.
    worse = isinstance(data, Rankings) and data.unranked == "worse" and data.attributes is None
    best = np.full((count, len(weight)), np.inf if worse else np.nan)
    np.fmin.at(best, (code[code >= 0], task[code >= 0]), place[code >= 0].astype(float))
    return firsts, np.array([(row < best) @ weight for row in best])
