"""The tables that the app offers. Each is one method of `Fit`, as a cross-tab or a list."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

import tastemix as tm
from tastemix.analysis.ballots import is_election
from tastemix.data import Data
from tastemix.errors import InputError
from tastemix.fitted.export import write
from tastemix.readers.wording import examples
from tastemix.web.recipes import LISTED, Model, Query
from tastemix.web.work import grids
from tastemix.web.work.files import new_file
from tastemix.web.work.fitting import chosen
from tastemix.web.work.grids import Crossed
from tastemix.web.work.reading import data_of

_MOST_SUGGESTED = 5_000  # people or products that a search box completes
_REPEATED = {  # columns that only say again what was looked up
    "recommend": ("person",),
    "audience": ("item", "name", "category"),
    "also_bought": ("order",),
}


class Table(NamedTuple):
    title: str
    caption: str
    suits: Callable[[tm.Fit, Data | None], bool]
    crossed: Crossed | None = None  # if None, its rows are listed
    by: bool = False  # whether it can be split by a column about people
    subject: str = ""  # "person" or "item", if it is about one


def _items(fit: tm.Fit, _: Data | None) -> bool:
    return fit.kind != "purchases" and fit.estimate.utility.by_item


def _conjoint(fit: tm.Fit, _: Data | None) -> bool:
    return not fit.estimate.utility.by_item


def _priced(fit: tm.Fit, data: Data | None) -> bool:
    return _conjoint(fit, data) and fit.estimate.utility.with_attributes().likely_price is not None


def _shop(fit: tm.Fit, data: Data | None) -> bool:
    return fit.kind == "purchases" and data is not None


TABLES = {
    "recommend": Table(
        "A customer's list",
        "What they are likeliest to buy next. Lift compares them with everybody.",
        _shop,
        subject="person",
    ),
    "audience": Table(
        "A product's audience",
        "The customers who are likeliest to buy a product, or from a category.",
        _shop,
        subject="item",
    ),
    "also_bought": Table(
        "Bought together",
        "What is likeliest to join a product in a cart. Lift compares it with any other cart.",
        lambda fit, _: fit.kind == "purchases",
        subject="item",
    ),
    "segment_value": Table(
        "What each segment is worth", "Each customer counts in their likeliest segment.", _shop
    ),
    "scores": Table(
        "Scores",
        "How much each item is liked. Higher is better.",
        _items,
        Crossed(("item",), "score"),
        by=True,
    ),
    "transfers": Table(
        "Transfers",
        "Where each candidate's voters go next, as counted on the ballots.",
        lambda fit, data: data is not None and is_election(fit.estimate, data),
        Crossed(("source", "target"), "observed"),
    ),
    "importance": Table(
        "Importance",
        "How much each attribute sways a choice, out of 100.",
        _conjoint,
        Crossed(("attribute",), "importance"),
        by=True,
    ),
    "mean_part_worths": Table(
        "Part-worths",
        "What each level adds to a product or takes away. An attribute's levels average zero.",
        _conjoint,
        Crossed(("attribute", "level"), "utility"),
        by=True,
    ),
    "willingness_to_pay": Table(
        "Willingness to pay",
        "The rise in price that a feature makes up for, against its base level.",
        _priced,
        Crossed(("term", "base"), "willingness_to_pay"),
        by=True,
    ),
    "profiles": Table(
        "Who is in each segment",
        "The percentage of each segment at each level, or its mean for a number.",
        lambda _, data: data is not None and data.columns is not None and data.columns.width > 0,
        Crossed(("column", "level"), "value"),
    ),
    "assign": Table(
        "People",
        "Each person's likeliest segment, and how far they lean to each.",
        lambda _, data: data is not None,
    ),
    "tastes": Table(
        "Tastes",
        "Each item's part of a segment's purchases.",
        lambda fit, _: fit.kind == "purchases",
    ),
}


def menu(model: Model) -> dict[str, dict[str, Any]]:
    """The tables that suit a model. New people's segments are what a saved one is opened for."""
    fit, data = chosen(model), data_of(model.reading)
    names = sorted(TABLES, key=lambda name: (name != "assign") if model.fitting is None else 0)
    return {
        name: {"title": table.title, "caption": table.caption, "by": table.by}
        | {"subject": table.subject, "suggestions": _suggestions(fit, data, table.subject)}
        for name in names
        if (table := TABLES[name]).suits(fit, data)
    }


def _suggestions(fit: tm.Fit, data: Data | None, subject: str) -> list[tuple[str, str]]:
    """Ids, each with a name if it has one."""
    if subject == "person" and data is not None:
        return [(str(person), "") for person in data.people.values[:_MOST_SUGGESTED]]
    if subject == "item":
        ids = map(str, fit.estimate.items.values[:_MOST_SUGGESTED])
        return list(zip(ids, fit.estimate.item_names, strict=False))
    return []


def show(model: Model, query: Query) -> dict[str, Any]:
    fit, table = chosen(model), TABLES[query.table]
    frame, history = _frame(model, query)
    names = fit.segment_names()
    if table.crossed:
        return {"grid": grids.crossed(frame, table.crossed, names, bool(query.by and table.by))}
    shown = frame.drop(_REPEATED.get(query.table, ()), strict=False)
    return {"grid": grids.listed(shown, names), "history": history}


def save(model: Model, query: Query) -> Path:
    if query.table not in menu(model):
        raise InputError(f"There is no table {query.table!r}.")
    write(_frame(model, query)[0], path := new_file(f"{query.table}.xlsx"))
    return path


def _frame(model: Model, query: Query) -> tuple[pl.DataFrame, list[str]]:
    """A table and, if it is about one person, what is known of them."""
    fit, data = chosen(model), data_of(model.reading)
    if query.table == "recommend":
        assert data is not None
        if (position := data.people.find([query.subject]))[0] < 0:
            raise InputError(f"There is no customer {query.subject!r} in {data.source.name}.")
        return fit.recommend(one := data.take(position), LISTED, query.repeats), examples(one)
    if query.table == "audience":  # in a list, since a lone text may be taken for a file's name
        return fit.audience([query.subject], data, repeats=query.repeats), []
    if query.table == "also_bought":
        return fit.also_bought([_product(fit, query.subject)], LISTED), []
    if query.table == "tastes":
        return fit.tastes(), []
    split = {"by": query.by} if query.by and TABLES[query.table].by else {}
    return getattr(fit, query.table)(data=data, **split), []


def _product(fit: tm.Fit, typed: str) -> str:
    """The id of a product that was asked for by its id or its name."""
    ids = list(map(str, fit.estimate.items.values))
    by_name = dict(zip((name.casefold() for name in fit.estimate.item_names), ids, strict=True))
    if (product := typed if typed in ids else by_name.get(typed.casefold())) is None:
        raise InputError(f"There is no product {typed!r}. Choose one from the list.")
    return product
