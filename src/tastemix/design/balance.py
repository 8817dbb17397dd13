"""Searches that even out counts: of items, of pairs in a set, and of items in a position.

A count n costs n^2 + debt x n. With the total fixed, the squares are least when the counts are
equal. The debt is small, and breaks ties in favour of what earlier versions showed least. The
search is simulated annealing: a move is kept if it costs less than its random `slack`.
"""

import numpy as np

from tastemix._kernels.jit import inline, kernel
from tastemix.arrays import Floats, Ints

# Each aim outweighs any change that one move can make to the next: prohibitions, items, pairs.
PROHIBITED, ITEM = 1e8, 1e4


def evenly(shown: Floats, places: int, rng: np.random.Generator) -> Ints:
    """Fill places with each level equally often. Those least `shown` so far take the remainder."""
    order = np.lexsort((rng.random(len(shown)), shown))
    return rng.permutation(np.resize(order, places))


@kernel
def balance_pairs(
    sets: Ints,
    pairs: Floats,
    debts: Floats,
    items: Floats,
    replacements: float,
    draws: Floats,
    slack: Floats,
) -> None:
    """Swap items between sets, or replace one where prohibitions rule out equal counts.

    Args:
        sets: (tasks, offered), changed in place, as are the counts.
        pairs: (items, items) how often two share a set. Symmetric; the diagonal is never read.
        debts: (items, items) symmetric, and PROHIBITED for such pairs and on the diagonal.
        items: (items,) how often each is shown, plus half its debt.
        replacements: The share of moves that change the items' counts.
        draws: (moves, 3) uniform numbers.
        slack: (moves,).
    """
    offered = sets.shape[1]
    for move in range(len(draws)):
        task, place = divmod(int(draws[move, 0] * sets.size), offered)
        other, other_place = divmod(int(draws[move, 1] * sets.size), offered)
        replacing = draws[move, 2] < replacements
        old = sets[task, place]
        new = int(draws[move, 1] * len(items)) if replacing else sets[other, other_place]
        if old == new or (task == other and not replacing):
            continue
        cost = _put(sets, pairs, debts, task, place, new)
        if replacing:
            cost += ITEM * 2 * (items[new] - items[old] + 1)
        else:
            cost += _put(sets, pairs, debts, other, other_place, old)
        if cost >= slack[move]:
            if not replacing:
                _put(sets, pairs, debts, other, other_place, new)
            _put(sets, pairs, debts, task, place, old)
        elif replacing:
            items[new] += 1
            items[old] -= 1


@inline
def _put(sets: Ints, pairs: Floats, debts: Floats, task: int, place: int, new: int) -> float:
    """Put an item in a set, and return the change in the cost of pairs."""
    old, cost = sets[task, place], 0.0
    for position in range(sets.shape[1]):
        if position != place:
            mate = sets[task, position]
            cost += debts[new, mate] - debts[old, mate]
            if mate != old:
                cost -= 2 * pairs[old, mate] - 1
                pairs[old, mate] = pairs[mate, old] = pairs[old, mate] - 1
            if mate != new:
                cost += 2 * pairs[new, mate] + 1
                pairs[new, mate] = pairs[mate, new] = pairs[new, mate] + 1
    sets[task, place] = new
    return cost


@kernel
def balance_positions(sets: Ints, counts: Floats, draws: Floats, slack: Floats) -> None:
    """Reorder each set. `counts` (items, offered) is the times in a position plus half the debt."""
    offered = sets.shape[1]
    for move in range(len(draws)):
        task, here = divmod(int(draws[move, 0] * sets.size), offered)
        there = (here + 1 + int(draws[move, 1] * (offered - 1))) % offered
        one, other = sets[task, here], sets[task, there]
        gained = counts[one, there] + counts[other, here]
        if 2 * (gained - counts[one, here] - counts[other, there] + 2) < slack[move]:
            sets[task, here], sets[task, there] = other, one
            counts[one, here] -= 1
            counts[other, there] -= 1
            counts[one, there] += 1
            counts[other, here] += 1
