"""A row for each product that a person was shown alone, with whether they would take it.

A yes or no to one profile is a choice between it and "none".
"""

from collections.abc import Iterator

import numpy as np

from tastemix.data import Choices, Labels
from tastemix.errors import InputError, listed
from tastemix.messages import Option
from tastemix.readers.choices.answers import noting
from tastemix.readers.choices.follow_ups import yes_or_no
from tastemix.readers.choices.offers import Offers
from tastemix.readers.columns.attributes import find_attributes, named_attributes
from tastemix.readers.columns.sorting import first_repeat
from tastemix.readers.columns.tasks import find_wide, group_wide
from tastemix.readers.columns.varying import varying_columns
from tastemix.readers.columns.weights import find_weights
from tastemix.readers.framework import Draft, Layout, Reading, Request
from tastemix.readers.tables.table import Table
from tastemix.readers.tables.values import parse_marks


def detect(table: Table, request: Request) -> Iterator[Reading]:
    draft = Draft(table, request)
    if not draft.insisted and not _is_yes_or_no(draft):
        return
    draft.need("chosen")
    draft.options["none"] = "none"
    columns = named_attributes(draft)
    find_wide(draft)
    if "attributes" not in draft.asked:
        person = draft.column("person")
        again = person and table.repeats(person)
        group = table.cells(person).codes if person and again else np.zeros(len(table), np.int32)
        columns = list(dict.fromkeys(varying_columns(draft, noting(draft), group) + columns))
    if not columns:
        problem = f"Every task in {table.name} has a single row, and nothing describes it. Name "
        raise InputError(problem, "what does with ", Option("attributes"), ".")
    find_attributes(draft, columns)
    find_weights(draft)
    draft.note("yes-or-no", 'Every task has a single row, so each is that product against "none".')
    yield draft.reading(
        f"A row for each yes or no to a product, described by {listed(columns, 20)}"
    )


def _is_yes_or_no(draft: Draft) -> bool:
    """Whether every task has one row, and the rows do not look like runs of alternatives."""
    table, chosen, task = draft.table, draft.usual("chosen"), draft.usual("task")
    if not (draft.answered and chosen and task):
        return False
    if (item := draft.usual("item")) and len(table.cells(item).distinct()) > 1:
        return False
    if draft.later and (draft.request.remembered or {}).get("none") != "none":
        return False
    keys = [table.cells(column).codes for column in (draft.usual("person"), task) if column]
    marks = parse_marks(table.cells(chosen).values)[table.cells(chosen).codes]
    if first_repeat(*keys) is not None or not np.isin(marks, (0, 1, 2)).all():
        return False
    run = len(marks) / max(marks.sum(), 1)
    regular = run % 1 == 0 and marks.sum() > 3 and (marks.reshape(-1, int(run)).sum(1) == 1).all()
    return draft.later or not regular


def build(table: Table, reading: Reading) -> Choices:
    grouped = group_wide(table, reading)
    taken = yes_or_no(table, [reading["chosen"]])[:, 0]
    table.note(np.isnan(taken), "no-pick", "Dropped {tasks} whose answer is empty.")
    row = np.flatnonzero(~np.isnan(taken))
    task, yes = grouped.task[row], taken[row] == 1
    item = np.zeros(len(row), np.int32)
    offers = Offers(grouped.agenda, Labels.numbered(1, 1), task, item, yes.astype(np.int8), row)
    offers = offers.with_none(task, ~yes)
    return offers.choices(table, reading, grouped.people.fields(table, reading))


LAYOUT = Layout("profiles", detect, build, roles=("attribute",))
