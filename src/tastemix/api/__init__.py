"""The functions and the one class that programs call."""

from tastemix.api.fitting import fit, load
from tastemix.api.known import from_tastes, geometric, uniform_geometric
from tastemix.api.results import Fit

__all__ = ["Fit", "fit", "from_tastes", "geometric", "load", "uniform_geometric"]
