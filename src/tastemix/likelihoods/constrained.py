"""The conditional logit under inequality constraints, as a problem without any.

A gap that may not be negative is written as sqrt(z^2 + s^2) - s for a free z: a squared slack
variable (Valentine 1937) that grows only linearly. A bound is then an ordinary smooth optimum at
z = 0. The prior stays on the coefficients, so a constraint that does not bind changes nothing.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tastemix._kernels import simd
from tastemix.arrays import Floats
from tastemix.likelihoods.attributes import AttributeLikelihood
from tastemix.likelihoods.base import Slope, Statistics
from tastemix.utility.constraints import on_bounds

# In whitened units, where a gap's standard error is about 1 / sqrt(picks).
_BEND = 0.1  # s. The curvature at a bound is then like that elsewhere, for a pull of about s
_INSIDE = 1e-3  # the least gap of a start, since z = 0 is never left
_HELD = 1e-5  # a gap under this is on its bound


@dataclass(frozen=True, eq=False)
class ConstrainedLikelihood(AttributeLikelihood):
    """Whatever the taste, its coefficients b have `gaps` @ b >= 0."""

    gaps: Floats  # (gaps, terms)

    @cached_property
    def normals(self) -> Floats:
        """(gaps, size): the gaps of a whitened taste, each row of length 1."""
        rows = self.gaps @ self.basis
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    @cached_property
    def pushes(self) -> Floats:
        """(gaps, size): the shortest move that widens one gap by 1 and leaves the others."""
        return np.linalg.pinv(self.normals).T

    def table(self, tastes: Floats) -> Floats:
        return simd.in_lanes(self._folded(tastes) @ self.basis.T)

    def improve(self, tastes: Floats, statistics: Statistics, prior: float) -> Slope:
        """The chain rule, with shorter steps where a bound adds curvature."""
        plain = super().improve(self._folded(tastes), statistics, prior)
        gradient, slack = plain.move / plain.scale, tastes @ self.normals.T
        by_gap, root = gradient @ self.pushes.T, np.hypot(slack, _BEND)
        gradient += (by_gap * (slack / root - 1)) @ self.normals
        bend = (np.maximum(-by_gap, 0) * _BEND**2 / root**3).sum(axis=1, keepdims=True)
        scale = 1 / (1 / plain.scale + bend)
        return Slope(plain.log_prior, scale * gradient, scale)

    def coefficients(self, tastes: Floats) -> Floats:
        folded = self._folded(tastes)
        widths = folded @ self.normals.T
        held = widths < _HELD
        near = (folded - (widths * held) @ self.pushes) @ self.basis.T
        return np.array([on_bounds(self.gaps, *row) for row in zip(near, held, strict=True)])

    def tastes(self, coefficients: Floats) -> Floats:
        """Coefficients on a bound, or beyond it, move just inside."""
        plain = super().tastes(coefficients)
        widths = plain @ self.normals.T
        slack = np.sqrt((np.maximum(widths, _INSIDE) + _BEND) ** 2 - _BEND**2)
        return plain + (slack - widths) @ self.pushes

    def _folded(self, tastes: Floats) -> Floats:
        slack = tastes @ self.normals.T
        return tastes + (np.hypot(slack, _BEND) - _BEND - slack) @ self.pushes
