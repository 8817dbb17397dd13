"""What people did, beside what the model says that people would do.

Simulated people answer the same tasks, with the same lengths and ties, and both sets of answers
are counted by the same code. So short rankings and uneven designs bias neither side.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from tastemix.arrays import Floats, Ints, owners, top
from tastemix.data import Choices, Data, Labels, Purchases, Rankings
from tastemix.fitted import sampling
from tastemix.fitted.estimate import Estimate
from tastemix.utility.grouping import Attribute

_TASKS = 60_000  # simulated, which leaves about 0.2 points of noise in a share
_ENTRIES = 600_000
_MOST_LABELS = 15
_MOST_ATTRIBUTES = 12
_FEWEST_MEETINGS = 20


Tally = tuple[Floats, Floats]  # the shares of first places, and who beat whom how often


class Agreement(NamedTuple):
    """Shares, as observed and as predicted."""

    firsts: pl.DataFrame  # item, observed, predicted: of first choices, or of purchases
    pairs: pl.DataFrame  # item, other, observed, predicted: how often item comes before other


def agreement(estimate: Estimate, data: Data, membership: Floats) -> Agreement:
    """For the commonest items of conformed data, or for attributes' levels."""
    rng = np.random.default_rng(estimate.settings.get("seed", 0))
    if isinstance(data, Purchases):
        return _of_purchases(estimate, data, membership, rng)
    if isinstance(data, Choices) and data.direct.any():  # which are no picks among items
        data = data.keep(~data.direct[owners(data.entry_bounds)])
    twins, fewest = _twins(estimate, data, rng), _FEWEST_MEETINGS * data.weight.mean()
    parts = [
        _compared(names, _tally(data, real, len(names)), _tally(twins, drawn, len(names)), fewest)
        for names, (real, drawn) in _groupings(estimate, data, twins)
    ]
    return Agreement._make(map(pl.concat, zip(*parts, strict=True)))


def _compared(names: pl.Series, observed: Tally, predicted: Tally, fewest: float) -> Agreement:
    (firsts, wins), (expected_firsts, expected) = observed, predicted
    met, expected_met = wins + wins.T, expected + expected.T
    i, j = np.nonzero(np.triu(met >= fewest) & (expected_met > 0))
    pairs = {"item": names.gather(i), "other": names.gather(j)}
    shares = {"observed": wins[i, j] / met[i, j], "predicted": expected[i, j] / expected_met[i, j]}
    return Agreement(
        pl.DataFrame({"item": names, "observed": firsts, "predicted": expected_firsts}),
        pl.DataFrame(pairs | shares),
    )


