"""Baselines for tasks that need no model: how often each item or level won, against chance."""

from dataclasses import dataclass

import numpy as np

from tastemix.arrays import Floats, Ints, group_sums, owners
from tastemix.data import Choices, Rankings
from tastemix.data.choices import BEST
from tastemix.fitted.predicting import within_tasks
from tastemix.recommend.keys import find, keys
from tastemix.utility.coding import Coding
from tastemix.utility.entries import described

_BANDS = 8  # into which a numeric attribute is cut


@dataclass(frozen=True, eq=False)
class Counts:
    """An alternative's weight is the product, over its item or its levels, of wins / expected.

    One imaginary win, where one was expected, keeps that finite. A person's own ratios start from
    the population's, with an imaginary task for each column, since their errors multiply.
    """

    coding: Coding | None
    edges: list[Floats]  # per column, the greatest value of each band
    ratios: list[Floats]

    @classmethod
    def of(cls, training: Rankings | Choices) -> "Counts":
        coding = None if training.attributes is None else Coding.of(described(training))
        columns = _columns(training, coding)
        numeric = [False] if coding is None else [v is None for v in coding.levels.values()]
        edges = list(map(_edges, columns, numeric))
        weight = training.weight[owners(training.person_bounds)] / training.weight.mean()
        won, expected = _wins(training)
        ratios: list[Floats] = []
        for column, edge in zip(columns, edges, strict=True):
            band = _band(column, edge)
            due = np.bincount(band, weight * expected, len(edge))
            if training.is_open:
                due[:] = weight @ won / len(training.items)
            ratios.append((np.bincount(band, weight * won, len(edge)) + 1) / (due + 1))
        return cls(coding, edges, ratios)

    def chances(
        self, tasks: Rankings | Choices, history: Rankings | Choices | None
    ) -> tuple[Floats, Floats]:
        """Each entry's chance by everybody's counts, and by the person's own."""
        logs, imaginary = [], len(self.edges)
        past = None if history is None else _columns(history, self.coding)
        for position, column in enumerate(_columns(tasks, self.coding)):
            edge = self.edges[position]
            band = _band(column, edge)
            ratio = own = self.ratios[position][band]
            if history is not None and past is not None:
                won, due = _own_wins(tasks, band, history, _band(past[position], edge))
                own = (won + imaginary * ratio) / (due + imaginary)
            logs.append(np.log([ratio, own]))
        utility = sum(logs[1:], logs[0])
        if self.coding is not None and tasks.none is not None:
            # Every column tells "none" apart: count it once.
            utility = utility - (len(logs) - 1) * logs[-1]
        popular, personal = (within_tasks(row, tasks.entry_bounds) for row in utility)
        return popular, personal


def _columns(data: Rankings | Choices, coding: Coding | None) -> list[Floats | Ints]:
    """The item, or each attribute with a value of its own for "none of these"."""
    if coding is None:
        return [data.item]
    return [np.where(data.item == data.none, -np.inf, c) for c in coding.numbers(described(data))]


def _edges(column: Floats | Ints, numeric: bool) -> Floats:
    values = np.unique(column)
    if numeric and len(values) > _BANDS + 1:
        values = np.unique(np.quantile(column, np.arange(_BANDS + 1) / _BANDS, method="lower"))
    return values.astype(np.float64)


def _band(column: Floats | Ints, edges: Floats) -> Ints:
    if column.dtype.kind == "i":  # items, which are quicker to look up than to search for
        return _band(np.arange(column.max(initial=0) + 1.0), edges)[column.astype(np.intp)]
    return np.minimum(np.searchsorted(edges, column), len(edges) - 1)


def _wins(data: Rankings | Choices) -> tuple[Floats, Floats]:
    """Each entry's part of its task's one win, and the part that chance would give it.

    The best takes all of a choice. A ranking is shared out in proportion to 1 / rank.
    """
    task = owners(data.entry_bounds)
    credit = 1 / data.rank if isinstance(data, Rankings) else 1.0 * (data.pick == BEST)
    total = group_sums(data.entry_bounds, credit)[task]
    return credit / np.maximum(total, 1e-300), (total > 0) / np.diff(data.entry_bounds)[task]


def _own_wins(
    tasks: Rankings | Choices, band: Ints, history: Rankings | Choices, past_band: Ints
) -> tuple[Floats, Floats]:
    """For each entry of `tasks`, what its person's history won and was due in the same band."""
    cells, cell = np.unique(keys(owners(history.person_bounds), past_band), return_inverse=True)
    won, due = (np.append(np.bincount(cell, values), 0) for values in _wins(history))
    person, sizes = history.people.find(tasks.people.values), np.diff(tasks.person_bounds)
    found = find(cells, keys(np.repeat(person, sizes), band))
    if history.is_open:
        evenly = np.diff(history.task_bounds)[person] / len(history.items) * (person >= 0)
        return won[found], np.repeat(evenly, sizes)
    return won[found], due[found]
