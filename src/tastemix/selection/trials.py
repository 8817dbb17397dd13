"""Trying a number of segments: fit it to parts of a sample, and judge it on the rest."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from tastemix.arrays import Floats, owners
from tastemix.data import Data, Purchases
from tastemix.estimation.executors import on_all_cores
from tastemix.estimation.search import Search
from tastemix.fitted.predicting import later_log_likelihood
from tastemix.learning.problem import Problem, Solution
from tastemix.models.parameters import Parameters
from tastemix.selection.neighbors import Seeds, seeds
from tastemix.selection.pairing import best_pairing
from tastemix.selection.splits import Sample, Score, Split, infer

_SHAPES = (0.3, 1.0, 3.0, 10.0, 1e6)  # of the gamma spread of rates, from very wide to none
_MOST_CELLS = 400_000  # people x items that are scored with that spread


class Trial(NamedTuple):
    """What is known of one number of segments."""

    segments: int
    fits: Sequence[Parameters] = ()  # one to each split
    memberships: Sequence[Floats] = ()  # of the sample's rows, under each of those
    held_out: Score | None = None
    agreement: Floats | None = None  # (splits in two, segments), least first: see `agreement`
    solution: Solution | None = None  # on everybody, where the criterion needed that
    likeliest: Sequence[Parameters] = ()  # the best third of the fits, by the whole sample

    @property
    def reproducibility(self) -> float | None:
        """How well the least reproducible segment comes back, on average over the splits."""
        return None if self.agreement is None else float(self.agreement[:, 0].mean())


def agreement(one: Floats, other: Floats, weight: Floats) -> Floats:
    """Pair the segments of two fits, and correlate people's memberships of each pair. Least first.

    This follows Dolnicar and Leisch (2017) in judging segment by segment: an index of the whole
    partition stays high when one large segment is cut in two at random.
    """
    one, other = (m - np.average(m, axis=0, weights=weight) for m in (one, other))
    # Segments with one taste differ by rounding alone, which must not pass for a pattern.
    spreads = [np.sqrt(weight @ m**2 + 1e-6 * weight.sum()) for m in (one, other)]
    correlation = (one.T * weight) @ other / np.outer(*spreads)
    return np.sort(correlation[np.arange(len(correlation)), best_pairing(correlation)])


@dataclass(eq=False)
class Trials:
    """Fits to the same splits of one sample, each grown from that split's fit with fewer segments.

    No split sees another's fits, so their agreement is that of independent studies.
    """

    sample: Sample
    splits: list[Split]
    on_fit: Callable[[], None]  # hears of each, in the caller's thread
    own_rates: bool = False  # whether a score of purchases allows for each person's own favourites
    done: dict[int, Trial] = field(default_factory=dict)

    def run(self, segments: int) -> Trial:
        """Fit every split, side by side, and score it."""
        fewer = [count for count in self.done if count < segments]
        earlier = self.done[max(fewer)].fits if fewer else [None] * len(self.splits)
        jobs = list(zip(self.splits, self._seeds, earlier, strict=True))
        outcomes = []
        for outcome in on_all_cores(partial(self._judged, segments, self._scorer), jobs):
            outcomes.append(outcome)
            self.on_fit()
        fits, memberships, scores, totals = map(list, zip(*outcomes, strict=True))
        agreements = [
            agreement(memberships[first], memberships[first + 1], self.sample.weight)
            for first in range(0, len(fits) - 1, 2)
        ]
        self.done[segments] = Trial(
            segments,
            fits,
            memberships,
            self.sample.score(self.splits, scores, self._scorer.picks),
            np.array(agreements) if agreements and segments > 1 else None,
            likeliest=[fits[i] for i in np.argsort(totals)[::-1][: max(len(fits) // 3, 1)]],
        )
        return self.done[segments]

    @cached_property
    def _seeds(self) -> list[Seeds]:
        return [seeds(split.training) for split in self.splits]

    @cached_property
    def _scorer(self) -> "_Whole":
        problem = self.sample.problem
        if self.own_rates and isinstance(problem.data, Purchases):
            return _OwnRates(problem)
        return _Later(problem) if problem.model_class.blends else _Whole(problem)

    def _judged(
        self, segments: int, scorer: "_Whole", job: tuple[Split, Seeds, Parameters | None]
    ) -> tuple[Parameters, Floats, Floats, float]:
        split, seeds, earlier = job
        fit = grown(split.training, segments, earlier, seeds(segments))
        model = split.training.estimate(fit).model.for_shards(self.sample.problem.packed.shards)
        membership, log_likelihood, _ = self.sample.infer(model, fit)
        scores = scorer.score(fit, log_likelihood, split.held)
        return fit, membership, scores, float(self.sample.weight @ log_likelihood)


def grown(
    problem: Problem,
    segments: int,
    fewer: Parameters | None = None,
    given: Sequence[Parameters] = (),
    starts: int | None = None,
) -> Parameters:
    """A quick fit, from random starts and from cutting the segments of a fit with `fewer`."""
    model = problem.model(segments)
    if segments == 1 or model.nested() is not None:
        return problem.solve(segments, given, starts).parameters
    # Halves of a split differ in weight, and so start from different random numbers.
    rng = np.random.default_rng([problem.options.seed, segments, int(1e3 * problem.picks)])
    search = Search(problem.driver, model, problem.packed.shards, lambda: problem.centre, rng)
    return model.parameters(search.grow(fewer, given, starts))


class _Whole:
    """Scores all of a person's answers, where the model gives their probability."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.picks = problem, problem.packed.column("evidence")

    def score(self, fit: Parameters, log_likelihood: Floats, held: Floats) -> Floats:
        return log_likelihood


