"""The one way to split people: into those whom a trial fit sees, and those on whom it is judged."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from tastemix.arrays import Floats, Ints, group_sums
from tastemix.data import Purchases
from tastemix.estimation.driver import Driver
from tastemix.estimation.executors import Threads, on_all_cores
from tastemix.learning.problem import Problem
from tastemix.likelihoods.base import Map
from tastemix.models.base import Model, Posterior
from tastemix.models.mixture import Mixture
from tastemix.models.parameters import Parameters

# A sample has at least so many people, picks, and entries for each number in a taste. That is a
# large survey: what only a larger one could show is too slight to name.
_PEOPLE, _PICKS, _ENTRIES_A_NUMBER = 3_000, 25_000, 60
_MOST_ENTRIES, _FEWEST_PEOPLE = 2_000_000, 500  # unless histories are so long that this is too many
_BY_CHANCE = 20  # the most times its expected count that chance gives one set of answers
_BLOC = 0.1  # of everybody: so many with the same answers are a bloc, however unlikely
_MANY_ROWS = 30  # counts, among which a common factor is no accident


class Split(NamedTuple):
    """A fit to `training` is judged on the sample's rows, by the weight of each that was `held`."""

    training: Problem
    held: Floats


class Gain(NamedTuple):
    """How much better one fit predicts held-out people than another, in log score per pick."""

    mean: float
    error: float

    def exceeds(self, errors: float) -> bool:
        """Whether it is positive by so many standard errors."""
        return self.mean > errors * self.error + 1e-9


class Score(NamedTuple):
    """The log score of each row of a sample while it was held out, and its weight per pick."""

    by_row: Floats
    weight: Floats
    heads: Floats  # the independent people behind that weight

    @property
    def mean(self) -> float:
        """The log score per pick."""
        return float(self.weight @ self.by_row)

    def over(self, other: "Score") -> Gain:
        """The paired difference from another score of the same people."""
        gain = self.by_row - other.by_row
        gain -= np.average(gain, weights=self.weight + 1e-300)
        variance = (self.weight**2 / np.maximum(self.heads, 1)) @ gain**2
        return Gain(self.mean - other.mean, float(np.sqrt(variance)))


