"""What the readers' tests share. All data is first checked for what kernels rely on."""

import json
from itertools import groupby
from pathlib import Path

import numpy as np

from tastemix.arrays import owners
from tastemix.data import Choices, Purchases

LAYOUTS = Path(__file__).parents[1] / "layouts"


def sound(data):
    """Assert the types, bounds and sort orders that the data classes state."""
    for labels in (data.people.values, data.items.values):
        assert labels.to_list() == sorted(set(labels.to_list()))
    assert data.item.dtype == np.int32
    assert data.item.flags.writeable
    assert data.item.flags.c_contiguous
    assert ((data.item >= 0) & (data.item < len(data.items))).all()
    assert data.weight.shape == (len(data.people),)
    assert (np.isfinite(data.weight) & (data.weight >= 0)).all()
    assert data.columns is None or len(data.columns) == len(data.people)
    bounds = data.person_bounds
    assert (bounds.dtype, len(bounds)) == (np.int64, len(data.people) + 1)
    assert (bounds[0], bounds[-1]) == (0, len(data.item))
    json.dumps(data.source.options, allow_nan=False)
    (_sound_lines if isinstance(data, Purchases) else _sound_tasks)(data)
    return data


def _in_order(*keys):
    return (np.lexsort(keys[::-1]) == np.arange(len(keys[0]))).all()


def _sound_lines(data):
    assert data.count.dtype == np.float32
    assert (np.isfinite(data.count) & (data.count > 0)).all()
    time = [] if data.time is None else [data.time]
    assert all(t.dtype in ("M8[us]", np.float64) and (t == t).all() for t in time)
    assert _in_order(owners(data.line_bounds), data.item, *time)


def _sound_tasks(data):
    task = owners(data.entry_bounds)
    assert data.entry_bounds.dtype == data.task_bounds.dtype == np.int64
    assert (np.diff(data.entry_bounds) > 0).all()
    ids = list(zip(owners(data.task_bounds).tolist(), data.tasks, strict=True))
    assert ids == sorted(set(ids))
    if data.attributes is None or not isinstance(data, Choices):
        assert len(set(zip(task.tolist(), data.item.tolist(), strict=True))) == len(task)
    if data.attributes is not None:
        assert len(data.attributes) == len(task)
    if isinstance(data, Choices):
        assert data.pick.dtype == np.int8
        assert _in_order(task, data.item)
        assert all(np.bincount(task[data.pick == end]).max(initial=0) <= 1 for end in (1, -1))
    else:
        assert data.rank.dtype == np.int32
        assert _in_order(task, data.rank, data.item)
        for ranks in np.split(data.rank, data.entry_bounds[1:-1]):
            assert (ranks == np.searchsorted(ranks, ranks) + 1).all()


def _by_task(data):
    rows = sound(data).to_frame().iter_rows(named=True)
    return [list(task) for _, task in groupby(rows, lambda row: (row["person"], row["task"]))]


def orders(rankings):
    """Rankings as lists, best first, with a set for a tie."""
    places = (
        [{row["item"] for row in tie} for _, tie in groupby(task, lambda row: row["rank"])]
        for task in _by_task(rankings)
    )
    return [[tie if len(tie) > 1 else min(tie) for tie in order] for order in places]


def picks(choices):
    """Each task as the set on offer, then its best and its worst if there are any."""
    return [
        (
            {row["item"] for row in task},
            *(row["item"] for end in ("chosen", "best", "worst") for row in task if row.get(end)),
        )
        for task in _by_task(choices)
    ]


def baskets(purchases):
    """How often each person bought each item."""
    counts = {person: {} for person in sound(purchases).people.values}
    for person, item, count, *_ in purchases.to_frame().iter_rows():
        counts[person][item] = counts[person].get(item, 0) + count
    return counts


def said(data):
    return " ".join(data.source.notes)
