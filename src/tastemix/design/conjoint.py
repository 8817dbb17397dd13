"""Conjoint designs: each version starts balanced and is improved given the versions before it."""

from math import comb, prod

import numpy as np

from tastemix.arrays import Bools, Floats, Ints
from tastemix.design.balance import evenly
from tastemix.design.exchange import improve
from tastemix.design.information import confounded, indicators, information
from tastemix.design.levels import Levels
from tastemix.errors import InputError, counted, listed
from tastemix.messages import Option

_MOVES = 60  # tried for each cell of a version; see benchmarks/design.py for what they achieve
_LEAST_MOVES = 200_000  # over all versions, so that a design of few versions is searched harder
_RIDGE = 0.01  # a weak prior, which lets a version too short to stand alone have a determinant
_POOL = 50_000  # permitted combinations kept: past this a random sample stands for them all
_BALANCED_STARTS = 10  # tried before balance gives way to having no duplicates


def search(
    levels: Levels,
    banned: Bools,
    shape: tuple[int, int, int],
    overlap: float,
    rng: np.random.Generator,
) -> Ints:
    """Codes (versions, tasks, concepts, attributes), for a `shape` of the first three.

    Version v maximises log det(M_v) + v log det(M_1 + ... + M_v). The weight v makes a change to
    this version count about as much in the second term as in the first.
    """
    versions, tasks, offered = shape
    sizes, starts, count = levels.sizes, levels.starts, len(banned)
    restricted = np.logical_or.reduceat(banned.any(axis=1), starts[:-1])
    pool = _permitted(levels, banned, restricted, rng)
    free = np.flatnonzero(~restricted)
    choices = [len(pool), *(sizes[a] for a in free)]
    distinct = prod(choices)
    if distinct < offered:
        raise InputError(
            f"Only {counted(distinct, 'different concept')} can be made, too few for a task of "
            f"{offered}. Lower ",
            Option("concepts"),
            ".",
        )
    design = np.empty((versions, tasks, offered, len(sizes)), np.int64)
    wanted = tasks * np.array([_shared_pairs(size, offered, overlap) for size in sizes])
    moves = max(_MOVES * design[0].size, _LEAST_MOVES // versions)
    earlier, shown, equal = np.zeros((count, count)), np.zeros(count), np.zeros(count)
    owed = np.zeros(len(sizes))  # pairs come in whole numbers, so the remainder is carried on
    for number, version in enumerate(design, 1):
        codes = version.reshape(-1, len(sizes))
        target = np.round(wanted + owed).astype(np.int64)
        for last in [False] * _BALANCED_STARTS + [True]:
            if last:  # tasks hold nearly every concept: start without duplicates, and balance after
                drawn = [rng.choice(distinct, offered, replace=False) for _ in range(tasks)]
                row, *others = np.array(np.unravel_index(np.concatenate(drawn), choices))
            else:
                row = rng.integers(len(pool), size=len(codes))
                others = [evenly(shown[starts[a] : starts[a + 1]], len(codes), rng) for a in free]
            codes[:, restricted] = pool[row]
            for a, column in zip(free, others, strict=True):
                codes[:, a] = starts[a] + column
            own = information(version, equal) + _RIDGE * np.eye(count)
            inverses = np.linalg.inv(np.stack([own, own + earlier]))
            excess, weights = _matches(version).sum(axis=(0, 1)) - target, np.array([1.0, number])
            draws, loose = rng.random((moves, 3)), restricted | last
            improve(codes, offered, starts, banned, loose, excess, inverses, weights, draws)
            if not _matches(version).all(axis=2).any():
                break
        owed = np.clip(owed + wanted - _matches(version).sum(axis=(0, 1)), -offered, offered)
        earlier += information(version, equal)
        shown += np.bincount(codes.ravel(), minlength=count)
    return design


def _matches(tasks: Ints) -> Bools:
    """(tasks, pairs of concepts, attributes): whether the two have the same level."""
    one, other = np.triu_indices(tasks.shape[1], 1)
    same: Bools = tasks[:, one] == tasks[:, other]
    return same


def _shared_pairs(size: int, offered: int, overlap: float) -> float:
    """The pairs in a task that share a level: from the fewest possible to as many as by chance."""
    each, extra = divmod(offered, size)
    fewest = extra * comb(each + 1, 2) + (size - extra) * comb(each, 2)
    return fewest + overlap * (comb(offered, 2) / size - fewest)


def overlap_of(tasks: Ints, sizes: list[int]) -> float:
    """The overlap that a design has, as a mean over its attributes."""
    least, chance = (
        np.array([_shared_pairs(size, tasks.shape[1], end) for size in sizes]) for end in (0, 1)
    )
    return float(np.mean((_matches(tasks).sum(axis=1).mean(axis=0) - least) / (chance - least)))


def _permitted(levels: Levels, banned: Bools, restricted: Bools, rng: np.random.Generator) -> Ints:
    """Combinations of the restricted attributes that break no prohibition."""
    pool, starts = np.empty((1, 0), np.int64), levels.starts
    for a in np.flatnonzero(restricted):
        fits = np.ones((len(pool), levels.sizes[a]), bool)
        for column in pool.T:
            fits &= ~banned[column, starts[a] : starts[a + 1]]
        row, level = np.nonzero(fits)
        kept = rng.permutation(len(row))[:_POOL]
        pool = np.column_stack([pool[row[kept]], starts[a] + level[kept]])
    if restricted.any():
        _check_estimable(levels, pool, restricted)
    return pool


def _check_estimable(levels: Levels, pool: Ints, restricted: Bools) -> None:
    remedy = (" Remove some of ", Option("prohibited"), ", or merge those attributes into one.")
    if not len(pool):
        names = listed(name for name, r in zip(levels.labels, restricted, strict=True) if r)
        raise InputError(f"The prohibitions leave no combination of {names}.", *remedy)
    x = indicators(pool, levels.starts[-1])
    mean, involved = x.mean(axis=0), np.repeat(restricted, levels.sizes)
    if len(never := np.flatnonzero(involved & (mean == 0))):
        raise InputError(f"The prohibitions leave no concept with {levels.named(never)}.", *remedy)
    covariance: Floats = (x.T @ x).toarray() / len(pool) - np.outer(mean, mean)
    if len(tied := confounded(covariance + np.diag(~involved), levels.sizes)):
        raise InputError(
            f"The prohibitions confound {levels.named(tied)}: no answers could tell their effects "
            "apart.",
            *remedy,
        )
