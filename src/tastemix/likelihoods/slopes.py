"""The way uphill from a taste: EM's step, which is the gradient times a scale."""

from typing import NamedTuple, Self

from tastemix._kernels import simd
from tastemix._kernels.jit import kernel
from tastemix._kernels.simd import LANES, load, log, maximum, store, where_below
from tastemix.arrays import Floats


class Slope(NamedTuple):
    """Per taste: the log prior, the EM step, and that step divided by the gradient.

    Python has a row for each taste, and kernels have a lane.
    """

    log_prior: Floats
    move: Floats
    scale: Floats

    @classmethod
    def for_kernels(cls, size: int, lanes: int) -> Self:
        """Space for tastes of `size` numbers."""
        space = simd.empty(1 + 2 * size, lanes)
        return cls(space[:1], space[1 : 1 + size], space[1 + size :])

    def in_rows(self, tastes: int) -> "Slope":
        """What a kernel left in its first lanes."""
        return Slope(self.log_prior[0, :tastes], self.move.T[:tastes], self.scale.T[:tastes])


def balance(observed: Floats, expected: Floats) -> tuple[Floats, Floats]:
    """EM's step on a log weight, and its ratio to the gradient `observed - expected`."""
    move, scale = (simd.in_lanes(counts.reshape(-1, 1)) for counts in (observed, expected))
    balance_in_place(move, scale)
    shape = observed.shape
    return move[0, : observed.size].reshape(shape), scale[0, : observed.size].reshape(shape)


@kernel
def balance_in_place(observed: Floats, expected: Floats) -> None:
    """Turn the observed counts into log(observed / expected), and the expected into its scale."""
    for row in range(len(observed)):
        for lane in range(0, observed.shape[1], LANES):
            seen, due = load(observed, row, lane) + 1e-12, load(expected, row, lane) + 1e-12
            move = log(seen / due)
            size = maximum(move, 0.0 - move)
            store(observed, row, lane, move)
            store(expected, row, lane, where_below(1e-6, size, move / (seen - due), 1.0 / seen))
