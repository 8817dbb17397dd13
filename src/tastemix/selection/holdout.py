"""Scoring a number of segments on people whom the fit never saw."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tastemix.arrays import Floats
from tastemix.data import Data
from tastemix.fitted.predicting import later_log_likelihood
from tastemix.learning.problem import Problem, Solution
from tastemix.models.parameters import Parameters

_MOST_HELD = 20_000
_MOST_ENTRIES = 4_000_000  # past this, counts of segments are compared on a sample of the people


@dataclass(frozen=True, eq=False)
class Holdout:
    """A fifth of the people are set aside. Half of what each did places them; half is scored."""

    training: Problem
    seen: Data
    hidden: Data

    @classmethod
    def of(cls, problem: Problem) -> "Holdout | None":
        """None if there are too few people to set any aside."""
        data, rng = problem.data, np.random.default_rng([problem.options.seed, 0])
        order = problem.packed.by_answers(data.weight)
        order = order[problem.packed.column("evidence")[problem.packed.rows[order]] > 0]
        if len(order) < 3:
            return None
        order = rng.permutation(order)[: max(len(order) * _MOST_ENTRIES // len(data.item), 3)]
        held, kept = map(np.sort, np.split(order, [min(-(-len(order) // 5), _MOST_HELD)]))
        training = problem.on(data.take(kept))
        # Without a prior, one item that only the held-out people picked would decide everything.
        if problem.options.prior == 0:
            training = replace(training, options=replace(problem.options, prior=None))
        return cls(training, *data.take(held).split(rng))

    def solve(
        self, segments: int, given: Sequence[Parameters] = (), starts: int | None = None
    ) -> tuple[Solution, Floats]:
        """The fit to the others, and each held-out person's part of the mean log score per pick."""
        solution = self.training.solve(segments, given, starts)
        estimate = self.training.estimate(solution.parameters)
        scores, picks = later_log_likelihood(estimate, self.seen, self.hidden)
        weight = self.hidden.weight
        return solution, weight * scores / max(float(weight @ picks), 1e-9)
