"""Each product's likeliest buyers, from one pass over the customers that keeps only the best."""

from collections.abc import Iterable
from itertools import pairwise
from numbers import Real
from typing import NamedTuple

import numpy as np

from tastemix.arrays import Floats, Ints
from tastemix.data import Purchases
from tastemix.errors import InputError
from tastemix.estimation.executors import on_all_cores
from tastemix.messages import Option
from tastemix.recommend.audiences.features import Activity, Affinities
from tastemix.recommend.audiences.model import ResponseModel
from tastemix.recommend.holdout import HIDDEN, Clock
from tastemix.recommend.orders import DAY, times_of
from tastemix.recommend.top_k import top_k

_SCORES = 400_000  # people x items held at once by a thread
_LINES = 200_000
_WEEK = 7 * DAY


def stretch(ratio: float) -> float:
    """How rates grow in a period that is this many times as long.

    A little less than in proportion, as the keenest buy first and some customers leave. The power
    was about 0.94 on weeks 1-45 of Complete Journey, and 0.89 on a simulated gift shop.
    """
    return float(ratio**0.9)


class Period(NamedTuple):
    """How far ahead an audience looks."""

    stretch: float  # its rates over those of the period that the weights were learned on
    length: float | None
    words: str

    @classmethod
    def of(cls, model: ResponseModel, length: float | None) -> "Period":
        """`length` is in weeks, or in the unit of numbered times. By default, the learned one."""
        if length is not None and not (isinstance(length, Real) and 0 < length < np.inf):
            raise InputError(f"period must be a number above 0, not {length!r}.")
        if not model.clock.kind:
            if length is not None:
                raise InputError(
                    "The log had no times, or too few customers who came back, to tell how much "
                    "they buy in a period. Leave out ",
                    Option("period"),
                    ".",
                )
            return cls(1.0, None, f"the time in which the log grows by {HIDDEN / (1 - HIDDEN):.0%}")
        dated = model.clock.kind == "M"
        learned = model.period / (_WEEK if dated else 1)
        length = length or (round(learned) if learned >= 1 else learned)
        number = f"{length:,.0f}" if length % 1 == 0 else f"{length:.2g}"
        if dated:
            return cls(
                stretch(length / learned),
                length,
                "the next week" if length == 1 else f"the next {number} weeks",
            )
        return cls(
            stretch(length / learned), length, f"the next {number} of the log's units of time"
        )


class Audiences(NamedTuple):
    """Rows sorted by column, then likeliest first. Of equal chances the earlier person wins."""

    column: Ints
    place: Ints
    person: Ints
    rate: Floats  # the chance is 1 - exp(-rate)


def likeliest(
    model: ResponseModel, data: Purchases, items: Ints, n: int, repeats: bool
) -> Audiences:
    """For each of the distinct `items`, the n people of conformed data with the highest rate."""
    clock, affinities = _brought_forward(model.clock, data), Affinities(model.features, items)

    def block(rows: slice) -> tuple[Floats, Ints]:
        own = Activity.of(data, rows, clock)
        logs = model.log_rates(own, affinities, items, clock.reads(data), repeats)
        rates = np.exp(np.minimum(logs, 30)).T
        return _kept(rates, np.broadcast_to(np.arange(rows.start, rows.stop), rates.shape), n)

    held: list[tuple[Floats, Ints]] = []
    width = 0
    for found in on_all_cores(block, _runs(data, max(_SCORES // len(items), 16))):
        held.append(found)
        if (width := width + found[0].shape[1]) > 8 * n:
            held, width = [_merged(held, n)], n
    rates, people = _merged(held, n)
    column, place = np.nonzero(rates > 0)
    return Audiences(column, place, people[column, place], rates[column, place].astype(np.float64))


def _brought_forward(clock: Clock, data: Purchases) -> Clock:
    """Now is the end of the fitted log, or of these histories if they go on past it."""
    if not clock.reads(data) or not len(data.item):
        return clock
    some = times_of(data, slice(None, None, len(data.item) // 5_000_000 + 1))
    return clock._replace(end=max(clock.end, float(np.quantile(some, 0.999))))


def _runs(data: Purchases, step: int) -> Iterable[slice]:
    bounds, count = data.line_bounds, len(data.people)
    cuts = bounds.searchsorted(np.arange(_LINES, bounds[-1], _LINES))
    cuts = np.unique(np.concatenate([cuts, np.arange(0, count, step), [count]]))
    return [slice(*ends) for ends in pairwise(cuts.tolist())] or [slice(0, 0)]


def _merged(held: list[tuple[Floats, Ints]], n: int) -> tuple[Floats, Ints]:
    rates, people = (np.hstack(arrays) for arrays in zip(*held, strict=True))
    return _kept(rates, people, n)


def _kept(rates: Floats, people: Ints, n: int) -> tuple[Floats, Ints]:
    """Each row's n highest rates and their people. Spare places have a rate of 0."""
    if not rates.size:
        return rates, people
    top = top_k(rates, n)
    return np.take_along_axis(rates, top, 1) * (top >= 0), np.take_along_axis(people, top, 1)
