"""MaxDiff designs: each version is as near to a balanced incomplete block design as is found."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from tastemix.arrays import Bools, Floats, Ints
from tastemix.design.balance import PROHIBITED, balance_pairs, balance_positions, evenly
from tastemix.design.levels import Levels
from tastemix.errors import InputError, counted
from tastemix.messages import Option

_MOVES = 400  # tried for each place in a version; see benchmarks/design.py for what they achieve
_LEAST_MOVES = 1_000_000  # over all versions, so that a design of few versions is searched harder
_HOT, _COLD = 0.6, 0.02  # temperatures, beside a cost of 2 for the least step away from balance
_DEBT = 0.4  # the most that earlier versions add to a count's cost: well under that step
_ATTEMPTS = [0.0] * 3 + [0.1] * 10  # shares of replacements: none, until equal counts have failed


def search(
    items: Levels,
    banned: Bools,
    shape: tuple[int, int, int],
    connected: bool,
    rng: np.random.Generator,
) -> Ints:
    """Item codes of a `shape` (versions, tasks, offered). If `connected`, each version is."""
    versions, tasks, offered = shape
    count, apart = len(banned), banned | np.eye(len(banned), dtype=bool)
    _check_possible(items, apart, offered)
    design = np.empty(shape, np.int64)
    moves = max(_MOVES * tasks * offered, _LEAST_MOVES // versions)
    temperature = np.geomspace(_HOT, _COLD, moves)
    met, placed = np.zeros((count, count)), np.zeros((count, offered))
    for sets in design:
        shown = placed.sum(axis=1)
        debts = np.where(apart, PROHIBITED, _debts(np.where(apart, met[~apart].mean(), met)))
        for replacements in _ATTEMPTS:
            sets[:] = evenly(shown, sets.size, rng).reshape(sets.shape)
            counts = np.bincount(sets.ravel(), minlength=count) + _debts(shown) / 2
            draws, slack = rng.random((moves, 3)), temperature * rng.standard_exponential(moves)
            balance_pairs(sets, pair_counts(sets, count), debts, counts, replacements, draws, slack)
            clashes = (pair_counts(sets, count) > 0) & apart
            if not clashes.any() and (not connected or _connect(sets, apart, rng)):
                break
        else:
            stuck = np.flatnonzero(clashes.any(axis=1)) if clashes.any() else _cut_off(sets, count)
            raise InputError(
                f"Found no {counted(tasks, 'task')} of {offered} that keep the prohibitions and "
                f"link {items.named(stuck)} to the other items. Remove some of ",
                *(Option("prohibited"), ", lower ", Option("offered"), " or raise "),
                *(Option("tasks"), "."),
            )
        counts = position_counts(sets, count) + _debts(placed - placed.mean(axis=1)[:, None]) / 2
        balance_positions(sets, counts, draws[::2].copy(), slack[::2].copy())
        met += pair_counts(sets, count)
        placed += position_counts(sets, count)
    return design


def pair_counts(sets: Ints, items: int) -> Floats:
    """(items, items): how often two share a set. The diagonal counts an item repeated in one."""
    one, other = np.nonzero(~np.eye(sets.shape[1], dtype=bool))
    cells = (sets[:, one] * items + sets[:, other]).ravel()
    return np.bincount(cells, minlength=items**2).reshape(items, items).astype(float)


def position_counts(sets: Ints, items: int) -> Floats:
    """(items, offered): how often each is in each position."""
    return np.column_stack([np.bincount(c, minlength=items) for c in sets.T]).astype(float)


def _debts(counts: Floats) -> Floats:
    ahead = counts - counts.mean()
    scaled: Floats = _DEBT * ahead / max(np.abs(ahead).max(), 1)
    return scaled


def _groups(sets: Ints, items: int) -> Ints:
    """Each item's group, from 0. Items are in one group if a chain of sets links them."""
    links = (np.ones(sets.size), (sets.ravel(), sets[:, 0].repeat(sets.shape[1])))
    group: Ints = connected_components(sparse.csr_array(links, (items, items)), directed=False)[1]
    return group


def _cut_off(sets: Ints, items: int) -> Ints:
    """The items outside the largest group."""
    group = _groups(sets, items)
    return np.flatnonzero(group != np.bincount(group).argmax())


def _connect(sets: Ints, apart: Bools, rng: np.random.Generator) -> bool:
    """Swap items between groups until there is one group. Every new pair is a first meeting."""
    group, cells, offered = _groups(sets, len(apart)), sets.reshape(-1), sets.shape[1]
    for _ in range(20 * sets.size):
        one = rng.integers(sets.size)
        if not len(elsewhere := np.flatnonzero(group[cells] != group[cells[one]])):
            break
        swap = np.array([one, rng.choice(elsewhere)])
        cells[swap] = cells[swap[::-1]]
        after = _groups(sets, len(apart))
        clash = pair_counts(sets[swap // offered], len(apart))[apart].any()
        if clash or after.max() > group.max():
            cells[swap] = cells[swap[::-1]]
        else:
            group = after
    return not group.any()


def _check_possible(items: Levels, apart: Bools, offered: int) -> None:
    remedy = (" Remove some of ", Option("prohibited"), ".")
    # A pair can share a set only if enough other items may join both, which rules out more pairs.
    allowed = ~apart
    while (hopeless := allowed & (allowed @ allowed.astype(float) < offered - 2)).any():
        allowed &= ~hopeless
    if len(alone := np.flatnonzero(~allowed.any(axis=1))):
        raise InputError(
            f"The prohibitions leave no set of {offered} with {items.named(alone)}.", *remedy
        )
    if len(cut := _cut_off(np.argwhere(allowed), len(apart))):
        raise InputError(
            f"The prohibitions keep {items.named(cut)} from all the other items, so no answers "
            "could put them on one scale.",
            *remedy,
        )
