"""Line-ups of items or products, as users give them."""

import os
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from tastemix.analysis.items import note_means, positions
from tastemix.analysis.shown import Shown
from tastemix.arrays import Floats, Ints
from tastemix.data import Choices
from tastemix.errors import InputError, listed, notify
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.tables import item_keys
from tastemix.messages import Notice, Option
from tastemix.readers.tables.load import side_table
from tastemix.readers.tables.values import numbers
from tastemix.utility import AttributeUtility, Utility
from tastemix.utility.base import Alternatives
from tastemix.utility.coding import Coding

_NAMES = ("item", "product", "name")


class LineUp(NamedTuple):
    """Items or products on offer together. "None of these" comes last, if at all."""

    keys: pl.DataFrame  # `item`, and whatever else describes each
    alternatives: Alternatives
    none: bool
    item: Ints | None = None  # positions, in a line-up of items
    products: pl.DataFrame | None = None  # attributes, in one of products; "none" has no row

    @property
    def labels(self) -> list[str]:
        """Of all but "none of these"."""
        labels = self.keys["item"].cast(pl.String).to_list()
        return labels[:-1] if self.none else labels

    def utilities(self, estimate: Estimate, tastes: Floats) -> Floats:
        """(tastes, alternatives)."""
        return estimate.utility.values(tastes, self.alternatives)

    def row_of(self, product: Any) -> int:
        """The position of the product with this name."""
        if self.products is None:
            raise InputError("Give the line-up as a table of products with their attributes.")
        if self.labels.count(str(product)) != 1:
            raise InputError(f"Name one product, from {listed(self.labels, 12)}; got {product!r}.")
        return self.labels.index(str(product))

    def changed(self, utility: AttributeUtility, row: int, cells: Mapping[str, Any]) -> "LineUp":
        """The same line-up, with other values in some of one product's columns."""
        assert self.products is not None
        rows = self.products.to_dicts()
        rows[row] |= cells
        return of_products(utility, rows, self.keys, self.none)

    def open_columns(self, utility: Utility) -> list[str]:
        """The columns about people that enter the utility, and that the line-up does not set."""
        people = [] if utility.by_item else utility.with_attributes().interactions.people
        return [name for name in people if self.products is None or name not in self.products]

    def at_means(self, utility: Utility) -> "LineUp":
        """As the mean person of this utility sees it, who may be that of a subgroup."""
        if not (names := self.open_columns(utility)):
            return self
        unknown = pl.DataFrame({name: [None] for name in names})
        return self._replace(alternatives=self.for_people(utility.with_attributes(), unknown)[0])

    def for_people(self, utility: AttributeUtility, people: pl.DataFrame) -> Floats:
        """(people, alternatives, terms), where what is known of a person enters the utility."""
        if self.item is not None:
            return utility.of_items_for(self.item, self.keys["item"], people)
        if self.products is None:  # "none" alone
            return utility.of_none(people)[:, None]
        pairs = people.join(self.products, how="cross", maintain_order="left_right")
        terms = utility.of_products(pairs).reshape(len(people), len(self.products), -1)
        return np.hstack([terms, utility.of_none(people)[:, None]]) if self.none else terms


def of_products(
    utility: AttributeUtility, rows: list[dict[str, Any]], keys: pl.DataFrame, none: bool
) -> LineUp:
    """From each product's attributes. `keys` names them, and then "none" if that is on offer."""
    products = frame_of(utility, rows)
    terms = utility.of_products(products)
    if not np.isfinite(terms).all():
        raise InputError("A product's attributes must be finite numbers.")
    terms = np.vstack([terms, utility.of_none()]) if none else terms
    return LineUp(keys, terms, none, products=products)


def frame_of(utility: AttributeUtility, rows: list[dict[str, Any]]) -> pl.DataFrame:
    """Products as a frame. Where levels are amounts, such as prices, they become those numbers."""
    for name, amounts in utility.amounts.items():
        amount = dict(zip(utility.coding.levels[name] or (), amounts, strict=True))
        rows = [
            row | {name: amount.get(row[name], row[name])} for row in rows if name in row
        ] or rows
    return pl.DataFrame(rows, strict=False, infer_schema_length=None)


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
    return LineUp(item_keys(estimate, item), estimate.utility.of_items(item), with_none, item)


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
    frame = _with_labels_in_full(utility, _with_blanks_filled(estimate, frame))
    for column in (frame[column] for column in names if column in frame):
        if column.has_nulls():
            row = column.is_null().arg_true()[0] + 1
            raise InputError(f"Product {row} has no {column.name!r}. Give every attribute a value.")
    labels = pl.int_range(1, len(frame) + 1, eager=True) if name is None else frame[name]
    with_none = estimate.utility.none is not None and none is not False
    if with_none:
        labels = pl.concat([labels.cast(pl.String), pl.Series(["none"])])
    kept = frame.select(c for c in (*names, *utility.interactions.people) if c in frame)
    offer = of_products(utility, kept.to_dicts() or [{}], labels.to_frame("item"), with_none)
    if not utility.constants:
        _distinct(labels)
    _note_untested(estimate, offer)
    return offer


def label_in_full(text: str, labels: list[str]) -> str:
    """The one label that is the text but for case, or else begins with its words; or the text."""
    words = re.escape(text.strip())
    for pattern in (words + "$", words + r"(?!\w|[.,]\d)"):
        found = [label for label in labels if re.match(pattern, label, re.IGNORECASE)]
        if found and words and text not in labels:
            if len(found) == 1 and found[0].casefold() != text.strip().casefold():
                notify(Notice("level-by-start", f"Took {text!r} as {found[0]!r}."))
            return found[0] if len(found) == 1 else text
    return text


def _with_labels_in_full(utility: AttributeUtility, frame: pl.DataFrame) -> pl.DataFrame:
    """A questionnaire's labels are long, so a product may give just the first words of one."""
    for name, levels in utility.coding.levels.items():
        if levels and name != "item" and frame.schema.get(name) == pl.String:
            given = frame[name].drop_nulls().unique(maintain_order=True)
            full = [label_in_full(text, levels) for text in given]
            frame = frame.with_columns(frame[name].replace(given, full))
    return frame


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
        fact = f"The study showed {name} from {low:g} to {high:g}; beyond that is a guess."
        notify(Notice("beyond-tested", fact, low=low, high=high))


def _note_untested(estimate: Estimate, offer: LineUp) -> None:
    utility, products = estimate.utility.with_attributes(), offer.products
    assert products is not None
    if (shown := estimate.part(Shown)) is not None:
        found = shown.find(products)
        for row, *pair in np.argwhere(shown.clashes(found))[:1]:
            first, second = (
                f"{shown.attributes[a].name} {shown.attributes[a].labels[found[row, a]]!r}"
                for a in pair
            )
            fact = (
                f"The study never showed {first} with {second}, so the share of "
                f"{offer.labels[row]!r} is a guess."
            )
            notify(Notice("never-shown", fact))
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
            fact = (
                f"Each product in the study had one level of {attribute.name}, so the share of one "
                f"with {cells} in those columns is a guess."
            )
            notify(Notice("never-shown", fact))


def _distinct(labels: pl.Series) -> None:
    if len(twice := labels.filter(labels.is_duplicated()).unique(maintain_order=True)):
        raise InputError(f"The line-up has {listed(twice)} more than once. List each once.")
