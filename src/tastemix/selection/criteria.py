"""Rules for the number of segments: how to try a count, which to try next, and which wins.

The bars of `Reproducibility` were set on seeds 0 to 2 and 100 to 102 of the simulated studies in
benchmarks/count.py, which reports other seeds.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise, product

from tastemix.data import Data, Tasks
from tastemix.estimation.executors import on_all_cores
from tastemix.learning.problem import Problem
from tastemix.likelihoods.base import cost_of
from tastemix.models.parameters import Parameters
from tastemix.selection import spread, table
from tastemix.selection.neighbors import Seeds, seeds
from tastemix.selection.splits import Sample, Score
from tastemix.selection.trials import Trial, Trials

_LARGE = 300_000  # entries, past which the last digits of a count that loses are not worth finding
FEWEST_PEOPLE = 30  # who can be split in halves that still show anything
_MOST_BY_BIC, _MOST = 12, 64
_PATIENCE = 2  # counts past the best before a search stops
_HELD = 0.2

CLEAR, FAIR, _FAINT = 0.7, 0.5, 0.3  # reproducibility: enough alone, at an elbow, and by AIC
_NAMEABLE = 8  # segments, up to which every count is tried
_WORTHWHILE = 0.08  # of all the held-out gain so far, for one more segment to add
_ELBOW = 4  # how many times the next segment's gain one must bring to be the last real one
_BEYOND_THEORY = 0.2  # the same, past the count that the design is known to identify
# Each doubling of the count gains some part of what the best one did. Above the first of these,
# more segments may yet come back. Above the second, there may be many more, of like size...
_STEEP, _UNDIMMED = 0.4, 0.8
_PROMISING = 0.4  # ...if halves agree so well on an average segment
_CORRELATED_PRICE = 0.6  # log-likelihood a parameter. Chance gains a half, and AIC charges 1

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
    return cost_of(problem.packed.shards) > _LARGE


def is_one_list_each(data: Data) -> bool:
    """Whether each person gave a single ranking from the top, as on a ballot."""
    return isinstance(data, Tasks) and data.is_open and len(data.tasks) <= len(data.people)


def criterion_for(problem: Problem, limit: int) -> Criterion:
    """The one that was asked for, unless there are too few people to set any aside."""
    name = problem.options.criterion
    if name == "reproducibility" and problem.people < FEWEST_PEOPLE:
        name = "held_out" if problem.model_class.blends else "bic"
    model = problem.model(1)
    if name == "reproducibility" and (model.nested() or model.first_step()):
        problem = problem.under("mixture")  # which has the same segments, and is far quicker
    sample = Sample.of(problem)
    kinds = {"reproducibility": Reproducibility, "held_out": HeldOut, "bic": BIC}
    return kinds[name if sample.people > 2 else "bic"](problem, sample, limit)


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
        last, patience = max(tried), 1 if self.problem.model_class.personal else _PATIENCE
        going = last - min(tried, key=self._values.__getitem__) < patience
        return last + 1 if going and last < min(self.limit, _MOST_BY_BIC) else None

    def choose(self, tried: Tried, fits: Mapping[int, Parameters]) -> int:
        return min(fits, key=self._values.__getitem__)

    @cached_property
    def _seeds(self) -> Seeds:
        return seeds(self.problem)

    @cached_property
    def _trials(self) -> Trials:
        return Trials(self.sample, [self.sample.holding_out(_HELD)])


class HeldOut(Criterion):
    """The fewest segments whose score on a fifth of the people is within 2 errors of the best."""

    name = "held_out"

    def trial(self, segments: int) -> Trial:
        return self._trials.run(segments)

    def next_count(self, tried: Tried) -> int | None:
        """Double the count while that helps, then look between the best and its neighbours."""
        best, last, most = _fewest_as_good(tried), max(tried), min(self.limit, _MOST)
        if last < most and (best == last or last < 4):
            return min(2 * last, most)
        return _between(sorted(tried), best, 4)

    def choose(self, tried: Tried, fits: Mapping[int, Parameters]) -> int:
        return _fewest_as_good({count: tried[count] for count in fits})

    @cached_property
    def _trials(self) -> Trials:
        return Trials(self.sample, [self.sample.holding_out(_HELD)])


class Reproducibility(Criterion):
    """The most segments that come back in halves of the people, and predict the other half better.

    Halves also agree on how to slice a continuum that is longer one way than the others. So where
    one normal spread of tastes is a rival to the segments, they must add to it as well.
    """

    name = "reproducibility"

    def trial(self, segments: int) -> Trial:
        return self._trials.run(segments)

    def next_count(self, tried: Tried) -> int | None:
        """Count up while more might come back. Past what a person could name, leap and bisect."""
        counts, most = sorted(tried), min(max(self.limit, _NAMEABLE), self.sample.people, _MOST)
        last = counts[-1]
        if last < min(most, 3):
            return last + 1
        slopes = [_gain(tried, a, b) / math.log(b / a) for a, b in pairwise(counts)]
        paying = last - max(tried, key=lambda count: _score(tried[count]).mean) < _PATIENCE
        if last < min(most, _NAMEABLE):
            recent = last - max(self._reproducible(tried)) < _PATIENCE
            recent |= (tried[last].reproducibility or 0) >= FAIR  # the next shows if it is an elbow
            steep = max(slopes[-2:]) > _STEEP * max(slopes)
            return last + 1 if paying and (recent or steep) else None
        leaps = [count for count in counts if count >= _NAMEABLE]
        best = max(leaps, key=lambda count: _typical(tried[count]), default=last)
        recent_slopes = slopes[-2 if last == _NAMEABLE else -1 :]
        undimmed = paying and max(recent_slopes) > _UNDIMMED * max(slopes)
        if best == last < most and undimmed and _typical(tried[last]) > _PROMISING:
            return min(2 * last, most)
        if best == last < most and best in self._reproducible(tried):
            return best + 1
        return _between(leaps, best, _MOST) if _typical(tried[best]) > CLEAR else None

    def choose(self, tried: Tried, fits: Mapping[int, Parameters]) -> int:
        back = [count for count in self._reproducible(tried) if count in fits]
        if not back:  # the user left out every count that does
            return max(fits, key=lambda count: tried[count].reproducibility or 0)
        faint = [
            count
            for count in fits
            if 1 < count <= min(self.limit, _NAMEABLE)
            and (tried[count].reproducibility or 0) >= _FAINT
            and _gain(tried, 1, count) > 0
        ]
        problem = self.sample.problem
        for count in faint:  # where the plain mixture holds, everybody shows more than halves do
            if count > back[-1] and _is_elbow(tried, count) and not problem.model_class.blends:
                back += [count] * (self._bic(fits[count]) < self._bic(fits[back[-1]]))
        faint = [k for k in faint if all(_gain(tried, j, k) > 0 for j in tried if j < k)]
        # Ballots that stop early say too little of each voter to tell a bloc from a slice.
        rivalled = spread.suits(problem) and not is_one_list_each(problem.data)
        if len({*back, *faint}) == 1 or problem.model_class.unit != "person" or not rivalled:
            return back[-1]
        return self._beside_a_spread(back, faint, fits)

    def _beside_a_spread(
        self, back: list[int], faint: list[int], fits: Mapping[int, Parameters]
    ) -> int:
        """Compare mixtures of normals by penalised likelihood, as Fraley and Raftery (2002) do.

        Where tastes vary independently within segments, the likelihood alone can show a segment
        that half of the people are too few to find well, so `faint` counts compete too.
        """
        problem, most = self.sample.problem, fits[back[-1]]
        draws, each = spread.Draws.of(problem), problem.design.utility.free + 1
        plain = problem.judge(most).log_likelihood - each * back[-1]
        if plain > draws.log_likelihood - each * (each + 1) / 2 and back[-1] > 1:
            return back[-1]

        def worth(rival: tuple[int, bool]) -> tuple[float, int]:
            count, independent = rival
            found = draws.evidence(fits[count], independent=independent)
            price = each * (count - 1) * (1 if independent else _CORRELATED_PRICE)
            return found.log_likelihood - found.parameters - price, count

        rivals = [*product(back, [False]), *product(sorted({*back, *faint}), [True])]
        return max(on_all_cores(worth, rivals))[1]

    def _reproducible(self, tried: Tried) -> list[int]:
        """One, and the counts that come back and add to the prediction of those before them."""
        back = [1]
        for fewer, count in pairwise(sorted(tried)):
            agreement, identified = tried[count].reproducibility or 0, count <= self.limit
            elbow = identified and _is_elbow(tried, count)  # any design runs out in the end
            least = _WORTHWHILE if identified else _BEYOND_THEORY
            step = _gain(tried, fewer, count) / (count - fewer)
            worthwhile = step > least * _gain(tried, 1, count)
            if (agreement >= CLEAR and worthwhile) or (agreement >= FAIR and elbow):
                gain = _score(tried[count]).over(_score(tried[back[-1]]))
                back += [count] * gain.exceeds(1 if agreement >= CLEAR else 2)
        return back

    def _bic(self, fit: Parameters) -> float:
        problem = self.sample.problem
        row = table.row(problem, problem.judge(fit), sparse=table.is_sparse(problem))
        return float(row.get("sparse_bic", row["bic"]))

    @cached_property
    def _trials(self) -> Trials:
        """Three splits even out the luck of one, which matters most where they are cheapest."""
        times = min(max(_LARGE // cost_of(self.sample.problem.packed.shards), 1), 3)
        return Trials(self.sample, self.sample.halves(times), own_rates=True)


def _score(trial: Trial) -> Score:
    assert trial.held_out is not None
    return trial.held_out


def _gain(tried: Tried, fewer: int, more: int) -> float:
    return _score(tried[more]).mean - _score(tried[fewer]).mean


def _is_elbow(tried: Tried, count: int) -> bool:
    """Whether the held-out score stops rising after this count, or nearly."""
    fewer = max(k for k in tried if k < count)
    if (more := min((k for k in tried if k > count), default=None)) is None:
        return False
    following = _gain(tried, count, more) / (more - count)
    return _ELBOW * following < max(_gain(tried, fewer, count) / (count - fewer), 0)


def _typical(trial: Trial) -> float:
    """How well a segment comes back, on average."""
    return 1.0 if trial.agreement is None else float(trial.agreement.mean())


def _fewest_as_good(tried: Tried) -> int:
    best = max(map(_score, tried.values()), key=lambda score: score.mean)
    return min(count for count in tried if not best.over(_score(tried[count])).exceeds(2))


def _between(counts: list[int], best: int, fineness: int) -> int | None:
    """The middle of a gap beside `best` that is wider than 1, and than 1 / `fineness` of it."""
    for low, high in pairwise(counts):
        if best in (low, high) and high - low > max(low // fineness, 1):
            return (low + high) // 2
    return None