@dataclass(frozen=True, eq=False)
class Sample:
    """As many independent people as a choice among fits needs, with a row for each set of answers.

    Copies of one person would land in both halves of a split and agree with themselves, so they
    count once. Arrays follow the packed rows, whose order the order of a file cannot change.

    Attributes:
        problem: On those people, with weights that sum to their effective number (Kish 1965).
        heads: How many independent people each row holds.
        derived: Costly results on these people, kept for whichever step asks next.
    """

    problem: Problem
    heads: Ints
    derived: dict[Any, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, problem: Problem) -> Self:
        """Draw it from everybody who picked anything."""
        data, packed = problem.data, problem.packed
        heads: Ints = np.bincount(packed.rows, data.head_count * (data.weight > 0)).astype(np.int64)
        each = packed.column("weight") / np.maximum(heads, 1)
        heads = _without_copies(problem, heads * (packed.column("evidence") > 0))
        entries = sum(shard.size for shard in packed.shards) / len(heads)
        wanted = max(
            _PEOPLE,
            _PICKS * problem.people / problem.picks,
            _ENTRIES_A_NUMBER * problem.likelihood.size / entries,
        )
        wanted = min(wanted, max(_MOST_ENTRIES / entries, _FEWEST_PEOPLE))
        if heads.sum() > 1.25 * wanted:
            rng = np.random.default_rng([problem.options.seed, 0])
            heads = rng.binomial(heads, wanted / heads.sum())
        # Without a prior, one item that only held-out people picked would decide everything.
        options = replace(problem.options, prior=problem.options.prior or None)
        local = replace(problem, options=options, driver=Driver(Threads(), coarse=True))
        return cls._kept(local, heads, each)._without_repeated_baskets()

    @property
    def people(self) -> int:
        """How many independent people there are."""
        return int(self.heads.sum())

    @property
    def weight(self) -> Floats:
        """Of each row."""
        return self.problem.packed.column("weight")

    def halves(self, times: int) -> list[Split]:
        """Both halves of one random split after another, each judged on the other."""
        draws = [self._draw(0.5, number) for number in range(times)]
        both = [held for draw in draws for held in (draw, self.heads - draw)]
        return list(on_all_cores(self._split, both))

    def holding_out(self, part: float) -> Split:
        """A random split that holds out this part of the people."""
        return self._split(self._draw(part, 0))

    def infer(self, model: Model, parameters: Parameters) -> Posterior:
        """Each row's membership and log-likelihood."""
        return infer(self.problem, model, parameters)

    def score(self, splits: list[Split], by_row: list[Floats], picks: Floats) -> Score:
        """Pool the log scores of fits to `splits`, in which each row had so many `picks`."""
        held = np.sum([split.held for split in splits], axis=0)
        total = np.sum([s.held * one for s, one in zip(splits, by_row, strict=True)], axis=0)
        heads = self.heads * np.minimum(held / self.weight, 1)
        return Score(total / np.maximum(held, 1e-300), held / max(held @ picks, 1e-9), heads)

    def _draw(self, part: float, number: int) -> Ints:
        """A tally's people draw one by one. Lone people are dealt, so no side is empty."""
        rng = np.random.default_rng([self.problem.options.seed, 0, number + 1])
        for _ in range(20):
            held, lone = rng.binomial(self.heads, part), np.flatnonzero(self.heads == 1)
            held[lone] = rng.permutation(len(lone)) < part * len(lone)
            if 0 < held.sum() < self.people:
                break
        return held

    def _split(self, held: Ints) -> Split:
        each = self.weight / self.heads
        return Split(self.problem.reweighted(each * (self.heads - held))[0], each * held)

    @classmethod
    def _kept(cls, problem: Problem, heads: Ints, each: Floats) -> Self:
        """So many people from each row, with this weight apiece."""
        each = each / each[heads > 0].max()
        weight = heads * each
        some, source = problem.reweighted(weight * (weight.sum() / (weight @ each)))
        return cls(some, heads[source])

    def _without_repeated_baskets(self) -> Self:
        """Packing merges equal answers to tasks, but leaves every shopper a row of their own."""
        data = self.problem.data
        if not isinstance(data, Purchases):
            return self
        bounds, item, count = data.cells()
        codes = np.random.default_rng(0).integers(2**63, size=len(data.items), dtype=np.uint64)
        keys = group_sums(bounds, codes[item] * np.ceil(count).astype(np.uint64))
        _, first, basket = np.unique(keys, return_index=True, return_inverse=True)
        if len(first) == len(keys):
            return self
        heads = np.bincount(first[basket], self.heads, len(keys)).astype(np.int64)
        kept = _without_copies(self.problem, heads)[first[basket]] > 1
        heads = np.where(kept, self.heads, np.minimum(heads, 1))
        return self._kept(self.problem, heads, self.weight / self.heads)


def infer(
    problem: Problem, model: Model, parameters: Parameters, spread: Map = on_all_cores
) -> Posterior:
    """The membership and log-likelihood of each of the problem's rows."""
    prepared = model.prepare(model.theta(parameters)[None])
    parts = [part[:2] for part in spread(partial(model.infer, prepared), problem.packed.shards)]
    membership, log_likelihood = (np.concatenate(p, dtype=float) for p in zip(*parts, strict=True))
    return Posterior(membership, log_likelihood)


def _without_copies(problem: Problem, heads: Ints) -> Ints:
    """Count once the people whose answers are the same more often than chance allows.

    Thousands of voters do cast one ballot independently, but no two people give the same two dozen
    picks. A factor that all counts share shows a file that was repeated, or a tally scaled up.
    """
    if heads.max() <= 1:
        return heads
    if np.count_nonzero(heads) >= _MANY_ROWS:
        heads = heads // np.gcd.reduce(heads)
    pooled = Parameters.latent_classes(np.ones(1), problem.centre)
    log_chance = infer(
        problem, Mixture(problem.likelihood, 1), pooled, problem.data.workers.map
    ).log_likelihood
    log_chance += np.concatenate([s.log_orders() + 0 * s.weight for s in problem.packed.shards])
    expected = heads.sum() * np.exp(log_chance)
    independent = (heads <= _BY_CHANCE * expected) | (heads >= _BLOC * heads.sum())
    return np.where(independent, heads, np.minimum(heads, 1))
