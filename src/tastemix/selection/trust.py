"""The people on whom a finished fit is checked, and what a refit to them costs."""

import numpy as np

from tastemix.arrays import Ints
from tastemix.data import Data, Rankings
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.scoring import conform
from tastemix.learning.problem import Problem
from tastemix.likelihoods.base import cost_of

MOST_PEOPLE = 30_000
_MOST_PERSONAL = 3_000  # people, where each has a taste of their own to integrate over
_MOST_ENTRIES = 1_500_000
_MOST_WORK = 30_000_000  # entries x segments
_FEWEST_SAMPLED = 500


def sample(estimate: Estimate, data: Data) -> Data:
    """As many people as can be refitted quickly, conformed. A log on disk is read no further."""
    people = len(data.people)
    entries = min(_MOST_ENTRIES, _MOST_WORK // estimate.segments)
    most = _MOST_PERSONAL if estimate.model.personal else MOST_PEOPLE
    count = min(most, max(people * entries // max(len(data.item), 1), _FEWEST_SAMPLED))
    if count >= people:
        return conform(estimate, data)
    rng = np.random.default_rng(estimate.settings.get("seed", 0))
    chosen: Ints = rng.choice(people, count, replace=False)
    if isinstance(data, Rankings):
        data = conform(estimate, data)
        chosen = estimate.pack(data).by_answers(data.weight)[chosen]
    return conform(estimate, data.take(np.sort(chosen)))


def work(problem: Problem, segments: int) -> int:
    """Roughly what a pass costs: its entries, its tastes and, where they are blends, its people."""
    entries = cost_of(problem.packed.shards)
    people = len(problem.data.people) if problem.model_class.blends else 0
    return (entries + 30 * (problem.likelihood.size + people)) * segments


def is_thin(estimate: Estimate, problem: Problem, everybody: Data) -> bool:
    """Whether a sample is too small to find again what all the people could show."""
    weights = problem.likelihood.size * estimate.segments
    part = problem.data
    return 3 * len(part.people) < len(everybody.people) and len(part.item) < 10 * weights
