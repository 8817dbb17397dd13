"""Separation (Albert and Anderson 1984): attributes that decide picks without exception.

If a level is never picked over another, the likelihood keeps rising as its coefficient falls. No
maximum exists, and under a prior the estimate and its error say more of the prior than of people.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tastemix.arrays import Bools, Floats, Ints, owners, run_bounds
from tastemix.errors import InputError, joined, listed
from tastemix.learning.comparability import steps_of
from tastemix.learning.problem import Problem
from tastemix.likelihoods.packing import DrawShard, of_draws
from tastemix.messages import Notice
from tastemix.utility import AttributeUtility

_GLANCE = 200  # draws, which rule out nearly every direction before all the draws are walked
_STEEP = 50  # a whitened coefficient that only a combination of terms without exception reaches


class _Direction(NamedTuple):
    """A way in which the coefficients could run off to infinity."""

    vector: Floats
    finding: str  # what it means if no pick goes against it


def checked(problem: Problem) -> tuple[Problem, list[Notice]]:
    """Mark the terms that the data bounds on one side only. With no prior, refuse them by name."""
    utility = problem.design.utility.with_attributes()
    found = _directions(utility)
    for shard, draws in _in_turn(of_draws(problem.packed.shards)):
        if found:
            agree = _never_contradicted(shard, draws, np.array([one.vector for one in found]))
            found = [one for one, kept in zip(found, agree, strict=True) if kept]
    if not found:
        if not problem.prior:
            _refuse_steep(problem.pooled.theta[:-1], utility.terms)
        return problem, []
    # Both levels of a yes-or-no attribute give the same direction.
    findings = joined(list({one.vector.tobytes(): one.finding for one in found}.values()))
    if not problem.prior:
        raise InputError(
            f"With prior=0 no finite coefficients fit best: {findings}. Use the default prior, "
            "or leave that out."
        )
    terms = np.array(utility.terms)[np.any([one.vector for one in found], axis=0)].tolist()
    fact = (
        f"The data gives only the direction of {listed(terms, 12)}, not the size, since "
        f"{findings}. So there is no interval or willingness to pay for that."
    )
    design = replace(problem.design, utility=replace(utility, unbounded=terms))
    return replace(problem, design=design), [Notice("separation", fact, terms=len(terms))]


def _directions(utility: AttributeUtility) -> list[_Direction]:
    """Each level rising above the rest or falling below them, and each number either way."""
    always, never = [], []
    for attribute in utility.main_attributes:
        if attribute.levels is None:
            marks = {f"a higher {attribute.name}": np.ones(1)}
        else:  # the coefficients that raise one level's utility by 1 against the others'
            coded = np.column_stack([attribute.values, np.ones(len(attribute.levels))])
            raising = np.linalg.pinv(coded)[:-1].T.round(9)
            marks = dict(
                zip(map(repr, map(attribute.label, attribute.levels)), raising, strict=True)
            )
        for label, mark in marks.items():
            vector = np.zeros(utility.size)
            vector[attribute.terms] = mark
            always.append(_Direction(vector + 0.0, f"{label} is chosen whenever it is on offer"))
            never.append(_Direction(0.0 - vector, f"{label} is never chosen"))
    if "none" in utility.terms and utility.none is not None:
        never.append(
            _Direction(0.0 - (np.array(utility.terms) == "none"), '"none" is never chosen')
        )
    return always + never


def _in_turn(shards: Sequence[DrawShard]) -> list[tuple[DrawShard, int]]:
    """A glance at the first shard, then every shard whole."""
    whole = [(shard, len(shard.draws.picks)) for shard in shards]
    return [(shards[0], min(_GLANCE, whole[0][1])), *whole]


def _never_contradicted(shard: DrawShard, draws: int, vectors: Floats) -> Bools:
    """For each vector, whether nobody with any weight picked against it in the first draws."""
    assert shard.design is not None
    bounds: Ints = shard.draws.bounds[: draws + 1]
    if not bounds[-1]:
        return np.ones(len(vectors), bool)
    utility = shard.design[shard.draws.row[: bounds[-1]]] @ vectors.T
    firsts = run_bounds(steps_of(shard)[: bounds[-1]])[:-1]
    draw = owners(bounds)[firsts]
    counts = (draw[1:] == draw[:-1]) & (shard.weight[owners(shard.units["person"])[draw[1:]]] > 0)
    # Whatever is picked at one step of a draw was preferred to everything at the next.
    rise = np.maximum.reduceat(utility, firsts)[1:] - np.minimum.reduceat(utility, firsts)[:-1]
    return (rise[counts] <= 1e-9 * abs(utility).max(axis=0)).all(axis=0)


def _refuse_steep(taste: Floats, terms: list[str]) -> None:
    if abs(taste).max() > _STEEP:
        steep = np.array(terms)[abs(taste) > abs(taste).max() / 4].tolist()
        raise InputError(
            f"With prior=0 no finite coefficients fit best: the picks follow {listed(steep)} "
            "without exception. Use the default prior."
        )
