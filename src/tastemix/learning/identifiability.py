"""How many segments a design can tell apart, however many people answer it."""

from typing import NamedTuple

import numpy as np

from tastemix.data import Purchases
from tastemix.errors import counted
from tastemix.learning.options import MOST_SEGMENTS
from tastemix.learning.problem import Problem


class Limit(NamedTuple):
    """The most segments, why, and what to collect to go further."""

    segments: int
    reason: str


def limit(problem: Problem) -> Limit:
    """K segments need 2K items where each person gives one ranking (Zhao, Piech and Xia 2016).

    One pick per person gives only the average taste (for pairs: Chierichetti, Kumar and Tomkins
    2018). With m tasks, 2K - 1 <= m (items - 1) extends the first rule and the binomial's.
    """
    data, shards, shared = problem.data, problem.packed.shards, problem.options.model == "shared"
    picks = max(float(shard.evidence.max(initial=0)) for shard in shards)
    tasks = picks if isinstance(data, Purchases) else np.diff(data.task_bounds).max()
    if shared and not isinstance(data, Purchases):
        picks = max(int(np.diff(s.units["observation"]).max() * s.draws.longest) for s in shards)  # type: ignore[attr-defined]
        tasks = 1
    if picks <= 1:
        return Limit(
            1,
            f"one pick per {'task' if shared else 'person'} shows only the average taste. Collect "
            + (
                "longer rankings, or use model 'mixture'"
                if shared
                else "several picks from each person"
            ),
        )
    if problem.design.coding is not None:
        return Limit(MOST_SEGMENTS, "")
    items = len(data.items)
    most = max(int(tasks * (items - 1) + 1) // 2, 1)
    if isinstance(data, Purchases) and problem.options.model != "mixture":
        most = min(most, items)
    return Limit(
        most,
        f"{counted(items, 'item')} can be relied on to separate only {counted(most, 'segment')}. "
        "Offer more items, or collect more answers from each person",
    )
