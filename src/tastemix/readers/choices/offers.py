"""What every layout of choices ends with: a row for each alternative that was on offer."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from tastemix.arrays import Bools, Floats, Ints, bounds_of, owners
from tastemix.data import Choices, Labels
from tastemix.data.choices import BEST, SECOND, WORST
from tastemix.errors import InputError
from tastemix.messages import Option
from tastemix.readers.columns.attributes import attribute_fields
from tastemix.readers.columns.optout import named_none
from tastemix.readers.columns.sorting import order_by
from tastemix.readers.columns.tasks import Agenda
from tastemix.readers.columns.terms import with_terms
from tastemix.readers.framework import Reading
from tastemix.readers.tables.questions import not_found
from tastemix.readers.tables.table import Table


@dataclass(frozen=True)
class Offers:
    """The alternatives of every task, in any order.

    Attributes:
        agenda: People's tasks.
        task: Each alternative's position in the agenda.
        item: Its position in `items`.
        pick: BEST, WORST, SECOND or 0.
        row: The row that has its attributes, or -1 if none does.
        none: The position in `items` of "none of these".
        anchor: That of the threshold in an anchored MaxDiff.
    """

    agenda: Agenda
    items: Labels
    task: Ints
    item: Ints
    pick: Ints
    row: Ints
    none: int | None = None
    anchor: int | None = None

    @classmethod
    def of_grid(
        cls, table: Table, agenda: Agenda, items: Labels, task: Ints, shown: Ints, *picks: Ints
    ) -> Self:
        """From the items `shown` (tasks, places), and the places of the best and of the worst.

        -1 is an empty place, or no pick. An alternative's `row` is its place in the whole grid.
        """
        pick, offered = np.zeros(shown.shape, np.int8), shown >= 0
        for end, place in zip((BEST, WORST), picks, strict=False):
            pick[np.flatnonzero(place >= 0), place[place >= 0]] = end
        if picks:
            answered = pick.any(axis=1)
            silent = offered.any(axis=1) & ~answered
            table.note(silent, "no-pick", "Dropped {tasks} with no known answer.")
            offered &= np.reshape(answered, (-1, 1))
        row = np.flatnonzero(offered)
        return cls(agenda, items, task[row // shown.shape[1]], shown[offered], pick[offered], row)

    def with_item(self, name: str) -> tuple[Self, int]:
        """These offers over items that include `name`, and its position among them."""
        if (known := int(self.items.find([name])[0])) >= 0:
            return self, known
        items, moved = Labels.encode(self.items.values.cast(pl.String).extend_constant(name, 1))
        none, anchor = (None if at is None else int(moved[at]) for at in (self.none, self.anchor))
        offers = replace(self, items=items, item=moved[self.item], none=none, anchor=anchor)
        return offers, int(moved[-1])

    def with_none(self, tasks: Ints, picked: Bools) -> Self:
        """Add "none of these" to some tasks. Where it is `picked`, any other pick comes second."""
        offers, none = (self, self.none) if self.none is not None else self.with_item("none")
        declined = np.zeros(len(self.agenda.ids), bool)
        declined[tasks[picked]] = True
        pick = np.where(declined[self.task] & (self.pick == BEST), np.int8(SECOND), self.pick)
        offers = replace(offers, pick=pick, none=none)
        return offers._with_entries(tasks, np.full(len(tasks), none), picked * BEST)

    def with_dual_response(self, table: Table, would_buy: Floats) -> Self:
        """Add "none" to each task after which the person said whether they would buy their pick.

        `would_buy` has 1, 0 or NaN for each task of the agenda. The answer makes a short ranking:
        the pick first after a yes, and "none" first and the pick second after a no.
        """
        count = len(would_buy)
        if (self.pick == WORST).any():
            problem = f"{table.name} has both a worst pick and a dual response. Leave out one, "
            raise InputError(problem, "as with ", Option("dual_response", ""), ".")
        open_ = np.bincount(self.task, minlength=count) > 0
        if self.none is not None:  # already on offer, so the pick has said it all
            open_[self.task[self.item == self.none]] = False
        tasks = np.flatnonzero(open_ & ~np.isnan(would_buy))
        declined = would_buy[tasks] == 0
        fact = 'In {tasks} the person would not buy their pick, so "none" comes before it.'
        table.note(declined, "dual-response", fact)
        fact = '"None" is left out of {tasks} with no answer on whether the person would buy.'
        table.note(open_ & np.isnan(would_buy), "dual-response-empty", fact)
        return self.with_none(tasks, declined)

    def with_anchor(self, person: Ints, item: Ints, above: Bools) -> Self:
        """Add a task of two, an item and the anchor, for each direct answer of a MaxDiff.

        This is the direct binary approach: the item wins if it is `above` the person's threshold.
        """
        offers, anchor = self.with_item("anchor")
        ids, names = self.agenda.ids, self.items.take(item).cast(pl.String)
        if ids.dtype.is_integer():
            ids, added = ids.cast(pl.Int64), pl.Series(item + 1, dtype=pl.Int64) + (ids.max() or 0)
        else:
            ids, added = ids.cast(pl.String), "anchor: " + names
        ids = pl.concat([ids, added.alias(ids.name)])
        owner = np.append(owners(self.agenda.bounds), person)
        order = order_by(owner, Labels.encode(ids)[1])
        position = np.argsort(order)
        bounds = bounds_of(np.bincount(owner, minlength=len(self.agenda.bounds) - 1))
        agenda, tasks = Agenda(bounds, ids.gather(order)), position[len(self.agenda.ids) :]
        offers = replace(offers, agenda=agenda, task=position[self.task], anchor=anchor)
        offers = offers._with_entries(
            tasks, offers.items.find(self.items.values)[item], above * BEST
        )
        return offers._with_entries(tasks, np.full(len(tasks), anchor), ~above * BEST)

    def _with_entries(self, task: Ints, item: Ints, pick: Ints) -> Self:
        return replace(
            self,
            task=np.append(self.task, task),
            item=np.append(self.item, item.astype(np.int32)),
            pick=np.append(self.pick, pick.astype(np.int8)),
            row=np.append(self.row, np.full(len(task), -1)),
        )

    def choices(
        self, table: Table, reading: Reading, people: dict[str, Any], described: Table | None = None
    ) -> Choices:
        """The data. The attributes are in the rows of `described`, or else of the table."""
        described = table if described is None else described
        order = order_by(self.task, self.item)
        sizes = np.bincount(self.task, minlength=len(self.agenda.ids))
        table.note(sizes == 1, "lone-alternative", "Only one alternative is on offer in {tasks}.")
        if WORST in self.pick:
            picks = np.bincount(self.task, self.pick != 0, len(sizes))
            picks[self.task[self.item == self.anchor]] = 0
            table.note(
                picks == 1, "half-answer", "Only a best or only a worst is given in {tasks}."
            )
        fields, none = {}, self.none
        if reading.details.get("attributes"):
            exempt = np.ones(len(described) + 1, bool)
            exempt[self.row if self.none is None else self.row[self.item != self.none]] = False
            fields = attribute_fields(described, reading, self.row[order], exempt[:-1])
        elif none is None:
            given = reading.options.get("none")
            none = named_none(table, self.items, given, reading.details["later"])
            if none is not None and given is None:
                table.say("none", f'Item {self.items.values[none]!r} is read as "none of these".')
        data = Choices(
            items=self.items,
            item=self.item[order].astype(np.int32, copy=False),
            pick=self.pick[order],
            none=none,
            anchor=self.anchor,
            worst_from=reading.options.get("worst_from", "rest"),
            **fields,
            **self.agenda.fields(sizes, table.notes),
            **people,
        )
        return _held_out(table, reading, with_terms(data, reading))


def _held_out(table: Table, reading: Reading, data: Choices) -> Choices:
    """Move the fixed tasks, or those that `holdout` names, out of the data that is fitted."""
    wanted = reading.details.get("holdout", reading.options.get("holdout"))
    if not wanted or not reading.details["answered"]:
        return data
    ids, task = Labels.encode(data.tasks)
    positions = ids.find(wanted)
    if "holdout" in reading.options and not reading.details["later"] and (positions < 0).any():
        raise not_found(table.name, "task", wanted[positions.argmin()], "holdout", ids.values)
    held = np.isin(task, positions)
    if held.all() and not reading.details["later"]:
        raise InputError("Every task is named in ", Option("holdout"), ". Leave some to fit.")
    if not held.any() or held.all():
        return data
    fact = "Set aside {answers} to holdout tasks, which stay out of the fit."
    table.note(held, "holdout", fact, "To fit them too, give ", Option("holdout", []), ".")
    entries = held[owners(data.entry_bounds)]
    return replace(data.keep(~entries), holdout=data.keep(entries))
