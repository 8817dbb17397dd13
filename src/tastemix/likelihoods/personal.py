"""The kernels of `draws`, for one person at a time, with tastes of their own in the lanes."""

from typing import NamedTuple

import numpy as np

from tastemix._kernels import simd
from tastemix._kernels.checks import check_shape, check_within
from tastemix._kernels.jit import kernel, step
from tastemix._kernels.simd import (
    LANES,
    Vector,
    add_to,
    at,
    exp,
    load,
    maximum,
    minimum,
    splat,
    store,
)
from tastemix.arrays import Floats, Ints
from tastemix.likelihoods.base import Shard
from tastemix.likelihoods.design_rows import add_rows, weigh_rows
from tastemix.likelihoods.draws import Draws, Pool, Scratch, log_probabilities, tally
from tastemix.likelihoods.items import LOG_LIMIT
from tastemix.likelihoods.packing import DrawShard


class Walk(NamedTuple):
    """A shard, and a table of weights one vector wide that is filled anew for each person.

    The table has a row per item, or with attributes a row per entry of the person at hand.
    """

    draws: Draws  # whose rows are those of the table
    tied: Ints | None
    pool: Pool | None
    people: Ints  # the bounds of each person's draws
    by_item: bool
    design: Floats  # unused if `by_item`
    design_row: Ints
    scratch: Scratch
    weights: Floats
    wins: Floats
    exposure: Floats
    totals: Floats  # the pool's
    once: Floats
    result: Floats

    @classmethod
    def of(cls, shard: Shard, terms: int) -> "Walk":
        assert isinstance(shard, DrawShard)
        draws, people, design = shard.draws, shard.units["person"], shard.design
        rows = terms * (1 + shard.mirrored)
        if design is None:
            check_within(np.array([max(shard.table_rows - 1, 0)]), rows)
        else:
            check_shape(design, None, terms)
            draws, rows = _by_person(shard)
        whole, once = Pool.all_in_head(terms, LANES), np.ones((1, LANES))
        pool, totals = whole if draws.open else None, whole.totals
        design = np.empty((0, terms)) if design is None else np.ascontiguousarray(design)
        weights, wins, exposure = (simd.zeros(rows, LANES) for _ in range(3))
        layout = draws, shard.tied, pool, people, shard.design is None, design, shard.draws.row
        space = Scratch.of(draws, pool), weights, wins, exposure, totals, once
        return cls(*layout, *space, np.empty((1, LANES)))


def _by_person(shard: DrawShard) -> tuple[Draws, int]:
    """The draws, with each person's entries as rows from 0, and the most rows that one has."""
    found: tuple[Draws, int] | None = shard.derived.get(Walk)
    if found is None:
        entries = shard.draws.bounds[shard.units["person"]]
        own = np.arange(shard.size) - np.repeat(entries[:-1], np.diff(entries))
        rows = int(own.max(initial=0)) + 1
        found = shard.derived[Walk] = shard.draws._replace(row=own.astype(np.uint32)), rows
    return found


@step
def fingerprint(walk: Walk, person: int) -> np.uint64:
    """A number that depends on the person's own answers alone."""
    key, bounds = np.uint64(0), walk.draws.bounds
    for entry in range(bounds[walk.people[person]], bounds[walk.people[person + 1]]):
        row = at(walk.design_row, entry)
        if not walk.by_item:
            for value in walk.design[row]:
                key = key * np.uint64(3) + np.uint64(value > 0)
        else:
            key = key * np.uint64(1_000_003) + np.uint64(row)
    return key


@step
def _weigh(walk: Walk, person: int, tastes: Floats, lane: int) -> tuple[int, int]:
    """Fill the table from `tastes` (terms, lanes). Returns the first entry, and the rows used."""
    terms, bounds, weights, design = len(tastes), walk.draws.bounds, walk.weights, walk.design
    first, stop = at(bounds, at(walk.people, person)), at(bounds, at(walk.people, person + 1))
    if not walk.by_item:
        weigh_rows(design, walk.design_row[first:stop], stop - first, tastes, lane, weights, 0)
        return first, stop - first
    total = splat(0.0)
    for item in range(terms):
        weight = exp(maximum(minimum(load(tastes, item, lane), LOG_LIMIT), -LOG_LIMIT))
        store(weights, item, 0, weight)
        total += weight
        if len(weights) > terms:
            store(weights, terms + item, 0, 1.0 / weight)
    store(walk.totals, 0, 0, total)
    return first, len(weights)


@step
def log_likelihood(walk: Walk, person: int, tastes: Floats, lane: int) -> Vector:
    """Of the person's picks, under the vector of tastes that starts at `lane`."""
    _weigh(walk, person, tastes, lane)
    unit = walk.people[person : person + 2]
    log_probabilities(
        walk.weights, walk.draws, walk.tied, walk.pool, unit, walk.scratch, walk.result
    )
    return load(walk.result, 0, 0)


@step
def gradient(walk: Walk, person: int, tastes: Floats, lane: int, out: Floats) -> None:
    """The derivatives of `log_likelihood`, into the same lanes of `out`."""
    (first, rows), unit = _weigh(walk, person, tastes, lane), walk.people[person : person + 2]
    terms, weights, wins, exposure = len(tastes), walk.weights, walk.wins, walk.exposure
    tally(weights, walk.draws, walk.tied, walk.pool, unit, walk.scratch, walk.once, wins, exposure)
    for term in range(terms):
        store(out, term, lane, splat(0.0))
    for row in range(rows):
        store(wins, row, 0, load(wins, row, 0) - load(weights, row, 0) * load(exposure, row, 0))
    if not walk.by_item:
        add_rows(walk.design, walk.design_row[first : first + rows], rows, wins, 0, out, lane)
    for row in range(rows):
        if walk.by_item:  # a worst pick pulls the other way
            sign = 1.0 if row < terms else -1.0
            add_to(out, row if row < terms else row - terms, lane, sign * load(wins, row, 0))
        store(wins, row, 0, splat(0.0))
        store(exposure, row, 0, splat(0.0))


def log_likelihoods(shard: Shard, people: Ints, tastes: Floats, whose: Ints) -> Floats:
    """Row i scores `people[i]` of the shard under `tastes[whose[i]]`, which is (terms, lanes)."""
    check_within(people, len(shard.weight))
    check_within(whose, len(tastes))
    check_shape(whose, len(people))
    check_shape(tastes, None, None, simd.padded(tastes.shape[2]))
    out = np.empty((len(people), tastes.shape[2]))
    _score(Walk.of(shard, tastes.shape[1]), people, tastes, whose, out)
    return out


@kernel
def _score(walk: Walk, people: Ints, tastes: Floats, whose: Ints, out: Floats) -> None:
    for row in range(len(people)):
        for lane in range(0, out.shape[1], LANES):
            store(out, row, lane, log_likelihood(walk, people[row], tastes[whose[row]], lane))
