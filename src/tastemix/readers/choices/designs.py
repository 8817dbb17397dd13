"""A design file: what each version of a questionnaire shows in each task."""

import base64
import gzip
import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from tastemix.arrays import Ints, bounds_of
from tastemix.data import Labels
from tastemix.data.rankings import places
from tastemix.errors import InputError, listed
from tastemix.messages import Option
from tastemix.readers.columns.ids import encode, tidy_ids
from tastemix.readers.columns.sorting import first_repeat, order_by, turns
from tastemix.readers.framework import Draft, Request
from tastemix.readers.tables import limits
from tastemix.readers.tables.load import damage, side_table
from tastemix.readers.tables.names import names, squash
from tastemix.readers.tables.questions import question
from tastemix.readers.tables.table import Table
from tastemix.readers.tables.text import unpack
from tastemix.readers.tables.values import missing, numbers

_PLAIN_ROWS = 1_000
FIXED = 0  # the version under which Sawtooth lists the tasks that everybody sees


@dataclass(frozen=True)
class Design:
    """A design's rows, each of which is a task or one alternative in a task.

    Attributes:
        columns: The roles of its columns: design_version or person, task, and item.
        versions: The versions' ids.
        version: Each row's position among them.
        task: Each row's task number, as the file gives it.
    """

    columns: Draft
    versions: Labels
    version: Ints
    task: Ints

    @property
    def table(self) -> Table:
        return self.columns.table

    @classmethod
    def load(cls, draft: Draft) -> Self:
        """The design that was given, or that a model remembers."""
        table = replace(side_table(_unpacked(draft.asked["design"])), notes=draft.notes)
        table.decimal = draft.table.decimal
        # Beside "Concept", a column such as "Product" is an attribute.
        concepts = names("item concept alternative alt choice")
        usual = {**draft.request.usual, "item": [*concepts, *draft.request.usual["item"]]}
        columns = Draft(table, Request("choices", usual))
        key, task = columns.find("design_version") or columns.find("person"), columns.find("task")
        if not columns.find("item") and not task and "design_version" not in columns.options:
            key = None  # an "id" beside the items numbers the tasks
        if task is None and columns.column("item"):
            expected = "Version, Task, Concept and one for each attribute"
            raise InputError(f"{table.name} needs columns such as {expected}. {table.contents()}")
        version: Ints
        versions, version = Labels.numbered(1, 1), np.zeros(len(table), np.int32)
        if key:
            versions, version = encode(table, table.cells(key))
            table.refuse(version < 0, key, "{} names no version. Fill it in or delete the row.")
        numbered = numbers(table, task).astype(np.int64) if task else turns(version) + 1
        table.refuse(numbered < 0, task or "", "{} is not a task's number. Count them from 1.")
        return cls(columns, versions, version, numbered)

    def tasks(self, one_row: bool = False) -> tuple[pl.DataFrame, Ints]:
        """Each task's version, number and turn, and its rows as (tasks, places) with -1 for none.

        A task's `turn` counts from 1 within its version, wherever the file's numbers start. Where a
        version lacks a task that others have, the numbers stand, so that none moves up.
        """
        column = self.columns.column("item")
        place = encode(self.table, self.table.cells(column))[1] if column else turns(self.version)
        keys = (self.version, self.task) if one_row else (self.version, self.task, place + 1)
        if (row := first_repeat(*keys)) is not None:
            problem = "this comes again in this version. Delete one of the two rows."
            raise self.table.error(row, column or self.columns.column("task"), problem)
        order = order_by(self.version, self.task, place + 1)
        rows = pl.DataFrame({"version": self.version[order], "number": self.task[order]})
        tasks = rows.group_by("version", "number", maintain_order=True).len()
        count, version = pl.len().over("version"), pl.col("version")
        whole = (count == count.max()) | (version == int(self.versions.find([FIXED])[0]))
        turn = pl.when(whole).then(pl.col("number").rank().over("version")).otherwise("number")
        sizes = tasks["len"].to_numpy().astype(np.int64)
        limits.check(self.table.name, len(sizes) * sizes.max(initial=0), limits.ENTRIES, "places")
        grid = np.full((len(tasks) + 1, sizes.max(initial=1)), -1, np.int32)
        grid[np.arange(len(tasks)).repeat(sizes), places(bounds_of(sizes)) - 1] = order
        return tasks.with_columns(turn=turn.cast(pl.Int64)), grid

    def seen_by(self, draft: Draft, exercise: str) -> Ints:
        """The version that each row of the answers saw, or -1. It gives that column its role."""
        # One column may be both the person and the version.
        given = draft.options.pop("design_version", None)
        draft.find("person")
        draft.options |= {} if given is None else {"design_version": given}
        table, column = draft.table, self._version_column(draft, exercise)
        if column is None:
            return np.full(len(table), int(self.versions.values.arg_max() or 0), np.int32)
        draft.options["design_version"] = column
        draft.give("design_version", [column] if column != draft.usual("person") else [])
        ids, code = encode(table, table.cells(column))
        return np.append(self.versions.match(ids), -1)[code]

    def _version_column(self, draft: Draft, exercise: str) -> str | None:
        table, person = draft.table, draft.usual("person")
        if "design_version" in draft.options:
            column = draft.options["design_version"]
            return table.column(column, "design_version") if column else None
        if self.columns.column("person") and person:
            return person
        columns = [c for c in draft.others() if "version" in squash(c) or squash(c)[:6] == "verscb"]
        columns = [c for c in columns if squash(c).endswith(squash(exercise))] or columns
        if len(columns) == 1 or draft.usual("design_version"):
            return columns[0] if len(columns) == 1 else draft.usual("design_version")
        if len(self.versions) - (self.versions.find([FIXED])[0] > -1 and bool(exercise)) <= 1:
            return None
        if person and (self.versions.find(table.cells(person).distinct()) >= 0).all():
            columns.append(person)
            if not self._numbered():
                return person
        if not columns:
            return draft.need("design_version")
        problem = f"Which column of {table.name} has the version of the design that a person saw"
        raise question(problem, "design_version", dict.fromkeys(columns, ""))

    def _numbered(self) -> bool:
        """Whether the versions merely count up, and so say nothing about anybody."""
        ids = self.versions.values
        return ids.dtype.is_integer() and bool(ids.is_between(0, len(ids)).all())

    def remember(self, draft: Draft, columns: list[str], seen: Ints) -> None:
        """Put the design into the options for a model file, unless its versions may be ids."""
        key, person = draft.options.get("design_version"), draft.usual("person")
        personal = bool(self.columns.column("person")) or (key is not None and key == person)
        if not self._numbered():
            ids = draft.table.cells(person).distinct() if person else pl.Series()
            shared = first_repeat(seen[seen >= 0]) is not None
            personal |= not shared or bool((self.versions.find(ids) >= 0).any())
        if not personal:
            kept = {c: self.table.cells(c) for c in (*self.columns.roles, *columns)}
            tidy = pl.DataFrame(
                {c: tidy_ids(self.table, v).gather(at) for c, (v, at) in kept.items()}
            )
            plain = tidy.with_columns((~pl.selectors.numeric()).cast(pl.String))
            cells = plain.to_dict(as_series=False)
            draft.options["design"] = cells if len(plain) <= _PLAIN_ROWS else _packed(cells)


