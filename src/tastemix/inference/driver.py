"""The one loop that fits every model: expect, maximise, accelerate, until nothing is gained."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from tastemix.arrays import Bools, Floats, Ints
from tastemix.inference.acceleration import Momentum, QuasiNewton
from tastemix.inference.executors import Executor, Threads
from tastemix.likelihoods.base import Shard
from tastemix.models.base import Model

_SMALL = 300_000  # entries up to which workers take whole starts, not the shards of a pass


class Ascent(NamedTuple):
    """Where each start has got to."""

    theta: Floats
    objective: Floats
    converged: Bools
    passes: Ints

    def best(self, count: int = 1) -> "Ascent":
        """The highest starts, in order."""
        order = np.argsort(-self.objective, kind="stable")[:count]
        return Ascent._make(column[order] for column in self)

    @classmethod
    def joined(cls, parts: Sequence["Ascent"]) -> "Ascent":
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class Driver:
    """Runs models on an executor. `on_pass` hears of work as it is done."""

    executor: Executor
    on_pass: Callable[[], None] = field(default=lambda: None)

    def climb(
        self, model: Model, shards: Sequence[Shard], theta: Floats, passes: int, tolerance: float
    ) -> Ascent:
        """Take each start uphill, until it gains under `tolerance` of its objective in a pass."""
        size = _side_by_side(model, *theta.shape)
        groups = [theta[first : first + size] for first in range(0, len(theta), size)]
        climb = partial(_climb, model, shards, passes, tolerance)
        if len(groups) == 1 or sum(shard.size for shard in shards) > _SMALL:
            return Ascent.joined([climb(self, group) for group in groups])
        ascents = []
        for ascent in self.executor.map(partial(climb, Driver(Threads(1))), groups):
            self.on_pass()
            ascents.append(ascent)
        return Ascent.joined(ascents)


def _side_by_side(model: Model, starts: int, numbers: int) -> int:
    """How many starts share a pass: enough to fill whole vectors, unless they are large."""
    filling = 8 if model.segments % 2 or model.segments < 4 else 4
    return max(min(filling, -(-starts // 2), 100_000 // numbers), 1)


def _climb(
    model: Model,
    shards: Sequence[Shard],
    passes: int,
    tolerance: float,
    driver: Driver,
    theta: Floats,
) -> Ascent:
    state: QuasiNewton | Momentum | None = None
    used, calm = np.zeros((2, len(theta)), np.int64)
    for _ in range(passes):
        starts = np.flatnonzero(calm < 2)
        if not len(starts):
            break
        trial = theta if state is None else state.trial[starts]
        step = model.maximise(trial, driver.executor.expect(model, trial, shards))
        if state is None:
            state = (Momentum if step.scale is None else QuasiNewton).at(theta)
        state.advance(starts.tolist(), step)
        used[starts] += 1
        calm = (calm + 1) * (state.gain <= tolerance * (abs(state.objective) + 1))
        driver.on_pass()
    assert state is not None
    return Ascent(state.theta, state.objective, calm >= 2, used)
