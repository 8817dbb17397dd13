"""The paper's definitions, word for word, with a node for every sample."""

from itertools import combinations

import numpy as np

import tastemix as tm


def places(ranking):
    groups = [group if isinstance(group, set) else {group} for group in ranking]
    return {item: place for place, group in enumerate(groups) for item in group}


def overlap(first, second):
    a, b = places(first), places(second)
    return len(a.keys() & b.keys()) / max(len(a), len(b))


def affinity(first, second):
    a, b = places(first), places(second)
    pairs = list(combinations(a.keys() & b.keys(), 2))
    signs = [int(np.sign(a[i] - a[j]) * np.sign(b[i] - b[j])) for i, j in pairs]
    return sum(signs) / len(pairs) if pairs else None


def graph(rankings, least_overlap=0.5, least_affinity=0.5):
    edges = np.zeros((len(rankings), len(rankings)), bool)
    for (u, first), (v, second) in combinations(enumerate(rankings), 2):
        if overlap(first, second) >= least_overlap:
            tau = affinity(first, second)
            edges[u, v] = edges[v, u] = tau is not None and tau >= least_affinity
    return edges


def common_neighbors(edges):
    around = [set(np.flatnonzero(row)) for row in edges]
    label = np.arange(len(edges))
    for u, v in np.argwhere(edges):
        if len(around[u] & around[v]) > min(len(around[u]), len(around[v])) / 2:
            label[label == label[v]] = label[u]
    return label


def groups(labels):
    """A partition, whatever its clusters are called."""
    labels = np.asarray(labels)
    return {frozenset(np.flatnonzero(labels == label).tolist()) for label in set(labels.tolist())}


def top_lists(items, segments, ratio, people, length, seed=0):
    """Simulated rankings as lists, and their true segments."""
    truth = tm.uniform_geometric(items, segments, ratio, seed=seed)
    data = truth.simulate(people, length=length, seed=seed)
    return (data.item.reshape(-1, length) + 1).tolist(), data.columns["segment"].to_numpy()
