"""Line-ups of items or products, and the share that each would win."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from tastemix.analysis.distribution import TasteDistribution, averaged
from tastemix.analysis.items import note_means, positions
from tastemix.arrays import Floats, Ints
from tastemix.data import Choices, Data
from tastemix.errors import InputError, listed, notify
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.predicting import offer_probabilities, within_tasks
from tastemix.fitted.tables import item_keys, with_everybody
from tastemix.inference.uncertainty import Uncertainty
from tastemix.messages import Option
from tastemix.readers.tables.load import side_table
from tastemix.readers.tables.values import numbers
from tastemix.utility import AttributeUtility
from tastemix.utility.base import Alternatives
from tastemix.utility.coding import Coding

_NAMES = ("item", "product", "name")


class LineUp(NamedTuple):
    """Items by position, or products by their terms. "None of these" comes last, if at all."""

    keys: pl.DataFrame  # `item`, and whatever else describes each
    item: Ints | None
    terms: Floats | None
    none: bool

    @property
    def labels(self) -> list[str]:
        """Of all but "none of these"."""
        labels = self.keys["item"].cast(pl.String).to_list()
        return labels[:-1] if self.none else labels

    def utilities(self, estimate: Estimate, tastes: Floats) -> Floats:
        """(tastes, alternatives)."""
        return estimate.utility.values(tastes, self.alternatives(estimate))

    def alternatives(self, estimate: Estimate) -> Alternatives:
        """In the terms of the model's utility."""
        if self.terms is not None:
            return self.terms
        assert self.item is not None
        return estimate.utility.of_items(self.item)


def line_up(estimate: Estimate, offer: Any, none: bool | None) -> LineUp:
    """From a list of items, or a frame or list of dicts of products. By default, every item."""
    if none and estimate.utility.none is None:
        raise InputError(
            'The study had no "none of these", so the model cannot say who would buy nothing.'
        )
    if offer is None:
        utility = estimate.utility
        if (
            isinstance(utility, AttributeUtility)
            and estimate.design.kind == Choices.kind
            and not utility.constants
        ):
            raise InputError(
                "This model describes products by their attributes, so give a table of products (",
                Option("line_up"),
                f") with the columns {listed(utility.product_columns, 20)}.",
            )
        every = utility.listed(len(estimate.items))
        return _items(estimate, every[every != estimate.utility.none], none)
    if isinstance(offer, str | os.PathLike | pl.LazyFrame) or hasattr(offer, "columns"):
        rows = _frame(estimate, offer).to_dicts()
    elif isinstance(offer, Iterable) and not isinstance(offer, Mapping):
        rows = list(offer)
    else:
        raise InputError("Give a list of items, or a table or list of dicts with a product each.")
    if not rows:
        raise InputError("The line-up is empty. Give at least one item or product.")
    if all(isinstance(row, Mapping) for row in rows):
        frame = pl.DataFrame(rows, strict=False, infer_schema_length=None).fill_nan(None)
        frame = frame.rename(_respelt(estimate, frame.columns))
        named = (estimate.source.options.get("item"), *_NAMES)
        name = next((column for column in named if column in frame.columns), None)
        if not estimate.utility.by_item:
            return _products(estimate, frame, name, none)
        if name is None:
            raise InputError("This model has no attributes, so list its items in a column 'item'.")
        rows = frame[name].to_list()
    return _items(estimate, positions(estimate, rows), none)


def _frame(estimate: Estimate, source: object) -> pl.DataFrame:
    """A file's or frame's cells, with numeric attributes read as in any other table."""
    table, coding = side_table(source), _coding(estimate)
    respelt, ranges = _respelt(estimate, table.frame.columns), coding.ranges
    numeric = [name for name in table.frame.columns if respelt.get(name, name) in ranges]
    cells = {name: numbers(table, name, allow_empty=True) for name in numeric}
    return table.frame.with_columns(pl.Series(k, v, nan_to_null=True) for k, v in cells.items())


def _coding(estimate: Estimate) -> Coding:
    return Coding({}, {}) if estimate.utility.by_item else estimate.utility.with_attributes().coding


def _respelt(estimate: Estimate, headings: list[str]) -> dict[str, str]:
    """Headings such as "Price" and "Product", with the name that they match in all but case."""
    known = [*_NAMES, *_coding(estimate).levels]
    spare = {heading.casefold(): heading for heading in headings if heading not in known}
    lacking = (name for name in known if name not in headings)
    return {spare[name.casefold()]: name for name in lacking if name.casefold() in spare}


def _items(estimate: Estimate, item: Ints, none: bool | None) -> LineUp:
    _distinct(estimate.items.take(item))
    note_means(estimate)
    nothing = estimate.utility.none
    with_none = nothing is not None and (none is not False or nothing in item)
    if with_none:
        item = np.append(item[item != nothing], [nothing]).astype(np.int64)
    return LineUp(item_keys(estimate, item), item, None, with_none)


