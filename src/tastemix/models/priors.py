"""Priors over segments: a person's odds of each segment before their answers are seen."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from tastemix.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class SegmentPrior:
    """Every array has a row per segment."""

    shares: Floats  # the population's mean odds

    name: ClassVar[str]  # in the model file
    estimated: ClassVar[tuple[str, ...]] = ("shares",)  # the arrays that have standard errors
    varies: ClassVar[bool] = True  # whether the odds differ by person, so that shares are a mean

    @classmethod
    def shapes(cls, segments: int, covariates: int) -> dict[str, tuple[int, ...]]:
        """The shape of each array."""
        return dict.fromkeys(cls.__match_args__, (segments,))

    @property
    def log_odds(self) -> Floats:
        """(segments, 1 + terms): an intercept, then the effect of any covariates."""
        return np.log(np.maximum(self.shares, 1e-300))[:, None]

    def take(self, segments: Ints) -> Self:
        """These segments, in this order."""
        return type(self)(**{name: array[segments] for name, array in vars(self).items()})

    def marginal(self) -> "SegmentPrior":
        """The prior of a person whose covariates are not known."""
        return self

    def count(self, people: float) -> int:
        """The number of free parameters."""
        return (len(self.shares) - 1) * self.log_odds.shape[1]

    def sample(self, people: int, rng: np.random.Generator) -> Floats:
        """(people, segments): the odds of new people, of whom nothing is known."""
        return np.tile(self.shares, (people, 1))

    def columns(self) -> dict[str, Floats]:
        """What the table of segments shows beside their shares."""
        return {}


class ConstantShares(SegmentPrior):
    """P(segment k) = shares[k] for everybody, as in a latent class model."""

    name = "constant"
    varies = False


@dataclass(frozen=True, eq=False)
class LogitShares(SegmentPrior):
    """P(segment k | covariates z) is in proportion to exp(slopes[k] . (1, z)).

    This is the concomitant-variable latent class model of Dayton and Macready (1988).
    """

    slopes: Floats

    name = "logit"
    estimated = ("shares", "slopes")

    @classmethod
    def shapes(cls, segments: int, covariates: int) -> dict[str, tuple[int, ...]]:
        return {"shares": (segments,), "slopes": (segments, 1 + covariates)}

    @property
    def log_odds(self) -> Floats:
        return self.slopes

    def marginal(self) -> ConstantShares:
        return ConstantShares(self.shares)


class FreeProfiles(SegmentPrior):
    """Each person's odds are parameters of their own, as in pLSA (Hofmann 1999)."""

    name = "free"

    def count(self, people: float) -> int:
        return (len(self.shares) - 1) * round(people)

    def sample(self, people: int, rng: np.random.Generator) -> Floats:
        """pLSA has no story for new people, so they are spread around the shares."""
        return rng.dirichlet(self.shares * len(self.shares), people)


@dataclass(frozen=True, eq=False)
class DirichletProfiles(SegmentPrior):
    """Each person's odds are drawn from Dirichlet(alpha), as in LDA (Blei, Ng and Jordan 2003)."""

    alpha: Floats

    name = "dirichlet"

    def count(self, people: float) -> int:
        return len(self.alpha) if len(self.alpha) > 1 else 0

    def sample(self, people: int, rng: np.random.Generator) -> Floats:
        return rng.dirichlet(self.alpha, people)

    def columns(self) -> dict[str, Floats]:
        return {"alpha": self.alpha}


@dataclass(frozen=True, eq=False)
class SmoothedProfiles(DirichletProfiles):
    """LDA that has also learned beta, the symmetric Dirichlet prior on each taste's weights."""

    beta: Floats

    name = "smoothed"


PRIORS = {
    prior.name: prior
    for prior in (ConstantShares, LogitShares, FreeProfiles, DirichletProfiles, SmoothedProfiles)
}
