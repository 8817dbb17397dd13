"""Redraw the plots of docs/paper.md from simulated data, and print their figures."""

import math
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.metrics import adjusted_rand_score
from timing import table

import tastemix as tm

IMAGES = Path(__file__).parents[1] / "docs" / "images"
COLOURS = ["#D55E00", "#0072B2", "#333333"]


def exact_rate(items, ratio, trials=100):
    """How often Algorithm 1 is exactly right, with l = 2 ln n and N = 4 (ln n)^2."""
    length, people, exact = math.ceil(2 * math.log(items)), math.ceil(4 * math.log(items) ** 2), 0
    for seed in range(trials):
        truth = tm.uniform_geometric(items, 4, ratio, seed=seed)
        data = truth.simulate(people, length=length, seed=seed)
        found = tm.common_neighbors(data)["cluster"]
        exact += adjusted_rand_score(data.columns["segment"], found) == 1
    return exact / trials


def exact_partitions():
    sizes = [100, 300, 1_000, 3_000, 10_000, 30_000, 100_000]
    rates = {ratio: [exact_rate(items, ratio) for items in sizes] for ratio in (1.3, 1.5, 2)}
    table(["n", *(f"a = {ratio}" for ratio in rates)], zip(sizes, *rates.values(), strict=True))
    figure, axes = plt.subplots(figsize=(6, 3.4), layout="constrained")
    for (ratio, rate), colour in zip(rates.items(), COLOURS, strict=True):
        axes.plot(sizes, rate, "o-", color=colour, label=f"a = {ratio}")
    axes.set(xscale="log", xlabel="items, n", ylabel="probability of an exact partition")
    axes.set_xticks(sizes[::2], [f"{items:,}" for items in sizes[::2]])
    axes.set_title("Algorithm 1: 4 segments, l = 2 ln n, N = 4 (ln n)²")
    axes.legend(frameon=False)
    figure.savefig(IMAGES / "exact-partition.png")


def scores(length, ratio, seed):
    truth = tm.uniform_geometric(1_000, 4, ratio, seed=seed)
    data = truth.simulate(400, length=length, seed=seed)
    labels = [tm.common_neighbors(data)["cluster"]]
    labels += [fit.assign(data)["segment"] for fit in (tm.fit(data), truth)]
    return [adjusted_rand_score(data.columns["segment"], found) for found in labels]


def three_methods(trials=3):
    ratios, rows = [1.005, 1.01, 1.02, 1.05, 1.1, 1.2, 1.5, 2], []
    styles = {"Algorithm 1": "o-", "default fit": "s-", "true parameters": ":"}
    figure, panels = plt.subplots(1, 3, figsize=(9, 3.2), sharey=True, layout="constrained")
    steps = np.subtract(ratios, 1)
    for axes, length in zip(panels, (5, 10, 20), strict=True):
        means = np.mean([[scores(length, a, seed) for a in ratios] for seed in range(trials)], 0)
        rows += [[length, str(a), *row.round(3)] for a, row in zip(ratios, means, strict=True)]
        for (name, style), mean, colour in zip(styles.items(), means.T, COLOURS, strict=True):
            axes.plot(steps, mean, style, color=colour, label=name, markersize=4)
        axes.set(xscale="log", xlabel="weight ratio, a", title=f"top {length}")
        axes.set_xticks([0.01, 0.03, 0.1, 0.3, 1], ["1.01", "1.03", "1.1", "1.3", "2"])
        axes.minorticks_off()
    table(["l", "a", *styles], rows)
    panels[0].set_ylabel("adjusted Rand index")
    figure.legend(panels[0].lines, styles, loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(IMAGES / "three-methods.png")


def main():
    plt.rcParams.update({"axes.spines.top": False, "axes.spines.right": False, "savefig.dpi": 110})
    exact_partitions()
    three_methods()


if __name__ == "__main__":
    main()
