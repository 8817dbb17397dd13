"""Data as shards: purchases by person, and draws in an order set by the answers alone."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple, cast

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
from tastemix.data import Purchases, Tasks
from tastemix.data.picks import Picks
from tastemix.likelihoods import stored, ties
from tastemix.likelihoods.base import GRAIN, Map, Packed, Shard, Unit, shard_ranges
from tastemix.likelihoods.counts import CountShard
from tastemix.likelihoods.draws import Draws
from tastemix.likelihoods.stored import Ranges
from tastemix.store import Addressed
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
    derived: dict[Any, Any] = field(default_factory=dict)  # a cache, which may keep nothing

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


def pack_purchases(data: Purchases, covariates: Floats, spread: Map, grain: int) -> Packed:
    """Shards of consecutive people. They are on disk if the data is."""
    ranges = shard_ranges(data.line_bounds, len(data.items), grain)
    if data.store is None:
        shards = list(_CountShards(data, covariates, spread)(ranges))
    else:
        store = data.store.beside()
        make = _CountShards(data, stored.kept(store, "covariates", covariates), spread)
        shards = stored.of_neighbours(data, make, ranges, store)
    return Packed(shards, np.arange(len(data.people)))


@dataclass(frozen=True, eq=False)
class _CountShards(Addressed):
    data: Purchases
    covariates: Floats
    spread: Map

    def __call__(self, ranges: Ranges) -> Iterable[Shard]:
        def shard(ends: tuple[int, int]) -> Shard:
            return CountShard.of(self.data.run(range(*ends)), self.covariates[slice(*ends)])

        return self.spread(shard, ranges)


def pack_tasks(
    data: Tasks,
    utility: Utility,
    covariates: Floats,
    spread: Map = map,
    grain: int = GRAIN,
) -> Packed:
    """Merge people with the same answers, and shuffle them by a hash of those answers.

    Any run of shards is then a random sample, and the order of a file's rows changes no bit.
    The shards are on disk if the data is.
    """
    if data.store is None:
        person_keys = (answers := _Answers.of(utility, data)).person_keys()
    else:
        person_keys = np.concatenate(list(data.map(partial(_person_keys, utility))))
    if covariates.size:
        person_keys += _keys(np.arange(len(covariates) + 1), list(covariates.T))
    equal_weights = (data.weight == data.weight[:1]).all()
    order = np.argsort(person_keys) if equal_weights else np.lexsort((data.weight, person_keys))
    alike = run_bounds(person_keys[order])
    del person_keys
    people, weight = order[alike[:-1]], group_sums(alike, data.weight[order])
    sizes = np.diff(data.person_bounds)[people]

    ranges = shard_ranges(bounds := bounds_of(sizes), len(data.items), grain)
    # Equal lengths in a row let the processor predict where each loop ends.
    lengths = np.minimum(sizes, 255).astype(np.uint8)
    by_length = np.concatenate([a + np.argsort(lengths[a:b], kind="stable") for a, b in ranges])
    people, weight = people[by_length], weight[by_length]
    row_of, rows = np.empty(len(people), np.int64), np.empty(len(order), np.int64)
    row_of[by_length] = np.arange(len(people))
    rows[order] = np.repeat(row_of, np.diff(alike))
    del order, alike, sizes, by_length, row_of

    by_row = {"weight": weight, "covariates": covariates[people]}
    if data.store is None:
        return Packed(
            list(_DrawShards(utility, spread, **by_row).of(answers, people, ranges)), rows
        )
    store = data.store.beside()
    make = _DrawShards(utility, spread, **{n: stored.kept(store, n, v) for n, v in by_row.items()})
    return Packed(stored.of_shuffled(data, make, ranges, people, bounds, store), rows)


class _Answers(NamedTuple):
    """Data in memory, with what sets each entry's utility and a hash of each task."""

    data: Tasks
    columns: list[NDArray[Any]]
    task_keys: NDArray[np.uint64]

    @classmethod
    def of(cls, utility: Utility, data: Tasks) -> "_Answers":
        columns = utility.columns(data)
        return cls(data, columns, _keys(data.entry_bounds, [data.answer, *columns]))

    def person_keys(self) -> NDArray[np.uint64]:
        return group_sums(self.data.task_bounds, self.task_keys)


def _person_keys(utility: Utility, data: Tasks) -> NDArray[np.uint64]:
    return _Answers.of(utility, data).person_keys()


@dataclass(frozen=True, eq=False)
class _DrawShards(Addressed):
    """Makes the shards for ranges of rows, and has the weight and covariates of every row."""

    utility: Utility
    spread: Map
    weight: Floats
    covariates: Floats

    def __call__(self, data: Tasks, row: Ints, ranges: Ranges) -> Iterable[Shard]:
        return self.of(_Answers.of(self.utility, data), np.argsort(row), ranges)

    def of(self, answers: _Answers, people: Ints, ranges: Ranges) -> Iterable[Shard]:
        """`people` has the person in each row, from the start of the first range."""
        first = ranges[0][0]
        jobs = [
            (people[start - first : stop - first], slice(start, stop)) for start, stop in ranges
        ]
        return self.spread(lambda job: self._shard(answers, *job), jobs)

    def _shard(self, answers: _Answers, people: Ints, rows: slice) -> DrawShard:
        (data, columns, task_keys), utility = answers, self.utility
        task_bounds, tasks = take_groups(data.task_bounds, people)
        if np.diff(task_bounds).max(initial=0) > 1:
            tasks = tasks[np.lexsort((task_keys[tasks], owners(task_bounds)))]
        picks = data.picks(tasks)
        row, design = _rows(utility.from_columns([c[picks.entry] for c in columns]), picks, utility)
        longest = int(picks.picked.max(initial=0))
        draws = Draws(picks.bounds, picks.picked, row.astype(np.uint32), data.is_open, longest)
        person_draws = picks.task_bounds[task_bounds]
        return DrawShard(
            weight=self.weight[rows],
            evidence=group_sums(person_draws, draws.picks).astype(np.float64),
            observation_bounds=task_bounds,
            covariates=self.covariates[rows],
            draws=draws,
            tied=picks.tied,
            units={"person": person_draws, "observation": picks.task_bounds},
            mirrored=bool(picks.worst.any()),
            design=design,
            lengths=picks.lengths,
        )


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