def _packed(cells: dict[str, list[Any]]) -> dict[str, str]:
    """A large design would be most of a model file."""
    packed = gzip.compress(json.dumps(cells, separators=(",", ":")).encode(), 6, mtime=0)
    return {"gzip": base64.b64encode(packed).decode()}


def _unpacked(source: object) -> object:
    if not (isinstance(source, dict) and source.keys() == {"gzip"}):
        return source
    with damage("The model's design", "a table"):
        return dict(json.loads(unpack(base64.b64decode(source["gzip"]), "The model's design")))


def task_of(tasks: pl.DataFrame, key: str, version: Ints, number: Ints | int) -> Ints:
    """The position in `tasks` of the one with each version and number under `key`, or -1."""
    wanted = pl.DataFrame({"version": version}).with_columns(pl.lit(number).alias(key))
    known = tasks.select("version", key).with_row_index("at").unique(["version", key], keep="none")
    found = wanted.cast(known.drop("at").schema).join(
        known, ["version", key], "left", maintain_order="left"
    )
    return found["at"].cast(pl.Int64).fill_null(-1).to_numpy()


def turns_of(answers: Mapping[int, object], tasks: pl.DataFrame) -> dict[int, int]:
    """Each answer's turn: its own number or, as in Q12 to Q20, its place among the answers."""
    if max(answers) <= np.max(tasks["turn"].to_numpy(), initial=0) and min(answers) > 0:
        return {number: number for number in answers}
    return {number: turn for turn, number in enumerate(sorted(answers), 1)}


def refuse_unseen(draft: Draft, design: Design, column: str, task: Ints, version: Ints) -> None:
    """Stop at an answer to a task that the design does not have."""
    lost = (task < 0) & ~missing(draft.table, column, r"^(0|-99)$")
    if key := draft.options.get("design_version"):
        known = listed(design.versions.values, 3)
        problem = f"{{}} is none of the versions in {design.table.name}, which are {known}. Give"
        advice = " this file's own design with ", Option("design"), "."
        draft.table.refuse(lost & (version < 0), key, problem, *advice)
    problem = f"{design.table.name} has no such task in this person's version. Check the design."
    draft.table.refuse(lost, column, problem)


def needs_design(table: Table, answers: str) -> InputError:
    """The error for answers that came without what was shown."""
    return InputError(
        f"{table.name} holds {answers}, but not what each task showed. Name the design file, ",
        *("which lists each version's tasks, with ", Option("design"), "."),
    )
