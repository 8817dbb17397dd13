"""Runs of people that were read apart, as the rankings or choices of reading them together.

A run may lack an item or a level, spell one otherwise, or have only numbers among its ids.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Any, NamedTuple, cast

import numpy as np
import polars as pl

from tastemix.arrays import Ints, bounds_of, owners, take_groups
from tastemix.data import Data, Labels, Rankings, Source, Tasks
from tastemix.data.labels import fold
from tastemix.data.ordering import natural_order
from tastemix.data.parts import Part, joined
from tastemix.messages import Notice
from tastemix.readers.columns.agreement import refuse_lost_columns, require_one_mark
from tastemix.readers.columns.levels import amounts_in
from tastemix.readers.columns.people import kept_latest
from tastemix.readers.columns.runs import common_type, merged_spellings
from tastemix.readers.framework import ABOUT, UNUSED
from tastemix.readers.tables.evidence import Evidence
from tastemix.readers.tables.notices import Count, summed
from tastemix.readers.tables.questions import question
from tastemix.readers.tables.table import Table
from tastemix.store import Store
from tastemix.workers import Workers

_OF_ITEMS = {"spellings", "items"}  # counts that runs have in common, and that so do not add up


class Run(NamedTuple):
    """Some people's data in a store, and what the others need to know of it."""

    part: Part[Tasks]
    later: bool  # whether it had to be told the reading, and so inferred nothing
    missed: set[str]  # the columns and options that it found, and the sample did not
    shortest: int  # the fewest entries in a task
    marked: dict[str, Any]  # the ids of "none" and the anchor
    blank: set[str]  # the columns about people in which it has no value
    evidence: Evidence

    @classmethod
    def of(
        cls, data: Tasks, later: bool, missed: set[str], evidence: Evidence, store: Store, name: str
    ) -> "Run":
        places = {"none": data.none, "anchor": data.anchor}
        return cls(
            Part.of(data, store, name),
            later,
            missed,
            int(np.diff(data.entry_bounds).min(initial=2**31)),
            {role: data.items.values[at] for role, at in places.items() if at is not None},
            {c.name for c in (() if data.columns is None else data.columns) if not c.count()},
            evidence,
        )


def merged(
    runs: list[Run], sample: Tasks, numbered: bool, notes: list[Notice], workers: Workers
) -> Data:
    """One data set on disk. People who are `numbered` by row count on from run to run."""
    likes, about = [run.part.like for run in runs], _about(runs)
    evidence, roles = [run.evidence for run in runs], sample.source.reading["roles"]
    require_one_mark(evidence, roles, about)
    refuse_lost_columns(evidence, about)
    items, catalogue, spelt = workers.call(_items, [run.part for run in runs])
    copies = all(like.copies for like in [sample, *likes])  # only the sample spans the runs
    fields: dict[str, Any] = {"items": items, "copies": copies}
    fields |= {"base": sample.base, "interactions": sample.interactions}
    for role, name in {role: name for run in runs for role, name in run.marked.items()}.items():
        fields[role] = int(items.match(Labels(pl.Series([name])))[0])
    if isinstance(sample, Rankings):
        fields["unranked"] = _unranked(runs, sample, len(items))
    levels, fields["amounts"] = _levels(likes)
    units = {name: unit for like in likes[::-1] for name, unit in like.units.items()}
    fields["units"] = {n: u for n, u in units.items() if n not in levels or n in fields["amounts"]}
    whole = _Whole(
        fields,
        common_type(like.people.values for like in likes),
        common_type(like.tasks for like in likes),
        about,
        levels,
        bounds_of(np.array([run.part.sizes["0"] for run in runs])) if numbered else None,
        {name for like in likes for name in like.nested()},
    )
    data = joined([run.part for run in runs], whole.conform, workers)
    source = _source(sample.source, runs, [*whole.about], notes, spelt)
    return cast(Data, replace(data, catalogue=catalogue, source=source))


