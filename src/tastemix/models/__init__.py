"""How people come by tastes, and which class serves which name and kind of data."""

from tastemix.models.ballots import Ballot, CovariateBallot
from tastemix.models.base import Model
from tastemix.models.covariates import CovariateMixture
from tastemix.models.hierarchical import Hierarchical
from tastemix.models.membership import TaskMembership, TaskPLSA
from tastemix.models.mixture import Mixture, Shared
from tastemix.models.topics import PurchaseMembership, PurchasePLSA

ON_TASKS: dict[str, type[Model]] = {
    "mixture": Mixture,
    "shared": Shared,
    "plsa": TaskPLSA,
    "lda": TaskMembership,
    "hierarchical": Hierarchical,
}
ON_PURCHASES: dict[str, type[Model]] = {
    "lda": PurchaseMembership,
    "plsa": PurchasePLSA,
    "mixture": Mixture,
    "shared": Shared,
}
# The first model of each kind is its default.
MODELS = {"rankings": ON_TASKS | {"ballot": Ballot}, "choices": ON_TASKS, "purchases": ON_PURCHASES}
WITH_COVARIATES: dict[str, type[Model]] = {
    "mixture": CovariateMixture,  # they set a person's odds of each segment
    "hierarchical": Hierarchical,  # they move a person's expected taste
    "ballot": CovariateBallot,  # as in the mixture
}


def model_class(kind: str, name: str, covariates: bool) -> type[Model]:
    """The class of the model with this name."""
    return WITH_COVARIATES[name] if covariates else MODELS[kind][name]
