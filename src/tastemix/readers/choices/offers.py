"""What every layout of choices ends with: a row for each alternative that was on offer."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tastemix.arrays import Bools, Ints
from tastemix.data import Choices, Labels
from tastemix.data.choices import BEST, WORST
from tastemix.errors import listed
from tastemix.readers.columns.attributes import attribute_fields, find_none
from tastemix.readers.columns.sorting import order_by
from tastemix.readers.columns.tasks import Agenda
from tastemix.readers.tables.table import Table


class Offers(NamedTuple):
    agenda: Agenda
    items: Labels
    task: Ints  # (rows,) positions in the agenda
    item: Ints
    pick: Ints
    offered: Bools  # false where it was not available, or its task not answered

    @classmethod
    def of_grid(
        cls, table: Table, agenda: Agenda, items: Labels, task: Ints, shown: Ints, *picks: Ints
    ) -> "Offers":
        """From the items `shown` (tasks, places), and the places of the best and of the worst.

        -1 is an empty place, or no pick.
        """
        pick, offered = np.zeros(shown.shape, np.int8), shown >= 0
        for end, place in zip((BEST, WORST), picks, strict=False):
            pick[np.flatnonzero(place >= 0), place[place >= 0]] = end
        if picks:
            answered = pick.any(axis=1)
            table.note(offered.any(axis=1) & ~answered, "Dropped {} with no known answer.", "task")
            offered &= np.reshape(answered, (-1, 1))
        item = np.maximum(shown, 0).reshape(-1)
        return cls(agenda, items, task.repeat(shown.shape[1]), item, pick.ravel(), offered.ravel())

    def choices(
        self, table: Table, people: dict[str, Any], shape: str, attributes: Sequence[str] = ()
    ) -> Choices:
        """The data. With `attributes`, the table has a row for each of these rows."""
        agenda, items, task, item, pick, offered = self
        none = find_none(table, items, item, attributes)
        order = order_by(task, item)
        order = order[offered[order]]
        sizes = np.bincount(task[order], minlength=len(agenda.ids))
        table.note(sizes == 1, "Only one alternative is on offer in {}.", "task")
        if WORST in pick:
            halves = int(2 * np.count_nonzero(sizes) - np.count_nonzero(pick))
            table.note(halves, "Only a best or only a worst is given in {}.", "task")
        if attributes:
            shape += f", described by {listed(attributes, 20)}"
        return Choices(
            items=items,
            item=item[order],
            pick=pick[order],
            none=none,
            worst_from=table.options.get("worst_from", "rest"),
            **attribute_fields(table, list(attributes), order, ~offered | (item == none)),
            **agenda.fields(sizes, table.notes),
            **people,
            source=table.source(shape),
        )