def _items(parts: list[Part[Tasks]]) -> tuple[Labels, pl.DataFrame | None, list[Notice]]:
    """Everybody's items, their catalogue, and what there is to say of their spellings."""
    own, notes = [part.table("items").to_series() for part in parts], list[Notice]()
    kind = common_type(own)
    tallies = [_spellings(part, ids.cast(kind)) for part, ids in zip(parts, own, strict=True)]
    # Spellings that a run kept apart stay so, since they met in a task there.
    run, tally = owners(bounds_of(np.array(list(map(len, tallies))))), pl.concat(tallies)
    within = np.where(tally["variant"], -1 - np.arange(len(tally)), run)
    items, item = merged_spellings(tally, True, notes, within)
    items, catalogue = Labels(items.values.alias(own[0].name)), None
    if all(part.like.catalogue is not None for part in parts):
        catalogue = pl.concat([part.table("catalogue") for part in parts])
        catalogue = catalogue[np.unique(item[~tally["variant"].to_numpy()], return_index=True)[1]]
    return items, catalogue, notes


def _spellings(part: Part[Tasks], ids: pl.Series) -> pl.DataFrame:
    """The `lines` of each item's `id`, and after them of each `variant` that the run merged."""
    tally = pl.DataFrame({"id": ids, "lines": part.table("entries").to_series(), "variant": False})
    for note in part.like.source.notes:
        uses = getattr(note, "spellings", {})
        if uses and ids.dtype == pl.String and (kept := ids.is_in([*uses])).any():  # or of levels
            variants = {name: uses[name] for name in sorted(uses.keys() - {*ids.filter(kept)})}
            lines = pl.col("id").replace_strict(uses, default=pl.col("lines"))
            more = pl.DataFrame({"id": [*variants], "lines": [*variants.values()], "variant": True})
            tally = pl.concat([tally.with_columns(lines=lines), more], how="vertical_relaxed")
    return tally


def _unranked(runs: list[Run], sample: Rankings, items: int) -> str | None:
    """Rankings that are complete over their own run's items may be short over everybody's."""
    if sample.attributes is not None or min(run.shortest for run in runs) >= items:
        return sample.unranked
    if unranked := sample.source.options.get("unranked"):
        return str(unranked)
    problem = f"Some rankings of {sample.source.name} leave out items. That has two readings"
    meanings = {"worse": "the rest come last", "unseen": "the rest were not on offer"}
    raise question(problem, "unranked", meanings)


def _levels(likes: Sequence[Tasks]) -> tuple[dict[str, dict[str, str]], dict[str, list[float]]]:
    """For each attribute with levels, the level of each spelling in order, and any amounts."""
    levels, amounts = {}, {}
    schemas = [like.attributes.schema for like in likes if like.attributes is not None]
    for name in [n for n, kind in schemas[0].items() if kind == pl.Enum] if schemas else ():
        orders = [cast(pl.Enum, schema[name]).categories.to_list() for schema in schemas]
        spelt = _one_spelling(name, orders)
        order = _one_order(name, [[spelt[label] for label in its] for its in orders])
        levels[name] = dict(sorted(spelt.items(), key=lambda pair: order.index(pair[1])))
        sizes = {
            spelt[label]: amount
            for like, its in zip(likes, orders, strict=True)
            for label, amount in zip(its, like.amounts.get(name, ()), strict=False)
        }
        # One run may have only gigabytes and another only terabytes, which are no one scale.
        numbers, _ = amounts_in(Table(pl.DataFrame(), ""), pl.Series(name, order), ask=False)
        if len(set(sizes.values())) == len(order) and not numbers.has_nulls():
            amounts[name] = [sizes[label] for label in order]
    return levels, amounts


def _one_spelling(name: str, orders: list[list[str]]) -> dict[str, str]:
    """Of spellings that differ only in case or spacing, the one that most runs have."""
    labels = pl.Series(name, [label for order in orders for label in order], pl.String)
    rows = pl.DataFrame({"label": labels, "family": fold(labels)})
    rows = rows.select("label", into=pl.col("label").mode().min().over("family"))
    return dict(rows.iter_rows())


def _one_order(name: str, orders: list[list[str]]) -> list[str]:
    """That of a run with every level, or the natural one, or any that all the runs agree with."""
    every = natural_order(pl.Series(name, sorted({label for order in orders for label in order})))
    for order in (max(orders, key=len), natural := list(every)):
        if len(order) == len(every) and all(
            its == [a for a in order if a in its] for its in orders
        ):
            return order
    sorter = TopologicalSorter[str](dict.fromkeys(natural, ()))
    for earlier, later in (pair for order in orders for pair in pairwise(order)):
        sorter.add(later, earlier)
    try:
        return list(sorter.static_order())
    except CycleError:
        return natural


