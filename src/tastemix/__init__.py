"""Learn the kinds of taste in a population from rankings, choices and purchases."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tastemix.errors import AmbiguousError as AmbiguousError
from tastemix.errors import InputError as InputError
from tastemix.messages import Notice as Notice

if TYPE_CHECKING:
    from tastemix.api import Fit as Fit
    from tastemix.api import fit as fit
    from tastemix.api import from_tastes as from_tastes
    from tastemix.api import geometric as geometric
    from tastemix.api import load as load
    from tastemix.api import uniform_geometric as uniform_geometric
    from tastemix.api.evaluating import evaluate as evaluate
    from tastemix.api.paper import affinity as affinity
    from tastemix.api.paper import common_neighbors as common_neighbors
    from tastemix.api.paper import indistinguishable_pair as indistinguishable_pair
    from tastemix.api.paper import overlap as overlap
    from tastemix.api.paper import rank_centrality as rank_centrality
    from tastemix.api.paper import sample_graph as sample_graph
    from tastemix.api.reporting import dirichlet_triangle as dirichlet_triangle
    from tastemix.data import Choices as Choices
    from tastemix.data import Purchases as Purchases
    from tastemix.data import Rankings as Rankings
    from tastemix.design import Design as Design
    from tastemix.design import design_conjoint as design_conjoint
    from tastemix.design import design_maxdiff as design_maxdiff
    from tastemix.readers import read_choices as read_choices
    from tastemix.readers import read_purchases as read_purchases
    from tastemix.readers import read_rankings as read_rankings
    from tastemix.readers.checking import check as check

# Names load on first use, so that `tastemix --help` never waits for Polars or Numba.
_HOMES = {
    "Choices": "data",
    "Design": "design",
    "Fit": "api",
    "Purchases": "data",
    "Rankings": "data",
    "affinity": "api.paper",
    "check": "readers.checking",
    "common_neighbors": "api.paper",
    "design_conjoint": "design",
    "design_maxdiff": "design",
    "dirichlet_triangle": "api.reporting",
    "evaluate": "api.evaluating",
    "fit": "api",
    "from_tastes": "api",
    "geometric": "api",
    "indistinguishable_pair": "api.paper",
    "load": "api",
    "overlap": "api.paper",
    "rank_centrality": "api.paper",
    "read_choices": "readers",
    "read_purchases": "readers",
    "read_rankings": "readers",
    "sample_graph": "api.paper",
    "uniform_geometric": "api",
}
__all__ = ["AmbiguousError", "InputError", "Notice", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tastemix' has no attribute {name!r}")
    return getattr(import_module(f"tastemix.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