def _products(
    estimate: Estimate, frame: pl.DataFrame, name: str | None, none: bool | None
) -> LineUp:
    utility = estimate.utility.with_attributes()
    names = utility.product_columns
    given = [
        frame[column].is_not_null() for column in names if column in frame and column != "item"
    ]
    if estimate.utility.none is not None and given:  # a row with no attributes is "none" itself
        frame = frame.filter(pl.any_horizontal(given))
    if frame.is_empty():
        raise InputError("The line-up is empty. Give at least one product with its attributes.")
    if "item" in names and name is not None:
        frame = frame.with_columns(item=pl.col(name).cast(pl.String))
    frame = _with_blanks_filled(estimate, frame)
    for column in (frame[column] for column in names if column in frame):
        if column.has_nulls():
            row = column.is_null().arg_true()[0] + 1
            raise InputError(f"Product {row} has no {column.name!r}. Give every attribute a value.")
    labels = pl.int_range(1, len(frame) + 1, eager=True) if name is None else frame[name]
    with_none = estimate.utility.none is not None and none is not False
    terms = utility.of_products(frame)
    if not np.isfinite(terms).all():
        raise InputError("A product's attributes must be finite numbers.")
    _note_untested(estimate, frame)
    if with_none:
        terms = np.vstack([terms, utility.of_none()])
        labels = pl.concat([labels.cast(pl.String), pl.Series(["none"])])
    if not utility.constants:
        _distinct(labels)
    return LineUp(labels.to_frame("item"), None, terms, with_none)


def _with_blanks_filled(estimate: Estimate, frame: pl.DataFrame) -> pl.DataFrame:
    """A product that has a 1 for its brand needs no 0 for each other brand."""
    for group in (attribute.columns for attribute in estimate.utility.with_attributes().attributes):
        if len(group) > 1 and (given := [frame[name] for name in group if name in frame]):
            ones = (column.cast(pl.Float64, strict=False) == 1 for column in given)
            zero = pl.when(pl.any_horizontal(ones)).then(0.0)
            frame = frame.with_columns(
                pl.coalesce(frame.get_column(name, default=None), zero).alias(name)
                for name in group
            )
    return frame


def note_beyond(name: str, values: Floats, low: float, high: float) -> None:
    """Say so if a number leaves the range that people saw."""
    if values.min() < low or values.max() > high:
        notify(f"The study showed {name} from {low:g} to {high:g}; beyond that is a guess.")


def _note_untested(estimate: Estimate, products: pl.DataFrame) -> None:
    utility = estimate.utility.with_attributes()
    coding = utility.coding
    if utility.none is not None:
        products = products.with_columns(none=0.0)
    terms = coding.matrix(coding.numbers(products, utility.amounts))
    for attribute in utility.main_attributes:
        given = terms[:, attribute.terms]
        if attribute.amounts:
            base = attribute.amounts[coding.base_of(attribute.name)]
            given = base + given @ attribute.values.T @ (np.array(attribute.amounts) - base)
        if attribute.tested:
            note_beyond(attribute.name, given.round(10), *attribute.tested)
        elif odd := set(map(tuple, given)) - set(map(tuple, attribute.values)):
            cells = ", ".join(f"{value:g}" for value in min(odd))
            notify(
                f"Each product in the study had one level of {attribute.name}, so the share of one "
                f"with {cells} in those columns is a guess."
            )


def _distinct(labels: pl.Series) -> None:
    if len(twice := labels.filter(labels.is_duplicated()).unique(maintain_order=True)):
        raise InputError(f"The line-up has {listed(twice)} more than once. List each once.")


def shares(
    estimate: Estimate, offer: LineUp, data: Data | None, uncertainty: Uncertainty | None
) -> pl.DataFrame:
    """segment, item, share: each taste's chance of picking the item, averaged over the crowd.

    That is the people of `data`, or the model's population without them or with `uncertainty`.
    """

    def chances(tastes: Floats) -> Floats:
        utility = offer.utilities(estimate, tastes).T
        return within_tasks(utility, np.array([0, len(utility)])).T

    if uncertainty is not None:
        return with_everybody(offer.keys, uncertainty.within("share", averaged(estimate, chances)))
    crowd = TasteDistribution.of(estimate, data)
    if data is None or not estimate.model.personal:
        by_taste = chances(crowd.tastes)
    else:  # a person's chances are a mean over their posterior, not those at its mean
        by_taste = offer_probabilities(estimate, offer.alternatives(estimate), data)
    return with_everybody(offer.keys, {"share": crowd.mean(by_taste)})