def _of_purchases(
    estimate: Estimate, data: Purchases, membership: Floats, rng: np.random.Generator
) -> Agreement:
    """An item wins where a person bought more of it. Each twin buys as much as their original."""
    common, code = _commonest(data)
    people, width = len(membership), len(common) + 1  # the first column is for all other items
    cell = owners(data.line_bounds).astype(np.int64) * width + code[data.item] + 1
    bought = np.bincount(cell, data.count, people * width).reshape(people, width)
    lengths, weights = bought.sum(axis=1), estimate.weights[:, common]
    expected = (data.weight * lengths) @ membership @ weights
    twins = np.resize(np.arange(people), max(people, _TASKS // 2 // people * people))
    mix = membership[twins] / membership[twins].sum(axis=1, keepdims=True)
    if not estimate.model.blends:
        mix = rng.multinomial(1, mix)
    odds = np.pad(mix @ weights * (1 - 1e-6), ((0, 0), (0, 1)))  # the last column takes the rest
    drawn = rng.multinomial(lengths[twins].round().astype(np.int64), odds)
    total = data.weight @ lengths
    observed = data.weight @ bought[:, 1:] / total, _wins(-bought.T[1:], data.weight)
    predicted = expected / total, _wins(-drawn.T[:-1], data.weight[twins])
    names = pl.Series(estimate.item_labels).gather(common)
    return _compared(names, observed, predicted, _FEWEST_MEETINGS * data.weight.mean())


def _wins(places: Floats | Ints, weight: Floats) -> Floats:
    """The weight of the columns in which each row comes before each other."""
    return np.array([(row < places) @ weight for row in places])


def _commonest(data: Data) -> tuple[Ints, Ints]:
    """The items with most entries, and each item's place among them or -1."""
    common = top(np.bincount(data.item), _MOST_LABELS)
    code = np.full(len(data.items), -1)
    code[common] = np.arange(len(common))
    return common, code


def _twins(
    estimate: Estimate, data: Rankings | Choices, rng: np.random.Generator
) -> Rankings | Choices:
    """The people several times over, or some of them, with answers drawn from the model."""
    items, people = len(data.items), len(data.people)
    whole = data.is_open
    length = int(np.diff(data.entry_bounds).max())
    if whole and estimate.model.personal:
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
    if not estimate.model.personal:
        drawn = sampling.top_rankings(estimate, tasks, 1, length, rng)
    else:
        offers = sampling.random_tasks(estimate, tasks, 1, items, rng)
        drawn = sampling.answers(estimate, offers, data.kind, False, rng)
    listed = np.arange(length) < np.diff(design.entry_bounds)[:, None]
    return replace(design, item=drawn.item[listed.ravel()])


def _groupings(
    estimate: Estimate, data: Rankings | Choices, twins: Rankings | Choices
) -> Iterator[tuple[pl.Series, list[Ints]]]:
    """Names, and for both sets of answers the name that each entry falls under, or -1."""
    if data.attributes is None or not data.attributes.width:
        common, code = _commonest(data)
        known = data.items is estimate.items
        names = pl.Series(estimate.item_labels) if known else data.items.values.cast(pl.String)
        yield names.gather(common), [code[data.item], code[twins.item]]
        return
    # "None of these" has no level: its zeros would pass for the lowest price.
    products = np.append(data.item, twins.item) != data.none
    terms = np.vstack([estimate.utility.alternatives(some) for some in (data, twins)])[products]
    measured = [
        one
        for one in estimate.utility.with_attributes().main_attributes
        if one.columns[0] in data.attributes
    ]
    for attribute in measured[:_MOST_ATTRIBUTES]:
        code = np.full(len(products), -1)
        levels, code[products] = _levels(attribute, terms[:, attribute.terms])
        names = pl.Series(map(attribute.label, levels), dtype=pl.String)
        yield names, np.split(code, [len(data.item)])
    if not products.all():
        yield pl.Series(["None of these"]), np.split(np.where(products, -1, 0), [len(data.item)])


def _levels(attribute: Attribute, terms: Floats) -> tuple[list[str], Ints]:
    """Some levels, or halves of a number's range, and which of them each row has, or -1."""
    if attribute.levels is not None:
        code = np.full(len(terms), -1)
        for level, values in enumerate(attribute.values[:_MOST_LABELS]):
            code[(terms == values).all(axis=1)] = level
        return attribute.levels[:_MOST_LABELS], code
    values, code = np.unique(terms[:, 0], return_inverse=True)
    if len(values) <= 3:
        return [f"{value:g}" for value in values], code
    middle = (len(values) - 1) // 2
    return [f"up to {values[middle]:g}", f"over {values[middle]:g}"], (code > middle).astype(int)


def _tally(data: Rankings | Choices, code: Ints, count: int) -> Tally:
    """Each code's share of first places, which ties split, and its wins over each other."""
    task, weight = owners(data.entry_bounds), data.weight[owners(data.task_bounds)]
    place = data.rank if isinstance(data, Rankings) else data.places
    first = place == 1
    credit = (weight / np.maximum(np.bincount(task, first, len(weight)), 1))[task] * first
    firsts = np.bincount(code + 1, credit, count + 1)[1:] / max(credit.sum(), 1e-300)
    # An item that is not listed loses to all that are, or was not there to be compared.
    best = np.full((count, len(weight)), np.inf if data.is_open else np.nan)
    np.fmin.at(best, (code[code >= 0], task[code >= 0]), place[code >= 0].astype(float))
    return firsts, _wins(best, weight)
