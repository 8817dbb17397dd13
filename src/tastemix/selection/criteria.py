"""Rules for the number of segments: how to try a count, which to try next, and which wins."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from tastemix.learning.problem import Problem
from tastemix.likelihoods.base import cost_of
from tastemix.models.parameters import Parameters
from tastemix.selection import table
from tastemix.selection.neighbors import Seeds, seeds
from tastemix.selection.splits import Sample, Score
from tastemix.selection.trials import Trial, Trials

LARGE = 300_000  # entries, past which the last digits of a count that loses are not worth finding
FEWEST_PEOPLE = 30  # who can be split in halves that still show anything
_MOST_BY_BIC, MOST = 12, 64
PATIENCE = 2  # counts past the best before a search stops
_HELD = 0.2


Tried = Mapping[int, Trial]


@dataclass(eq=False)
class Criterion(ABC):
    """Compares counts of segments on `problem`, of which the design identifies up to `limit`."""

    problem: Problem
    sample: Sample
    limit: int

    @property
    @abstractmethod
    def name(self) -> str:
        """The column of the selection table that it goes by."""

    def prepare(self) -> None:
        """Do what `choose` will need and no trial bears on. It runs beside the trials."""
        return

    @abstractmethod
    def trial(self, segments: int) -> Trial:
        """Gather the evidence on one count."""

    @abstractmethod
    def next_count(self, tried: Tried) -> int | None:
        """What to try after these, which begin with 1. None ends the search."""

    @abstractmethod
    def choose(self, tried: Tried, fits: Mapping[int, Parameters]) -> int:
        """The winner among the counts of `fits`."""


def is_large(problem: Problem) -> bool:
    """Whether counts that lose are worth only a rough fit."""
    return cost_of(problem.packed.shards) > LARGE


@dataclass(eq=False)
class BIC(Criterion):
    """The least Bayesian information criterion (Schwarz 1978), of fits to everybody."""

    _values: dict[int, float] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return "sparse_bic" if table.is_sparse(self.problem) else "bic"

    def trial(self, segments: int) -> Trial:
        problem, trial = self.problem, Trial(segments)
        if self.sample.people > 2 and not problem.model_class.personal:
            trial = self._trials.run(segments)
        if is_large(problem):
            problem = problem.coarse()
        solution = problem.solve(segments, self._seeds(segments))
        self._values[segments] = table.row(problem, solution, sparse=self.name != "bic")[self.name]
        return trial._replace(solution=solution)

    def next_count(self, tried: Tried) -> int | None:
        last, patience = max(tried), 1 if self.problem.model_class.personal else PATIENCE
        going = last - min(tried, key=self._values.__getitem__) < patience
        return last + 1 if going and last < min(self.limit, _MOST_BY_BIC) else None

    def choose(self, tried: Tried, fits: Mapping[int, Parameters]) -> int:
        counts, people = list(fits), self.problem.people
        if self.problem.options.criterion != "bic":  # it stands in, and one person is no segment
            counts = [k for k in counts if k == 1 or fits[k].shares.min() * people > 1.5] or counts
        return min(counts, key=self._values.__getitem__)

    @cached_property
    def _seeds(self) -> Seeds:
        return seeds(self.problem)

    @cached_property
    def _trials(self) -> Trials:
        return Trials(self.sample, [self.sample.holding_out(_HELD)], self.problem.driver.on_pass)


class HeldOut(Criterion):
    """The fewest segments whose score on a fifth of the people is within 2 errors of the best."""

    name = "held_out"

    def trial(self, segments: int) -> Trial:
        return self._trials.run(segments)

    def next_count(self, tried: Tried) -> int | None:
        """Double the count while that helps, then look between the best and its neighbours."""
        best, last, most = _fewest_as_good(tried), max(tried), min(self.limit, MOST)
        if last < most and (best == last or last < 4):
            return min(2 * last, most)
        return between(sorted(tried), best, 4)

    def choose(self, tried: Tried, fits: Mapping[int, Parameters]) -> int:
        return _fewest_as_good({count: tried[count] for count in fits})

    @cached_property
    def _trials(self) -> Trials:
        return Trials(self.sample, [self.sample.holding_out(_HELD)], self.problem.driver.on_pass)


def score_of(trial: Trial) -> Score:
    """Its held-out score, under a criterion that always has one."""
    assert trial.held_out is not None
    return trial.held_out


def _fewest_as_good(tried: Tried) -> int:
    best = max(map(score_of, tried.values()), key=lambda score: score.mean)
    return min(count for count in tried if not best.over(score_of(tried[count])).exceeds(2))


def between(counts: list[int], best: int, fineness: int) -> int | None:
    """The middle of a gap beside `best` that is wider than 1, and than 1 / `fineness` of it."""
    for low, high in pairwise(counts):
        if best in (low, high) and high - low > max(low // fineness, 1):
            return (low + high) // 2
    return None
