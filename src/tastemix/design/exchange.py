"""The search for one version of a conjoint: swaps and exchanges of levels that lower the D-error.

With equal utilities, a task of J concepts has information sum_j (x_j - mean)(x_j - mean)' / J.
Each move below changes the total M by dw' + wd', where d is the new level's indicator minus the
old one's. With A the inverse of M, the determinant is then multiplied by

    (1 + d'Aw)^2 - (d'Ad)(w'Aw),

and Woodbury's identity updates A, so that no move needs a factorisation.
"""

import numpy as np

from tastemix._kernels.jit import inline, step, summing_kernel
from tastemix.arrays import Bools, Floats, Ints

# Penalties, in units of log determinant. A move gains well under 1 unless the design is nearly
# singular, so the overlap gives way only to being estimable, and duplicates give way to nothing.
OVERLAP, DUPLICATE = 1.0, 1e4
# Times the sum of (count / mean count - 1)^2. It is mild, as under prohibitions equal counts can
# confound effects: if A=1 never meets B=1 and each has two levels, they leave only two concepts.
IMBALANCE = 1.0
LEAST_GAIN = 1e-7  # above rounding error
EXCHANGES = 0.3  # the share of moves that are exchanges, for attributes that take them


@summing_kernel
def improve(
    codes: Ints,
    offered: int,
    starts: Ints,
    banned: Bools,
    restricted: Bools,
    excess: Ints,
    inverses: Floats,
    weights: Floats,
    draws: Floats,
    scratch: Floats,
) -> None:
    """Try a move for each row of `draws`, and keep those that raise the penalised criterion.

    A swap trades one attribute's levels between two concepts, which keeps the level counts. An
    exchange gives one concept another level.

    Args:
        codes: (tasks x offered, attributes), changed in place. No concept is prohibited.
        offered: The concepts in a task.
        starts: (attributes + 1,) each attribute's first code.
        banned: (levels, levels) the prohibited pairs.
        restricted: (attributes,) those that cannot be kept balanced, which take exchanges too.
        excess: (attributes,) pairs of concepts that share a level, less the number wanted.
        inverses: (matrices, levels, levels) of each information matrix in the criterion.
        weights: (matrices,) the weight of each log determinant.
        draws: (moves, 3) uniform numbers.
        scratch: (1 + 2 x matrices, levels).
    """
    rows, attributes = codes.shape
    w = scratch[0]
    for move in range(len(draws)):
        a, one = move % attributes, int(draws[move, 0] * rows)
        if restricted[a] and draws[move, 2] < EXCHANGES:
            other, new = -1, starts[a] + int(draws[move, 1] * (starts[a + 1] - starts[a]))
        else:
            other = int(draws[move, 1] * rows)
            new = codes[other, a]
        old = codes[one, a]
        if old == new or _prohibited(codes, banned, one, new):
            continue
        if other >= 0 and _prohibited(codes, banned, other, old):
            continue
        shared, twins = _repeats(codes, offered, one, other, a)
        _place(codes, one, other, a, new, old)
        shared_after, twins_after = _repeats(codes, offered, one, other, a)
        _place(codes, one, other, a, old, new)
        change = shared_after - shared
        before, after = excess[a], excess[a] + change
        if restricted[a]:  # prohibitions can make more overlap the efficient thing
            before, after = min(before, 0), min(after, 0)
        gain = OVERLAP * (abs(before) - abs(after))
        gain += DUPLICATE * (twins - twins_after)
        if other < 0:
            ahead = 1
            for row in range(rows):
                ahead += int(codes[row, a] == new) - int(codes[row, a] == old)
            gain -= IMBALANCE * 2 * ahead * ((starts[a + 1] - starts[a]) / rows) ** 2
        _direction(codes, offered, one, other, old, new, w)
        bound = gain  # w'Aw is the dear term, and can only lower the gain
        for m in range(len(weights)):
            dw = 0.0
            for i in range(len(w)):
                dw += (inverses[m, new, i] - inverses[m, old, i]) * w[i]
            bound += weights[m] * 2 * (abs(1 + dw) - 1)
        if bound <= LEAST_GAIN:
            continue
        for m in range(len(weights)):
            ad, aw = scratch[1 + 2 * m], scratch[2 + 2 * m]
            _multiply(inverses[m], old, new, w, ad, aw)
            dd, dw, ww = _forms(old, new, w, ad, aw)
            gain += weights[m] * np.log(max((1 + dw) ** 2 - dd * ww, 1e-300))
        if gain > LEAST_GAIN:
            _place(codes, one, other, a, new, old)
            excess[a] += change
            for m in range(len(weights)):
                _update(inverses[m], old, new, w, scratch[1 + 2 * m], scratch[2 + 2 * m])


