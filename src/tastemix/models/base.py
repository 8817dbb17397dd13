"""A way of mixing is a stateless recipe, which one driver runs.

`theta` has a row of free numbers per start, so a pass over the data serves several starts.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from tastemix.arrays import Floats, Ints
from tastemix.likelihoods.base import GRAIN, Likelihood, Shard, Statistics, Unit


@dataclass(frozen=True, eq=False)
class Parameters:
    """What a model has learned. Every array has a row per segment."""

    shares: Floats
    coefficients: Floats  # log weights that sum to 1, or a coefficient per term
    alpha: Floats | None = None  # lda: the Dirichlet prior on profiles
    covariance: Floats | None = None  # hierarchical: of people's tastes around their segment's
    slopes: Floats | None = None  # with covariates: the log odds of the segment, per term
    beta: Floats | None = None  # lda on purchases: the prior on tastes, where it was learned

    def take(self, segments: Ints) -> Self:
        """These segments, in this order."""
        return replace(self, **{k: v[segments] for k, v in vars(self).items() if v is not None})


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


class Pace(NamedTuple):
    """How hard to search for a model's best optimum."""

    lap: int = 8  # the fewest passes between cuts of the field
    rough: float = 1e-8  # the relative gain at which starts can be compared...
    tolerance: float = 1e-10  # ...and at which the winner has converged
    budget: float = 2e8  # the most starts x entries x segments to race
    eagerness: int = 4  # starts per segment
    upkeep: int = 60  # the entries that cost as much as updating one number of a taste
    narrowest: int = 1  # fewer segments than this cost no less
    grain: int = GRAIN  # the fewest entries that are worth a shard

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
    pace: ClassVar[Pace] = Pace()

    @abstractmethod
    def theta(self, parameters: Parameters) -> Floats:
        """One start, from parameters."""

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
        """Place the shard's people, under a single start."""

    def start(self, centre: Floats, rng: np.random.Generator) -> Floats:
        """A random start around the one-segment coefficients `centre`."""
        noise = rng.normal(0, self.likelihood.spread, (self.segments, self.likelihood.size))
        coefficients = self.likelihood.coefficients(self.likelihood.tastes(centre) + noise)
        return self.theta(Parameters(np.full(self.segments, 1 / self.segments), coefficients))
