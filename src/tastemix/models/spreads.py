"""Spreads within segments: how a person's taste differs from that of their segment."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import ClassVar, Self

import numpy as np

from tastemix.arrays import Floats
from tastemix.models.links import Link


@dataclass(frozen=True, eq=False)
class Spread:
    """One spread serves all segments. This base class has none."""

    name: ClassVar[str]  # in the model file
    estimated: ClassVar[tuple[str, ...]] = ()  # the arrays that have standard errors

    @classmethod
    def shapes(cls, terms: int, covariates: int) -> dict[str, tuple[int, ...]]:
        """The shape of each array. A length of -1 may be any."""
        return {}

    def count(self, terms: int) -> int:
        """The number of free parameters, where a taste has `terms` of them."""
        return 0

    def effects(self, terms: int) -> Floats:
        """(terms, covariates): how far one unit of each covariate moves a person's taste."""
        return np.zeros((terms, 0))

    def marginal(self) -> Self:
        """The spread among people whose covariates are not known."""
        return self

    def sample(self, means: Floats, rng: np.random.Generator) -> Floats:
        """A new person's taste around each row of `means`."""
        return means

    def link(self, terms: int) -> Link:
        """What turns a draw from the spread into a taste."""
        return Link.none(terms)

    def centres(self, means: Floats) -> Floats:
        """Where draws are centred, in segments with these mean tastes."""
        return means

    def means(self, centres: Floats) -> Floats:
        """The inverse of `centres`."""
        return centres

    def tastes(self, means: Floats, offsets: Floats) -> Floats:
        """(segments, draws, terms): each segment at these `offsets` (draws, terms)."""
        return self.link(means.shape[1]).tastes(self.centres(means)[:, None] + offsets)

    def mean_effects(self, means: Floats, shares: Floats) -> Floats:
        """`effects`, as changes in the population's mean taste."""
        return self.effects(means.shape[1])

    def restretched(self, offsets: Floats, earlier: "Spread", rank: int) -> Floats:
        """Draws (..., terms) from a spread close to this one, turned into draws from this one.

        Tastes vary in `rank` directions, which for items' log weights is one fewer than the terms.
        """
        return offsets


class NoSpread(Spread):
    """Everybody in a segment has its taste exactly."""

    name = "none"


@dataclass(frozen=True, eq=False)
class NormalSpread(Spread):
    """taste ~ Normal(segment's taste + shifts . z, covariance), for a person's covariates z.

    This is the upper level of the hierarchical logit (Rossi, Allenby and McCulloch 2005, ch. 5).
    """

    covariance: Floats  # (terms, terms)
    shifts: Floats  # (terms, covariates)
    moments: Floats  # (covariates, covariates): the covariance of z, whose mean is zero

    name = "normal"
    estimated = ("covariance", "shifts")

    @classmethod
    def of(cls, covariance: Floats) -> Self:
        """With no covariates."""
        return cls(covariance, np.zeros((len(covariance), 0)), np.zeros((0, 0)))

    @classmethod
    def shapes(cls, terms: int, covariates: int) -> dict[str, tuple[int, ...]]:
        shapes = (terms, terms), (terms, covariates), (covariates, covariates)
        return dict(zip(NormalSpread.__match_args__, shapes, strict=True))

    def count(self, terms: int) -> int:
        return terms * (terms + 1) // 2 + terms * len(self.moments)

    def effects(self, terms: int) -> Floats:
        return self.shifts

    def marginal(self) -> Self:
        """Covariates add their own variance, which is taken to be normal too."""
        if not len(self.moments):
            return self
        covariance = self.covariance + self.shifts @ self.moments @ self.shifts.T
        return replace(self, covariance=covariance, shifts=self.shifts[:, :0], moments=np.eye(0))

    def sample(self, means: Floats, rng: np.random.Generator) -> Floats:
        covariance = self.marginal().covariance
        return means + rng.multivariate_normal(np.zeros(len(covariance)), covariance, len(means))

    def restretched(self, offsets: Floats, earlier: Spread, rank: int) -> Floats:
        """To first order, x (I + S^-1 D / 2) has the covariance S + D if x has S."""
        assert isinstance(earlier, NormalSpread)
        before, after = earlier.marginal().covariance, self.marginal().covariance
        return offsets + offsets @ (_precision(earlier, rank) @ (after - before) / 2)


@lru_cache(4)  # the delta method asks for the same one hundreds of times
def _precision(spread: NormalSpread, rank: int) -> Floats:
    """The inverse of the marginal covariance, in the directions in which tastes vary."""
    variances, axes = (part[..., -rank:] for part in np.linalg.eigh(spread.marginal().covariance))
    precision: Floats = (axes / variances) @ axes.T
    return precision


@dataclass(frozen=True, eq=False)
class LinkedSpread(NormalSpread):
    """A normal draw, which a `Link` turns into a taste that meets the constraints.

    The covariance and the shifts are those of the draws. A segment's taste is its people's mean.
    """

    gaps: Floats
    pushes: Floats

    name = "linked"

    def __post_init__(self) -> None:
        if self.gaps.shape != self.pushes.shape or len(self.gaps) > len(self.covariance):
            raise ValueError("its constraints do not fit the rest")

    @classmethod
    def shapes(cls, terms: int, covariates: int) -> dict[str, tuple[int, ...]]:
        return super().shapes(terms, covariates) | {"gaps": (-1, terms), "pushes": (-1, terms)}

    def link(self, terms: int) -> Link:
        return Link(np.ascontiguousarray(self.gaps), np.ascontiguousarray(self.pushes))

    def centres(self, means: Floats) -> Floats:
        return self.link(means.shape[1]).centres(means, self.marginal().covariance)

    def means(self, centres: Floats) -> Floats:
        return self.link(centres.shape[1]).means(centres, self.marginal().covariance)

    def mean_effects(self, means: Floats, shares: Floats) -> Floats:
        slopes = self.link(means.shape[1]).slopes(self.centres(means), self.marginal().covariance)
        return np.tensordot(shares, slopes, 1) @ self.shifts

    def sample(self, means: Floats, rng: np.random.Generator) -> Floats:
        distinct, row = np.unique(means, axis=0, return_inverse=True)
        return self.link(means.shape[1]).tastes(super().sample(self.centres(distinct)[row], rng))


SPREADS = {spread.name: spread for spread in (NoSpread, NormalSpread, LinkedSpread)}
