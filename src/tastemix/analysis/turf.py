"""The line-up that reaches most people (total unduplicated reach and frequency).

A taste is reached with probability x / (1 + x), where x sums the line-up's *appeal* to it. That is
concave in x, which gives the search its two bounds.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from tastemix.analysis.distribution import TasteDistribution, averaged
from tastemix.analysis.items import positions
from tastemix.analysis.lineups import LineUp
from tastemix.analysis.scores import rivals
from tastemix.arrays import Floats, Ints
from tastemix.errors import InputError, listed, notify
from tastemix.fitted.estimate import Estimate
from tastemix.inference.uncertainty import Uncertainty
from tastemix.learning.options import whole
from tastemix.messages import Notice

MOST_SIZE = 200
_WORK = 1.5e9  # tastes x candidates looked at, after which the best so far must do
_PER_NODE = 30_000  # what a step of the search costs however small it is, in the same unit
_SURE = 1e15  # the appeal of an item that reaches a taste for certain
_STEEP = 10.0  # the scale of the logistic curve that stands in for a step
_STEPS = 60  # of Frank-Wolfe, towards the tightest tangent
_TIE = 1e-12


def turf(
    estimate: Estimate,
    offer: LineUp,
    people: TasteDistribution,
    size: int,
    top: int | None,
    include: list[str],
    uncertainty: Uncertainty | None,
) -> pl.DataFrame:
    """rank, item, reach, gain, exact: the line-up, in the order that adds most at each step."""
    offer = offer.at_means(estimate.utility)
    appeal = _appeal(estimate, offer, people.tastes, top)
    labels = offer.labels
    if offer.item is not None:  # items may go by their names
        include = estimate.items.take(positions(estimate, include)).cast(pl.String).to_list()
    if unknown := [item for item in include if item not in labels]:
        raise InputError(f"Cannot include {listed(unknown)}: choose among {listed(labels, 12)}.")
    given = [labels.index(item) for item in dict.fromkeys(include)]
    size = whole("size", size, max(len(given), 1), min(len(appeal), MOST_SIZE))
    mass = people.mass.sum(axis=1)
    chosen, exact = best_line_up(appeal, mass, size, given)
    if not exact:
        fact = (
            "There are too many line-ups to rule them all out. This is the best that was found, "
            "and no swap of one item improves it."
        )
        notify(Notice("search-inexact", fact))
    order = _filled(appeal, mass, given, np.sort(chosen), size)
    reach = _reach(np.cumsum(appeal[order], axis=0), mass)
    table = pl.DataFrame({"rank": np.arange(size) + 1}).hstack(offer.keys[order])
    table = table.with_columns(reach=reach, gain=np.diff(reach, prepend=0), exact=exact)
    if uncertainty is None:
        return table

    def reached(tastes: Floats) -> Floats:
        total = np.cumsum(_appeal(estimate, offer, tastes, top, smooth=True)[order], axis=0).T
        return total / (1 + total)

    modelled = averaged(estimate, reached)
    columns = uncertainty.recentred("reach", reach, lambda at: modelled(at)[0])
    return table.with_columns(pl.Series(k, v, nan_to_null=True) for k, v in columns.items())


def _appeal(
    estimate: Estimate, offer: LineUp, tastes: Floats, top: int | None, smooth: bool = False
) -> Floats:
    """(candidates, tastes): the odds against "none", the anchor, or a task of average items.

    Being among the `top` is all or nothing, unless it must be `smooth` to be differentiated.
    """
    utility = offer.utilities(estimate, tastes).T
    if offer.none:
        utility, outside = utility[:-1], utility[-1]
    elif (anchor := estimate.utility.anchor) is not None:
        outside = estimate.utility.item_values(tastes)[:, anchor]
    else:
        every = utility if offer.item is None else estimate.utility.item_values(tastes).T
        outside = every.mean(axis=0) + np.log(rivals(estimate))
    if top is None:
        return np.ascontiguousarray(np.exp(np.minimum(utility - outside, np.log(_SURE))))
    ordered, top = np.sort(utility, axis=0), whole("top", top, 1, len(utility))
    least = ordered[-top]
    if smooth:  # halfway to the best of the rest
        least = (least + ordered[-top - 1]) / 2 if top < len(utility) else least - np.log(_SURE)
    if offer.none or estimate.utility.anchor is not None:
        least = np.maximum(least, outside)
    if smooth:
        return np.exp(np.minimum(_STEEP * (utility - least), np.log(_SURE)))
    return np.ascontiguousarray(_SURE * (utility >= least))


def best_line_up(
    appeal: Floats, mass: Floats, size: int, given: list[int]
) -> tuple[list[int], bool]:
    """The best `size` rows of `appeal`, with those given, and whether that is proven."""
    greedy = _filled(appeal, mass, given, np.arange(len(appeal)), size)
    start = _swapped(appeal, mass, greedy, len(given))
    value = float(_reach(appeal[start].sum(axis=0), mass))
    search = _Search(appeal, mass, size, start, value, *_tangent(appeal, mass, start, len(given)))
    search.extend(given, np.setdiff1d(np.arange(len(appeal)), given))
    return search.best, search.work <= _WORK


def _tangent(appeal: Floats, mass: Floats, start: list[int], fixed: int) -> tuple[Floats, float]:
    """The slopes and base of a tangent that bounds the best line-up tightly.

    The tightest touches at the best blend of line-ups, which Frank-Wolfe steps approach.
    """
    total, tangents = appeal[start].sum(axis=0), []
    for step in range(_STEPS):
        slope = mass / (1 + total) ** 2
        slopes, base = appeal @ slope, float(_reach(total, mass) - total @ slope)
        order = -slopes
        order[start[:fixed]] = -np.inf
        steepest = np.argpartition(order, len(start) - 1)[: len(start)]
        tangents.append((base + slopes[steepest].sum(), slope, base))
        total += (appeal[steepest].sum(axis=0) - total) * 2 / (step + 6)
    _, slope, base = min(tangents, key=lambda tangent: tangent[0])
    return appeal @ slope, base


@dataclass
class _Search:
    """Branch and bound. Reach lies below its tangent, `base` + the sum of the items' `slopes`."""

    appeal: Floats
    mass: Floats
    size: int
    best: list[int]
    value: float
    slopes: Floats
    base: float
    work: float = 0.0

    def extend(self, chosen: list[int], rest: Ints) -> None:
        """Try every way to complete `chosen` from `rest` that could beat the best so far."""
        if not (room := self.size - len(chosen)):
            return
        slopes = self.slopes[rest]
        others = np.sort(slopes)[len(rest) - room + 1 :].sum() + self.slopes[chosen].sum()
        rest = rest[self.base + others + slopes > self.value + _TIE]
        self.work += _PER_NODE + 10 * len(slopes) + len(rest) * (len(self.mass) + 80)
        if len(rest) < room:
            return
        total = self.appeal[chosen].sum(axis=0)
        reach = _reach(total + self.appeal[rest], self.mass)
        order = np.argsort(-reach, kind="stable")
        rest, now = rest[order], _reach(total, self.mass)
        # Items overlap, so together they gain no more than the sum of what each gains alone.
        gains = np.cumsum(np.append(0, reach[order] - now))
        for place, bound in enumerate(now + gains[room:] - gains[:-room]):
            if bound <= self.value + _TIE or self.work > _WORK:
                return
            if room == 1:
                self.best, self.value = [*chosen, int(rest[place])], bound
            else:
                self.extend([*chosen, int(rest[place])], rest[place + 1 :])


