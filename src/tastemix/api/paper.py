"""The paper's definitions, algorithm and first theorem, and what its method adds to a fit."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import polars as pl

from tastemix.api import inputs
from tastemix.api.inputs import Readable
from tastemix.arrays import Ints, owners
from tastemix.data import Choices, Data, Rankings
from tastemix.data.choices import WORST
from tastemix.errors import InputError, notify
from tastemix.estimation.driver import Driver
from tastemix.estimation.executors import Threads
from tastemix.learning import comparability
from tastemix.learning.options import Options, whole
from tastemix.learning.problem import Problem
from tastemix.likelihoods.packing import of_draws
from tastemix.messages import Notice
from tastemix.neighbors import graph, matrices
from tastemix.neighbors.lower_bound import parity_orders
from tastemix.neighbors.samples import Nodes, one_each
from tastemix.readers import read_rankings
from tastemix.selection import neighbors

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from tastemix.api.results import Fit

_METHOD = "common-neighbors"
Orders = list[list[int]]


def partition(fit: Fit, data: Readable | None = None) -> pl.DataFrame:
    """The raw clusters of a fit by Common Neighbors, strays and all.

    Args:
        data: Rankings to cluster afresh. By default the fit's own. A model file holds no person's
            id, so a loaded model needs them.

    Returns:
        person, task, cluster, and for the fit's own rankings the segment that the cluster became,
        or null.

    Raises:
        InputError: The fit was made by another method.

    Examples:
        >>> lists = tm.read_rankings([[1, 2, 3]] * 5 + [[4, 5, 6]] * 4, unranked="worse")
        >>> tm.fit(lists, method="common-neighbors").partition()["segment"].to_list()
        [1, 1, 1, 1, 1, 2, 2, 2, 2]
    """
    if fit.estimate.settings.get("method") != _METHOD:
        raise InputError(
            f"Only a fit with method={_METHOD!r} has a partition. Use fit.assign(data) for "
            "people's segments, or tm.common_neighbors(data) for the paper's clusters."
        )
    if data is None or data is fit.training:
        return _own_partition(fit)
    return _clusters(_rankings(inputs.read(fit, data)), _paper_options(fit))[0]


def _own_partition(fit: Fit) -> pl.DataFrame:
    if fit.training is None:
        raise InputError("A model file holds no person's id. Call fit.partition(data).")
    table, _ = _clusters(_rankings(fit.training), _paper_options(fit))
    count, cluster = fit.estimate.segments, pl.col("cluster")
    segment = pl.when(cluster <= count).then(cluster) if count > 1 else pl.lit(1, pl.Int64)
    return table.with_columns(segment=segment)


def _paper_options(fit: Fit) -> Options:
    return Options(**fit.estimate.settings)


def overlap(first: Sequence[Any], second: Sequence[Any]) -> float:
    """The items that two rankings share, as a fraction of the longer one.

    Args:
        first, second: Lists of items, best first, with a set for a tie.

    Returns:
        A number from 0 to 1.

    Examples:
        >>> tm.overlap(["a", "b", "c", "d"], ["b", "a", "e"])
        0.5
    """
    return _compare(first, second)[0]


def affinity(first: Sequence[Any], second: Sequence[Any]) -> float:
    """Kendall's tau on the items that two rankings share.

    It is (concordant pairs - discordant pairs) / pairs. A pair tied in either ranking counts as 0.

    Args:
        first, second: Lists of items, best first, with a set for a tie.

    Returns:
        A number from -1 to 1. With fewer than two shared items it is 0.

    Examples:
        >>> tm.affinity(["a", "b", "c"], ["c", "d", "a"])
        -1.0
    """
    return _compare(first, second)[1]


def sample_graph(rankings: Readable, *, overlap: float = 0.5, affinity: float = 0.5) -> csr_array:
    """The sample graph W of Ammar, Oh, Shah and Voloch (2014), which joins rankings that are alike.

    Args:
        rankings: From `read_rankings`, or a list of lists, best first with a set for a tie.
        overlap: The least part of their items that neighbours share.
        affinity: The least Kendall's tau between neighbours.

    Returns:
        A SciPy sparse array of booleans, with a row and a column per ranking, and no loops.

    Raises:
        InputError: A threshold is out of range, or the graph is too large to hold.

    Examples:
        >>> tm.sample_graph([[1, 2, 3], [1, 2, 4], [3, 2, 1]]).toarray().astype(int).tolist()
        [[0, 1, 0], [1, 0, 0], [0, 0, 0]]
    """
    thresholds = graph.Thresholds.checked(overlap, affinity)
    with Threads() as threads:
        return matrices.sample_graph(one_each(_rankings(rankings)), thresholds, threads)


def common_neighbors(
    rankings: Readable, *, overlap: float = 0.5, affinity: float = 0.5, seed: int = 0
) -> pl.DataFrame:
    """Cluster rankings by Common Neighbors (Ammar, Oh, Shah and Voloch 2014, algorithm 1).

    Args:
        rankings: From `read_rankings`, a list of lists, or a graph as `sample_graph` gives.
        overlap: The least part of their items that neighbours share.
        affinity: The least Kendall's tau between neighbours.
        seed: Picks the sample to cluster, where the rankings are too many for one graph.

    Returns:
        person, task, cluster. Clusters are numbered from 1, largest first.

    Raises:
        InputError: The data holds no rankings, or a threshold is out of range.

    Examples:
        >>> tm.common_neighbors([[1, 2, 3]] * 5 + [[4, 5, 6]] * 4)["cluster"].to_list()
        [1, 1, 1, 1, 1, 2, 2, 2, 2]
    """
    if matrices.is_graph(rankings):
        cluster = matrices.clusters(rankings)
        return _table(pl.int_range(len(cluster), eager=True), np.ones_like(cluster), cluster)
    data = _rankings(rankings)
    given = {"overlap": overlap, "affinity": affinity, "seed": seed}
    table, notes = _clusters(data, Options.checked(data, method=_METHOD, **given))
    for note in notes:
        notify(note)
    return table


def rank_centrality(
    data: Readable,
    *,
    unranked: Literal["worse", "unseen"] | None = None,
    prior: float | None = None,
) -> pl.DataFrame:
    """One taste by Rank Centrality (Negahban, Oh and Shah 2012).

    An item's weight is the time that a random walk from losers to winners spends at it.

    Args:
        data: Rankings or choices, such as pairs, or a list of lists, best first.
        unranked: For a list, whether the items that a ranking leaves out are worse or unseen.
        prior: Imaginary wins and losses of each item against an average one.

    Returns:
        item, weight. The weights sum to 1.

    Raises:
        InputError: The data has attributes or worst picks, or with `prior=0` no finite weights.

    Examples:
        >>> games = [["a", "b"]] * 3 + [["b", "a"]]
        >>> tm.rank_centrality(games, prior=0)["weight"].round(2).to_list()
        [0.75, 0.25]
    """
    if not isinstance(data, Data):
        data = read_rankings(data, unranked=unranked)
    elif unranked is not None:
        raise InputError("unranked was settled when this data was read. Leave it out.")
    plain = isinstance(data, Rankings) or (isinstance(data, Choices) and WORST not in data.pick)
    if not plain or data.attributes is not None:
        raise InputError(
            "Rank Centrality takes rankings or choices of items, with no attributes and no worst "
            "picks. Use tm.fit(data, segments=1)."
        )
    options = Options.checked(data, method=_METHOD, second_stage="rank-centrality", prior=prior)
    problem = Problem.of(data, options, Driver(Threads(1)))
    notes = comparability.check(of_draws(problem.packed.shards), data.items, problem.prior)
    log_weights, settled = neighbors.taste(problem)
    for note in notes if settled else [*notes, neighbors.UNSETTLED]:
        notify(note)
    return pl.DataFrame({"item": data.items.values, "weight": np.exp(log_weights)})


def indistinguishable_pair(i: int) -> tuple[Orders, Orders]:
    """Two mixtures that rank every subset of 2i + 1 items alike, but not of 2i + 2.

    They show theorem 1 of Ammar, Oh, Shah and Voloch (2014). An order here is a "limiting" taste,
    whose weights fall so steeply that it is always followed.

    Args:
        i: From 0 to 11.

    Returns:
        Two lists, each of 2^i equally likely orders of the items 1 to 2^(i+1), best first.

    Examples:
        >>> tm.indistinguishable_pair(0)
        ([[1, 2]], [[2, 1]])
    """
    even, odd = parity_orders(whole("i", i, 0, 11))
    return even.tolist(), odd.tolist()


def _rankings(data: Readable) -> Rankings:
    """The graph never looks at unranked items, so a list needs no word on them."""
    if isinstance(data, Data) and not isinstance(data, Rankings):
        raise InputError(f"The sample graph joins rankings, and this data holds {data.kind}.")
    return data if isinstance(data, Rankings) else read_rankings(data, unranked="worse")


def _compare(first: Sequence[Any], second: Sequence[Any]) -> tuple[float, float]:
    pair = read_rankings([first, second], unranked="unseen")
    if len(pair.tasks) < 2:
        return 0.0, 0.0
    return graph.compare(Nodes(pair.entry_bounds, pair.item, pair.rank, np.ones(2, np.int64)))


def _clusters(data: Rankings, options: Options) -> tuple[pl.DataFrame, list[Notice]]:
    with Threads() as threads:
        found = neighbors.partition(data, options, Driver(threads))
    return _table(
        data.people.take(owners(data.task_bounds)), data.tasks, found.cluster
    ), found.notes()


def _table(person: pl.Series, task: pl.Series | Ints, cluster: Ints) -> pl.DataFrame:
    return pl.DataFrame({"person": person, "task": task, "cluster": cluster + 1})
