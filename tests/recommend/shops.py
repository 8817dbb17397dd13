"""Simulated till logs whose people have habits that no segment explains."""

import numpy as np
import polars as pl


def habitual(people=400, items=120, weeks=24, seed=0):
    """Three tastes, a few staples for each person that change in week 9, and item 0 on the rise."""
    rng = np.random.default_rng(seed)
    tastes = rng.dirichlet(np.full(items, 0.5), 3)
    person, week = np.divmod(np.arange(people * weeks * 3) // 3, weeks)
    item = np.empty(len(person), int)
    for k, taste in enumerate(tastes):
        item[person % 3 == k] = rng.choice(items, (person % 3 == k).sum(), p=taste)
    staples = rng.integers(1, items, (people, 2, 3))
    staple = staples[person, (week > 8).astype(int), rng.integers(3, size=len(person))]
    item = np.where(rng.random(len(item)) < 0.5, staple, item)
    item[(rng.random(len(item)) < 0.02) & (week > weeks // 2)] = 0
    return pl.DataFrame({"person": person, "item": item, "week": week})


def recall(lists, later):
    """The part of the later (person, item) pairs that the lists hold."""
    pairs = later.select("person", "item").unique()
    return len(pairs.join(lists, on=["person", "item"], how="semi")) / len(pairs)
