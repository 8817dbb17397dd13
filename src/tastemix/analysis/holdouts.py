"""Holdout tasks: the shares that a model predicts for them, beside those that were observed."""

import numpy as np
import polars as pl

from tastemix.arrays import group_sums, owners
from tastemix.data import Choices, Data
from tastemix.data.choices import BEST
from tastemix.errors import InputError
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.predicting import first_picks, offered
from tastemix.messages import Option


def has_holdouts(data: Data | None) -> bool:
    """Whether anybody in the data answered a task that was kept out of the fit."""
    return isinstance(data, Choices) and data.holdout is not None and BEST in data.holdout.pick


def answered(estimate: Estimate, data: Data) -> Choices:
    """The holdout tasks of conformed data that have a pick, in the model's terms."""
    if not has_holdouts(data):
        raise InputError(
            f"{data.source.name} has no answers to holdout tasks. Name the tasks with ",
            Option("holdout"),
            " when reading it, and fit again.",
        )
    assert isinstance(data, Choices) and data.holdout is not None  # noqa: PT018
    tasks = data.holdout
    picked = group_sums(tasks.entry_bounds, tasks.pick == BEST) > 0
    conformed = offered(estimate, tasks.keep(picked[owners(tasks.entry_bounds)]))
    assert isinstance(conformed, Choices)
    return conformed


def holdouts(estimate: Estimate, data: Data) -> pl.DataFrame:
    """task, item, people, observed, predicted, hit_rate.

    Each person's chances come from their other answers. A hit is a pick of their likeliest
    alternative, shared out where several are level.
    """
    tasks = answered(estimate, data)
    chance, picked = first_picks(estimate, tasks, data), tasks.pick == BEST
    bounds, task = tasks.entry_bounds, owners(tasks.entry_bounds)
    likeliest = chance >= np.maximum.reduceat(chance, bounds[:-1])[task] * (1 - 1e-12)
    hit = group_sums(bounds, likeliest & picked) / group_sums(bounds, likeliest)
    person = owners(tasks.person_bounds)
    entries = tasks.ids().with_columns(
        people=tasks.head_count[person],
        weight=tasks.weight[person],
        observed=picked,
        predicted=chance,
        hit=hit[task],
    )
    weight = pl.col("weight")
    once = weight * pl.col("observed")  # each person has one pick, and so counts once in a task
    hit_rate = (once * pl.col("hit")).sum().over("task") / once.sum().over("task")
    return (
        entries.filter(weight > 0)
        .with_columns(hit_rate=hit_rate)
        .group_by("task", "item")
        .agg(
            pl.col("people").sum(),
            (pl.col("observed", "predicted") * weight).sum() / weight.sum(),
            pl.col("hit_rate").first(),
        )
        .sort("task", "item")
    )
