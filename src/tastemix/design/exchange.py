"""The search for one version of a conjoint: swaps and exchanges of levels that lower the D-error.

With equal utilities, a task of J concepts has information sum_j (x_j - mean)(x_j - mean)' / J.
Each move below changes the total M by dw' + wd', where d is the new level's indicator minus the
old one's. With A the inverse of M, the determinant is then multiplied by

    (1 + d'Aw)^2 - (d'Ad)(w'Aw),

and Woodbury's identity updates A, so that no move needs a factorisation.
"""

import numpy as np

from tastemix._kernels.jit import inline, kernel, step
from tastemix._kernels.simd import LANES, add_to, dot, load, padded, splat, store, zeros
from tastemix.arrays import Bools, Floats, Ints

# Penalties, in units of log determinant. A move gains well under 1 unless the design is nearly
# singular, so the overlap gives way only to being estimable, and duplicates give way to nothing.
OVERLAP, DUPLICATE = 1.0, 1e4
# Times the sum of (count / mean count - 1)^2. It is mild, as under prohibitions equal counts can
# confound effects: if A=1 never meets B=1 and each has two levels, they leave only two concepts.
IMBALANCE = 1.0
LEAST_GAIN = 1e-7  # above rounding error
EXCHANGES = 0.3  # the share of moves that are exchanges, for attributes that take them

Forms = tuple[float, float, float]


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
        inverses: (matrices, levels, levels) of each information matrix, changed in place.
        weights: (matrices,) the weight of each log determinant.
        draws: (moves, 3) uniform numbers.
    """
    (matrices, levels, _), lanes = inverses.shape, padded(len(banned))
    shown = np.zeros((len(codes) // offered, offered, lanes))
    np.put_along_axis(shown, codes.reshape(*shown.shape[:2], -1), 1, axis=2)
    centred = (shown - shown.mean(axis=1, keepdims=True)).reshape(-1, lanes) / offered
    tables = zeros(matrices * (lanes + len(codes)), lanes).reshape(matrices, -1, lanes)
    tables[:, :levels, :levels] = inverses
    tables[:, lanes:] = centred @ tables[:, :lanes]
    work, rules = zeros(2 + 2 * matrices, lanes)[:, None], (starts, banned, restricted)
    _improve(codes, offered, rules, excess, centred, tables, weights, draws, work)
    inverses[:] = tables[:, :levels, :levels]


@kernel
def _improve(
    codes: Ints,
    offered: int,
    rules: tuple[Ints, Bools, Bools],
    excess: Ints,
    centred: Floats,
    tables: Floats,
    weights: Floats,
    draws: Floats,
    work: Floats,
) -> None:
    """`centred` has each concept's u/J. A table has A, then each Au/J, which spares a product."""
    (rows, attributes), (starts, banned, restricted) = codes.shape, rules
    lanes, part, d, w = centred.shape[1], 1 / offered, work[0], work[1]
    for move in range(len(draws)):
        a, one = move % attributes, int(draws[move, 0] * rows)
        if restricted[a] and draws[move, 2] < EXCHANGES:
            other, new = -1, starts[a] + int(draws[move, 1] * (starts[a + 1] - starts[a]))
        else:
            other = int(draws[move, 1] * rows)
            new = codes[other, a]
        old = codes[one, a]
        if old == new or (restricted[a] and _prohibited(codes, banned, one, new)):
            continue
        if restricted[a] and other >= 0 and _prohibited(codes, banned, other, old):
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
        # Within one task the mean stays put, and 1/J drops out.
        half = part / 2 if other // offered == one // offered else part * (1 - part) / 2
        for lane in range(0, lanes, LANES):
            store(d, 0, lane, splat(0.0))
        d[0, new], d[0, old] = 1.0, -1.0
        _direction(centred, one, other, d, half, w)
        for m in range(len(weights)):
            table, ad, aw = tables[m], work[2 + 2 * m], work[3 + 2 * m]
            for lane in range(0, lanes, LANES):
                store(ad, 0, lane, load(table, new, lane) - load(table, old, lane))
            _direction(table[lanes:], one, other, ad, half, aw)
            dd, dw, ww = _forms(old, new, w, ad, aw)
            gain += weights[m] * np.log(max((1 + dw) ** 2 - dd * ww, 1e-300))
        if gain <= LEAST_GAIN:
            continue
        _place(codes, one, other, a, new, old)
        excess[a] += change
        _move(centred, offered, one, other, d)
        for m in range(len(weights)):
            table, ad, aw = tables[m], work[2 + 2 * m], work[3 + 2 * m]
            _move(table[lanes:], offered, one, other, ad)
            _update(table, centred, ad, aw, _forms(old, new, w, ad, aw))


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
def _direction(rows: Floats, one: int, other: int, d: Floats, half: float, out: Floats) -> None:
    """w = (u + (1 - 1/J) d/2) / J for an exchange, where u is the concept less its task's mean.

    A swap is two exchanges, with d and -d. Rows of u/J and d give w, and Au/J and Ad give Aw.
    """
    swapping = 1.0 if other >= 0 else 0.0
    for lane in range(0, out.shape[1], LANES):
        apart = load(rows, one, lane) - swapping * load(rows, max(other, 0), lane)
        store(out, 0, lane, apart + (1 + swapping) * half * load(d, 0, lane))


@inline
def _forms(old: int, new: int, w: Floats, ad: Floats, aw: Floats) -> Forms:
    """d'Ad, d'Aw and w'Aw."""
    return ad[0, new] - ad[0, old], aw[0, new] - aw[0, old], dot(w, 0, aw, aw.shape[1])


@step
def _move(rows: Floats, offered: int, one: int, other: int, d: Floats) -> None:
    """Bring the rows u/J, or Au/J, up to date: one concept has gained d, and any other lost it."""
    part = 1 / offered
    for concept, sign in ((one, part), (other, -part)):
        first = concept // offered * offered
        for row in range(first, first + offered if concept >= 0 else first):
            for lane in range(0, d.shape[1], LANES):
                add_to(rows, row, lane, sign * ((row == concept) - part) * load(d, 0, lane))


@step
def _update(table: Floats, centred: Floats, ad: Floats, aw: Floats, forms: Forms) -> None:
    """Woodbury's identity, for the rows of A and those of Au/J after them."""
    (dd, dw, ww), lanes = forms, table.shape[1]
    ratio = (1 + dw) ** 2 - dd * ww
    for row in range(len(table)):
        if row < lanes:
            by_d, by_w = ad[0, row], aw[0, row]
        else:
            by_d = dot(centred, row - lanes, ad, ad.shape[1])
            by_w = dot(centred, row - lanes, aw, aw.shape[1])
        of_ad, of_aw = (ww * by_d - (1 + dw) * by_w) / ratio, (dd * by_w - (1 + dw) * by_d) / ratio
        for lane in range(0, lanes, LANES):
            add_to(table, row, lane, of_ad * load(ad, 0, lane) + of_aw * load(aw, 0, lane))
