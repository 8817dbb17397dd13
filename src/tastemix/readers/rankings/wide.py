"""What the layouts with a row for each ranking share: their people, tasks and other columns."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from tastemix.data import Rankings
from tastemix.errors import InputError, listed
from tastemix.messages import Option
from tastemix.readers.columns.tasks import find_wide, group_wide
from tastemix.readers.columns.weights import find_weights
from tastemix.readers.framework import UNUSED, Draft, Layout, Reading, Request
from tastemix.readers.rankings.elections import find_election
from tastemix.readers.rankings.joined import catalogue_of, note_files_without
from tastemix.readers.rankings.orders import Orders
from tastemix.readers.rankings.questions import find_question, questions_in
from tastemix.readers.rankings.survey import Question, leading_ids
from tastemix.readers.tables.questions import question as ask
from tastemix.readers.tables.table import Table


def wide_layout(
    name: str, shape: str, orders_of: Callable[[Table, Reading, Question], Orders]
) -> Layout:
    """The layout for the questions of one shape, given how their cells become a ranking a row."""

    def detect(table: Table, request: Request) -> Iterator[Reading]:
        draft = Draft(table, request)
        if (question := find_question(draft)).layout == name:
            _give_roles(draft, question)
            words = f"A row for each ranking and {shape} ({listed(question.columns, 6)})"
            yield draft.reading(words, question=question)

    def build(table: Table, reading: Reading) -> Rankings:
        question = reading.details["question"]
        if (person := reading.column("person")) and (nobody := table.empty(person)).any():
            nothing = np.all([table.empty(column) for column in question.columns], axis=0)
            table.drop(
                nobody & nothing, "no-person", "Dropped {rows} with no person and no answer."
            )
        table.code(table.others(set(table.columns) - set(question.columns)))
        note_files_without(table, question.columns)
        return _rankings(table, reading, orders_of(table, reading, question))

    return Layout(name, detect, build, roles=("answer",))


def _give_roles(draft: Draft, question: Question) -> None:
    table = draft.table
    if draft.request.given.get("attributes"):
        raise InputError(
            *(f"{table.name}: ", Option("attributes"), " needs a row for each ranked item. "),
            *("Name its columns with ", Option("item"), " and ", Option("rank"), "."),
        )
    contests = [q for q in questions_in(draft) if q.contest and not draft.listed("answer")]
    draft.give(UNUSED, (c for q in contests for c in q.columns if c not in draft.by_hand))
    draft.give("answer", question.columns)
    _ask_if_counts(draft)
    election, person = find_election(draft, question.columns), draft.usual("person")
    if person and "person" not in draft.options:
        again = table.repeats(person)
        if again and election:  # Scanners and files number their ballots from 1 again.
            draft.options["person"] = ""
            draft.note("ballot-ids-repeat", f"{person!r} repeats, so ballots are numbered by row.")
        elif again:
            fact = f"Rows with the same {person!r} are one person's rankings."
            advice = "If each row is a person, give ", Option("person", ""), "."
            draft.note("rows-of-one-person", fact, *advice)
    find_wide(draft)
    find_weights(draft)


def _ask_if_counts(draft: Draft) -> None:
    """With no header, numbers in no order before the rankings may be a tally's counts."""
    first, table = leading_ids(draft), draft.table
    if first and first not in draft.roles and not draft.options.keys() & {"weight", "person"}:
        numbers = table.frame[first].cast(pl.Int64, strict=False)
        if not (numbers.has_nulls() or (numbers.diff() > 0).all() or draft.later):
            meanings = {first: "how many people gave each ranking", "": "they are people's ids"}
            raise ask(f"The first column of {table.name} has two readings", "weight", meanings)


def _rankings(table: Table, reading: Reading, orders: Orders) -> Rankings:
    grouped = group_wide(table, reading)
    if (grouped.task[1:] < grouped.task[:-1]).any():
        orders = orders.take(grouped.task_rows())
    fields = grouped.agenda.fields(np.diff(orders.bounds), table.notes)
    data = orders.rankings(table, reading, fields | grouped.people.fields(table, reading))
    return replace(data, catalogue=catalogue_of(table, data.items))
