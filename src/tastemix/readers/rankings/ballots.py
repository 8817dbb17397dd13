"""Rankings with a row each, and the one policy for spoiled ballots.

An overvote ends the ranking. A skipped rank is closed up. An item's first mention counts. A
write-in with no name is passed over.
"""

from itertools import compress

import numpy as np
import polars as pl

from tastemix.arrays import Bools, Ints, bounds_of, owners, take_groups
from tastemix.data import Labels, Rankings
from tastemix.data.labels import occurring, spread
from tastemix.data.rankings import places
from tastemix.errors import counted, listed
from tastemix.readers.columns.grids import repeats, sorted_rows, split_lists, stack
from tastemix.readers.columns.ids import encode_items, named_items
from tastemix.readers.columns.ranks import rank_cells, zero_is_first
from tastemix.readers.columns.tasks import group_wide
from tastemix.readers.rankings.marks import OVERVOTE, SKIPPED, WRITE_IN, vote_marks
from tastemix.readers.rankings.orders import Orders
from tastemix.readers.rankings.questions import find_question
from tastemix.readers.rankings.survey import Question
from tastemix.readers.tables import limits
from tastemix.readers.tables.names import spell
from tastemix.readers.tables.table import Cells, Table
from tastemix.readers.tables.values import flags, is_missing, words


def rankings_from_wide(table: Table) -> Rankings:
    question = find_question(table)
    read, shape = {
        "ranks": (_from_ranks, "a column of ranks for each item"),
        "items": (_from_places, "a column of items for each place"),
        "marks": (_from_marks, "a column of marks for each item and place"),
        "list": (_from_lists, "the whole list in one cell"),
    }[question.cells]
    if (person := table.usual("person")) and (nobody := table.empty(person)).any():
        nothing = np.all([table.empty(column) for column in question.columns], axis=0)
        table.drop(nobody & nothing, "Dropped {} with no person and no answer.")
    table.code(question.columns if question.cells != "list" else ())
    orders = read(table, question)
    guessed = "person" not in table.options
    grouped = group_wide(table, question.columns)
    if guessed and len(grouped.people.labels) < len(table):
        table.notes.append(
            f"Rows with the same {table.roles['person']!r} are one person's rankings. "
            f"If each row is a person, give {spell('person', '')}."
        )
    if (grouped.task[1:] < grouped.task[:-1]).any():
        orders = orders.take(grouped.task_rows())
    fields = grouped.agenda.fields(np.diff(orders.bounds), table.notes)
    fields |= grouped.people.fields(table, question.columns)
    shape = f"A row for each ranking and {shape} ({listed(question.columns, 6)})"
    return orders.rankings(fields, table.source(shape))


def _from_ranks(table: Table, question: Question) -> Orders:
    """Equal ranks are a tie."""
    items, position = named_items(table, question.labels)
    columns = [rank_cells(table, question.columns[at], len(items)) for at in np.argsort(position)]
    ranks = np.unique(np.concatenate([*(c.values.to_numpy() for c in columns), [np.inf]]))
    unranked, width = len(ranks) - 1, len(columns).bit_length()
    dtype = np.min_scalar_type(len(ranks) << width)
    levels = [spread(ranks.searchsorted(c.values).astype(dtype), c.codes) for c in columns]
    level = np.stack(levels).T
    zero = level == 0 if ranks[0] == 0 else np.zeros(0, bool)
    if zero.any() and not zero_is_first(table, zero.sum(1), (level < unranked).sum(1)):
        level[zero] = unranked
    # With the item in the low bits, sorting each row orders it by rank, then item.
    keys = sorted_rows(level << width | np.arange(len(columns), dtype=dtype))
    bounds, keys = _compact(keys, keys < unranked << width)
    level, sizes = keys >> width, np.diff(bounds)
    skips = ranks[level[bounds[1:][sizes > 0] - 1]] > sizes[sizes > 0]
    table.note(skips, "Closed up the skipped ranks in {}.", "ranking")
    item = (keys & (1 << width) - 1).astype(np.int32)
    return Orders(items, bounds, item, places(bounds, level))


def _compact(grid: Ints, keep: Bools) -> tuple[Ints, Ints]:
    """The kept cells of each row, as a ragged array."""
    if keep.all():
        return np.arange(len(grid) + 1) * grid.shape[1], grid.ravel()
    return bounds_of(keep.sum(axis=1, dtype=np.int32)), grid.ravel()[keep.ravel()]


def _from_places(table: Table, question: Question) -> Orders:
    values, grid = stack([table.cells(column) for column in question.columns])
    marks = vote_marks(values)
    marks[_padding(table, values, grid, marks == 0)] = SKIPPED
    names = values.set(pl.Series(marks != 0), None)
    _refuse_stray_word(table, question.columns, names, grid)
    items, item = encode_items(table, Cells(names, grid), np.arange(len(grid))[:, None])
    return _by_policy(table, items, item, spread(marks, grid) if marks.any() else None)


