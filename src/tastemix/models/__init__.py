"""The ways of mixing, and the table that says which recipe serves which name and kind of data."""

from collections.abc import Callable
from functools import partial

from tastemix.models.base import Model
from tastemix.models.hierarchical import Hierarchical
from tastemix.models.membership import TaskMembership
from tastemix.models.mixture import Mixture, Shared
from tastemix.models.topics import PurchaseMembership

Recipe = Callable[..., Model]

ON_TASKS: dict[str, Recipe] = {
    "mixture": Mixture,
    "shared": Shared,
    "plsa": partial(TaskMembership, dirichlet=False),
    "lda": TaskMembership,
    "hierarchical": Hierarchical,
}
ON_PURCHASES: dict[str, Recipe] = {
    "lda": PurchaseMembership,
    "plsa": partial(PurchaseMembership, dirichlet=False),
    "mixture": Mixture,
    "shared": Shared,
}
# The first model of each kind is its default.
MODELS = {"rankings": ON_TASKS, "choices": ON_TASKS, "purchases": ON_PURCHASES}
