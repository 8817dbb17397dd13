"""The paper's two stages as a way to fit, and its clusters as starts for EM."""

from tastemix.learning.problem import Problem
from tastemix.learning.selection import Seeds, Selected


def select(problem: Problem) -> Selected:
    raise NotImplementedError


def seeds(problem: Problem) -> Seeds:
    return lambda _: ()
