"""Rankings in a table: a row per ranked item here, and a row per ranking in `ballots`."""

import numpy as np
import polars as pl

from tastemix.arrays import Bools, Ints
from tastemix.data import Labels, Rankings
from tastemix.data.rankings import places
from tastemix.errors import InputError
from tastemix.readers.columns.attributes import attribute_fields, named_attributes
from tastemix.readers.columns.ranks import parse_ranks, rank_cells, zero_is_first
from tastemix.readers.columns.sorting import order_by, sort_keys
from tastemix.readers.columns.tasks import Grouped, group_long, items_in, refuse_repeats
from tastemix.readers.rankings.ballots import rankings_from_wide
from tastemix.readers.rankings.orders import Orders, in_words, unranked_question
from tastemix.readers.rankings.survey import LIKELY, SAMPLE, SURE, Survey
from tastemix.readers.tables.names import spell, squash
from tastemix.readers.tables.table import Cells, Table


def rankings_from_table(table: Table) -> Rankings:
    asked = table.options.keys()
    wide = asked & {"question", "columns", "cells"}
    if asked & {"item", "rank"} or (not wide and _is_long(table)):
        return _from_long(table)
    if table.options.get("attributes"):
        raise InputError(
            f"{table.name}: {spell('attributes')} needs a row for each ranked item. "
            f"Name its columns with {spell('item')} and {spell('rank')}."
        )
    return rankings_from_wide(table)


def has_ranked_rows(table: Table) -> bool:
    """Whether a row is a ranked item. A "Place" beside a "Product" may be a town or an item."""
    item, rank = table.usual("item"), table.usual("rank")
    if not (item and rank) or squash(rank) == "rank":
        return bool(item and rank)
    ranks = {c: parse_ranks(table.frame[c].head(SAMPLE).drop_nulls()) for c in (item, rank)}
    if 2 * np.isnan(ranks[rank]).sum() > len(ranks[rank]):
        return False
    wide = () if np.isnan(ranks[item]).any() else Survey(table).questions()
    who = table.usual("person") or table.usual("task")
    again = who and table.frame[who].head(SAMPLE).is_duplicated().any()
    # Alone, the two are a ranking only if somebody's one row has a later place than the first.
    fewest = 2 if not again and (ranks[rank] > 1).any() else 3
    both = [q for q in wide if {item, rank} <= {*q.columns} and len(q.columns) >= fewest]
    return not any(q.belief >= (SURE if again else LIKELY) for q in both)


def _is_long(table: Table) -> bool:
    """Beside people who come again and their ranks, a lone column is the item under any heading."""
    if not (rank := table.usual("rank")) or table.usual("item"):
        return has_ranked_rows(table)
    who = table.usual("person") or table.usual("task")
    rest = table.others(table.usual(role) or "" for role in ("person", "task", "weight", "rank"))
    if not who or len(rest) != 1 or np.isnan(parse_ranks(table.cells(rank).distinct())).any():
        return False
    if 2 * len(table.cells(who).distinct()) <= len(table):
        table.options["item"] = rest[0]
    return "item" in table.options


def _from_long(table: Table) -> Rankings:
    item_column, rank_column = table.need("item"), table.need("rank")
    table.drop_unanswered([item_column, rank_column], "Dropped {} with no item or rank.")
    grouped = group_long(table)
    items, item = items_in(table, item_column, grouped)
    refuse_repeats(table, grouped, item, item_column)
    level, kept = _levels(table, rank_cells(table, rank_column, len(items)), grouped)
    task, fields = grouped.task, {}
    if columns := named_attributes(table):
        order = order_by(task, level, item)
        kept = _on_offer(table, items, task, item, level, kept, order)
        fields = attribute_fields(table, columns, order[kept[order]], ~kept)
        fields["unranked"] = "unseen"
    fields |= grouped.people.fields(table, columns)
    if not kept.all():
        task, level, item = task[kept], level[kept], item[kept]
    bounds, level, item = sort_keys(task, level, item, groups=len(grouped.agenda.ids))
    fields |= grouped.agenda.fields(np.diff(bounds), table.notes)
    orders = Orders(items, bounds, item, places(bounds, level))
    return orders.rankings(fields, table.source("A row for each ranked item"))


def _levels(table: Table, cells: Cells, grouped: Grouped) -> tuple[Ints, Bools]:
    """Each row's rank as a small number that sorts the unranked last, and which have a rank."""
    ranks = cells.values.to_numpy()
    if (zero := cells.where(ranks == 0)).any():
        answered = np.bincount(grouped.task, cells.where(np.isfinite(ranks)))
        if not zero_is_first(table, np.bincount(grouped.task, zero), answered):
            ranks = np.where(ranks == 0, np.inf, ranks)
    return Labels.encode(pl.Series(ranks))[1].take(cells.codes), cells.where(np.isfinite(ranks))


def _on_offer(
    table: Table, items: Labels, task: Ints, item: Ints, level: Ints, ranked: Bools, order: Ints
) -> Bools:
    """With attributes, a task's rows with no rank are a last tie, or were unseen."""
    answered, reading = np.bincount(task, ranked)[task] > 0, table.options.get("unranked")
    if reading is None and (left := answered & ~ranked).any():
        rows = order[task[order] == task[left.argmax()]]
        top, rest = rows[ranked[rows]], items.take(item[rows[~ranked[rows]]]).to_list()
        example = in_words(items, item[top], level[top])
        raise unranked_question(table.name, len(np.unique(task[left])), example, rest)
    return answered if reading == "worse" else ranked
