"""The conditional logit under inequality constraints, as a problem without any.

A gap that may not be negative is written as sqrt(z^2 + s^2) - s for a free z: a squared slack
variable (Valentine 1937) that grows only linearly. A bound is then an ordinary smooth optimum at
z = 0. The prior stays on the coefficients, so a constraint that does not bind changes nothing.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tastemix._kernels import simd
from tastemix._kernels.checks import check_shape
from tastemix._kernels.jit import kernel
from tastemix._kernels.simd import LANES, add_to, along, load, maximum, splat, sqrt, store
from tastemix.arrays import Floats
from tastemix.likelihoods.attributes import AttributeLikelihood
from tastemix.likelihoods.slopes import Slope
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
        return np.ascontiguousarray(np.linalg.pinv(self.normals).T)

    def table(self, tastes: Floats) -> Floats:
        return self.basis @ self._folded(simd.in_lanes(tastes))

    def _improve(self, tastes: Floats, sums: Floats, prior: float, out: Slope) -> None:
        super()._improve(self._folded(tastes), sums, prior, out)
        unfold(self.normals, self.pushes, tastes, out)

    def coefficients(self, tastes: Floats) -> Floats:
        folded = self._folded(simd.in_lanes(tastes)).T[: len(tastes)]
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
        check_shape(tastes, self.size, None)
        folded = np.empty_like(tastes)
        fold(self.normals, self.pushes, tastes, folded)
        return folded


@kernel
def fold(normals: Floats, pushes: Floats, tastes: Floats, out: Floats) -> None:
    """From free tastes (size, lanes) to those that keep the constraints."""
    for lane in range(0, tastes.shape[1], LANES):
        for number in range(len(tastes)):
            store(out, number, lane, load(tastes, number, lane))
        for gap in range(len(normals)):
            slack = along(normals[gap], tastes, lane)
            widening = sqrt(slack * slack + _BEND**2) - _BEND - slack
            for number in range(len(tastes)):
                add_to(out, number, lane, pushes[gap, number] * widening)


@kernel
def unfold(normals: Floats, pushes: Floats, tastes: Floats, slope: Slope) -> None:
    """The chain rule through `fold`, with shorter steps where a bound adds curvature.

    A change along one gap's normal leaves the slopes by the other gaps as they were.
    """
    for lane in range(0, tastes.shape[1], LANES):
        plain, bend = load(slope.scale, 0, lane), splat(0.0)
        for gap in range(len(normals)):
            slack, by_gap = along(normals[gap], tastes, lane), along(pushes[gap], slope.move, lane)
            root = sqrt(slack * slack + _BEND**2)
            bend += maximum(0.0 - by_gap, 0.0) * _BEND**2 / (root * root * root)
            for number in range(len(tastes)):
                add_to(
                    slope.move, number, lane, normals[gap, number] * by_gap * (slack / root - 1.0)
                )
        shorter = 1.0 / (1.0 + bend)
        for number in range(len(tastes)):
            store(slope.move, number, lane, shorter * load(slope.move, number, lane))
            store(slope.scale, number, lane, shorter * plain)
