"""A row for each ranked item."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from tastemix.arrays import Bools, Ints
from tastemix.data import Labels, Rankings
from tastemix.data.rankings import places
from tastemix.readers.columns.attributes import attribute_fields, find_attributes, named_attributes
from tastemix.readers.columns.ranks import parse_ranks, rank_cells, zero_is_first
from tastemix.readers.columns.sorting import order_by, sort_keys
from tastemix.readers.columns.tasks import Grouped, find_long, group_long, items_in, refuse_repeats
from tastemix.readers.columns.weights import find_weights
from tastemix.readers.framework import LIKELY, SURE, Draft, Layout, Reading, Request
from tastemix.readers.rankings.elections import find_election
from tastemix.readers.rankings.joined import FILE
from tastemix.readers.rankings.orders import Orders, in_words, unranked_question
from tastemix.readers.rankings.spoiled import with_overvotes
from tastemix.readers.rankings.survey import SAMPLE, Survey
from tastemix.readers.tables.names import squash
from tastemix.readers.tables.table import Cells, Table

_OF_WIDE = ("question", "columns", "cells")


def detect(table: Table, request: Request) -> Iterator[Reading]:
    draft = Draft(table, request)
    named = draft.insisted or request.given.keys() & {"item", "rank"}
    if not (named or draft.asked.keys() >= {"item", "rank"}):
        if request.given.keys() & _OF_WIDE or draft.listed("answer"):
            return
        if not (_has_ranked_rows(draft) or _has_lone_item(draft)):
            return
    draft.options = {name: v for name, v in draft.options.items() if name not in _OF_WIDE}
    item, rank = draft.need("item"), draft.need("rank")
    find_long(draft)
    if columns := named_attributes(draft):
        find_attributes(draft, columns, exempt=table.empty(rank))
    else:
        find_election(draft, [item])
    find_weights(draft)
    yield draft.reading("A row for each ranked item")


def _has_ranked_rows(draft: Draft) -> bool:
    """Whether a row is a ranked item. A "Place" beside a "Product" may be a town or an item."""
    table, item, rank = draft.table, draft.usual("item"), draft.usual("rank")
    if not (item and rank) or squash(rank) == "rank":
        return bool(item and rank)
    ranks = {c: parse_ranks(table.frame[c].head(SAMPLE).drop_nulls()) for c in (item, rank)}
    if 2 * np.isnan(ranks[rank]).sum() > len(ranks[rank]):
        return False
    plain = Draft(table, Request("rankings", draft.request.usual))
    wide = () if np.isnan(ranks[item]).any() else Survey(plain).questions()
    who = draft.usual("person") or draft.usual("task")
    again = who and table.frame[who].head(SAMPLE).is_duplicated().any()
    # Alone, the two are a ranking only if somebody's one row has a later place than the first.
    fewest = 2 if not again and (ranks[rank] > 1).any() else 3
    both = [q for q in wide if {item, rank} <= {*q.columns} and len(q.columns) >= fewest]
    return not any(q.belief >= (SURE if again else LIKELY) for q in both)


def _has_lone_item(draft: Draft) -> bool:
    """Beside people who come again and their ranks, a lone column is the item under any heading."""
    table, rank = draft.table, draft.usual("rank")
    if not rank or draft.usual("item") or not (who := draft.usual("person") or draft.usual("task")):
        return False
    rest = draft.others([*map(draft.usual, ("person", "task", "weight", "rank")), FILE])
    if len(rest) != 1 or np.isnan(parse_ranks(table.cells(rank).distinct())).any():
        return False
    if 2 * len(table.cells(who).distinct()) <= len(table):
        draft.options["item"] = rest[0]
    return "item" in draft.options


def build(table: Table, reading: Reading) -> Rankings:
    answers, election = [reading["item"], reading["rank"]], reading.details.get("election")
    table.drop_unanswered(answers, "no-item", "Dropped {rows} with no item or rank.")
    grouped = group_long(table, reading)
    items, item = items_in(table, reading["item"], grouped)
    if not election:
        refuse_repeats(table, reading, grouped, item)
    level, kept = _levels(table, rank_cells(table, reading["rank"], len(items)), grouped)
    task, fields = grouped.task, {}
    if described := reading.columns("attribute"):
        order = order_by(task, level, item)
        kept = _on_offer(table, reading, items, task, item, level, kept, order)
        fields = attribute_fields(table, reading, order[kept[order]], ~kept)
        fields["unranked"] = "unseen"
    fields |= grouped.people.fields(table, reading)
    if not kept.all():
        task, level, item = task[kept], level[kept], item[kept]
    bounds, level, item = sort_keys(task, level, item, groups=len(grouped.agenda.ids))
    orders = Orders(items, bounds, item, places(bounds, level))
    if not described:
        orders = with_overvotes(orders, reading, table.notes)
    fields |= grouped.agenda.fields(np.diff(orders.bounds), table.notes)
    return orders.rankings(table, reading, fields)


def _levels(table: Table, cells: Cells, grouped: Grouped) -> tuple[Ints, Bools]:
    """Each row's rank as a small number that sorts the unranked last, and which have a rank."""
    ranks = cells.values.to_numpy()
    if (zero := cells.where(ranks == 0)).any():
        answered = np.bincount(grouped.task, cells.where(np.isfinite(ranks)))
        if not zero_is_first(table, np.bincount(grouped.task, zero), answered):
            ranks = np.where(ranks == 0, np.inf, ranks)
    return Labels.encode(pl.Series(ranks))[1].take(cells.codes), cells.where(np.isfinite(ranks))


def _on_offer(
    table: Table,
    reading: Reading,
    items: Labels,
    task: Ints,
    item: Ints,
    level: Ints,
    ranked: Bools,
    order: Ints,
) -> Bools:
    """With attributes, a task's rows with no rank are a last tie, or were unseen."""
    answered, unranked = np.bincount(task, ranked)[task] > 0, reading.options.get("unranked")
    if unranked is None and (left := answered & ~ranked).any():
        rows = order[task[order] == task[left.argmax()]]
        top, rest = rows[ranked[rows]], items.take(item[rows[~ranked[rows]]]).to_list()
        example = in_words(items, item[top], level[top])
        raise unranked_question(table.name, len(np.unique(task[left])), example, rest)
    return answered if unranked == "worse" else ranked


LAYOUT = Layout("long", detect, build, roles=("attribute",))
