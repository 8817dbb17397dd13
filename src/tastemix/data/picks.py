"""The one form to which every kind of answer is reduced: picks from sets, without replacement."""

from typing import NamedTuple

from tastemix.arrays import Bools, Ints


class Picks(NamedTuple):
    """Tasks as *draws*. A draw lists its picks in order, then what was on offer and left.

    A ranking or a choice is one draw, and a best-worst task is two.
    """

    bounds: Ints  # (draws + 1,) into `entry`
    picked: Ints  # (draws,) how many of a draw's entries were picked
    entry: Ints  # positions among the data's entries
    task_bounds: Ints  # (tasks + 1,) into the draws
    worst: Bools  # for each entry, whether its draw picks the worst and not the best
    tied: Ints | None = None  # for each entry, the size of its tie, if there are any ties
    lengths: Ints | None = None  # for each draw of a ranking, its `Rankings.lengths`
