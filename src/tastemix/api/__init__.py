"""The functions and the one class that programs call."""

from tastemix.api.fitting import Fit, fit, from_tastes, geometric, load, uniform_geometric

__all__ = ["Fit", "fit", "from_tastes", "geometric", "load", "uniform_geometric"]
