"""Whether a study's tables can be trusted: coverage of intervals, and marks for random answers.

Every study is simulated, with people who vary around their segment, so a plain mixture is wrong
and the normal spread is only sometimes right. Give a number of studies to run more than 5.
"""

import logging
import sys

import numpy as np
import polars as pl

import tastemix as tm
from tastemix.data import Choices, Labels

EVERYBODY = pl.col("segment").is_null()
PEOPLE, ITEMS, LEVELS, PRICES = 400, 10, (4, 3, 3), (1.0, 2.0, 3.0)
COMMON, *APART = np.random.default_rng(1).normal(size=(3, ITEMS))


def tasks(item, people, size, pick, **others):
    count = len(item) // size
    return Choices(
        people=Labels.numbered(people),
        items=Labels.numbered(item.max() + 1),
        item=item.astype(np.int32),
        weight=np.ones(people),
        task_bounds=np.arange(people + 1) * (count // people),
        entry_bounds=np.arange(count + 1) * size,
        tasks=pl.Series(np.arange(count)),
        pick=pick.astype(np.int8).ravel(),
        **others,
    )


def picked(utility, rng):
    noisy = utility + rng.gumbel(size=utility.shape)
    return noisy == noisy.max(axis=1, keepdims=True)


def guests(people, rng, skewed):
    """Log weights. A quarter are women, who lean to one segment and differ on two items."""
    woman = rng.random(people) < 0.25
    second = rng.random(people) < 0.25 + 0.2 * woman
    shape = people, ITEMS
    own = rng.exponential(size=shape) - 1 if skewed else rng.normal(size=shape)
    taste = COMMON + np.where(second[:, None], *APART[::-1]) + 0.8 * own
    taste[woman, :2] += 1.5, -0.7
    return taste, woman


def maxdiff(taste, woman, rng, each=12):
    item = np.sort(rng.random((len(taste) * each, ITEMS)).argsort(axis=1)[:, :4])
    utility = np.take_along_axis(np.repeat(taste, each, axis=0), item, axis=1)
    best = picked(utility, rng)
    pick = 1 * best - picked(np.where(best, -np.inf, -utility), rng)
    return tasks(item.ravel(), len(taste), 4, pick, columns=pl.DataFrame({"woman": woman}))


def scores(taste):
    weight = np.exp(taste - taste.mean(axis=1, keepdims=True))
    chance = weight / (weight + 3)
    return np.mean(100 * chance / chance.sum(axis=1, keepdims=True), axis=0)


def shoppers(people, rng):
    """Part-worths and a lognormal price slope. Women disagree more on the first attribute."""
    woman = rng.random(people) < 0.4
    worths = [np.linspace(0, 1, n) + 0.7 * rng.normal(size=(people, n)) for n in LEVELS]
    worths[0] += woman[:, None] * rng.normal(size=(people, LEVELS[0]))
    return worths, -rng.lognormal(-0.2 - 0.4 * woman, 0.5), woman


def conjoint(worths, slope, woman, rng, each=12):
    person = np.repeat(np.arange(len(slope)), each * 4)
    shown = [rng.integers(n, size=len(person)) for n in LEVELS]
    price = rng.choice(PRICES, len(person))
    utility = slope[person] * price + sum(w[person, s] for w, s in zip(worths, shown, strict=True))
    attributes = pl.DataFrame(dict(zip("abc", shown, strict=True))).cast(pl.String)
    return tasks(
        np.arange(len(person)) % 4,
        len(slope),
        4,
        picked(utility.reshape(-1, 4), rng),
        attributes=attributes.with_columns(price=price),
        columns=pl.DataFrame({"woman": woman}),
    )


def importance(worths, slope):
    ranges = np.column_stack([*(np.ptp(w, axis=1) for w in worths), -slope * np.ptp(PRICES)])
    return np.mean(100 * ranges / ranges.sum(axis=1, keepdims=True), axis=0)


def willingness(worths, slope):
    from scipy.optimize import brentq

    gains = [w[:, level] - w[:, 0] for w in worths for level in range(1, w.shape[1])]
    return [brentq(lambda x, g=g: np.tanh((g + slope * x) / 2).mean(), -9, 9) for g in gains]


def covered(table, truth):
    truth = np.ravel(truth)
    return np.mean((table["lower"].to_numpy() <= truth) & (truth <= table["upper"].to_numpy()))


def maxdiff_studies(studies, skewed):
    many, women = guests(100_000, np.random.default_rng(0), skewed)
    truth = [scores(many[~women]), scores(many[women])]
    large = maxdiff(many[:20_000], women[:20_000], np.random.default_rng(0))
    # The latent classes that the whole population would give.
    shares = tm.fit(large, 3, model="mixture").segments()["share"].to_numpy()
    for seed in range(studies):
        rng = np.random.default_rng([seed, skewed])
        taste, woman = guests(PEOPLE, rng, skewed)
        data = maxdiff(taste, woman, rng)
        guessing = maxdiff(0 * taste, woman, rng)
        for name, fit in (
            ("mixture", tm.fit(data, 3, model="mixture")),
            ("default", tm.fit(data, 2)),
        ):
            table = fit.scores(by="woman").filter(EVERYBODY).sort("woman", "item")
            yield name, "scores by group", covered(table, truth)
            yield name, "honest people marked", fit.people()["random"].mean()
            yield name, "guessers caught", fit.people(guessing)["random"].mean()
            if name == "mixture":
                yield name, "shares", covered(fit.segment_intervals(), shares)
                delta = fit.segment_intervals(errors="classical")
                yield name, "shares, classical", covered(delta, shares)


def conjoint_studies(studies):
    worths, slope, women = shoppers(100_000, np.random.default_rng(0))
    groups = [([w[some] for w in worths], slope[some]) for some in (~women, women)]
    truths = {
        "importance": (importance(worths, slope), [importance(*one) for one in groups]),
        "willingness_to_pay": (willingness(worths, slope), [willingness(*one) for one in groups]),
    }
    for seed in range(studies):
        rng = np.random.default_rng([seed, 2])
        fit = tm.fit(conjoint(*shoppers(PEOPLE, rng), rng), 1)
        for name, (whole, split) in truths.items():
            table = getattr(fit, name)
            yield "default", name, covered(table().filter(EVERYBODY), whole)
            yield "default", f"{name} by group", covered(table(by="woman").filter(EVERYBODY), split)


def main(studies):
    logging.disable(logging.WARNING)
    rows = [
        *(("MaxDiff, normal", *row) for row in maxdiff_studies(studies, False)),
        *(("MaxDiff, skewed", *row) for row in maxdiff_studies(studies, True)),
        *(("conjoint", *row) for row in conjoint_studies(studies)),
    ]
    table = pl.DataFrame(rows, ["people", "model", "figure", "part"], orient="row")
    with pl.Config(tbl_rows=-1, float_precision=3, tbl_formatting="MARKDOWN"):
        print(table.group_by("people", "model", "figure", maintain_order=True).mean())


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 5)
