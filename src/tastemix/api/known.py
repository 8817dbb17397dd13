"""Models whose tastes are stated, not learned: for probabilities and simulation."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tastemix.api.results import Fit
from tastemix.fitted import known
from tastemix.learning.options import MOST_SEGMENTS, whole


def from_tastes(
    tastes: known.Tastes,
    shares: ArrayLike | None = None,
    *,
    items: Sequence[Any] | None = None,
    kind: str = "rankings",
    model: str = "mixture",
    alpha: ArrayLike | None = None,
) -> Fit:
    """A model from known weights, for probabilities and simulation.

    Args:
        tastes: A row of weights per segment, or a mapping from item to weight per segment.
        shares: One per segment; equal by default. Segments are then numbered largest first.
        items: The name of each column of weights; 1, 2, 3... by default.
        kind: The data that the model scores and simulates: "rankings", "choices" or "purchases".
        model: "mixture", "shared", "plsa" or "lda".
        alpha: LDA's Dirichlet prior on profiles.

    Returns:
        A fit with no standard errors.

    Raises:
        InputError: A weight or a share is negative, or their numbers do not agree.

    Examples:
        >>> model = tm.from_tastes({"A": 0.4, "B": 0.3, "C": 0.2, "D": 0.1})
        >>> round(model.ranking_probability(["A", {"B", "C"}, "D"]) * 30, 6)
        7.0
    """
    return Fit(known.from_weights(tastes, shares, items, kind, model, alpha))


def geometric(order: Sequence[Any], ratio: float, *, kind: str = "rankings") -> Fit:
    """A taste in which each item weighs `ratio` times the next (the paper's definition 1).

    Args:
        order: The items, best first.
        ratio: A number above 1.
        kind: The data that the model scores and simulates: "rankings", "choices" or "purchases".

    Returns:
        A fit with one segment.

    Examples:
        >>> tm.geometric(["a", "b"], 3).tastes()["weight"].round(2).to_list()
        [0.75, 0.25]
    """
    log_weights = known.geometric(np.arange(len(order))[None], ratio)
    return Fit(known.from_log_weights(log_weights, items=order, kind=kind))


def uniform_geometric(
    items: int,
    segments: int,
    ratio: float,
    *,
    seed: int = 0,
    kind: str = "rankings",
    model: str = "mixture",
    alpha: ArrayLike | None = None,
) -> Fit:
    """Equal shares of geometric tastes, each in a random order (the paper's definition 2).

    Args:
        items: How many. They are numbered from 1.
        segments: How many.
        ratio: How many times each item of a segment's order outweighs the next.
        seed: The same seed gives the same orders.
        kind, model, alpha: As for `from_tastes`.

    Returns:
        A fit with no standard errors.

    Examples:
        >>> tm.uniform_geometric(10, 2, 1.5).simulate(100, length=3).describe()
        '100 rankings of 10 items by 100 people; unranked items are worse'
    """
    segments = whole("segments", segments, 1, MOST_SEGMENTS)
    items = whole("items", items, 2, 100_000_000 // segments)
    rng = np.random.default_rng([whole("seed", seed, 0, 2**63), items])
    log_weights = known.geometric(
        np.array([rng.permutation(items) for _ in range(segments)]), ratio
    )
    return Fit(known.from_log_weights(log_weights, kind=kind, model=model, alpha=alpha))