@inline
def _place(codes: Ints, one: int, other: int, a: int, level: int, other_level: int) -> None:
    codes[one, a] = level
    if other >= 0:
        codes[other, a] = other_level


@inline
def _prohibited(codes: Ints, banned: Bools, row: int, level: int) -> bool:
    found = False
    for a in range(codes.shape[1]):
        found |= banned[level, codes[row, a]]
    return found


@step
def _repeats(codes: Ints, offered: int, one: int, other: int, a: int) -> tuple[int, int]:
    """How many rivals of the two concepts share their level of `a`, and how many are identical."""
    shared = twins = 0
    for row in (one, other):
        first = row // offered * offered
        for rival in range(first, first + offered if row >= 0 else first):
            if rival != row and codes[rival, a] == codes[row, a]:
                same = True
                for b in range(codes.shape[1]):
                    same &= codes[rival, b] == codes[row, b]
                shared, twins = shared + 1, twins + same
    return shared, twins


@inline
def _direction(
    codes: Ints, offered: int, one: int, other: int, old: int, new: int, w: Floats
) -> None:
    """w = (u + (1 - 1/J) d/2) / J for an exchange, where u is the concept less its task's mean.

    A swap is two exchanges, with d and -d. Within one task the mean stays put, and 1/J drops out.
    """
    for i in range(len(w)):
        w[i] = 0.0
    part = 1 / offered
    half = part / 2 if other // offered == one // offered else part * (1 - part) / 2
    for row, sign in ((one, part), (other, -part)):
        if row >= 0:
            first = row // offered * offered
            for a in range(codes.shape[1]):
                w[codes[row, a]] += sign
                for rival in range(first, first + offered):
                    w[codes[rival, a]] -= sign * part
            w[new] += half
            w[old] -= half


@inline
def _multiply(inverse: Floats, old: int, new: int, w: Floats, ad: Floats, aw: Floats) -> None:
    """Fill in Ad and Aw."""
    for i in range(len(w)):
        ad[i], aw[i] = inverse[new, i] - inverse[old, i], 0.0
    for j in range(len(w)):
        weight = w[j]
        if weight != 0:
            for i in range(len(w)):
                aw[i] += weight * inverse[j, i]


@inline
def _forms(old: int, new: int, w: Floats, ad: Floats, aw: Floats) -> tuple[float, float, float]:
    """d'Ad, d'Aw and w'Aw."""
    ww = 0.0
    for i in range(len(w)):
        ww += w[i] * aw[i]
    return ad[new] - ad[old], aw[new] - aw[old], ww


@step
def _update(inverse: Floats, old: int, new: int, w: Floats, ad: Floats, aw: Floats) -> None:
    dd, dw, ww = _forms(old, new, w, ad, aw)
    ratio = (1 + dw) ** 2 - dd * ww
    for i in range(len(w)):
        of_ad = (ww * ad[i] - (1 + dw) * aw[i]) / ratio
        of_aw = (dd * aw[i] - (1 + dw) * ad[i]) / ratio
        for j in range(len(w)):
            inverse[i, j] += of_ad * ad[j] + of_aw * aw[j]
