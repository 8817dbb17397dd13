"""The sampling covariance of a fit's parameters, held as a factor F, where it equals F'F.

F has a row for each independent way in which the estimate may be off, laid out as
`Parameters.flat` is. The delta method then needs only a step along each row.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tastemix.arrays import Floats
from tastemix.fitted.estimate import Estimate, Part


class NoErrors(Exception):
    """Standard errors would mean nothing here. The message says why."""


@dataclass(frozen=True, eq=False)
class CovarianceFactors(Part):
    """`clustered` is None where there are too few people to measure the spread of their scores."""

    classical: Floats
    clustered: Floats | None = None

    name = "errors"

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        if self.clustered is self.classical:
            return {"both": self.classical}
        return {name: factor for name, factor in vars(self).items() if factor is not None}

    @classmethod
    def from_arrays(cls, arrays: dict[str, NDArray[Any]], version: int, estimate: Estimate) -> Self:
        if any(factor.shape[1:] != estimate.parameters.flat().shape for factor in arrays.values()):
            raise ValueError("its standard errors do not fit the rest")
        return cls(arrays["both"], arrays["both"]) if "both" in arrays else cls(**arrays)


def inverse_factor(curvature: Floats) -> Floats:
    """F with F'F = the inverse of an information matrix, if it has one."""
    if np.isfinite(curvature).all() and (curvature.diagonal() > 0).all():
        scale = np.sqrt(curvature.diagonal())
        values, vectors = np.linalg.eigh((curvature + curvature.T) / np.outer(2 * scale, scale))
        if values.min(initial=1) > 1e-7:
            factor: Floats = vectors.T / np.sqrt(values)[:, None] / scale
            return factor
    raise NoErrors(
        "the data does not pin every parameter down (the information matrix is singular). "
        "Fit fewer segments, or keep the default prior"
    )


def factor_of(covariance: Floats) -> Floats:
    """F with F'F = `covariance`."""
    values, vectors = np.linalg.eigh(covariance)
    factor: Floats = vectors.T * np.sqrt(np.maximum(values, 0))[:, None]
    return factor
