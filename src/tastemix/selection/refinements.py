"""What a fit with no named model adds to its latent classes, where held-out people support it.

Segments describe, so they are few. A refinement keeps them, and predicts more finely.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tastemix.arrays import Floats, Ints, owners
from tastemix.data import Rankings
from tastemix.data.rankings import places
from tastemix.estimation.executors import on_all_cores
from tastemix.learning.problem import Problem
from tastemix.models import ballots
from tastemix.models.parameters import Parameters
from tastemix.selection import spread
from tastemix.selection.criteria import FEWEST_PEOPLE, is_large
from tastemix.selection.reproducibility import is_one_list_each
from tastemix.selection.splits import Gain, Sample, Score, Split, infer
from tastemix.selection.trials import grown

_MOST_TIED = 0.1  # of the picks. Burlington's ballots of 2009, which have ties, are far below
_SURE = 2  # standard errors
_LEVEL = 0.01  # of the test of the first choices


def _polished(
    problem: Problem, classes: Sequence[Parameters], sample: Sample | None = None
) -> list[Parameters]:
    """The first to its maximum, and the runners-up nearly to theirs."""

    def polished(job: tuple[Problem, Parameters]) -> Parameters:
        one, start = job
        return replace(one, renumber=False).solve(len(start.shares), [start], starts=0).parameters

    others = [(problem.coarse().alone(), start) for start in classes[1:]]
    return list(on_all_cores(polished, [(problem, classes[0]), *others]))


def _sure(problem: Problem, gain: Gain) -> bool:
    return gain.exceeds(_SURE)


def _ranked(problem: Problem) -> bool:
    """Ties are rare on ballots. Where they are the rule, who follows whom is slow to learn."""
    data = problem.data
    if not isinstance(data, Rankings) or not ballots.suits(data):
        return False
    tied, picked = data.summed(_tied_and_picked)
    return bool(tied <= _MOST_TIED * picked)


def _tied_and_picked(data: Rankings) -> Ints:
    picked = data.times_picked()
    return np.array([(picked & (data.rank != places(data.entry_bounds))).sum(), picked.sum()])


def _by_length(data: Rankings) -> Floats:
    """The weight of the rankings of each length from 1."""
    weight = data.weight[owners(data.task_bounds)]
    return np.bincount(data.lengths(), weight, len(data.items) + 1)[1:].astype(float)


def _first_choices(data: Rankings) -> Floats:
    ranking, first = owners(data.entry_bounds), data.rank == 1
    votes = data.weight[owners(data.task_bounds)] / np.bincount(ranking, first)
    return np.bincount(data.item[first], votes[ranking[first]], len(data.items)).astype(float)


def _one_ballot_each(problem: Problem) -> bool:
    return is_one_list_each(problem.data) and _ranked(problem)


def _unless_worse(problem: Problem, gain: Gain) -> bool:
    """No other model says where a ranking stops, so where lengths differ this need only keep up.

    `gain` is on orders alone. To it is added the gain on lengths, over even odds of those seen.
    """
    data = problem.data
    assert isinstance(data, Rankings)
    counts = data.summed(_by_length)
    if len(counts := counts[counts > 0]) < 2:
        return _sure(problem, gain)
    on_lengths = float(counts @ np.log(counts / counts.mean())) / problem.picks
    return _keeps_up(problem, gain._replace(mean=gain.mean + on_lengths))


def _keeps_up(problem: Problem, gain: Gain) -> bool:
    return gain.exceeds(-3)


def _misses_the_count(problem: Problem, classes: Parameters) -> bool:
    """Whether, with a ranking each, the classes miss the first choices by Pearson's test.

    A spread may then predict later places better, but only the ballot model mends the first.
    """
    from scipy.special import chdtri

    data = problem.data
    assert isinstance(data, Rankings)
    if len(data.tasks) > len(data.people):
        return False
    counted = data.summed(_first_choices)
    expected = counted.sum() * (classes.shares @ np.exp(classes.coefficients))
    misses = (counted - expected) ** 2 / np.maximum(expected, 1)
    return bool(misses.sum() > chdtri(len(counted) - 1, _LEVEL))


class Refinement(NamedTuple):
    """A model of which the plain mixture is a special case.

    Attributes:
        model: Its name.
        suits: Whether it is worth trying on the plain mixture's problem.
        fit: Its parameters for each set of latent classes, whose segments keep their numbers.
            It may reuse work on a sample of the people, and is given none when it is being tested.
        bar: Whether its gain over the classes, on held-out people, is enough.
        needed: Whether the fitted classes call for it.
    """

    model: str
    suits: Callable[[Problem], bool]
    fit: Callable[[Problem, Sequence[Parameters], Sample | None], list[Parameters]] = _polished
    bar: Callable[[Problem, Gain], bool] = _sure
    needed: Callable[[Problem, Parameters], bool] = lambda problem, classes: True


# The first that held-out people support is taken.
REFINEMENTS = (
    Refinement("ballot", _one_ballot_each, bar=_unless_worse),
    Refinement("ballot", _ranked, bar=_keeps_up, needed=_misses_the_count),
    Refinement("hierarchical", spread.suits, spread.around),
    Refinement("ballot", lambda problem: _ranked(problem) and not _one_ballot_each(problem)),
)


class Refined(NamedTuple):
    """The model that was settled on, its parameters by count, and its held-out gain if tested."""

    problem: Problem
    fits: Mapping[int, Parameters]
    gain: float | None = None


def refine(problem: Problem, classes: Mapping[int, Parameters], sample: Sample | None) -> Refined:
    """Test each refinement on half of the people, with the first of the `classes`."""
    options, plain = problem.options, Refined(problem, classes)
    # With no prior, the plain maximum of the likelihood is what was asked for.
    if options.named or not problem.prior or options.method != "em":
        return plain
    chosen = next(iter(classes.values()))
    suited = [one for one in REFINEMENTS if one.suits(problem) and one.needed(problem, chosen)]
    if not suited:
        return plain
    if (sample := sample or Sample.of(problem)).people < FEWEST_PEOPLE:
        return plain
    split, count = sample.holding_out(0.5), next(iter(classes))
    half = grown(split.training, count, given=[classes[count]], starts=0)
    for refinement in suited:
        if not refinement.bar(problem, gain := _gain(refinement, sample, split, half)):
            continue
        if len(classes) == 1 or not is_large(problem):
            return _applied(refinement, problem, classes, sample)._replace(gain=gain.mean)
        own = _applied(refinement, problem, {count: classes[count]}, sample)
        others = {other: fit for other, fit in classes.items() if other != count}
        rough = _applied(refinement, sample.problem, others, sample)
        return Refined(own.problem, {**own.fits, **rough.fits}, gain.mean)
    return plain


def as_before(problem: Problem, classes: Mapping[int, Parameters], model: str) -> Refined:
    """Give updated classes the refinement that an earlier fit of that `model` had."""
    for refinement in REFINEMENTS:
        if refinement.model == model != problem.options.model:
            return _applied(refinement, problem, classes, Sample.of(problem))
    return Refined(problem, classes)


def _applied(
    one: Refinement, problem: Problem, classes: Mapping[int, Parameters], sample: Sample
) -> Refined:
    refined = problem.under(one.model)
    fits = one.fit(refined, [*classes.values()], sample)
    return Refined(refined, dict(zip(classes, fits, strict=True)))


def _gain(refinement: Refinement, sample: Sample, split: Split, classes: Parameters) -> Gain:
    """On the people whom the split holds out."""
    problem, packed = split.training.under(refinement.model), sample.problem.packed
    held, rows = sample.problem.reweighted(split.held, refinement.model)

    def score(fitted: Problem, parameters: Parameters) -> Score:
        model, by_row = fitted.estimate(parameters).model, np.zeros(len(split.held))
        model = model.for_shards(packed.shards)
        by_row[rows] = infer(held, model, parameters).log_likelihood
        return sample.score([split], [by_row], packed.column("evidence"))

    refined = refinement.fit(problem, [classes], None)[0]
    return score(problem, refined).over(score(split.training, classes))
