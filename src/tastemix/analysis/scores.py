"""Scores from 0 to 100, for segments and for people, and how well each person's answers fit."""

from functools import partial

import numpy as np
import polars as pl

from tastemix.analysis import guessing
from tastemix.analysis.distribution import averaged
from tastemix.arrays import Floats, group_sums, owners
from tastemix.data import Choices, Data, Rankings
from tastemix.data.choices import BEST, WORST
from tastemix.errors import notify
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.scoring import posteriors
from tastemix.fitted.tables import item_keys, with_everybody
from tastemix.inference.uncertainty import Uncertainty
from tastemix.messages import Notice

MOST_COLUMNS, MOST_CELLS = 500, 100_000_000


def rivals(estimate: Estimate) -> float:
    """How many others an item met in a task."""
    design = estimate.design
    if design.offered is None or (design.unranked == "worse" and design.utility.by_item):
        return max(len(estimate.items) - 1, 1)
    return max(design.offered - 1, 1)


def scored(estimate: Estimate, tastes: Floats) -> Floats:
    """(tastes, listed items): each item's chance against average rivals, e^u / (e^u + rivals).

    Scores are scaled to sum to 100. In an anchored MaxDiff the rivals stand at the threshold, and
    the scale is such that an item at the threshold scores 100.
    """
    utility, anchor = estimate.utility.item_values(tastes), estimate.utility.anchor
    zero = utility.mean(axis=1, keepdims=True) if anchor is None else utility[:, [anchor]]
    chance = 1 / (1 + rivals(estimate) * np.exp(np.minimum(zero - utility, 600)))
    if anchor is not None:
        return _highest(estimate) * chance[:, estimate.utility.listed(len(estimate.items))]
    parts: Floats = 100 * chance / chance.sum(axis=1, keepdims=True)
    return parts


def scores(estimate: Estimate, data: Data | None, uncertainty: Uncertainty | None) -> pl.DataFrame:
    """segment, item, score, highest first. Conformed tasks add their counts."""
    means = averaged(estimate, partial(scored, estimate))
    listed = estimate.utility.listed(len(estimate.items))
    if uncertainty is None:
        columns = {"score": means(estimate.parameters)}
    else:
        columns = uncertainty.within("score", means, _highest(estimate))
    if isinstance(data, Rankings | Choices):
        columns |= {name: counts[:, listed] for name, counts in _counts(estimate, data).items()}
    table = with_everybody(item_keys(estimate, listed), columns)
    return table.sort("segment", "score", descending=[False, True], maintain_order=True)


def _highest(estimate: Estimate) -> float:
    return 100 * (1 if estimate.utility.anchor is None else 1 + rivals(estimate))


def _counts(estimate: Estimate, data: Rankings | Choices) -> dict[str, Floats]:
    """How often each item was best, worst and shown. People count by weight and membership."""
    mass = posteriors(estimate, data).membership * data.weight[:, None]
    mass, items = np.column_stack([data.weight, mass]), len(estimate.items)
    data = data.over(estimate.items)[0]
    data = data.keep(~data.direct[owners(data.entry_bounds)])
    person, sizes = owners(data.person_bounds), np.diff(data.entry_bounds)
    if isinstance(data, Choices):
        marks = {"best": data.pick == BEST}
        if data.best_worst:
            marks["worst"] = data.pick == WORST
    else:
        task, first = owners(data.entry_bounds), data.rank == 1
        last = items if data.is_open else sizes[task]
        alone = group_sums(data.entry_bounds, first)[task] == 1
        marks = {"best": first & alone, "worst": (data.rank == last) & ~first}
    counts = {}
    for name, marked in (marks | {"shown": np.ones(len(person), bool)}).items():
        item, by = data.item[marked], person[marked]
        counts[name] = np.array([np.bincount(item, column[by], items) for column in mass.T], float)
    if data.is_open:
        counts["shown"][:] = (np.diff(data.task_bounds) @ mass)[:, None]
    return counts


def people(estimate: Estimate, data: Data) -> pl.DataFrame:
    """The columns of `assignments` and of `guessing.Verdicts`, then scores or coefficients."""
    posterior = posteriors(estimate, data)
    found = guessing.verdicts(estimate, data, posterior)
    guessing.note(found)
    columns = (pl.Series(k, v, nan_to_null=True) for k, v in found._asdict().items())
    table = posterior.table(data.people.values).with_columns(columns)
    table = table.with_columns(pl.when(pl.col("fit").is_not_null()).then("random"))

    own = posterior.coefficients
    values = estimate.parameters.coefficients if own is None else own
    if values.shape[1] > min(MOST_COLUMNS, MOST_CELLS // max(len(table), 1)):
        fact = f"Personal scores are left out beyond {MOST_COLUMNS} items or {MOST_CELLS:,} cells."
        notify(Notice("scores-left-out", fact, "Use recommend to list each person's best."))
        return table
    if estimate.utility.by_item:
        listed = estimate.items.take(estimate.utility.listed(len(estimate.items)))
        names = [f"score_{item}" for item in listed]
        values = scored(estimate, values)
    else:
        names = [f"coefficient_{term}" for term in estimate.utility.term_names(estimate.items)]
    personal = posterior.membership @ values if own is None else values
    return table.hstack(pl.DataFrame(personal, names, orient="row"))