def _from_marks(table: Table, question: Question) -> Orders:
    """Two marks for one place are an overvote, unless both are for a write-in with no name."""
    assert question.contest
    grid = question.contest.grid([flags(table, column) for column in question.columns])
    kinds = vote_marks(pl.Series(question.labels))
    named = kinds == 0
    items, position = named_items(table, list(compress(question.labels, named)))
    item, votes = np.full((len(grid), len(table)), -1, np.int32), grid[:, named].sum(axis=1)
    for at, code in zip(np.flatnonzero(named), position, strict=True):
        item[grid[:, at]] = code
    write_in = grid[:, kinds == WRITE_IN].any(axis=1)
    over = (votes + write_in > 1) | grid[:, kinds == OVERVOTE].any(axis=1)
    mark = np.select([over, write_in, votes == 0], [OVERVOTE, WRITE_IN, SKIPPED])
    return _by_policy(table, items, item.T, mark.T)


def _by_policy(table: Table, items: Labels, item: Ints, mark: Ints | None) -> Orders:
    """The rankings in a (rows, places) grid of items, or -1, given the spoiled places' marks."""
    item = item.astype(np.min_scalar_type(-len(items) - 1))
    keep = item >= 0
    if mark is not None:
        live = mark != OVERVOTE
        for place in range(1, mark.shape[1]):
            live[:, place] &= live[:, place - 1]
        gap = (mark[:, :-1] == SKIPPED) & (mark[:, 1:] != SKIPPED) & live[:, 1:]
        table.note(~live[:, -1], "Ended {} at an overvote.", "ranking")
        table.note((live & (mark == WRITE_IN)).any(1), "Passed over a write-in in {}.", "ranking")
        table.note(gap.any(1), "Closed up the skipped ranks in {}.", "ranking")
        keep &= live
    if (again := repeats(item, keep)).any():
        table.note(again.any(1), "Kept only the first mention of a repeated item in {}.", "ranking")
        keep &= ~again
    bounds, item = _compact(item, keep)
    return Orders(items, bounds, item.astype(np.int32), places(bounds))


def _refuse_stray_word(table: Table, columns: list[str], names: pl.Series, grid: Ints) -> None:
    """One word among many numbered items is a footnote or a slip, and must not become an item."""
    numbered = words(names).str.contains(r"^\d+([.,]0)?$")
    word = (~numbered).fill_null(False).to_numpy()
    if word.sum() == 1 and numbered.any() and grid.size > 100 and (stray := word[grid]).sum() == 1:
        place = int(stray.any(axis=0).argmax())
        problem = "{} is the only item that is not a number. Correct it or delete the row."
        table.refuse(stray[:, place], columns[place], problem)


def _padding(table: Table, values: pl.Series, grid: Ints, named: Bools) -> Bools:
    """Which of 0, NA and the like fill empty places, as opposed to naming an item.

    Padding repeats within rows, or never comes before an item and cannot be one of their kind.
    """
    code_like = words(values).str.contains(r"^(0|-\d+)([.,]0)?$")
    suspect = (is_missing(values) | code_like).to_numpy() & named
    real = named & ~suspect
    numbered = words(values.filter(real)).str.contains(r"^\d+([.,]0)?$").all()
    padding = np.zeros(len(values), bool)
    for code in np.flatnonzero(suspect & occurring(grid, len(values))) if suspect.any() else ():
        here = grid == code
        times = np.count_nonzero(here, axis=1)
        repeated = 5 * np.count_nonzero(times > 1) > np.count_nonzero(times)
        trails = not (here[:, :-1] & real[grid[:, 1:]]).any()
        if repeated or (trails and (numbered or code_like[int(code)])):
            padding[code] = True
            name = repr(values[int(code)])
            table.notes.append(f"Read {name} as an empty place, in {counted(times.sum(), 'cell')}.")
    return padding


def _from_lists(table: Table, question: Question) -> Orders:
    column = question.columns[0]
    if question.separator:
        values, codes = table.cells(column)
    else:  # a frame's own lists
        values, codes = table.frame[column], np.arange(len(table))
    bounds, names, level = split_lists(values, question.separator)
    limits.check(table.name, np.diff(bounds).max(initial=0), limits.RANKING, "items in one ranking")
    bounds, entries = take_groups(bounds, codes)
    pieces = Cells.of(names)
    items, item = encode_items(table, Cells(pieces.values, pieces.codes[entries]), owners(bounds))
    orders = Orders(items, bounds, item, places(bounds, level[entries]))
    if repeat := orders.repeated_item():
        raise table.error(repeat[0], column, f"{repeat[1]!r} comes twice. Keep one of the two.")
    return orders.with_ties_sorted()
