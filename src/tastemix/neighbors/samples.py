"""Rankings as the paper's samples: the nodes of the sample graph."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tastemix.arrays import Ints, owners, take_groups
from tastemix.data import Labels, Rankings
from tastemix.likelihoods import pack

# The graph takes a bit per pair of nodes, and a step per pair of nodes and pair of their items.
MOST_NODES = 30_000
MOST_ENTRIES = 600_000


class Nodes(NamedTuple):
    """Distinct rankings. Those with several copies come first."""

    bounds: Ints
    item: Ints
    rank: Ints
    copies: Ints

    def take(self, nodes: Ints, copies: Ints) -> "Nodes":
        bounds, entries = take_groups(self.bounds, nodes)
        return Nodes(bounds, self.item[entries], self.rank[entries], copies)

    @property
    def most(self) -> int:
        """How many rankings of this length a graph may have."""
        typical_length = np.sqrt(np.mean(np.diff(self.bounds) ** 2.0))
        return min(MOST_NODES, max(int(MOST_ENTRIES / typical_length), 64))


def one_each(data: Rankings) -> Rankings:
    """Every ranking as a person of its own, which is how the paper sees them."""
    count = len(data.tasks)
    return replace(
        data,
        people=Labels.numbered(count),
        task_bounds=np.arange(count + 1),
        weight=data.weight[owners(data.task_bounds)],
        columns=None,
        attributes=None,
    )


def merged(samples: Rankings, copies: Ints) -> tuple[Nodes, Ints]:
    """The distinct rankings, in an order that the file's has no part in, and each sample's node."""
    samples = samples.without_last_ties()
    row = pack(samples).rows
    total = np.bincount(row, copies).astype(np.int64)
    example = np.empty(len(total), np.int64)
    example[row] = np.arange(len(row))
    # Rankings with the same favourite lie together, so most blocks of the graph are skipped whole.
    order = np.lexsort((samples.item[samples.entry_bounds[example]], total < 2))
    everything = Nodes(samples.entry_bounds, samples.item, samples.rank, copies)
    return everything.take(example[order], total[order]), np.argsort(order)[row]


def thinned(nodes: Nodes, size: int, rng: np.random.Generator) -> tuple[Nodes, Ints]:
    """About `size` random samples, and the position of each node among them or -1."""
    copies = rng.binomial(nodes.copies, size / nodes.copies.sum())
    kept = np.append(np.flatnonzero(copies > 1), np.flatnonzero(copies == 1))
    position = np.full(len(copies), -1)
    position[kept] = np.arange(len(kept))
    return nodes.take(kept, copies[kept]), position