def _reach(total: Floats, mass: Floats) -> Floats:
    reach: Floats = (total / (1 + total)) @ mass
    return reach


def _filled(appeal: Floats, mass: Floats, chosen: list[int], among: Ints, size: int) -> list[int]:
    """Add whichever item gains most, until there are `size`."""
    chosen, candidates = list(chosen), appeal[among] if len(among) < len(appeal) else appeal
    while len(chosen) < size:
        # x / (1 + x) is 1 - 1 / (1 + x), and the second takes fewer passes.
        missed = np.reciprocal(candidates + (1 + appeal[chosen].sum(axis=0))) @ mass
        missed[np.isin(among, chosen)] = np.inf
        chosen.append(int(among[missed.argmin()]))
    return chosen


def _swapped(appeal: Floats, mass: Floats, chosen: list[int], fixed: int) -> list[int]:
    """Swap one item at a time, after the first `fixed`, until no swap gains."""
    every, calm = np.arange(len(appeal)), 0
    while calm < len(chosen) - fixed:
        kept = chosen[:fixed] + chosen[fixed + 1 :]
        trial = _filled(appeal, mass, kept, every, len(chosen))
        old, new = (_reach(appeal[items].sum(axis=0), mass) for items in (chosen, trial))
        if new > old + _TIE:
            chosen, calm = trial, 0
        else:  # the item stays, and goes to the back of the queue
            chosen, calm = [*kept, chosen[fixed]], calm + 1
    return chosen
