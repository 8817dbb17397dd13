"""How many segments a design can tell apart, however many people answer it."""

from typing import NamedTuple

import numpy as np

from tastemix.arrays import Floats, Ints, group_sums
from tastemix.data import Purchases
from tastemix.errors import counted
from tastemix.learning.options import MOST_SEGMENTS
from tastemix.learning.problem import Problem
from tastemix.likelihoods.packing import DrawShard, of_draws

_ONE_PICK = (
    "one pick or one pair per person shows little more than the average taste. Collect longer "
    "rankings, or several picks from each person"
)
_ONE_PICK_A_TASK = (
    "one pick per task shows little more than the average taste when tasks are treated as "
    "strangers. Collect longer rankings, or use model 'mixture'"
)
_FEW_PURCHASES = (
    "one or two purchases per person cannot separate tastes. Collect three or more from each "
    "person, with an id that links them"
)


class Limit(NamedTuple):
    """The most segments, why, and what to collect to go further."""

    segments: int
    reason: str


def limit(problem: Problem) -> Limit:
    """K segments need 2K items where each person gives one ranking (Zhao, Piech and Xia 2016).

    One pick per person gives only the average taste (for pairs: Chierichetti, Kumar and Tomkins
    2018). Two purchases add a covariance, which leaves even two segments one equation short.
    With m tasks, 2K - 1 <= m (items - 1) extends the first rule and the binomial's.
    """
    data, (shards, rows) = problem.data, problem.packed
    picks = _usual_most(problem.packed.column("evidence")[rows], data.weight)
    if isinstance(data, Purchases):
        if picks < 3:
            return Limit(1, _FEW_PURCHASES)
        tasks = picks
    elif problem.model_class.unit == "observation" and not problem.model_class.blends:
        if not any(map(_has_long_task, of_draws(shards))):
            return Limit(1, _ONE_PICK_A_TASK)
        tasks = 1
    else:
        tasks = _usual_most(np.diff(data.task_bounds), data.weight)
    if picks <= 1:
        return Limit(1, _ONE_PICK)
    if not problem.design.utility.by_item:
        return Limit(MOST_SEGMENTS, f"a fit takes at most {MOST_SEGMENTS:,} segments")
    items = len(data.items)
    most = max(int(tasks * (items - 1) + 1) // 2, 1)
    if isinstance(data, Purchases) and problem.model_class.unit == "observation":
        most = min(most, items)
    more = "Offer two items for each segment" if tasks == 1 else "Offer more items"
    return Limit(
        most,
        f"{counted(items, 'item')} can be relied on to separate only {counted(most, 'segment')}. "
        f"{more}, or collect more answers from each person",
    )


def _usual_most(amounts: Floats | Ints, weight: Floats) -> int:
    """The most that 30 people reach, or one in 20: a stray long answer does not mend a design."""
    reach = np.bincount(amounts.astype(np.int64).clip(max=10 * MOST_SEGMENTS), weight)
    at_least = np.cumsum(reach[:0:-1])
    return int(np.count_nonzero(at_least >= min(30, reach[1:].sum() / 20)))


def _has_long_task(shard: DrawShard) -> bool:
    return bool((group_sums(shard.units["observation"], shard.draws.picks) > 1).any())
