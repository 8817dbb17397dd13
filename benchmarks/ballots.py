"""How well the default fit reproduces real and simulated elections, and what it costs.

Every figure comes from a model that was saved and loaded, and is not shown the ballots. The
targets are 0.5 points on first choices, 2 after any one withdrawal, and 0.03 on lengths.
"""

import tempfile
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import polars as pl
from timing import public, table, timed

import tastemix as tm

ELECTIONS = {
    "Dublin West": "rankings/dublin-west.soi",
    "APA 1998": "rankings/apa-1998.soi",
    "Burlington 2009": "rankings/burlington-2009.toi",
    "Minneapolis ward 2": "ballots/minneapolis-2021-ward-2.csv",
    "RCTab test ballots": "ballots/rctab-export.csv",
    "Dominion test ballots": "ballots/dominion-wyoming",
    "VoteKit excerpt": "ballots/votekit-profile.csv",
    "Clear Ballot test ballots": "ballots/clear-ballot-kansas.csv",
    "RCTab generic": "ballots/rctab-generic.csv",
}
# The candidates of each party, the voters, the places on the paper, and the part who plump for one.
WARDS = {
    "Simulated: 4 candidates": ([1, 1, 1, 1], 3_000, 4, 0.3),
    "Simulated: 9 in party blocs": ([3, 2, 2, 1, 1], 6_000, 9, 0.1),
    "Simulated: 14 in party blocs": ([3, 2, 2, 1, 1, 1, 1, 1, 1, 1], 9_000, 14, 0.1),
    "Simulated: bullet voting": ([2, 1, 1, 1, 1], 1_000, 6, 0.7),
    "Simulated: 12, three places": ([2, 2, 1, 1, 1, 1, 1, 1, 1, 1], 20_000, 3, 0.15),
}


def ward(sizes, voters, places, plumpers):
    """Voters on a line go through a party's list, then tend to stop. No fitted model is true."""
    rng, party = np.random.default_rng(voters), np.repeat(np.arange(len(sizes)), sizes)
    stance, appeal = rng.normal(size=(2, len(sizes)))
    liking = 0.7 * appeal - abs(rng.normal(size=(voters, 1)) - stance)
    liking = 2 * liking + rng.gumbel(size=liking.shape)
    alphabet = -0.15 * np.arange(len(party))
    orders = np.argsort(-(3 * liking[:, party] + alphabet + rng.gumbel(size=(voters, len(party)))))
    ballots = []
    for order in orders:
        ends = np.append(np.flatnonzero(np.diff(party[order])) + 1, len(order))
        length = ends[min(rng.geometric(0.45), len(ends)) - 1] if rng.random() < 0.9 else len(order)
        ballots.append(order[: 1 if rng.random() < plumpers else min(length, places)].tolist())
    return tm.read_rankings(ballots, unranked="worse")


def as_ranks(data):
    """(ballots, candidates), with infinity for the unranked."""
    ranks = np.full((len(data.tasks), len(data.items)), np.inf)
    ranks[np.repeat(np.arange(len(ranks)), np.diff(data.entry_bounds)), data.item] = data.rank
    return ranks


def recount(ranks):
    """Each column's share of the ballots that rank any, with ties split."""
    tops = (ranks == ranks.min(axis=1, keepdims=True))[np.isfinite(ranks).any(axis=1)]
    return (tops / tops.sum(axis=1, keepdims=True)).mean(axis=0)


def leading_three(data):
    kept = np.argsort(-recount(as_ranks(data)))[:3]
    frame = data.keep(np.isin(data.item, kept)).to_frame().drop("weight")
    return tm.read_rankings(frame, unranked="worse")


def misses(fit, data):
    """Points off on first choices, one withdrawal and any two-way race; then lengths."""
    ranks, names, every = as_ranks(data), data.items.values, range(len(data.items))

    def worst(size):
        def miss(standing):
            shares = fit.shares(names.gather(standing).to_list()).filter(
                pl.col("segment").is_null()
            )
            return abs(shares["share"].to_numpy() - recount(ranks[:, standing])).max()

        return 100 * max(miss(list(standing)) for standing in combinations(every, size))

    real, drawn = (
        np.bincount(np.diff(one.entry_bounds), minlength=len(names) + 1) / len(one.tasks)
        for one in (data, fit.simulate(50_000))
    )
    points = (f"{worst(size):.2f}" for size in (len(names), len(names) - 1, 2))
    return *points, f"{abs(real - drawn).sum() / 2:.3f}"


def held_out_gain(data, fit):
    """Log-likelihood per ballot over the plain mixture's, on a fifth that neither fit saw."""
    held, seen = np.array_split(
        np.random.default_rng(0).permutation(len(data.people)), [len(data.people) // 5]
    )
    rich, plain = (
        tm.fit(data.take(seen), len(fit.segments()), model=model).log_likelihood(data.take(held))
        for model in (fit.model, "mixture")
    )
    return f"{(rich - plain) / len(held):+.3f}"


def judged(name, data):
    with tempfile.TemporaryDirectory() as folder:
        fit = tm.fit(data)
        tm.Fit(replace(fit.estimate, parts=())).save(Path(folder) / "model.tmx")
        fit = tm.load(Path(folder) / "model.tmx")
    size = f"{len(data.tasks):,}", str(len(data.items)), f"{fit.model}, {len(fit.segments())}"
    return name, *size, *misses(fit, data), held_out_gain(data, fit)


def elections():
    for name, path in ELECTIONS.items():
        data = tm.read_rankings(public(path), unranked="worse")
        yield judged(name, data)
        if len(data.tasks) > 5_000:
            yield judged(f"{name}, leading three", leading_three(data))
    for name, story in WARDS.items():
        yield judged(name, ward(*story))


def costs():
    for name in list(ELECTIONS)[:4]:
        data = tm.read_rankings(public(ELECTIONS[name]), unranked="worse")
        count = 4 if len(data.items) > 7 else 2
        plain, rich = (
            timed(lambda d=data, k=count, m=model: tm.fit(d, k, model=m))[0]
            for model in ("mixture", "ballot")
        )
        yield name, str(count), plain, rich, rich / plain


if __name__ == "__main__":
    checks = "first choices", "one withdrawal", "two-way races", "lengths", "held-out gain"
    table(["election", "ballots", "candidates", "model, segments", *checks], elections())
    table(["election", "segments", "mixture (s)", "ballot (s)", "ratio"], costs())
