"""What a model may ask of a likelihood.

Tastes stand side by side in *lanes*: the segments of one start, or of several. Matrices with a
column per lane are padded to whole vectors.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar, Literal, NamedTuple, Protocol, TypeAlias

import numpy as np

from tastemix.arrays import Floats, Ints
from tastemix.lazy import lazy
from tastemix.likelihoods.slopes import Slope
from tastemix.store import Addressed

GRAIN = 30_000  # entries, whose pass outweighs the cost of handing a shard to a thread
_PAIRS = 8_000  # pairs of picks in a shard, from which LDA learns the size of alpha
Statistics: TypeAlias = tuple[Floats, ...]  # each sums over shards
Tally: TypeAlias = Callable[[Floats], Statistics]
Map: TypeAlias = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]  # such as a pool's
Unit: TypeAlias = Literal["person", "observation"]


@dataclass(frozen=True, eq=False, kw_only=True)
class Shard(Addressed):
    """Whole people, laid out for the kernels. People with the same answers may share a row."""

    weight: Floats  # (rows,)
    evidence: Floats  # (rows,) how many picks each made
    observation_bounds: Ints  # (rows + 1,) into their tasks, or the items that they bought
    covariates: Floats  # (rows, terms), with no columns if the model has no covariates

    @property
    def size(self) -> int:
        """The entries that a pass walks over."""
        raise NotImplementedError

    @property
    def cost(self) -> int:
        """The plain entries that would take as long."""
        return self.size

    @property
    def times(self) -> Floats:
        """How often each observation was made."""
        return np.ones(self.observation_bounds[-1], np.float32)

    @lazy
    def typical_weight(self) -> float:
        """The median row's."""
        return float(np.median(self.weight))

    def log_orders(self) -> Floats | float:
        """The part of each row's log-likelihood that no taste changes."""
        return 0.0

    @lazy
    def pairs(self) -> tuple[Ints, float]:
        """(2, n) observations, each pair two picks of one person, and how many they stand for."""
        ends = np.append(0, np.cumsum(self.times, dtype=np.float64))
        first, picks = ends[self.observation_bounds[:-1]], np.diff(ends[self.observation_bounds])
        mass = self.weight * np.clip(np.floor(picks) - 1, 0, 20)
        if not mass.any():
            return np.zeros((2, 0), np.int64), 0.0
        rng, count = np.random.default_rng(0), min(_PAIRS, 4 * len(self.times) + 200)
        person = np.sort(rng.choice(len(mass), count, p=mass / mass.sum()))
        whole = np.floor(picks[person])
        one = np.floor(rng.random(count) * whole)
        other = (one + 1 + np.floor(rng.random(count) * (whole - 1))) % whole
        return ends.searchsorted(first[person] + [one, other] + 0.5) - 1, float(mass.sum())


class Packed(NamedTuple):
    """Data as shards, and the row of each person when the shards are laid end to end."""

    shards: Sequence[Shard]
    rows: Ints

    def column(self, name: Literal["weight", "evidence"]) -> Floats:
        """That of every row."""
        return np.concatenate([getattr(shard, name) for shard in self.shards])

    def examples(self) -> Ints:
        """A person for each row."""
        return np.unique(self.rows, return_index=True)[1]

    def by_answers(self, weight: Floats) -> Ints:
        """The people in an order that the rows of a file without ids cannot change."""
        return np.lexsort((weight, self.rows))


class Likelihood(Protocol):
    """The probability of picks under one taste, which is a free vector of `size` numbers."""

    by_item: ClassVar[bool]  # whether coefficients are log weights, of which only differences count

    @property
    def size(self) -> int: ...

    @property
    def terms(self) -> int:
        """The number of coefficients."""

    @property
    def basis(self) -> Floats:
        """(terms, size): coefficients are this times a taste, but for a constant if `by_item`."""

    @property
    def spread(self) -> float:
        """The noise on each number that makes a plausibly different taste."""

    def table(self, tastes: Floats) -> Any:
        """Turn (lanes, size) tastes into what `evaluate` reads, once for all shards."""

    def evaluate(self, table: Any, shard: Any, unit: Unit) -> tuple[Floats, Tally]:
        """Log probabilities (units, lanes), and a function from lane weights to statistics."""

    def improve(self, tastes: Floats, statistics: Statistics, prior: float) -> Slope:
        """The way uphill from these tastes."""

    def coefficients(self, tastes: Floats) -> Floats:
        """Tastes in the user's terms: log weights, or a coefficient per attribute."""

    def tastes(self, coefficients: Floats) -> Floats:
        """The inverse of `coefficients`."""


def cost_of(shards: Iterable[Shard]) -> int:
    """The plain entries that would take as long as a pass over these."""
    return sum(shard.cost for shard in shards)


def log_shares(logits: Floats, axis: int = -1) -> Floats:
    """Shift an axis so that its exponentials sum to 1."""
    shifted = logits - logits.max(axis=axis, keepdims=True)
    shifted -= np.log(np.exp(shifted).sum(axis=axis, keepdims=True))
    return shifted


def shard_ranges(bounds: Ints, items: int, grain: int) -> list[tuple[int, int]]:
    """Cut people into shards by their entries' bounds. No worker has a say in the cuts.

    A shard is small enough for the cache and for Ctrl-C, and large enough to outweigh
    its call (`grain` entries) and its statistics, which have a row per item.
    A power of two of them keeps every core busy.
    """
    total, people = int(bounds[-1]), len(bounds) - 1
    size = max(min(total // 16, 250_000), grain, min(8 * items, total // 2), 3 * items)
    count = 1 << max(total // size, 1).bit_length() - 1
    cuts = np.searchsorted(bounds, np.arange(1, count) * (total / count))
    return list(pairwise([0, *np.unique(cuts[(cuts > 0) & (cuts < people)]).tolist(), people]))
