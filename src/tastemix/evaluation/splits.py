"""Setting data aside. The training part keeps no trace of it, not even in its list of items."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tastemix.arrays import Bools, Ints, group_sums, keep_elements, owners
from tastemix.data import Choices, Data, Labels, Purchases, Rankings
from tastemix.errors import InputError, counted
from tastemix.likelihoods import pack
from tastemix.messages import Option
from tastemix.recommend.orders import orders_of

_LATE = 0.15  # of a log's lines, by default
_RANDOM = 0.2  # of lines or people, where nothing comes last
_MOST_HELD = 20_000  # people
_WEEK = np.timedelta64(7, "D")


class Split(NamedTuple):
    """`held` has the people and items of the whole data."""

    training: Data
    held: Data
    what: str  # was held out, in words
    places: bool = False  # whether `held` continues rankings that `training` begins


def split(data: Data, last: int | None, seed: int) -> Split:
    """Hold out the `last` weeks or tasks, or where there are none, a random part."""
    rng = np.random.default_rng([seed, 1])
    if isinstance(data, Purchases):
        time = data.time
        if time is not None and np.fmin.reduce(time) < np.fmax.reduce(time):
            return _parts(data, *_late_lines(time, last))
        _no_last(last, "these purchases have no times to tell the last weeks by")
        if data.order is not None:
            order = orders_of(data)
            late = rng.random(order.max(initial=0) + 1) < _RANDOM
            return _parts(data, late[order], "a random fifth of the orders")
        return _parts(data, rng.random(len(data.item)) < _RANDOM, "a random fifth of the lines")
    tasks = group_sums(data.task_bounds, ~data.direct)
    if tasks.max() > 1 and (last is not None or np.mean(tasks > 1) >= _RANDOM):
        last = last or (2 if np.median(tasks[tasks > 1]) >= 6 else 1)
        return _last_tasks(data, min(last, int(tasks.max()) - 1))
    _no_last(last, "nobody here has more than one task")
    if isinstance(data, Rankings) and (later := _later_places(data)).any():
        able = group_sums(data.person_bounds, later) > 0
        return cut_short(data, later & _some_people(data, able, rng)[owners(data.person_bounds)])
    held = _some_people(data, tasks > 0, rng)
    what = counted(int(held.sum()), "random person", "random people")
    return _parts(data, held[owners(data.person_bounds)], what)


def cut_short(data: Rankings, later: Bools) -> Split:
    """Hide the order of the `later` entries, which end their rankings."""
    rankings = counted(int((group_sums(data.entry_bounds, later) > 0).sum()), "random ranking")
    what = f"the second half of {rankings}"
    if data.is_open:
        return _parts(data, later, what)._replace(places=True)
    shown = group_sums(data.entry_bounds, ~later)[owners(data.entry_bounds)]
    tied = replace(data, rank=np.where(later, shown + 1, data.rank).astype(np.int32))._sorted()
    return Split(tied, replace(data.keep(later), unranked="unseen"), what, places=True)


def positions(part: Labels, whole: Labels) -> Ints:
    """Where each of the whole's ids is in a part of them, or -1."""
    found = np.full(len(whole), -1, np.int32)
    found[whole.values.search_sorted(part.values).to_numpy()] = np.arange(len(part))
    return found


def _late_lines(time: NDArray[Any], last: int | None) -> tuple[Bools, str]:
    """By default the whole weeks, or in a short log the times, that hold the last 15% of lines."""
    known = np.sort(time[~np.isnan(time)])
    end, cut = known[-1], known[int((1 - _LATE) * (len(known) - 1))]
    cut = min(cut, known[np.searchsorted(known, end) - 1])
    if time.dtype.kind != "M":
        cut = cut if last is None else end - last
        return time > cut, f"the lines after time {cut:.15g}"
    if weeks := last or (round((end - cut) / _WEEK) if end - cut >= _WEEK else 0):
        return time > end - weeks * _WEEK, f"the last {counted(weeks, 'week')}"
    return time > cut, f"the lines after {np.datetime_as_string(cut, 'auto')}"


def _last_tasks(data: Rankings | Choices, last: int) -> Split:
    """Everybody keeps their first task, and an anchored MaxDiff's direct answers."""
    late = ~data.direct
    bounds = keep_elements(data.task_bounds, late)
    first_held = np.maximum(bounds[1:] - last, bounds[:-1] + 1)
    late[late] = np.arange(bounds[-1]) >= first_held[owners(bounds)]
    what = f"each person's last {counted(last, 'task')}"
    return _parts(data, late[owners(data.entry_bounds)], what)


def _later_places(data: Rankings) -> Bools:
    """The entries after the first half of each ranking, if there is an order among them to find."""
    task, sizes = owners(data.entry_bounds), np.diff(data.entry_bounds)
    final = data.rank[data.entry_bounds[1:] - 1]  # the place that the last tie starts at
    unlisted = data.is_open & (sizes < len(data.items))
    picks = np.where(unlisted, sizes, final - 1)
    later = (data.rank > np.maximum(picks // 2, 1)[task]) & (picks > 1)[task]
    ordered = group_sums(data.entry_bounds, later & (data.rank <= picks[task])) > 0
    result: Bools = later & ordered[task]
    return result


def _some_people(data: Rankings | Choices, able: Bools, rng: np.random.Generator) -> Bools:
    """A fifth of the `able`. They are lined up by their answers, so row order does not matter."""
    order = pack(data).by_answers(data.weight)
    order = order[able[order]]
    held = np.zeros(len(able), bool)
    count = min(int(np.ceil(_RANDOM * len(order))), _MOST_HELD)
    held[rng.choice(order, count, replace=False)] = True
    return held


def _parts(data: Data, held: Bools, what: str) -> Split:
    if held.all() or not held.any():
        raise InputError(
            f"Holding out {what} leaves nothing to {'fit' if held.all() else 'score'} in "
            f"{data.describe()}. Give more data, or another number for ",
            Option("last"),
            ".",
        )
    return Split(_alone(data.keep(~held)), data.keep(held), what)


def _alone(data: Data) -> Data:
    """Without the people and items that have no entry."""
    used = np.flatnonzero(np.bincount(data.item, minlength=len(data.items)))
    catalogue = None if data.catalogue is None else data.catalogue[used]
    present = data.take(np.flatnonzero(np.diff(data.person_bounds)))
    part, _ = present.over(Labels(data.items.take(used)))
    return replace(part, catalogue=catalogue)


def _no_last(last: int | None, reason: str) -> None:
    if last is not None:
        raise InputError(Option("last"), f" does not apply: {reason}. Leave it out.")