class _Later(_Whole):
    """Scores half of a person's answers given the rest, where the model fits each a profile."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.people = problem, problem.packed.examples()
        halves = problem.data.split(np.random.default_rng([problem.options.seed, 0]))
        self.seen: Data = halves[0]
        self.hidden: Data = halves[1]
        packed = problem.on(self.hidden).packed
        self.picks = packed.column("evidence")[packed.rows[self.people]]

    def score(self, fit: Parameters, log_likelihood: Floats, held: Floats) -> Floats:
        people, scores = np.sort(self.people[held > 0]), np.zeros(len(held))
        halves = self.seen.take(people), self.hidden.take(people)
        scores[people] = later_log_likelihood(self.problem.estimate(fit), *halves)[0]
        return scores[self.people]


class _OwnRates(_Later):
    """Scores purchases when each person's rate for each item also varies around the model's.

    Otherwise a segment could earn its place by standing for one item that some people love. Rates
    are gamma with shape r (the negative binomial of Ehrenberg 1959), so after n purchases, n_j of
    item j, that item's weight p_j becomes p_j (r + n_j) / (r + n p_j). The best of a few r is
    taken, and only the most bought items are scored.
    """

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        data, self.placed = problem.data, problem.on(self.seen)
        bought = np.bincount(data.item, data.times_picked(), len(data.items))
        most = max(2 * _MOST_CELLS // len(data.people), 100)
        self.items = np.argsort(-bought, kind="stable")[:most]
        self.before, self.after = self._counts(self.seen), self._counts(self.hidden)
        self.picks = self.after.sum(axis=1, dtype=float)

    def score(self, fit: Parameters, log_likelihood: Floats, held: Floats) -> Floats:
        rows, estimate = np.flatnonzero(held), self.problem.estimate(fit)
        membership = infer(self.placed, estimate.model, fit).membership[rows]
        weights = (membership @ estimate.weights[:, self.items]).astype(np.float32) + 1e-30
        before, after = self.before[rows], self.after[rows]
        expected = weights * self.placed.packed.column("evidence")[rows, None].astype(np.float32)
        scores = np.zeros((len(_SHAPES), len(held)))
        for score, shape in zip(scores, _SHAPES, strict=True):
            own = weights * (shape + before) / (shape + expected)
            score[rows] = (after * np.log(own / own.sum(axis=1, keepdims=True))).sum(axis=1)
        best: Floats = scores[np.argmax(scores @ held)]
        return best

    def _counts(self, data: Data) -> Floats:
        column = np.full(len(data.items), len(self.items))
        column[self.items] = np.arange(len(self.items))
        shape = len(data.people), len(self.items) + 1
        cell = owners(data.person_bounds).astype(np.int64) * shape[1] + column[data.item]
        counts = np.bincount(cell, data.times_picked(), shape[0] * shape[1])
        return counts.reshape(shape)[:, :-1].astype(np.float32)
