"""Simulated till logs whose people have habits that no segment explains."""

from datetime import datetime
from functools import cache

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


@cache
def gift_shop(people=1_200):
    """Invoices over 48 weeks from customers who arrive, order now and then, and leave for good.

    Each favours one of three categories. G100 and G101 are mates, and so on. Some pay postage.
    """
    rng = np.random.default_rng(0)
    start = rng.uniform(-150, 336, people)
    stop, rate = start + rng.exponential(200, people), rng.gamma(2, 1 / 50, people)
    person = np.repeat(np.arange(people), rng.poisson(rate * 336))
    day = rng.integers(0, 336, len(person))
    kept = (day > start[person]) & (day < stop[person])
    person, day = person[kept], day[kept]
    order = np.repeat(np.arange(len(person)), 1 + rng.poisson(1, len(person)))
    liked = np.where(rng.random(len(order)) < 0.8, person[order], rng.integers(3, size=len(order)))
    item = 100 + 20 * (liked % 3) + (20 * rng.random(len(order)) ** 1.5).astype(int)
    mated, posted = rng.random(len(order)) < 0.4, np.flatnonzero(person % 5 == 0)
    ids = [f"G{number}" for number in (*item, *item[mated] ^ 1)] + ["POST"] * len(posted)
    order = np.concatenate([order, order[mated], posted])
    lines = pl.DataFrame({"person": person[order], "order": order, "item": ids, "day": day[order]})
    time, amount = (
        datetime(2024, 1, 1) + pl.duration(days="day"),
        1.5 + pl.col("item").rank("dense") % 7,
    )
    lines = lines.with_columns(time=time, amount=amount).drop("day").unique()
    return lines.sort("time", "order", "item")


def gift_table():
    """With a product that has yet to sell, and another in a category that has yet to."""
    rows = [(f"G{100 + n}", f"Gift {n}", ["Kitchen", "Garden", "Toys"][n // 20]) for n in range(60)]
    rows += [("POST", "Postage", None), ("NEW1", "Novelty", "Kitchen"), ("ODD", "Oddity", "Books")]
    return pl.DataFrame(rows, ["item", "name", "category"], orient="row")


def recall(lists, later):
    """The part of the later (person, item) pairs that the lists hold."""
    pairs = later.select("person", "item").unique()
    return len(pairs.join(lists, on=["person", "item"], how="semi")) / len(pairs)
