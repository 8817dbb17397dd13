"""Scores from 0 to 100, for segments and for people, and how well each person's answers fit."""

from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from tastemix.analysis.distribution import averaged
from tastemix.arrays import Floats, group_sums, owners
from tastemix.data import Choices, Data, Rankings
from tastemix.data.choices import BEST, WORST
from tastemix.errors import notify
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.scoring import posteriors
from tastemix.fitted.tables import item_keys, with_everybody
from tastemix.inference.uncertainty import Uncertainty
from tastemix.models.parameters import Parameters

MOST_COLUMNS, MOST_CELLS = 500, 100_000_000


def rivals(estimate: Estimate) -> float:
    """How many others an item met in a task."""
    design = estimate.design
    if design.offered is None or (design.unranked == "worse" and design.utility.by_item):
        return max(len(estimate.items) - 1, 1)
    return max(design.offered - 1, 1)


def scored(estimate: Estimate, tastes: Floats) -> Floats:
    """Each item's chance against average rivals, e^u / (e^u + rivals), scaled to sum to 100."""
    utility = estimate.utility.item_values(tastes)
    centred = utility - utility.mean(axis=1, keepdims=True)
    chance = 1 / (1 + rivals(estimate) * np.exp(np.minimum(-centred, 600)))
    parts: Floats = 100 * chance / chance.sum(axis=1, keepdims=True)
    return parts


def scores(estimate: Estimate, data: Data | None, uncertainty: Uncertainty | None) -> pl.DataFrame:
    """segment, item, score, highest first. Conformed tasks add their counts."""
    means = averaged(estimate, partial(scored, estimate))
    if uncertainty is None:
        columns = {"score": means(estimate.parameters)}
    else:
        columns = uncertainty.within("score", means, 100)
    if isinstance(data, Rankings | Choices):
        columns |= _counts(estimate, data)
    table = with_everybody(item_keys(estimate, np.arange(len(estimate.items))), columns)
    return table.sort("segment", "score", descending=[False, True], maintain_order=True)


def _counts(estimate: Estimate, data: Rankings | Choices) -> dict[str, Floats]:
    """How often each item was best, worst and shown. People count by weight and membership."""
    mass = posteriors(estimate, data).membership * data.weight[:, None]
    mass, items = np.column_stack([data.weight, mass]), len(estimate.items)
    data = data.over(estimate.items)[0]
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
    """person, segment, p1 ... pK, evidence, fit, chance, random, then scores or coefficients."""
    posterior = posteriors(estimate, data)
    guessing = posteriors(_indifferent(estimate), data).log_likelihood
    picks = np.where(posterior.evidence > 0, posterior.evidence, np.nan)
    fit, chance = (
        pl.Series(np.exp(logs / picks), nan_to_null=True)
        for logs in (posterior.log_likelihood, guessing)
    )
    table = posterior.table(data.people.values).with_columns(
        fit=fit, chance=chance, random=fit <= chance
    )

    own = posterior.coefficients
    values = estimate.parameters.coefficients if own is None else own
    if values.shape[1] > min(MOST_COLUMNS, MOST_CELLS // max(len(table), 1)):
        notify(
            f"Personal scores are left out beyond {MOST_COLUMNS} items or {MOST_CELLS:,} cells. "
            "Use recommend to list each person's best."
        )
        return table
    if estimate.utility.by_item:
        names = [f"score_{item}" for item in estimate.items.values]
        values = scored(estimate, values)
    else:
        names = [f"coefficient_{term}" for term in estimate.utility.term_names(estimate.items)]
    personal = posterior.membership @ values if own is None else values
    return table.hstack(pl.DataFrame(personal, names, orient="row"))


def _indifferent(estimate: Estimate) -> Estimate:
    """One segment, to which every alternative is the same."""
    nothing = Parameters.latent_classes(
        np.ones(1), np.zeros_like(estimate.parameters.coefficients[:1])
    )
    design = replace(estimate.design, covariates=None)
    return replace(estimate, model_name="mixture", design=design, parameters=nothing)