def _about(runs: list[Run]) -> dict[str, Any]:
    """The columns that describe people in every run, and their types."""
    frames = [run.part.like.columns for run in runs]
    if any(frame is None for frame in frames):
        return {}
    held = cast(list[pl.DataFrame], frames)
    return {
        name: common_type(
            [f[name] for f, run in zip(held, runs, strict=True) if name not in run.blank]
            or [held[0][name]]
        )
        for name in held[0].columns
        if all(name in frame for frame in held)
    }


@dataclass(frozen=True)
class _Whole:
    """What all the runs share."""

    fields: dict[str, Any]
    person: Any  # the type of people's ids
    task: Any
    about: dict[str, Any]
    levels: dict[str, dict[str, str]]
    before: Ints | None  # the people in earlier runs, if people are numbered by row
    nested: set[str]

    def conform(self, number: int, data: Tasks) -> Tasks:
        held = data.nested()
        for name in self.nested - held.keys():
            held[name] = replace(data.keep(np.zeros(len(data.item), bool)), source=Source())
        inner: dict[str, Any] = {name: self._own(number, one) for name, one in held.items()}
        bare: dict[str, Any] = dict.fromkeys(inner)
        return replace(self._own(number, replace(data, **bare)), **inner)

    def _own(self, number: int, data: Tasks) -> Tasks:
        data = replace(data.over(self.fields["items"])[0], **self.fields)
        ids = data.people.values.cast(self.person)
        ids = ids if self.before is None else ids + int(self.before[number])
        columns, attributes = data.columns, data.attributes
        if columns is not None:
            columns = (
                columns.select(self.about.keys()).cast(pl.Schema(self.about))
                if self.about
                else None
            )
        for name, spelt in self.levels.items():
            assert attributes is not None
            kind = pl.Enum(list(dict.fromkeys(spelt.values())))
            if attributes.schema[name] != kind:
                labels = attributes[name].cast(pl.String).replace(spelt)
                attributes = attributes.with_columns(labels.cast(kind))
        moved = replace(data, people=Labels(ids), columns=columns, attributes=attributes)
        if ids.dtype != data.people.values.dtype:  # as text, 10 comes before 9
            moved = moved.take(ids.arg_sort().to_numpy().astype(np.int64))
        return moved if moved.tasks.dtype == self.task else _with_tasks_as(moved, self.task)


def _with_tasks_as(data: Tasks, kind: Any) -> Tasks:
    tasks = data.tasks.cast(kind)
    order = np.lexsort((Labels.encode(tasks)[1], owners(data.task_bounds)))
    bounds, entries = take_groups(data.entry_bounds, order)
    return replace(
        data, tasks=tasks.gather(order), entry_bounds=bounds, **data._entries_at(entries)
    )


def _source(
    sample: Source, runs: list[Run], about: list[str], notes: list[Notice], spelt: list[Notice]
) -> Source:
    """The sample's reading, with the notices of all the runs in the order of the sample's own."""
    dropped = {kept_latest(column) for column in sample.reading["roles"] if column not in about}
    said = [note for run in runs for note in run.part.like.source.notes if note not in dropped]
    if all(run.later for run in runs):
        said += [note for note in sample.notes if not isinstance(note, Count)]
    shared = [note for note in said if note.counts.keys() & _OF_ITEMS]
    most = {note.code: note for note in sorted(shared, key=lambda n: sum(n.counts.values()))}
    most |= {note.code: note for note in spelt}
    said = [*summed(note for note in said if not note.counts.keys() & _OF_ITEMS), *most.values()]
    codes = [note.code for note in sample.notes]
    said.sort(key=lambda note: codes.index(note.code) if note.code in codes else len(codes))
    roles = {
        column: (ABOUT if column in about else UNUSED) if role in (ABOUT, UNUSED) else role
        for column, role in sample.reading["roles"].items()
    }
    return replace(sample, notes=(*summed(notes), *said), reading=sample.reading | {"roles": roles})
