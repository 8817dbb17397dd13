"""Who answered at random: a likelihood-ratio test, calibrated by simulation.

The statistic is the log of how much likelier a person's picks are under the model than under
guessing, per pick. Honest people and guessers are simulated on the study's own tasks. The bar is
set where few of the honest fall below it, and the guessers show how many it catches.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tastemix.arrays import Bools, Floats, Ints, group_sums, owners
from tastemix.data import Choices, Data, Labels, Purchases, Rankings
from tastemix.data.choices import BEST, SECOND, WORST
from tastemix.errors import counted, notify
from tastemix.fitted import sampling
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.scoring import Posteriors, posteriors
from tastemix.messages import Notice
from tastemix.models.parameters import Parameters

PROMISE = 0.05  # the most honest people who are marked
# The bar aims lower, as the model, the simulation and the people at hand are each a sample. In
# benchmarks/figures.py, that keeps the promise when the model's people are not the real ones.
_AIM = 0.025
_LEAST_CAUGHT = 0.5  # under this, a mark would say too little, so there are none
_SIMULATED, _FEWEST = 2_000, 400  # honest people: in all, and in one band
_TO_STRETCH = 30  # the fewest people whose own spread is heeded
_SHOULDERS = np.array([0.15, 0.9])  # the quantiles at which it is measured
# People whose numbers of picks fall in one band share a bar.
_BANDS = np.unique(np.geomspace(1, 100, 22).round())


class Verdicts(NamedTuple):
    """A value per person. The floats are NaN for somebody with no picks."""

    fit: Floats  # the geometric mean probability of their picks
    chance: Floats  # the same under guessing
    random: Bools
    caught: Floats  # the part of guessers with as many picks who would be marked


def verdicts(estimate: Estimate, data: Data, posterior: Posteriors) -> Verdicts:
    """Of the people of conformed data, whose posterior this is."""
    design = replace(estimate.design, covariates=None)
    honest = replace(estimate, design=design, parameters=estimate.parameters.marginal())
    nothing = np.zeros_like(estimate.parameters.coefficients[:1])
    guesser = replace(
        honest, model_name="mixture", parameters=Parameters.latent_classes(np.ones(1), nothing)
    )
    fit, chance = _per_pick(posterior), _per_pick(posteriors(guesser, data))

    def simulated(who: Estimate, people: Ints, count: int, seed: int) -> Floats:
        tasks = data.take(people[np.arange(count) * len(people) // count])
        answers = _answered(who, tasks, np.random.default_rng(seed))
        return _per_pick(posteriors(honest, answers)) - _per_pick(posteriors(guesser, answers))

    asked = posterior.evidence
    if isinstance(data, Choices):  # how often a second pick counts depends on the answers
        asked = asked - group_sums(data.person_bounds, data.pick == SECOND)
    band = _BANDS.searchsorted(asked, "right")
    bar, caught = np.full((2, len(band)), np.nan)
    for number in np.unique(band[asked >= 1]).tolist():
        people = np.flatnonzero(band == number)
        count = max(_SIMULATED * len(people) // len(band), _FEWEST)
        guessed = simulated(guesser, people, count // 2, 1)
        if np.isnan(guessed).all():  # such as a worst pick from a task of one
            bar[people], caught[people] = -np.inf, 0
            continue
        least = _bar(simulated(honest, people, count, 0), guessed, (fit - chance)[people])
        power = np.mean(guessed < least)
        bar[people], caught[people] = (least, power) if power >= _LEAST_CAUGHT else (-np.inf, 0)
    return Verdicts(np.exp(fit), np.exp(chance), fit - chance < bar, caught)


def note(found: Verdicts) -> None:
    """Say what the marks are worth."""
    judged, marked = found.caught > 0, int(found.random.sum())
    if not judged.any():
        fact = (
            "Nobody is marked as random. With so few answers each, a bar that spares honest people "
            "would miss most of those who guess."
        )
        notify(Notice("random-untold", fact))
        return
    caught, others = float(found.caught[judged].mean()), int((found.caught == 0).sum())
    fact = (
        f"Marked {marked:,} of {counted(judged.sum(), 'person', 'people')} as random. Simulated on "
        f"these tasks, the bar catches {caught:.0%} of those who guess, and at most "
        f"{PROMISE:.0%} of honest people."
    )
    fact += f" Another {others:,} gave too few answers to tell." if others else ""
    notify(Notice("random-marked", fact, marked=marked, caught=caught, untold=others))


def _bar(honest: Floats, guessed: Floats, observed: Floats) -> float:
    """The statistic under which a person is marked. It never marks one who beats chance.

    Real people differ more than a model's. Either shoulder of their distribution shows by how much,
    and the lower tail is stretched alike: an empirical null (Efron 2004).
    """
    low, middle, *shoulders = np.nanquantile(honest, [_AIM, 0.5, *_SHOULDERS])
    guessers = 2 * np.mean(observed < np.nanmedian(guessed))  # who come before the honest
    stretch = 1.0
    if len(observed) >= _TO_STRETCH and guessers < 0.5:
        seen = np.quantile(observed, guessers + (1 - guessers) * _SHOULDERS) - middle
        reach = shoulders - middle
        stretch = np.max(seen[reach != 0] / reach[reach != 0], initial=1)
    return float(min(middle - stretch * (middle - low), 0) - 1e-9)


def _per_pick(posterior: Posteriors) -> Floats:
    return posterior.log_likelihood / np.where(posterior.evidence > 0, posterior.evidence, np.nan)


def _answered(estimate: Estimate, data: Data, rng: np.random.Generator) -> Data:
    """New people from the model, who are asked what those of `data` were."""
    people = len(data.people)
    if isinstance(data, Purchases):
        least = group_sums(data.person_bounds, data.count).min()
        return sampling.purchases(estimate, people, int(np.clip(least, 1, _BANDS[-1])), rng)
    data = replace(data, people=Labels.numbered(people), weight=np.ones(people))
    if isinstance(data, Choices):
        return _chosen(estimate, data, rng)
    if not data.is_open:
        ranked = sampling.answers(estimate, data, Rankings.kind, False, rng)
        return replace(data, item=ranked.item, attributes=ranked.attributes)._sorted()
    return sampling.of_lengths(estimate, data.task_bounds, np.diff(data.entry_bounds), rng)


def _chosen(estimate: Estimate, data: Choices, rng: np.random.Generator) -> Choices:
    """Answers to just the tasks that had one."""
    answers = sampling.answers(estimate, data, data.kind, data.best_worst, rng).answer
    task = owners(data.entry_bounds)
    had_best, had_worst = (group_sums(data.entry_bounds, data.pick == p) > 0 for p in (BEST, WORST))
    asked = np.where(answers == WORST, had_worst[task], had_best[task])
    return replace(data, pick=answers * asked)
