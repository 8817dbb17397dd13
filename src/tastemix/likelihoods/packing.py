"""Rankings and choices as shards of draws, in an order set by the answers alone."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from tastemix._kernels.jit import inline, kernel
from tastemix._kernels.simd import at
from tastemix.arrays import (
    Floats,
    Ints,
    bounds_of,
    group_sums,
    owners,
    run_bounds,
    take_groups,
)
from tastemix.data import Tasks
from tastemix.data.picks import Picks
from tastemix.likelihoods import ties
from tastemix.likelihoods.base import GRAIN, Map, Packed, Shard, Unit, shard_ranges
from tastemix.likelihoods.draws import Draws
from tastemix.utility.base import Alternatives, Utility


@dataclass(frozen=True, eq=False, kw_only=True)
class DrawShard(Shard):
    """Without a `design`, row i is item i and row items + i is its reciprocal, for worst picks."""

    draws: Draws
    tied: Ints | None
    units: dict[Unit, Ints]  # the bounds of each person's draws, and of each task's
    mirrored: bool  # whether there are worst picks
    design: Floats | None  # (rows, terms), relative to the first alternative of each draw
    lengths: Ints | None = None  # of each draw, in rankings
    derived: dict[Any, Any] = field(default_factory=dict)  # what likelihoods keep between passes

    @property
    def size(self) -> int:
        return len(self.draws.row)

    @cached_property
    def table_rows(self) -> int:
        """The fewest rows that a table of weights must have."""
        return int(self.draws.row.max()) + 1 if self.size else 0

    @cached_property
    def cost(self) -> int:
        return self.size if self.tied is None else ties.cost(self.tied)


def of_draws(shards: Sequence[Shard]) -> Sequence[DrawShard]:
    """The shards of rankings or choices, as what they are."""
    return cast(Sequence[DrawShard], shards)


def pack_tasks(
    data: Tasks,
    utility: Utility,
    covariates: Floats,
    spread: Map = map,
    grain: int = GRAIN,
) -> Packed:
    """Merge people with the same answers, and shuffle them by a hash of those answers.

    Any run of shards is then a random sample, and the order of a file's rows changes no bit.
    """
    columns = utility.columns(data)
    task_keys = _keys(data.entry_bounds, [data.answer, *columns])
    person_keys = group_sums(data.task_bounds, task_keys)
    if covariates.size:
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
        picks = data.picks(tasks)
        row, design = _rows(utility.from_columns([c[picks.entry] for c in columns]), picks, utility)
        longest = int(picks.picked.max(initial=0))
        draws = Draws(picks.bounds, picks.picked, row.astype(np.uint32), data.is_open, longest)
        person_draws = picks.task_bounds[task_bounds]
        return DrawShard(
            weight=weight[run],
            evidence=group_sums(person_draws, draws.picks).astype(np.float64),
            observation_bounds=task_bounds,
            covariates=covariates[people[run]],
            draws=draws,
            tied=picks.tied,
            units={"person": person_draws, "observation": picks.task_bounds},
            mirrored=bool(picks.worst.any()),
            design=design,
            lengths=picks.lengths,
        )

    row_of, rows = np.empty(len(people), np.int64), np.empty(len(order), np.int64)
    row_of[np.concatenate(runs)] = np.arange(len(people))
    rows[order] = np.repeat(row_of, np.diff(alike))
    return Packed(list(spread(shard, runs)), rows)


def _rows(alternatives: Alternatives, picks: Picks, utility: Utility) -> tuple[Ints, Floats | None]:
    """Each entry's row in the table of weights, and with attributes the terms of each row.

    Picking the worst is picking the best by the opposite utility. Designed experiments repeat
    their rows, so only the distinct ones are kept.
    """
    if utility.by_item:
        return alternatives + picks.worst * np.int32(utility.size), None
    matrix = alternatives
    matrix -= np.repeat(matrix[picks.bounds[:-1]], np.diff(picks.bounds), axis=0)
    matrix[picks.worst] *= -1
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
