"""The functions and the one class that programs call."""

from tastemix.api.fitting import fit, from_tastes, geometric, load, uniform_geometric
from tastemix.api.results import Fit

__all__ = ["Fit", "fit", "from_tastes", "geometric", "load", "uniform_geometric"]
