"""Starting a hierarchical model, and choosing its number of segments."""

from tastemix.learning.problem import Problem
from tastemix.learning.selection import Announce, Selected


def select(problem: Problem, most: int, announce: Announce) -> Selected:
    raise NotImplementedError
