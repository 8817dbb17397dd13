"""The paper's two stages as a way to fit, and its clusters as starts for EM."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from tastemix.arrays import Bools, Floats, Ints, owners
from tastemix.data import Data, Rankings
from tastemix.errors import InputError, counted
from tastemix.estimation.driver import Driver
from tastemix.estimation.executors import Executor
from tastemix.learning.options import MOST_SEGMENTS, Options
from tastemix.learning.problem import Problem
from tastemix.likelihoods.base import log_shares
from tastemix.likelihoods.packing import of_draws
from tastemix.messages import Notice
from tastemix.models.parameters import Parameters
from tastemix.neighbors import centrality
from tastemix.neighbors.clustering import components, masses, numbered
from tastemix.neighbors.graph import Thresholds, adjacency
from tastemix.neighbors.samples import merged, one_each, thinned
from tastemix.selection import identifiability, table
from tastemix.selection.table import Selected, only

_GIANT = 0.95  # of the rankings that are in clusters
_SEED_ENTRIES = 20_000
# Among many items, sharing three in ten is telling in any order, even where tastes are too flat
# for the paper's thresholds to give any edges.
_SEED_THRESHOLDS = Thresholds(overlap=0.3, affinity=-1.0)
UNSETTLED = Notice(
    "not-converged",
    "Some weights had not settled when their fit stopped.",
    "A stronger prior may settle them.",
)

Seeds = Callable[[int], Sequence[Parameters]]  # extra starts for a number of segments


class Partition(NamedTuple):
    """A row per ranking. Clusters are numbered from 0, largest first."""

    samples: Rankings
    cluster: Ints
    alone: Bools  # whether the ranking joined no other, not even a copy of itself
    seen: Bools  # whether it was in the graph

    def substantial(self) -> int:
        """The clusters that are more than strays. Larger clusters shed larger fragments."""
        sizes = np.bincount(self.cluster, self.samples.head_count * ~self.alone)
        return int(np.append(sizes >= max(3, np.sqrt(sizes[0]) / 2), False).argmin())

    def part(self, members: Bools) -> float:
        """The weighted fraction of the rankings that these are."""
        weight = self.samples.weight
        return float(np.sort(weight[members]).sum() / np.sort(weight).sum())

    def notes(self) -> list[Notice]:
        """What to know before trusting the clusters."""
        notes, lengths = [], np.diff(self.samples.entry_bounds)
        if not self.seen.all():
            fact = (
                f"The rankings are too many for one graph, so a random {self.seen.sum():,} of the "
                f"{len(self.seen):,} were clustered, and the rest assigned by likelihood."
            )
            notes.append(Notice("graph-sampled", fact, rankings=int(self.seen.sum())))
        if fault := self.fault():
            fact = f"{fault}, so Common Neighbors does not suit this data."
            notes.append(Notice("graph-unsuited", fact, "Use the default method, 'em'."))
        elif self.samples.unranked == "unseen" and np.any(lengths < len(self.samples.items)):
            fact = (
                "Common Neighbors is meant for top lists. People here ranked the items that they "
                "were shown, so the clusters may follow the design and not their tastes."
            )
            notes.append(Notice("graph-of-subsets", fact))
        return notes

    def fault(self) -> str | None:
        """Why the clusters cannot be segments."""
        held = self.cluster < self.substantial()
        if (part := self.part(held & self.seen) / self.part(self.seen)) < 2 / 3:
            return f"The sample graph falls to dust ({1 - part:.0%} of the rankings are strays)"
        if (part := self.part(self.cluster == 0)) > _GIANT * self.part(held):
            return f"The sample graph has one giant cluster ({part:.0%} of the rankings)"
        return None


def select(problem: Problem) -> Selected:
    """Cluster the rankings, then take each segment's share and taste from its cluster."""
    found = partition(_suitable(problem.data, problem.options), problem.options, problem.driver)
    count, notes = _segment_count(problem, found), found.notes()
    label = found.cluster if count > 1 else np.zeros_like(found.cluster)
    parameters, settled = _second_stage(problem, found.samples, label, count)
    if (asked := problem.options.segments) and count not in asked:
        fact = (
            f"The sample graph gives {counted(count, 'segment')}, which is not the number asked "
            "for. Common Neighbors can keep fewer clusters than it finds, but cannot make more."
        )
        notes.append(Notice("other-count", fact, segments=count))
    if strays := int(np.count_nonzero(label >= count)):
        fact = (
            f"Shares and tastes leave out {counted(strays, 'ranking')} outside the "
            f"{count} largest clusters ({found.part(label >= count):.1%})."
        )
        notes.append(Notice("strays", fact, rankings=strays))
    if not settled:
        notes.append(UNSETTLED)
    return only(problem, problem.judge(parameters))._replace(notes=tuple(notes))


