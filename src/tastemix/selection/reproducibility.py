"""The default rule for the number of segments: the most that another sample would give again.

Its bars were set on seeds below 1,000 of the simulated studies in benchmarks/count.py, which
reports later seeds, and on the public surveys and elections.
"""

import math
from collections.abc import Mapping
from functools import cached_property
from itertools import pairwise, product

from tastemix.data import Data, Tasks
from tastemix.estimation.executors import on_all_cores
from tastemix.likelihoods.base import cost_of
from tastemix.models.parameters import Parameters
from tastemix.selection import spread, table
from tastemix.selection.criteria import LARGE, MOST, PATIENCE, Criterion, Tried, between, score_of
from tastemix.selection.trials import Trial, Trials

CLEAR, FAIR, _FAINT = 0.7, 0.5, 0.3  # reproducibility: enough alone, at an elbow, and by likelihood
_EVIDENT = 0.9  # reproducibility that no simulated ballots without blocs came near
_NAMEABLE = 8  # segments, up to which every count is tried
_WORTHWHILE = 0.08  # of all the held-out gain so far, for one more segment to add
_ELBOW = 4  # how many times the next segment's gain one must bring to be the last real one
_BEYOND_THEORY = 0.2  # the same, past the count that the design is known to identify
# Each doubling of the count gains some part of what the best one did. Above the first of these,
# more segments may yet come back. Above the second, there may be many more, of like size...
_STEEP, _UNDIMMED = 0.4, 0.8
_PROMISING = 0.4  # ...if halves agree so well on an average segment
# The log-likelihood that each parameter of a segment must bring, by whether tastes vary
# independently within segments. Otherwise a covariance takes up most of what the segment explains.
_PRICES = {True: 1.25, False: 0.6}


def is_one_list_each(data: Data) -> bool:
    """Whether each person gave a single ranking from the top, as on a ballot."""
    return isinstance(data, Tasks) and data.is_open and len(data.tasks) <= len(data.people)


class Reproducibility(Criterion):
    """The most segments that come back in halves of the people, and predict the other half better.

    Halves also agree on how to slice a continuum that is longer one way than the others. So where
    one normal spread of tastes is a rival to the segments, they must add to it as well.
    """

    name = "reproducibility"

    def prepare(self) -> None:
        if self._has_a_rival and not is_one_list_each(self.sample.problem.data):
            spread.draws_of(self.sample)

    def trial(self, segments: int) -> Trial:
        return self._trials.run(segments)

    def next_count(self, tried: Tried) -> int | None:
        """Count up while more might come back. Past what a person could name, leap and bisect."""
        counts, most = sorted(tried), min(max(self.limit, _NAMEABLE), self.sample.people, MOST)
        last = counts[-1]
        if last < min(most, 3):
            return last + 1
        slopes = [_gain(tried, a, b) / math.log(b / a) for a, b in pairwise(counts)]
        paying = last - max(tried, key=lambda count: score_of(tried[count]).mean) < PATIENCE
        if last < min(most, _NAMEABLE):
            recent = last - max(self._reproducible(tried)) < PATIENCE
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
        return between(leaps, best, MOST) if _typical(tried[best]) > CLEAR else None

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
        rivals = [*product(back, [False]), *product(sorted({*back, *faint}), [True])]
        if is_one_list_each(problem.data):
            # One short list says too little of a person to tell a bloc from a slice of a long
            # continuum. It does tell blocs from people who vary alike in every direction.
            evident = (tried[back[-1]].reproducibility or 1) >= _EVIDENT
            rivals = [] if evident else [*product(back, [True])]
        if not self._has_a_rival or len({count for count, _ in rivals}) < 2:
            return back[-1]
        return self._beside_a_spread(back[-1], rivals, fits)

    @property
    def _has_a_rival(self) -> bool:
        """Whether a spread of tastes can be set beside the segments."""
        return self.sample.problem.model_class.unit == "person" and spread.suits(
            self.sample.problem
        )

    def _beside_a_spread(
        self, most: int, rivals: list[tuple[int, bool]], fits: Mapping[int, Parameters]
    ) -> int:
        """Compare mixtures of normals by penalised likelihood, as Fraley and Raftery (2002) do.

        A rival is a count, and whether its tastes vary independently within segments. If they do,
        the likelihood alone can show a segment that half of the people are too few to find well.
        The `most` that come back also compete with no spread at all, at BIC's price.
        """
        problem = self.sample.problem
        draws, each = spread.draws_of(self.sample), problem.design.utility.free + 1
        charge = each * (most - 1) * math.log(problem.people) / 2
        plain = problem.judge(fits[most]).log_likelihood - charge, most

        def worth(rival: tuple[int, bool]) -> tuple[float, int]:
            count, independent = rival
            found = draws.evidence(fits[count], independent=independent)
            price = each * (count - 1) * _PRICES[independent]
            return found.log_likelihood - found.parameters - price, count

        return max(plain, *on_all_cores(worth, rivals))[1]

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
                gain = score_of(tried[count]).over(score_of(tried[back[-1]]))
                back += [count] * gain.exceeds(1 if agreement >= CLEAR else 2)
        return back

    def _bic(self, fit: Parameters) -> float:
        problem = self.sample.problem
        row = table.row(problem, problem.judge(fit), sparse=table.is_sparse(problem))
        return float(row.get("sparse_bic", row["bic"]))

    @cached_property
    def _trials(self) -> Trials:
        """Three splits even out the luck of one, which matters most where they are cheapest."""
        times = min(max(LARGE // cost_of(self.sample.problem.packed.shards), 1), 3)
        return Trials(
            self.sample, self.sample.halves(times), self.problem.driver.on_pass, own_rates=True
        )


def _gain(tried: Tried, fewer: int, more: int) -> float:
    return score_of(tried[more]).mean - score_of(tried[fewer]).mean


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
