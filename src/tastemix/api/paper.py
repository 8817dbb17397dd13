"""What the paper's method adds to a fit."""

from tastemix.api.core import Core


class Paper(Core):
    pass
