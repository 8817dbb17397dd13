"""Constraints in a hierarchical model: a person's taste is a monotone function of a normal draw.

This is the transformed normal of Train and Sonnier (2005). Each gap z that may not be negative
becomes f(z) = (z + sqrt(z^2 + 4)) / 2, which is z far inside its bound and tends to 0 far beyond.
"""

from typing import NamedTuple

import numpy as np

from tastemix._kernels.jit import step
from tastemix._kernels.simd import add_to, along, load, sqrt, store
from tastemix.arrays import Floats
from tastemix.likelihoods.base import Likelihood
from tastemix.likelihoods.constrained import ConstrainedLikelihood

# The whitened width over which f bends. Of 0.03, 0.1, 0.3 and 1, only this gave a likelihood within
# 4 of the best both with a linear price and with price as levels, on the cruise and chocolate data.
_SOFTNESS = 0.1
_NODES = np.linspace(-5, 5, 81)  # the trapezoid rule for a standard normal
_MASSES = np.exp(-(_NODES**2) / 2) / np.exp(-(_NODES**2) / 2).sum()
_LEAST_MEAN = 1e-4  # of a gap, for coefficients that were moved onto a bound


class Link(NamedTuple):
    """taste = draw + (f(z) - z) @ pushes, where z = gaps @ draw. With no gaps, taste = draw."""

    gaps: Floats  # (gaps, terms)
    pushes: Floats  # (gaps, terms): each row widens its own gap by 1, and leaves the others

    @classmethod
    def none(cls, terms: int) -> "Link":
        return cls(np.zeros((0, terms)), np.zeros((0, terms)))

    @classmethod
    def of(cls, likelihood: Likelihood) -> "Link":
        """The link for a likelihood's constraints. It does not depend on units or base levels."""
        if not isinstance(likelihood, ConstrainedLikelihood):
            return cls.none(likelihood.terms)
        gaps = likelihood.normals @ np.linalg.inv(likelihood.basis) / _SOFTNESS
        return cls(gaps, likelihood.pushes @ likelihood.basis.T * _SOFTNESS)

    def tastes(self, draws: Floats) -> Floats:
        """From draws (..., terms)."""
        if not len(self.gaps):
            return draws
        z = draws @ self.gaps.T
        return draws + (_f(z)[0] - z) @ self.pushes

    def means(self, centres: Floats, covariance: Floats) -> Floats:
        """The mean taste of draws from Normal(centre, covariance), for each row."""
        z = centres @ self.gaps.T
        return centres + (self._expected(z, covariance)[0] - z) @ self.pushes

    def slopes(self, centres: Floats, covariance: Floats) -> Floats:
        """(rows, terms, terms): the derivative of `means` by each number of a centre."""
        rates = self._expected(centres @ self.gaps.T, covariance)[1]
        return np.eye(len(covariance)) + (self.pushes.T * (rates[:, None] - 1)) @ self.gaps

    def centres(self, means: Floats, covariance: Floats) -> Floats:
        """The inverse of `means`. Newton's method starts above a convex root, so it converges."""
        widths = means @ self.gaps.T
        wanted = np.maximum(widths, _LEAST_MEAN)
        z = wanted - 1 / wanted
        for _ in range(100):
            value, rate = self._expected(z, covariance)
            z = z - (move := (value - wanted) / rate)
            if (abs(move) <= 1e-9 * (1 + abs(z))).all():
                break
        return means + (z - widths) @ self.pushes

    def _expected(self, z: Floats, covariance: Floats) -> tuple[Floats, Floats]:
        """The means of f and of its derivative."""
        deviation = np.sqrt(((self.gaps @ covariance) * self.gaps).sum(axis=1))
        value, rate = _f(z[..., None] + deviation[:, None] * _NODES)
        return value @ _MASSES, rate @ _MASSES


def _f(z: Floats) -> tuple[Floats, Floats]:
    """f and its derivative, with no cancellation: f(-z) = 1 / f(z)."""
    root = np.sqrt(z**2 + 4)
    far = (abs(z) + root) / 2
    value = np.where(z > 0, far, 1 / far)
    return value, value / root


@step
def apply_link(link: Link, draws: Floats, lane: int, out: Floats, rates: Floats) -> None:
    """`Link.tastes` for one vector of `draws` (terms, lanes). `rates` gets each gap's f' - 1."""
    for term in range(len(draws)):
        store(out, term, 0, load(draws, term, lane))
    for gap in range(len(link.gaps)):
        z = along(link.gaps[gap], draws, lane)
        root = sqrt(z * z + 4.0)
        store(rates, gap, 0, 0.5 * (z / root - 1.0))
        for term in range(len(draws)):
            add_to(out, term, 0, 0.5 * link.pushes[gap, term] * (root - z))


@step
def pull_back(link: Link, rates: Floats, slopes: Floats, out: Floats, lane: int) -> None:
    """The chain rule: from one vector of `slopes` by a taste, to those by its draw."""
    for term in range(len(slopes)):
        store(out, term, lane, load(slopes, term, 0))
    for gap in range(len(link.gaps)):
        change = along(link.pushes[gap], slopes, 0) * load(rates, gap, 0)
        for term in range(len(slopes)):
            add_to(out, term, lane, link.gaps[gap, term] * change)
