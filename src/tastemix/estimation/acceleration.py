"""Two ways to outrun EM. Each looks at one pass and proposes where the next should be.

Both keep their whole state in arrays with a row per start.
"""

import math
from typing import NamedTuple

import numpy as np

from tastemix._kernels.jit import kernel, summing_kernel
from tastemix.arrays import Floats, Ints
from tastemix.models.base import Step

MEMORY = 12
CALM = 2  # passes in a row that gain little, after which a start has converged
_LONGEST_MOVE = 4.0


class QuasiNewton(NamedTuple):
    """L-BFGS (Liu and Nocedal 1989), preconditioned by EM, so that its first step is EM's too."""

    theta: Floats  # the best point so far
    objective: Floats
    gain: Floats  # how much higher the objective is expected to go
    trial: Floats  # where the next pass looks
    gradient: Floats
    scale: Floats
    steps: Floats  # (starts, memory, numbers) recent changes in theta...
    falls: Floats  # ...and the falls in the gradient that came with them
    pairs: Floats  # how many of those have been stored

    @classmethod
    def at(cls, theta: Floats) -> "QuasiNewton":
        starts, size = theta.shape
        objective, gain = np.full(starts, -np.inf), np.full(starts, np.inf)
        gradient, scale = np.zeros((2, starts, size))
        steps, falls = np.empty((2, starts, MEMORY, size))
        return cls(
            theta.copy(),
            objective,
            gain,
            theta.copy(),
            gradient,
            scale,
            steps,
            falls,
            np.zeros(starts),
        )

    def advance(self, starts: Ints, step: Step) -> None:
        assert step.scale is not None
        move, scale = np.ascontiguousarray(step.move), np.ascontiguousarray(step.scale)
        quasi_newton_step(self, starts, step.objective, move, scale, np.empty((2, MEMORY)))


class Momentum(NamedTuple):
    """Nesterov's momentum on EM's moves, with gradient restarts (O'Donoghue and Candes 2015).

        theta <- trial + move,  trial <- theta + run / (run + 3) x (the change in theta)

    It is dropped when a move falls back on it, and eased while the objective zigzags.
    """

    theta: Floats
    objective: Floats
    gain: Floats  # a fading mean of the objective's changes, over two passes so that zigzags cancel
    trial: Floats
    change: Floats  # the objective's last
    run: Floats  # passes since the momentum was dropped
    ceiling: Floats

    @classmethod
    def at(cls, theta: Floats, run: int = 0) -> "Momentum":
        """As if `run` passes had been made."""
        objective, gain, change, runs, ceiling = np.outer(
            [-np.inf, np.inf, np.inf, run, 0.9], np.ones(len(theta))
        )
        return cls(theta.copy(), objective, gain, theta.copy(), change, runs, ceiling)

    def advance(self, starts: Ints, step: Step) -> None:
        for start, objective, move in zip(
            starts.tolist(), step.objective.tolist(), step.move, strict=True
        ):
            change, last = objective - float(self.objective[start]), float(self.change[start])
            net, mean = abs(change + last) / 2, self.gain[start]
            self.gain[start] = net if math.isinf(mean) else (mean + net) / 2
            self.objective[start], self.change[start] = objective, change
            self.ceiling[start] = min(
                self.ceiling[start] * (0.9 if change * last < 0 else 1.02), 0.9
            )
            run = self.run[start]
            carry = min(run / (run + 3), self.ceiling[start])
            onward = _extrapolate(self.theta[start], self.trial[start], move, carry)
            self.run[start] = run + 1 if onward > 0 else 0


@kernel
def settle(gain: Floats, objective: Floats, starts: Ints, tolerance: float, calm: Ints) -> bool:
    """Count the passes in a row that gained little. Returns whether some start has converged."""
    converged = False
    for start in starts:
        little = gain[start] <= tolerance * (abs(objective[start]) + 1)
        calm[start] = calm[start] + 1 if little else 0
        converged |= calm[start] >= CALM
    return converged


@summing_kernel
def _extrapolate(theta: Floats, trial: Floats, move: Floats, carry: float) -> float:
    """Make the move and overshoot it. Returns how well it agrees with the way travelled."""
    onward = 0.0
    for i in range(len(theta)):
        moved = trial[i] + move[i]
        travel = moved - theta[i]
        onward += travel * move[i]
        theta[i], trial[i] = moved, moved + carry * travel
    return onward


@summing_kernel
def quasi_newton_step(
    state: QuasiNewton, starts: Ints, objective: Floats, move: Floats, scale: Floats, work: Floats
) -> None:
    for position in range(len(starts)):
        start = starts[position]
        theta, trial, gradient = state.theta[start], state.trial[start], state.gradient[start]
        steps, falls, guess = (
            state.steps[start],
            state.falls[start],
            state.scale[start],
        )
        size, pairs, best = len(theta), int(state.pairs[start]), state.objective[start]

        overshot = not objective[position] >= best - 1e-14 * abs(best)
        if overshot:  # come most of the way back
            for i in range(size):
                trial[i] = theta[i] + 0.25 * (trial[i] - theta[i])
            state.gain[start] *= 0.5
            continue

        curvature = 0.0
        for i in range(size):
            curvature += (trial[i] - theta[i]) * (
                gradient[i] - move[position, i] / scale[position, i]
            )
        slot = pairs % MEMORY
        for i in range(size):
            slope = move[position, i] / scale[position, i]
            if curvature > 0:
                steps[slot, i], falls[slot, i] = trial[i] - theta[i], gradient[i] - slope
            theta[i], gradient[i], guess[i], trial[i] = trial[i], slope, scale[position, i], slope
        pairs += curvature > 0
        state.pairs[start], state.objective[start] = pairs, objective[position]

        # Nocedal's two-loop recursion falls the gradient, now in `trial`, into a direction.
        oldest, stretch = max(pairs - MEMORY, 0), 1.0
        for pair in range(pairs - 1, oldest - 1, -1):
            slot, along, curvature, bend = pair % MEMORY, 0.0, 0.0, 0.0
            for i in range(size):
                along += steps[slot, i] * trial[i]
                curvature += steps[slot, i] * falls[slot, i]
                bend += falls[slot, i] * falls[slot, i] * guess[i]
            work[0, slot], work[1, slot] = along / curvature, curvature
            if pair == pairs - 1:
                stretch = curvature / bend
            for i in range(size):
                trial[i] -= along / curvature * falls[slot, i]
        for i in range(size):
            trial[i] *= stretch * guess[i]
        for pair in range(oldest, pairs):
            slot, back = pair % MEMORY, 0.0
            for i in range(size):
                back += falls[slot, i] * trial[i]
            along = work[0, slot] - back / work[1, slot]
            for i in range(size):
                trial[i] += along * steps[slot, i]

        limit = _LONGEST_MOVE if pairs else 4 * _LONGEST_MOVE  # EM's own step can be trusted
        longest, gain = limit, 0.0
        for i in range(size):
            longest = max(longest, abs(trial[i]))
            gain += gradient[i] * trial[i]
        for i in range(size):
            trial[i] = theta[i] + trial[i] * (limit / longest)
        state.gain[start] = max(gain, objective[position] - best)
