"""A row for each task, with the items on offer in its cells: item1, item2, item3, chosen."""

import re
from collections.abc import Iterator, Sequence

from tastemix.arrays import Ints
from tastemix.data import Choices, Labels
from tastemix.readers.choices.answers import (
    find_answers,
    item_grid,
    noting,
    picked_places,
    refuse_same,
)
from tastemix.readers.choices.follow_ups import (
    ANCHOR,
    DUAL,
    find_anchors,
    find_dual_response,
    with_anchors,
    with_dual_response,
)
from tastemix.readers.choices.long import rows_are_alternatives
from tastemix.readers.choices.offers import Offers
from tastemix.readers.columns.tasks import find_wide, group_wide
from tastemix.readers.columns.weights import find_weights
from tastemix.readers.framework import Draft, Layout, Reading, Request
from tastemix.readers.tables.names import squash
from tastemix.readers.tables.table import Table

_SHOWN = re.compile(
    r"(item|option|alt|alternative|concept|shown|player|team|model|product|pos|position)"
    r"(\d+|[a-h])|(left|right)(item|option)?|(item|option)(left|right)"
)


def shown_columns(draft: Draft) -> list[str]:
    """Columns such as item1, item2, item3 or left, right."""
    columns = [column for column in draft.others() if _SHOWN.fullmatch(squash(column))]
    columns.sort(key=lambda name: (len(name) * name[-1].isdigit(), squash(name)))
    return draft.listed("shown") or (columns if len(columns) > 1 else [])


def detect(table: Table, request: Request) -> Iterator[Reading]:
    draft = Draft(table, request)
    if not (columns := shown_columns(draft)) or rows_are_alternatives(draft):
        return
    answers = list(find_answers(draft).values())
    draft.give("shown", columns)
    items, shown = item_grid(noting(draft), columns)
    picks = picked_places(draft, [(column, shown) for column in answers], items)
    refuse_same(table, answers, picks)
    find_rest(draft)
    shape = "A row for each task and a column for each item in it"
    yield draft.reading(shape, grid=(items, shown, picks))


def find_rest(draft: Draft) -> None:
    """Give the roles besides the items and the picks, where a row is a task."""
    find_dual_response(draft)
    find_anchors(draft)
    find_wide(draft)
    find_weights(draft)


def build(table: Table, reading: Reading) -> Choices:
    return a_task_per_row(table, reading, *reading.details["grid"])


def a_task_per_row(
    table: Table, reading: Reading, items: Labels, shown: Ints, picks: Sequence[Ints]
) -> Choices:
    """From the items `shown` (rows, places), and the places of the best and of the worst."""
    grouped = group_wide(table, reading)
    offers = Offers.of_grid(table, grouped.agenda, items, grouped.task, shown, *picks)
    offers = with_dual_response(offers, table, reading, grouped.task_rows())
    offers = with_anchors(offers, table, reading, grouped.people.person)
    return offers.choices(table, reading, grouped.people.fields(table, reading))


LAYOUT = Layout("sets", detect, build, roles=("shown", DUAL, ANCHOR))
