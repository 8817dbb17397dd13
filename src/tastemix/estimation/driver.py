"""The one EM loop that fits every model: expect, maximise, accelerate, until nothing is gained."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from tastemix.arrays import Bools, Floats, Ints
from tastemix.estimation import fused
from tastemix.estimation.acceleration import CALM, Momentum, QuasiNewton, settle
from tastemix.estimation.checkpoint import Checkpoint, Slot
from tastemix.estimation.executors import Executor, Threads
from tastemix.likelihoods.base import Shard
from tastemix.models.base import Model

_MOST_NUMBERS = 100_000  # in a group of starts, past which its tables leave the cache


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
    """Runs models on an executor. `on_pass` hears of work as it is done.

    A `coarse` driver stops early, for fits that are only compared and need no last digits.
    """

    executor: Executor = field(default_factory=lambda: Threads(1))
    on_pass: Callable[[], None] = field(default=lambda: None)
    checkpoint: Checkpoint | None = None
    coarse: bool = False

    def optimise(
        self, model: Model, shards: Sequence[Shard], theta: Floats, passes: int, tolerance: float
    ) -> Ascent:
        """Take each start uphill, until it gains under `tolerance` of its objective in a pass."""
        if self.coarse:
            passes, tolerance = min(passes, 150), max(tolerance, 1e-7)
        model = model.for_shards(shards)
        groups = np.array_split(theta, _groups(model, *theta.shape, paired=not self.coarse))
        optimise = partial(_optimise, model, shards, passes, float(tolerance))
        if self.executor.takes_whole(shards, len(groups)):
            return self._recorded(
                theta, lambda _: self._spread(partial(optimise, Driver()), groups)
            )
        return Ascent.joined([self._recorded(g, partial(optimise, self, g)) for g in groups])

    def _spread(self, optimise: Callable[[Floats], Ascent], groups: list[Floats]) -> Ascent:
        ascents = []
        for ascent in self.executor.map(optimise, groups):
            self.on_pass()
            ascents.append(ascent)
        return Ascent.joined(ascents)

    def _recorded(self, theta: Floats, optimise: Callable[[Slot | None], Ascent]) -> Ascent:
        if self.checkpoint is None:
            return optimise(None)
        slot = self.checkpoint.next_slot(theta)
        if "converged" in (saved := slot.load()):
            return Ascent(**saved)
        ascent = optimise(slot)
        slot.save(ascent._asdict())
        return ascent


def _groups(model: Model, starts: int, numbers: int, *, paired: bool) -> int:
    """How many groups of starts to form. A group shares its passes, and should fill whole vectors.

    `paired` groups come in an even number, so that no thread is left with an odd one. Coarse fits
    have no need of that, since they run beside each other.
    """
    filling = 8 if model.segments % 2 or model.segments < 4 else 4
    groups = math.ceil(starts / filling)
    groups = max(groups - groups % 2, 2) if paired else groups
    return min(max(groups, math.ceil(starts * numbers / _MOST_NUMBERS)), starts)


def _optimise(
    model: Model,
    shards: Sequence[Shard],
    passes: int,
    tolerance: float,
    driver: Driver,
    theta: Floats,
    slot: Slot | None = None,
) -> Ascent:
    state: QuasiNewton | Momentum | None = None
    used, calm = np.zeros((2, len(theta)), np.int64)
    mark, window = np.full(len(theta), -np.inf), model.search.window
    if saved := slot and slot.load():
        used, calm, mark = saved.pop("used"), saved.pop("calm"), saved.pop("mark")
        state = (QuasiNewton if "gradient" in saved else Momentum)(**saved)
    while (left := passes - used.max()) > 0 and len(starts := np.flatnonzero(calm < CALM)):
        if fused.suits(model, shards):
            state = state or QuasiNewton.at(theta)
            made = fused.climb(model, shards[0], state, starts, left, tolerance, calm)
        else:
            trial = theta if state is None else state.trial[starts]
            step = model.maximise(trial, driver.executor.expect(model, trial, shards))
            if state is None and step.scale is None:
                state = Momentum.at(theta, model.search.head_start)
            state = state or QuasiNewton.at(theta)
            state.advance(starts, step)
            settle(state.gain, state.objective, starts, tolerance, calm)
            made = 1
        used[starts] += made
        # Once sampling error steers the steps, the objective stops rising before they stop.
        if window and used.max() % window == 0:
            enough = window * tolerance * (abs(state.objective[starts]) + 1)
            calm[starts[state.objective[starts] - mark[starts] < enough]] = CALM
            mark = state.objective.copy()
        if slot and slot.due:
            slot.save(state._asdict() | {"used": used, "calm": calm, "mark": mark})
        for _ in range(made):
            driver.on_pass()
    assert state is not None
    return Ascent(state.theta, state.objective, calm >= CALM, used)