def partition(data: Rankings, options: Options, driver: Driver) -> Partition:
    """Algorithm 1's clusters. Where the graph held only a sample, the rest join by likelihood."""
    thresholds = Thresholds.checked(options.overlap, options.affinity)
    found = _clustered(one_each(data), thresholds, options.seed, driver.executor)
    if found.seen.all() or not (count := min(found.substantial(), MOST_SEGMENTS)):
        return found
    problem = Problem.of(found.samples, options, driver)
    parameters, _ = _second_stage(problem, found.samples, found.cluster, count)
    likeliest = problem.judge(parameters).membership.argmax(axis=1)
    label, alone = np.where(found.seen, found.cluster, likeliest), found.alone & found.seen
    return found._replace(cluster=numbered(label, alone, found.samples.weight), alone=alone)


def seeds(problem: Problem) -> Seeds:
    """Starts from the clusters of a small graph, for top-l rankings of a large catalogue.

    With many segments a random start tends to put two tastes in one. Among few items every
    ranking overlaps with every other, so no graph is built.
    """
    data = problem.data
    if not (
        isinstance(data, Rankings)
        and data.unranked == "worse"
        and problem.design.covariates is None
        and table.is_sparse(problem)
        and len(data.item) >= 3 * len(data.tasks)
    ):
        return lambda _: ()

    @cache
    def clusters() -> tuple[Partition, int]:
        samples = one_each(_some_people(problem, data))
        found = _clustered(samples, _SEED_THRESHOLDS, problem.options.seed, problem.driver.executor)
        return found, found.substantial()

    return lambda count: [_rough(clusters()[0], count)] if 1 < count <= clusters()[1] else []


def _suitable(data: Data, options: Options) -> Rankings:
    for wrong, what in (
        (not isinstance(data, Rankings), f"clusters rankings, and this data holds {data.kind}"),
        (options.model != "mixture", f"fits model 'mixture', not {options.model!r}"),
        (getattr(data, "attributes", None) is not None, "compares items, not their attributes"),
        (options.starts is not None, "has no random starts"),
    ):
        if wrong:
            raise InputError(f"Method 'common-neighbors' {what}. Use the default method, 'em'.")
    assert isinstance(data, Rankings)
    return data


def _clustered(
    samples: Rankings, thresholds: Thresholds, seed: int, executor: Executor
) -> Partition:
    nodes, node = merged(samples, samples.head_count)
    if len(nodes.copies) > nodes.most:
        nodes, position = thinned(nodes, nodes.most, np.random.default_rng([seed, 1]))
        node = position[node]
    root, alone = components(adjacency(nodes, thresholds, executor), nodes.copies)
    alone = alone[node] | (node < 0)
    return Partition(samples, numbered(root[node], alone, samples.weight), alone, node >= 0)


def _segment_count(problem: Problem, found: Partition) -> int:
    """`segments=` keeps the largest clusters: as many as it allows, nearest to those found."""
    count = 1 if found.fault() else found.substantial()
    if not (asked := problem.options.segments):
        return min(count, identifiability.limit(problem).segments)
    joined = int(found.cluster[~found.alone].max(initial=0)) + 1
    return min(joined, min(asked, key=lambda k: abs(k - count)))


def _second_stage(
    problem: Problem, samples: Rankings, label: Ints, count: int
) -> tuple[Parameters, bool]:
    """The shares and tastes of the first `count` labels, and whether every fit converged."""
    parts = (problem.on(samples.take(np.flatnonzero(label == k))) for k in range(count))
    tastes, settled = zip(*map(taste, parts), strict=True)
    mass = masses(label, samples.weight)[:count]
    return Parameters.latent_classes(mass / mass.sum(), np.array(tastes)), all(settled)


def taste(problem: Problem) -> tuple[Floats, bool]:
    """The log weights of one segment, by the method of `second_stage`, and whether they settled."""
    if problem.options.second_stage == "rank-centrality":
        return centrality.stationary(
            of_draws(problem.packed.shards), len(problem.data.items), problem.prior
        )
    found = problem.pooled
    return problem.likelihood.coefficients(found.theta[None, :-1])[0], found.converged


def _some_people(problem: Problem, data: Rankings) -> Rankings:
    """A few random sets of answers, each weighing as much as all who gave it."""
    shards, rows = problem.packed
    weight, example = problem.packed.column("weight"), problem.packed.examples()
    chance = _SEED_ENTRIES / sum(shard.size for shard in shards)
    drawn = np.random.default_rng([problem.options.seed, 1]).random(len(weight)) < chance
    people = np.sort(example[drawn]) if drawn.any() else example[:1]
    counted_alike = data.copies or bool((data.weight == 1).all())
    return replace(data.take(people), weight=weight[rows[people]], copies=counted_alike)


def _rough(found: Partition, count: int) -> Parameters:
    """The largest clusters, with tastes in proportion to how often they rank each item."""
    samples, items = found.samples, len(found.samples.items)
    copies, sample = samples.head_count, owners(samples.entry_bounds)
    cell = np.minimum(found.cluster, count)[sample] * items + samples.item
    picks = np.bincount(cell, copies[sample], (count + 1) * items).reshape(-1, items)[:count]
    mass = np.bincount(found.cluster, copies)[:count]
    return Parameters.latent_classes(mass / mass.sum(), log_shares(np.log(picks + 10 / items)))
