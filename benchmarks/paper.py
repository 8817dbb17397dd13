"""Common Neighbors beside a dense NumPy version, and its accuracy beside the default fit's."""

import numpy as np
from scipy.sparse.csgraph import connected_components
from sklearn.metrics import adjusted_rand_score
from timing import peak_megabytes, table, timed

import tastemix as tm

CELLS = [(20, 2), (20, 1.5), (10, 2), (10, 1.5), (10, 1.2), (10, 1.1)]
TRIALS = 10


def simulated(people, length=10, ratio=1.5, segments=4, seed=0):
    truth = tm.uniform_geometric(1_000, segments, ratio, seed=seed)
    return truth.simulate(people, length=length, seed=seed)


def dense(tops):
    """Algorithm 1 as three matrix products, over just the items and pairs that occur."""
    count, length = tops.shape
    first, second = (tops[:, places] for places in np.triu_indices(length, 1))

    def products(keys, values):
        column = np.unique(keys, return_inverse=True)[1]
        matrix = np.zeros((count, column.max() + 1), np.float32)
        matrix[np.arange(count)[:, None], column] = values
        return matrix @ matrix.T

    shared = products(tops, 1)
    pairs = np.minimum(first, second) * (tops.max() + 1) + np.maximum(first, second)
    agreement = products(pairs, np.sign(second - first))
    edges = (2 * shared >= length) & (4 * agreement >= shared * (shared - 1))
    np.fill_diagonal(edges, False)
    graph = edges.astype(np.float32)
    degree = graph.sum(axis=1)
    joined = edges & (2 * (graph @ graph.T) > np.minimum.outer(degree, degree))
    return connected_components(joined, directed=False)[1]


def scale():
    rows = []
    for name, data, repeats in (
        ("20,000 top-10, 4 segments, a = 1.5", simulated(20_000), 3),
        ("20,000 top-10, 4 segments, a = 1.2", simulated(20_000, ratio=1.2), 2),
        ("20,000 top-10, 1 segment, a = 1.5", simulated(20_000, segments=1), 2),
        ("5,000 top-100, 4 segments, a = 1.2", simulated(5_000, 100, 1.2), 1),
    ):
        seconds, _ = timed(lambda data=data: tm.common_neighbors(data), repeats)
        rows.append([name, seconds, peak_megabytes()])
    table(["exact partition", "seconds", "process peak so far, MB"], rows)


def beside_dense():
    data = simulated(6_000)
    ours, found = timed(lambda: tm.common_neighbors(data)["cluster"])
    theirs, expected = timed(lambda: dense(data.item.reshape(-1, 10)), 1)
    same = adjusted_rand_score(expected, found) == 1
    header = ["top-10 rankings", "tastemix, s", "dense NumPy, s", "ratio", "same partition"]
    table(header, [["6,000", ours, theirs, theirs / ours, same]])


def past_the_limit():
    data, rows = simulated(1_000_000), []
    for stage in ("likelihood", "rank-centrality"):
        options = {"method": "common-neighbors", "second_stage": stage}
        seconds, fit = timed(lambda options=options: tm.fit(data, **options), 1)
        score = adjusted_rand_score(data.columns["segment"], fit.assign(data)["segment"])
        rows.append([stage, seconds, f"{score:.3f}"])
    table(["1,000,000 top-10, second stage", "seconds", "ARI"], rows)


def scores(length, ratio, seed):
    """The default fit gets a plain list, and so knows only the items that somebody ranked."""
    data = simulated(400, length, ratio, seed=seed)
    plain = tm.read_rankings(data.item.reshape(-1, length).tolist(), unranked="worse")
    labels = [tm.common_neighbors(data, affinity=least)["cluster"] for least in (0.5, 0.25)]
    labels.append(tm.fit(plain).assign(plain)["segment"])
    return [adjusted_rand_score(data.columns["segment"], found) for found in labels]


def accuracy():
    rows = []
    for length, ratio in CELLS:
        trials = np.array([scores(length, ratio, seed) for seed in range(TRIALS)])
        cells = [f"{np.sum(column == 1)}, {column.mean():.3f}" for column in trials.T]
        rows.append([length, ratio, *cells])
    table(["l", "a", "tau >= 1/2: exact, mean ARI", "tau >= 1/4", "default fit"], rows)


def main():
    scale()
    beside_dense()
    past_the_limit()
    accuracy()


if __name__ == "__main__":
    main()
