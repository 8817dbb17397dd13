"""Rankings and choices as shards of draws, in an order set by the answers alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from tastemix._kernels.jit import inline, kernel
from tastemix._kernels.simd import at
from tastemix.arrays import (
    Bools,
    Floats,
    Ints,
    bounds_of,
    group_sums,
    keep_elements,
    owners,
    run_bounds,
    take_groups,
)
from tastemix.data import Choices, Rankings
from tastemix.data.choices import BEST, WORST
from tastemix.data.rankings import is_open
from tastemix.likelihoods import ties
from tastemix.likelihoods.base import GRAIN, Map, Packed, Shard, Unit, shard_ranges
from tastemix.likelihoods.coding import Coding, described
from tastemix.likelihoods.draws import Draws


class _Layout(NamedTuple):
    draws: Draws  # whose rows are still entries of the data
    task_draws: Ints
    worst: Bools  # per entry, whether its draw picks the worst
    tied: Ints | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class DrawShard(Shard):
    """Without a `design`, row i is item i and row items + i is its reciprocal, for worst picks."""

    draws: Draws
    tied: Ints | None
    units: dict[Unit, Ints]  # the bounds of each person's draws, and of each task's
    mirrored: bool  # whether there are worst picks
    design: Floats | None  # (rows, terms), relative to the first alternative of each draw

    @property
    def size(self) -> int:
        return len(self.draws.row)

    @cached_property
    def cost(self) -> int:
        return self.size if self.tied is None else ties.cost(self.tied)


def of_draws(shards: Sequence[Shard]) -> Sequence[DrawShard]:
    """The shards of rankings or choices, as what they are."""
    return cast(Sequence[DrawShard], shards)


def pack_tasks(
    data: Rankings | Choices,
    coding: Coding | None,
    covariates: Floats | None,
    spread: Map = map,
    grain: int = GRAIN,
) -> Packed:
    """Merge people with the same answers, and shuffle them by a hash of those answers.

    Any run of shards is then a random sample, and the order of a file's rows changes no bit.
    """
    numbers = None if coding is None else coding.numbers(described(data))
    answer = data.rank if isinstance(data, Rankings) else data.pick
    task_keys = _keys(data.entry_bounds, [answer, *(numbers or [data.item])])
    person_keys = group_sums(data.task_bounds, task_keys)
    if covariates is not None:
        person_keys += _keys(np.arange(len(covariates) + 1), list(covariates.T))
    equal_weights = (data.weight == data.weight[:1]).all()
    order = np.argsort(person_keys) if equal_weights else np.lexsort((data.weight, person_keys))
    alike = run_bounds(person_keys[order])
    people, weight = order[alike[:-1]], group_sums(alike, data.weight[order])
    sizes = np.diff(data.person_bounds)[people]

    ranges = shard_ranges(bounds_of(sizes), len(data.items), grain)
    # Equal lengths in a row let the processor predict where each loop ends.
    lengths = np.minimum(sizes, 255).astype(np.uint8)
    runs = [start + np.argsort(lengths[start:stop], kind="stable") for start, stop in ranges]

    def shard(run: Ints) -> DrawShard:
        task_bounds, tasks = take_groups(data.task_bounds, people[run])
        if np.diff(task_bounds).max(initial=0) > 1:
            tasks = tasks[np.lexsort((task_keys[tasks], owners(task_bounds)))]
        entries = take_groups(data.entry_bounds, tasks)
        draws, task_draws, worst, tied = (
            _ranking_draws(data, *entries)
            if isinstance(data, Rankings)
            else _choice_draws(data, *entries)
        )
        if coding is None or numbers is None:
            row, design = data.item[draws.row], None
            row[worst] += len(data.items)
        else:
            row, design = _design(coding.matrix([c[draws.row] for c in numbers]), draws, worst)
        person_draws = task_draws[task_bounds]
        return DrawShard(
            weight=weight[run],
            evidence=group_sums(person_draws, draws.picks).astype(np.float64),
            observation_bounds=task_bounds,
            covariates=None if covariates is None else covariates[people[run]],
            draws=draws._replace(row=row.astype(np.uint32)),
            tied=tied,
            units={"person": person_draws, "observation": task_draws},
            mirrored=bool(worst.any()),
            design=design,
        )

    row_of, rows = np.empty(len(people), np.int64), np.empty(len(order), np.int64)
    row_of[np.concatenate(runs)] = np.arange(len(people))
    rows[order] = np.repeat(row_of, np.diff(alike))
    return Packed(list(spread(shard, runs)), rows)


def _ranking_draws(data: Rankings, bounds: Ints, entries: Ints) -> _Layout:
    """A draw per ranking, over entries. Whatever comes last of all is left, not picked."""
    rank, sizes = data.rank[entries], np.diff(bounds)
    starts = np.ones(len(rank) + 1, bool)
    np.not_equal(rank[1:], rank[:-1], out=starts[1:-1])
    starts[bounds] = True
    tied, last = None, np.ones(len(sizes), np.int32)
    if not starts.all():
        groups = np.diff(np.flatnonzero(starts)).astype(np.int32)
        tied = np.repeat(groups, groups)
        last = tied[bounds[1:] - 1]
    picks = sizes - (last * (sizes == len(data.items)) if is_open(data) else last)
    if is_open(data) and (picks < sizes).any():
        keep = np.arange(len(entries)) < np.repeat(bounds[:-1] + picks, sizes)
        bounds, entries = keep_elements(bounds, keep), entries[keep]
        tied = None if tied is None else tied[keep]
    draws = Draws(bounds, picks, entries, is_open(data), int(picks.max(initial=0)))
    return _Layout(draws, np.arange(len(bounds)), np.zeros(len(entries), bool), tied)


def _choice_draws(data: Choices, bounds: Ints, entries: Ints) -> _Layout:
    """A draw for each task's best and one for its worst, over entries, with the pick first."""
    pick, task = data.pick[entries], owners(bounds).astype(np.int64)
    for_best = group_sums(bounds, pick == BEST)[task] > 0
    for_worst = group_sums(bounds, pick == WORST)[task] > 0
    if data.worst_from == "rest":
        for_worst &= pick != BEST
    keys = np.append(
        (4 * task + (pick != BEST))[for_best], (4 * task + 2 + (pick != WORST))[for_worst]
    )
    order = np.argsort(keys, kind="stable")
    draw, entries = keys[order] // 2, np.append(entries[for_best], entries[for_worst])[order]
    draw_bounds = run_bounds(draw)
    task_draws = bounds_of(np.bincount(draw[draw_bounds[:-1]] // 2, minlength=len(bounds) - 1))
    picks = np.ones(len(draw_bounds) - 1, np.int64)
    return _Layout(Draws(draw_bounds, picks, entries, False, 1), task_draws, draw % 2 == 1)


def _design(matrix: Floats, draws: Draws, worst: Bools) -> tuple[Ints, Floats]:
    """The distinct rows, since designed experiments repeat them, and which one each entry has."""
    matrix -= np.repeat(matrix[draws.bounds[:-1]], np.diff(draws.bounds), axis=0)
    matrix[worst] *= -1
    keys = _keys(np.arange(len(matrix) + 1), list(matrix.T))
    _, first, row = np.unique(keys, return_index=True, return_inverse=True)
    in_order_of_use = np.argsort(first)
    place = np.empty_like(first)
    place[in_order_of_use] = np.arange(len(first))
    return place[row], matrix[first[in_order_of_use]]


def _keys(bounds: Ints, columns: list[NDArray[Any]]) -> NDArray[np.uint64]:
    """A 64-bit hash of each group's values."""
    keys = np.zeros(len(bounds) - 1, np.uint64)
    bounds = np.require(bounds, np.int64, ["C", "W"])
    for column in columns:
        if column.dtype.kind == "f":  # adding 0 makes -0 equal to it
            _absorb(keys, 2 * bounds, np.add(column, 0.0, dtype=np.float64).view(np.int32))
        else:
            _absorb(keys, bounds, np.require(column, np.int32, ["C", "W"]))
    return keys


@kernel
def _absorb(keys: NDArray[np.uint64], bounds: Ints, values: Ints) -> None:
    for group in range(len(keys)):
        key = keys[group]
        for position in range(at(bounds, group), at(bounds, group + 1)):
            key = _scramble(key + np.uint64(at(values, position)) + np.uint64(0x9E3779B97F4A7C15))
        keys[group] = key


@inline
def _scramble(bits: np.uint64) -> np.uint64:
    """The finaliser of SplitMix64 (Steele, Lea and Flood 2014)."""
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)
