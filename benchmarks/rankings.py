"""Rankings beside choix, and how often default starts find the best optimum."""

from functools import partial

import choix
import numpy as np
from timing import apart, public, table, timed

import tastemix as tm

DUBLIN = {2: -213812.908, 3: -209074.909, 4: -207939.970, 5: -206805.974, 6: -206092.199}
DUBLIN |= {8: -205288.978, 10: -204852.210}


def as_lists(data):
    return [ranking.tolist() for ranking in np.split(data.item, data.entry_bounds[1:-1])]


def lognormal(segments, items=1000):
    return tm.from_tastes(np.random.default_rng(0).lognormal(0, 1, (segments, items)))


def beside_choix():
    lists = as_lists(lognormal(1).simulate(100_000, offered=10))
    data = tm.read_rankings(lists, unranked="unseen")
    peer, theirs = timed(lambda: choix.ilsr_rankings(1000, lists), 1)
    ours, fit = timed(lambda: tm.fit(data, 1), 5)
    read, _ = timed(lambda: tm.fit(tm.read_rankings(lists, unranked="unseen"), 1), 5)
    theirs = tm.from_tastes(np.exp(theirs), items=range(1000)).log_likelihood(data)
    gap = f"{fit.log_likelihood(data) - theirs:+.2f}"
    yield "One segment, 100,000 ranked 10-subsets of 1,000 items", peer, ours, peer / ours, gap
    yield "The same, with reading the lists", peer, read, peer / read, gap

    ballots = tm.read_rankings(public("rankings/dublin-west.soi"), unranked="worse")
    lists = as_lists(ballots)
    peer, _ = timed(lambda: choix.ilsr_rankings(9, lists))
    ours, _ = timed(lambda: tm.fit(ballots, 6, model="mixture"), 5)
    yield (
        "Dublin West: six segments and all starts, against choix's one",
        peer,
        ours,
        peer / ours,
        "",
    )


def reliability():
    ballots = tm.read_rankings(public("rankings/dublin-west.soi"), unranked="worse")
    for segments, best in DUBLIN.items():
        fit = partial(tm.fit, ballots, segments, prior=0)
        runs = [timed(partial(fit, seed=seed), 1) for seed in range(10)]
        hits = sum(fit.selection()["log_likelihood"].item() > best - 0.5 for _, fit in runs)
        yield segments, f"{hits} of 10", float(np.median([seconds for seconds, _ in runs]))


def million():
    truth = lognormal(8)
    data = truth.simulate(1_000_000, length=10)
    seconds, fit = timed(lambda: tm.fit(data, 8, model="mixture"), 1)
    return seconds, fit.selection()["log_likelihood"].item() - truth.log_likelihood(data)


def main():
    table(["job", "choix, s", "tastemix, s", "times faster", "log-likelihood gap"], beside_choix())
    table(["Dublin West, segments", "seeds at the best optimum", "median s"], reliability())
    (seconds, gain), peak = apart(million)
    header = ["job", "s", "peak MB", "log-likelihood above the true model's"]
    table(header, [["A million top-10 rankings of 1,000 items, 8 segments", seconds, peak, gain]])


if __name__ == "__main__":
    main()
