"""Finding the best of many optima: race random starts, then try to better the winner by moves."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tastemix.arrays import Floats
from tastemix.estimation.driver import Ascent, Driver
from tastemix.likelihoods.base import Shard, cost_of, log_shares
from tastemix.models.base import Model
from tastemix.models.mixture import Mixture
from tastemix.models.parameters import Parameters

MOST_PASSES = 2_000
_NESTED_STARTS = 8  # enough for a start, which need not be the very best optimum
_FINALISTS = 2, 4  # the fewest and the most, from a quarter of the field
_LONG_HISTORY = 40  # picks, past which a mixture is annealed...
_FIRST_HORIZON = 8  # ...and the picks that a history counts for when a random start begins
_MANY = 6  # segments, past which moves are tried even if the finalists agree
_ROOMY = 20  # a budget for this many times the starts allows more rounds of moves
_COARSE_GAIN = 1e-3  # of the objective: less is not worth another round to a coarse search
# With these, fits to halves of a survey agree with each other as well as fully searched ones do.
_QUICK_STARTS, _QUICK_PASSES, _QUICK_GAIN = 8, 60, 2e-6
# A preview's rows for each segment, and entries for each number. With these, searches on real and
# simulated elections reach the best optimum as often as with every lap on all the ballots.
_PREVIEW_ROWS, _PREVIEW_ENTRIES = 300, 100


class Found(NamedTuple):
    """The best start, and how sure the search is of it."""

    theta: Floats
    converged: bool
    passes: int
    starts: int
    finished: int  # the starts and moves that were run to the end...
    agreed: int  # ...and those of them that reached the best value


@dataclass(frozen=True)
class Search:
    """One model on one data set. `centre` gives the coefficients of a single segment.

    `thinned` gives a weighted sample of about so many rows, on which starts can run a first lap.
    """

    driver: Driver
    model: Model
    shards: Sequence[Shard]
    centre: Callable[[], Floats]
    rng: np.random.Generator
    thinned: Callable[[float], Sequence[Shard]] | None = None

    def run(self, starts: int | None = None, given: Sequence[Parameters] = ()) -> Found:
        """Race the `given` starts and some random ones. With `starts=0`, only polish the given."""
        if starts != 0 and (nested := self.model.nested()) is not None:
            return self._from_nested(nested, starts or _NESTED_STARTS, given)
        # A fit that only needs polishing would be led astray by a sample.
        model, sample = self.model, self.shards if starts == 0 else self._sample()
        entries = cost_of(sample) + model.search.upkeep * model.likelihood.size
        affordable = int(
            model.search.budget / entries / max(model.segments, model.search.narrowest)
        )
        thorough = starts is None and not self.driver.coarse
        if starts is None:
            annealed = bool(self._horizons(_FIRST_HORIZON))
            wanted = model.search.starts(model.segments) // (2 if annealed else 1)
            starts = max(min(wanted, affordable), 1)
        theta = [model.theta(parameters) for parameters in given]
        if starts:
            random = np.array([self._start() for _ in range(starts)])
            theta.extend(self._anneal(sample, random, _FIRST_HORIZON))
        finished = self._race(sample, np.array(theta), len(given))
        if starts and model.segments > 2:
            cheap = thorough and affordable > _ROOMY * starts
            finished = self._challenge(sample, finished, starts, cheap)

        best = finished.best()
        tolerance = model.search.tolerance * (1 if affordable < 4 else 0.1)
        last = best
        if len(sample) < len(self.shards) or len(theta) > 1:  # a lone start ran to the end already
            last = self.driver.optimise(model, self.shards, last.theta, MOST_PASSES, tolerance)
        passes = int(last.passes[0])
        return Found(
            last.theta[0],
            bool(last.converged[0]),
            passes,
            len(given) + starts,
            len(finished.theta),
            self._agreed(finished),
        )

    def grow(
        self, fewer: Parameters | None, given: Sequence[Parameters] = (), starts: int | None = None
    ) -> Floats:
        """A rough optimum, quickly: race the `given` starts, cuts of `fewer` segments, and others.

        Most good fits are the best fit with a segment less, with one of its segments cut in two.
        """
        model, settings = self.model, self.model.search
        entries = cost_of(self.shards) + settings.upkeep * model.likelihood.size
        affordable = int(settings.budget / 4 / entries / max(model.segments, settings.narrowest))
        if starts is None:
            starts = min(max(affordable, 1), 2 * settings.eagerness + 1, _QUICK_STARTS)
        cuts = []
        if fewer is not None and len(fewer.shares) == model.segments - 1 > 1:
            roomy = fewer.take(np.append(np.arange(len(fewer.shares)), 0))
            largest = np.argsort(-fewer.shares, kind="stable")[: starts // 2]
            cuts = [self._moved(roomy, len(fewer.shares), split) for split in largest]
        fresh = cuts + [self._start() for _ in range(starts - len(cuts))]
        theta = [model.theta(parameters) for parameters in given]
        if fresh:
            theta.extend(self._anneal(self.shards, np.array(fresh), _FIRST_HORIZON))
        field, rough = np.array(theta), max(settings.rough, _QUICK_GAIN)
        if len(field) > 2:
            lap = self.driver.optimise(model, self.shards, field, settings.lap + 2, rough)
            field = lap.best(2).theta
        finished = self.driver.optimise(model, self.shards, field, _QUICK_PASSES, rough)
        if starts and model.segments > (_MANY if starts > 2 else 2):
            finished = self._challenge(self.shards, finished, starts // 2, cheap=False)
        best: Floats = finished.best().theta[0]
        return best

    def _start(self) -> Floats:
        return self.model.start(self.centre(), self.rng, self.shards)

    def _from_nested(self, nested: Model, starts: int, given: Sequence[Parameters]) -> Found:
        """Search the model's quick special case, and go on from its best: first on a sample."""
        found = replace(self, model=nested).run(starts if nested.segments > 1 else 1, given)
        start = nested.parameters(found.theta)
        rows = sum(len(shard.weight) for shard in self.shards)
        if 1 < (stride := round(rows / self.model.search.sample_rows)) <= len(self.shards):
            rough = replace(self, shards=self.shards[::stride]).run(0, [start])
            start = self.model.parameters(rough.theta)
        return self.run(0, [start])

    def _sample(self) -> Sequence[Shard]:
        """Enough shards to tell the optima apart, evenly spread."""
        numbers = self.model.likelihood.size * self.model.segments
        enough = max(200_000, min(50 * numbers, 4_000_000), 4 * numbers)
        return self.shards[:: max(sum(shard.size for shard in self.shards) // enough, 1)]

    @cached_property
    def _preview(self) -> Sequence[Shard] | None:
        """Enough people to lead a mixture's start towards an optimum, if that is far from all."""
        model, shards = self.model, self.shards
        if self.thinned is None or not isinstance(model, Mixture) or self._horizons(_FIRST_HORIZON):
            return None
        each = sum(shard.size for shard in shards) / sum(len(shard.weight) for shard in shards)
        numbers = model.likelihood.size * model.segments
        rows = max(_PREVIEW_ROWS * model.segments, _PREVIEW_ENTRIES * numbers / each)
        raced = sum(len(shard.weight) for shard in self._sample())
        return self.thinned(rows) if raced > 3 * rows else None

    def _race(self, shards: Sequence[Shard], theta: Floats, given: int = 0) -> Ascent:
        """Keep the best third after each lap, and run the last few to the end. Best first.

        The first lap may run on a preview. The `given` starts then also compete as they came.
        """
        settings, finalists = self.model.search, int(np.clip(len(theta) // 4, *_FINALISTS))
        lap = max(settings.lap, min(self.model.segments + 2, 12))
        if len(theta) == 1 and len(shards) == len(self.shards):
            return self.driver.optimise(self.model, shards, theta, MOST_PASSES, settings.tolerance)
        passes = lap
        if len(theta) > finalists and self._preview:
            led = self.driver.optimise(self.model, self._preview, theta, lap + 2, settings.rough)
            theta, passes = np.vstack([theta[:given], led.theta]), 1  # which only scores them
        while len(theta) > finalists:
            field = self.driver.optimise(self.model, shards, theta, passes, settings.rough)
            theta, passes = field.best(max(len(theta) // 3, finalists)).theta, lap
        return self.driver.optimise(self.model, shards, theta, 12 * lap, settings.rough).best(
            len(theta)
        )

    def _challenge(
        self, shards: Sequence[Shard], finished: Ascent, starts: int, cheap: bool
    ) -> Ascent:
        """Race rounds of moves against the best so far, until some in a row have failed.

        Finalists that disagree show a rugged landscape, which gets more moves, and more rounds if
        they are `cheap`. With no moves to afford, one is still tried when a segment looks spare.
        """
        segments, rugged = self.model.segments, self._agreed(finished) < len(finished.theta)
        count = starts // 2 if rugged or segments > _MANY else (starts + 1) // 3
        patience = 3 if rugged and cheap else 2 if count and segments > _MANY else 1
        failures = 0
        for _ in range(segments * patience):
            best = finished.best()
            if failures == patience or not (count or best.converged[0]):
                break
            parameters = self.model.parameters(best.theta[0])
            nearest = self._nearest(parameters)
            if not (count or _has_spare(parameters.shares, nearest)):
                break
            moves = self._moves(parameters, nearest, max(count, 1))
            found = self._race(shards, self._anneal(shards, moves, _LONG_HISTORY))
            finished = Ascent.joined([finished, found])
            enough = self._margin(best)
            if self.driver.coarse:
                enough = max(enough, _COARSE_GAIN * abs(best.objective[0]))
            failures = 0 if found.objective[0] > best.objective[0] + enough else failures + 1
        return finished

    def _nearest(self, parameters: Parameters) -> Floats:
        """Each segment's squared Hellinger distance from the one most like it."""
        roots = np.exp(log_shares(self.model.likelihood.tastes(parameters.coefficients)) / 2)
        return np.maximum(np.sort(1 - roots @ roots.T, axis=1)[:, 1], 1e-9)

    def _anneal(self, shards: Sequence[Shard], theta: Floats, first: float) -> Floats:
        """Let long histories count for more and more of their length. A large field is halved."""
        if not isinstance(self.model, Mixture):
            return theta
        horizons = self._horizons(first)
        for stage, horizon in enumerate(horizons):
            field = self.driver.optimise(
                replace(self.model, horizon=horizon), shards, theta, 6, 1e-7
            )
            if stage == len(horizons) // 3:
                field = field.best(max(len(theta) // 2, 8))
            theta = field.theta
        return theta

    def _horizons(self, first: float) -> list[float]:
        """From `first` up to the typical history, if that is long and picks a single segment."""
        model, typical = self.model, float(np.median(self.shards[0].evidence))
        if not (isinstance(model, Mixture) and model.unit == "person" and typical > _LONG_HISTORY):
            return []
        stages = min(math.ceil(math.log(typical / first, 1.6)), 10) if model.segments > 1 else 0
        return np.geomspace(first, typical, stages, endpoint=False).tolist()

    def _moves(self, best: Parameters, nearest: Floats, count: int) -> Floats:
        """Starts that drop a segment, most likely a small or redundant one, and split another."""
        shares = best.shares + 1e-12
        odds = np.outer(1 / (shares * nearest), shares**2) * (1 - np.eye(len(shares)))
        luck = self.rng.exponential(size=odds.size) if count > 1 else 1
        order = np.argsort(luck / (odds.ravel() + 1e-300))
        pairs = np.resize(order[: odds.size - len(shares)], count)
        return np.array([self._moved(best, *divmod(int(pair), len(shares))) for pair in pairs])

    def _moved(self, best: Parameters, dropped: int, split: int) -> Floats:
        """The start in which the two halves of one segment take its place and that of another."""
        likelihood, source = self.model.likelihood, np.arange(len(best.shares))
        source[dropped] = split
        moved, halves = likelihood.tastes(best.coefficients)[source], best.shares[source]
        noise = self.rng.normal(0, likelihood.spread / 2, likelihood.size)
        moved[dropped] += noise
        moved[split] -= noise
        halves[[dropped, split]] /= 2
        start = best.take(source).with_shares(halves / halves.sum())
        return self.model.theta(replace(start, coefficients=likelihood.coefficients(moved)))

    def _agreed(self, finished: Ascent) -> int:
        best = finished.best()
        return int((finished.objective >= best.objective[0] - self._margin(best)).sum())

    def _margin(self, best: Ascent) -> float:
        """Objectives this close count as the same optimum."""
        return max(0.05, 30 * self.model.search.rough * abs(float(best.objective[0])))


def _has_spare(shares: Floats, nearest: Floats) -> bool:
    """Whether a segment is nearly another's twin, small without being distinctive, or tiny."""
    distinct, size = nearest / np.median(nearest), shares / np.median(shares)
    return bool(((distinct < 0.8) | (distinct < 0.95) & (size < 1 / 2) | (size < 1 / 4)).any())
