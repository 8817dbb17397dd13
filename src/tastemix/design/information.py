"""Fisher information of a design under the multinomial logit, and the D-error that follows.

A design is an array of `codes` (..., alternatives, attributes). Each code is a position in the
list of all levels, attribute by attribute. MaxDiff has one attribute, whose levels are its items.
"""

from collections.abc import Sequence

import numpy as np
from scipy import linalg, sparse, special

from tastemix.arrays import Floats, Ints

_SINGULAR = 1e-10  # a ratio of eigenvalues below this is rounding error


def indicators(codes: Ints, levels: int) -> sparse.csr_array:
    """A row for each alternative, with a 1 under each of its levels."""
    bounds = np.arange(0, codes.size + 1, codes.shape[-1])
    return sparse.csr_array((np.ones(codes.size), codes.ravel(), bounds), (len(bounds) - 1, levels))


def information(
    codes: Ints,
    utilities: Floats,
    copies: Floats | float = 1.0,
    *,
    worst: bool = False,
    none: float = 0.0,
) -> Floats:
    """The sum over tasks of X'(diag(p) - pp')X, with a row and a column for each level.

    Args:
        codes: (tasks, alternatives, attributes).
        utilities: (levels,), which give the choice probabilities p.
        copies: How many people answer each task.
        worst: Whether a worst is then picked from the rest, in proportion to exp(-utility).
        none: The share of answers that are "none". Its constant is estimated too, and the
            information that this costs is taken off (a Schur complement).
    """
    utility = utilities[codes].sum(axis=2)
    tasks, offered = utility.shape
    copies = np.broadcast_to(copies, tasks)[:, None]
    best = special.softmax(utility, axis=1)
    buying = _buying(utility, none) if none else np.ones((tasks, 1))
    blocks = _covariance(best * buying)
    for picked in range(offered if worst else 0):
        rest = special.softmax(np.where(np.arange(offered) == picked, -np.inf, -utility), axis=1)
        blocks += best[:, picked, None, None] * _covariance(rest)
    diagonal = (blocks * copies[:, :, None], np.arange(tasks), np.arange(tasks + 1))
    x = indicators(codes, len(utilities))
    matrix: Floats = (x.T @ (sparse.bsr_array(diagonal).tocsr() @ x)).toarray()
    if none:
        variance = copies * buying * (1 - buying)
        shared = x.T @ (best * variance).ravel()
        matrix -= np.outer(shared, shared) / variance.sum()
    return matrix


def _covariance(p: Floats) -> Floats:
    """diag(p) - pp' for each task."""
    return p[:, :, None] * (np.eye(p.shape[1]) - p[:, None, :])


def _buying(utility: Floats, none: float) -> Floats:
    """Each task's chance of a purchase, at the constant that gives "none" its share overall."""
    from scipy.optimize import brentq

    appeal = special.logsumexp(utility, axis=1, keepdims=True)
    reach = np.abs(appeal).max() + abs(special.logit(none)) + 1
    constant = brentq(lambda c: special.expit(c - appeal).mean() - none, -reach, reach)
    chance: Floats = special.expit(appeal - constant)
    return chance


def effects_coding(sizes: Sequence[int]) -> Floats:
    """(levels, parameters): an attribute's last utility is minus the sum of its others."""
    blocks = [np.vstack([np.eye(size - 1), -np.ones(size - 1)]) for size in sizes]
    coding: Floats = linalg.block_diag(*blocks)
    return coding


def d_error(matrix: Floats, sizes: Sequence[int]) -> float:
    """det(information)^(-1 / parameters) in effects coding, or infinity if it is singular."""
    coding = effects_coding(sizes)
    values = np.linalg.eigvalsh(coding.T @ matrix @ coding)
    if values[0] <= _SINGULAR * values[-1]:
        return np.inf
    return float(np.exp(-np.log(values).mean()))


def confounded(matrix: Floats, sizes: Sequence[int]) -> Ints:
    """The levels whose utilities can move together and change no choice probability."""
    coding = effects_coding(sizes)
    values, vectors = np.linalg.eigh(coding.T @ matrix @ coding)
    unseen = coding @ vectors[:, values <= _SINGULAR * max(values[-1], 1)]
    # Only differences within an attribute matter, so its largest bloc of levels stands still.
    # Uneven weights fold all the unseen directions into one, in which none cancels another.
    blocs = np.round(unseen @ np.sqrt(np.arange(2, unseen.shape[1] + 2)), 7)
    moving = []
    for part in np.split(blocs, np.cumsum(sizes)[:-1]):
        distinct, counts = np.unique(part, return_counts=True)
        moving.append(part != distinct[counts.argmax()])
    return np.flatnonzero(np.concatenate(moving))
