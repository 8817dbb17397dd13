"""A model is stateless: it has a start, an E-step and an M-step, which one driver runs.

`theta` has a row of free numbers per start, so a pass over the data serves several starts.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from tastemix.arrays import Floats
from tastemix.likelihoods.base import GRAIN, Likelihood, Shard, Statistics, Unit
from tastemix.models.parameters import Parameters


class Step(NamedTuple):
    """Per start: the objective at theta, and the move that EM would make.

    Where `move / scale` is the objective's exact gradient, the driver takes quasi-Newton steps.
    Without a `scale` it seeks a point that does not move, with momentum.
    """

    objective: Floats
    move: Floats
    scale: Floats | None = None


class Posterior(NamedTuple):
    """What the data says of each person."""

    membership: Floats  # (people, segments): a probability, or a share of their picks
    log_likelihood: Floats  # (people,)
    coefficients: Floats | None = None  # (people, terms), where people have tastes of their own


class FitContext(NamedTuple):
    """What a model may need to know of the options and the data, to be fitted."""

    prior: float  # imaginary picks per item
    learn_prior: bool  # whether the user left that to the model
    alpha: Floats | None  # LDA's, if it was given
    picks: float  # how many the data holds
    covariate_basis: Floats  # B, for which covariates z B are uncorrelated, with unit variance
    lengths: Callable[[], tuple[int, ...]] = tuple  # gives those that rankings have, rising


class SearchSettings(NamedTuple):
    """How hard to search for a model's best optimum.

    The defaults are the cheapest that reach the best known optima of the public rankings and
    choices from ten seeds in ten (benchmarks/rankings.py and choices.py).
    """

    lap: int = 8  # the fewest passes between cuts of the field
    rough: float = 1e-8  # the relative gain at which starts can be compared...
    tolerance: float = 1e-10  # ...and at which the winner has converged
    budget: float = 2e8  # the most starts x entries x segments to race
    eagerness: int = 4  # starts per segment
    upkeep: int = 60  # the entries that cost as much as updating one number of a taste
    narrowest: int = 1  # fewer segments than this cost no less
    grain: int = GRAIN  # the fewest entries that are worth a shard
    window: int = 0  # for an objective with sampling error, the passes over which it must rise
    head_start: int = 0  # the passes that momentum counts as made, where EM sets off slowly
    sample_rows: int = 0  # if a pass is costly, the people on whom to get near the top first

    def starts(self, segments: int) -> int:
        return 1 if segments == 1 else min(self.eagerness * (segments + 2), 64)


@dataclass(frozen=True, eq=False)
class Model(ABC):
    """How people come by tastes. The rest of the package goes by its traits, not by its name."""

    likelihood: Likelihood
    segments: int
    prior: float = 0.0

    story: ClassVar[str]  # a sentence for a report
    unit: ClassVar[Unit] = "person"  # what draws a segment
    blends: ClassVar[bool] = False  # whether each person has odds of the segments of their own
    dirichlet: ClassVar[bool] = False  # whether those odds have a prior, alpha
    personal: ClassVar[bool] = False  # whether each person has a taste of their own
    stops: ClassVar[bool] = False  # whether it says where a ranking stops
    search: ClassVar[SearchSettings] = SearchSettings()

    @classmethod
    def for_fit(cls, likelihood: Likelihood, segments: int, context: FitContext) -> Self:
        """The model, ready to be fitted."""
        return cls(likelihood, segments, context.prior)

    @classmethod
    def for_scoring(cls, likelihood: Likelihood, parameters: Parameters) -> Self:
        """The model that has these parameters, with no prior and in the user's own units."""
        return cls(likelihood, len(parameters.shares))

    def for_shards(self, shards: Sequence[Shard]) -> Self:
        """The same model, tuned to the amount of data that a pass will see."""
        return self

    def nested(self) -> "Model | None":
        """A special case that is far quicker to search, and whose best optimum is the one start."""
        return None

    def first_step(self) -> "Model | None":
        """A model that is fitted first, and whose parameters this one then holds fixed."""
        return None

    def offsets(self, parameters: Parameters) -> Floats:
        """(terms, draws): even draws of how a taste differs from its segment's."""
        return np.zeros((parameters.coefficients.shape[1], 1))

    @property
    def draws_per_segment(self) -> int:
        """How many of a person's possible tastes stand for each segment in their posterior."""
        return 1

    @abstractmethod
    def theta(self, parameters: Parameters) -> Floats:
        """One start, from this model's parameters or from those of plain latent classes."""

    @abstractmethod
    def parameters(self, theta: Floats) -> Parameters:
        """The inverse of `theta`."""

    @abstractmethod
    def prepare(self, theta: Floats) -> Any:
        """Turn (starts, numbers) into what `expect` and `infer` read, once for all shards."""

    @abstractmethod
    def expect(self, prepared: Any, shard: Shard) -> Statistics:
        """The shard's part of the statistics."""

    @abstractmethod
    def maximise(self, theta: Floats, statistics: Statistics) -> Step:
        """The step that the summed statistics call for."""

    @abstractmethod
    def infer(self, prepared: Any, shard: Shard) -> Posterior:
        """The posterior of each of the shard's people, under a single start."""

    def by_segment(
        self, parameters: Parameters, shards: Sequence[Shard]
    ) -> tuple[Floats, Floats | None]:
        """(rows, segments): log probabilities, and those of any part that is taken as given."""
        table = self.likelihood.table(self.likelihood.tastes(parameters.coefficients))
        logs = np.vstack([self.likelihood.evaluate(table, shard, "person")[0] for shard in shards])
        return logs[:, : self.segments], None

    def start(
        self, centre: Floats, rng: np.random.Generator, shards: Sequence[Shard] = ()
    ) -> Floats:
        """A random start around the one-segment coefficients `centre`, for fitting `shards`."""
        noise = rng.normal(0, self.likelihood.spread, (self.segments, self.likelihood.size))
        coefficients = self.likelihood.coefficients(self.likelihood.tastes(centre) + noise)
        shares = np.full(self.segments, 1 / self.segments)
        return self.theta(Parameters.latent_classes(shares, coefficients))
