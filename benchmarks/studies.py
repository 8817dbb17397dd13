"""Simulated studies of awkward sizes, as their users' tables, and what a client asks of each."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

import tastemix as tm


def _about(people, rng):
    """Columns about people."""
    return {
        "region": np.char.add("R", rng.integers(6, size=people).astype(str)),
        "age": rng.integers(18, 80, people),
    }


def _tasks(people, tasks, offered, rng):
    person, task, _ = np.indices((people, tasks, offered)).reshape(3, -1)
    about = {name: values[person] for name, values in _about(people, rng).items()}
    return pl.DataFrame({"person": person, "task": task} | about)


def _picked(utility, offered, pick=np.argmax):
    return (pick(utility.reshape(-1, offered), axis=1)[:, None] == np.arange(offered)).ravel() * 1


def conjoint(people, attributes, levels=4, spread=0.7):
    """Three segments with a spread of tastes, and 12 tasks of 4 products each."""
    rng = np.random.default_rng(0)
    rows = _tasks(people, 12, 4, rng)
    shown, price = rng.integers(levels, size=(attributes, len(rows))), rng.integers(1, 7, len(rows))
    worths = rng.normal(0, 0.7, (3, attributes, levels))[rng.integers(3, size=people)]
    worths += rng.normal(0, spread, worths.shape)
    utility = worths[rows["person"], np.arange(attributes)[:, None], shown].sum(axis=0) - price / 3
    columns = {f"feature{a}": np.array([*"ABCDEFGH"])[codes] for a, codes in enumerate(shown)}
    chosen = _picked(utility + rng.gumbel(size=len(rows)), 4)
    return rows.hstack(pl.DataFrame(columns | {"price": 10 * price, "chosen": chosen}))


def maxdiff(people, items):
    rng = np.random.default_rng(0)
    rows = _tasks(people, 15, 5, rng)
    item = rng.random((people * 15, items)).argsort()[:, :5].ravel()
    worths = rng.normal(0, 1, (3, items))[rng.integers(3, size=people)] + rng.normal(
        0, 0.7, (people, items)
    )
    utility = worths[rows["person"], item] + rng.gumbel(size=len(rows))
    picks = {"best": _picked(utility, 5), "worst": _picked(utility, 5, np.argmin)}
    return rows.hstack(pl.DataFrame({"item": np.char.add("Claim ", item.astype(str))} | picks))


def election(voters, candidates, precincts):
    """Up to six places, and five blocs that live in different precincts."""
    rng = np.random.default_rng(0)
    bloc, length = rng.integers(5, size=voters), rng.integers(1, 7, voters)
    liking = rng.normal(0, 1.5, (5, candidates))[bloc] + rng.gumbel(size=(voters, candidates))
    names = pl.Series([*(f"Candidate {c}" for c in range(candidates)), None])
    order = np.where(np.arange(6) < length[:, None], (-liking).argsort()[:, :6], candidates)
    places = {f"rank {n}": names.gather(column) for n, column in enumerate(order.T, 1)}
    precinct = (bloc * precincts // 5 + rng.integers(precincts // 2, size=voters)) % precincts
    return pl.DataFrame(
        {"voter": np.arange(voters), "precinct": np.char.add("P", precinct.astype(str))} | places
    )


def shop(people, items):
    """Two years of orders, with a long tail of both customers and products."""
    rng = np.random.default_rng(0)
    buyer = np.repeat(np.arange(people), np.minimum(rng.zipf(1.9, people), 200))
    order = np.repeat(np.arange(len(buyer)), rng.geometric(0.25, len(buyer)))
    moment = np.datetime64("2023-01-01T00:00:00") + rng.integers(730 * 86_400, size=len(buyer))
    place = (items ** rng.random(len(order))).astype(int)
    item = (place + buyer[order] % 6 * (items // 6) * (rng.random(len(order)) < 0.7)) % items
    lines = {
        "customer_id": buyer[order],
        "order_id": order,
        "date": moment[order].astype("M8[ms]"),
        "number": item,
    }
    number = pl.col("number")
    return (
        pl.DataFrame(lines)
        .with_columns(
            sku=pl.format("SKU-{}", number),
            description=pl.format("Product {}", number),
            category=pl.format("Aisle {}", number // 100),
            price=1 + number % 40 / 2,
        )
        .drop("number")
    )


def of_conjoint(fit, data, table):
    products = table.select(pl.col("^feature.*$"), "price").head(10)
    line_up = [row | {"name": f"Product {n}"} for n, row in enumerate(products.to_dicts())]
    return {
        "shares of 10 products": partial(fit.shares, line_up),
        "with intervals": partial(fit.shares, line_up, level=0.95),
        "by 6 regions": partial(fit.shares, line_up, data, by="region", level=0.95),
        "first choices": partial(fit.shares, line_up, data, rule="first-choice"),
        "price curve": partial(fit.price_curve, line_up, "Product 0", level=0.95),
        "sensitivity": partial(fit.sensitivity, line_up, "Product 0", level=0.95),
        "best 3 products": partial(fit.best_products, line_up, 3, objective="revenue"),
        "each person's part-worths": partial(fit.part_worths, data),
        "part-worths by region": partial(fit.mean_part_worths, data, by="region"),
        "importance by region": partial(fit.importance, data, by="region"),
        "willingness to pay": fit.willingness_to_pay,
        "willingness to pay by region": partial(fit.willingness_to_pay, data=data, by="region"),
        "people": partial(fit.people, data),
        "profiles": partial(fit.profiles, data),
    }


def of_maxdiff(fit, data, _):
    return {
        "scores with intervals": partial(fit.scores, data, level=0.95),
        "scores by region": partial(fit.scores, data, by="region", level=0.95),
        "TURF of 5": partial(fit.turf, 5),
        "TURF of 5 by top 3": partial(fit.turf, 5, top=3),
        "TURF by region": partial(fit.turf, 3, data=data, by="region"),
        "questionnaire": partial(fit.questionnaire, 4),
    }


def of_election(fit, data, _):
    return {
        "transfers": partial(fit.transfers, data, level=0.95),
        "agreement": partial(fit.agreement, data),
        "blocs by precinct": partial(fit.blocs, data, "precinct"),
        "a run-off": partial(fit.shares, ["Candidate 0", "Candidate 1"], data),
    }


def of_shop(fit, data, table):
    products = table["sku"].unique(maintain_order=True).head(100).to_list()
    return {
        "audiences for 100 products": partial(fit.audience, products, data),
        "audience for a category": partial(fit.audience, "Aisle 0", data),
        "every product's page": fit.also_bought,
        "10,000 carts": partial(fit.also_bought, table.filter(pl.col("order_id") < 10_000)),
        "pairs": fit.pairs,
        "segment value by week": partial(fit.segment_value, data, by="week"),
        "segment moves": partial(fit.segment_moves, data),
    }


class Study(NamedTuple):
    kind: str
    table: Callable
    jobs: Callable
    command: str  # one that a client asks for, with {} for the model and the data
    history: Callable  # from one person's rows, as the service takes it
    reading: dict = {}  # noqa: RUF012
    fitting: dict = {}  # noqa: RUF012


def _answers(rows):
    rows = rows.drop("region", "age")
    return (
        rows if "item" in rows else rows.with_columns(item=pl.int_range(pl.len()) % 4 + 1)
    ).to_dicts()


STUDIES = {
    "conjoint of 9 attributes, 800 people": Study(
        "choices",
        partial(conjoint, 800, 8),
        of_conjoint,
        "study importance {} --by region",
        _answers,
    ),
    "latent classes, 15,000 people": Study(
        "choices",
        partial(conjoint, 15_000, 5, spread=0),
        of_conjoint,
        "study importance {} --by region",
        _answers,
        fitting={"segments": 5, "model": "mixture"},
    ),
    "MaxDiff of 40 items, 600 people": Study(
        "choices",
        partial(maxdiff, 600, 40),
        of_maxdiff,
        "study scores {} --by region",
        _answers,
        fitting={"segments": 2, "model": "hierarchical"},
    ),
    "300,000 ballots, 20 candidates": Study(
        "rankings",
        partial(election, 300_000, 20, 600),
        of_election,
        "study transfers {}",
        lambda rows: [*filter(None, rows.drop("precinct").row(0))],
        reading={"unranked": "worse"},
    ),
    "shop of 20,000 customers": Study(
        "purchases",
        partial(shop, 20_000, 30_000),
        of_shop,
        "segment-value {} --by week",
        lambda rows: rows.select(item="sku", time="date").to_dicts(),
    ),
}

DESIGNS = {
    "MaxDiff, 30 items": partial(tm.design_maxdiff, [f"Claim {n}" for n in range(30)]),
    "MaxDiff, 100 items": partial(
        tm.design_maxdiff, [f"Claim {n}" for n in range(100)], sparse=True
    ),
    "conjoint, 15 attributes of 6 levels": partial(
        tm.design_conjoint, {f"feature{n}": [*"ABCDEF"] for n in range(15)}, tasks=15
    ),
}
