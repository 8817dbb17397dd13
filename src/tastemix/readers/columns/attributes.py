"""What describes the items in a task: numbers such as price, and levels such as brand."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from tastemix.arrays import Bools, Ints
from tastemix.data.ordering import natural_order
from tastemix.errors import InputError, listed
from tastemix.messages import Option
from tastemix.readers.columns.codes import coded_columns
from tastemix.readers.columns.ids import encode_items
from tastemix.readers.columns.levels import (
    Codebook,
    amounts_in,
    attribute_name,
    codebook_json,
    entry_for,
    is_numbered,
    is_price,
    is_quantity,
    read_levels,
)
from tastemix.readers.framework import Draft, Reading
from tastemix.readers.tables.names import squash
from tastemix.readers.tables.table import Cells, Table
from tastemix.readers.tables.values import is_missing, words


class Attribute(NamedTuple):
    """How one column becomes an attribute."""

    name: str
    column: str
    levels: bool  # or else numbers, which get a slope
    labels: dict[str, str]  # of its codes, if a table of levels names them


def codebook(draft: Draft) -> Codebook:
    """The table of levels that was given or remembered, which is read once."""
    if "codebook" not in draft.details:
        source = draft.asked.get("levels")
        draft.details["codebook"] = {} if source is None else read_levels(source)
    book: Codebook = draft.details["codebook"]
    return book


def _name(draft: Draft, column: str) -> str:
    """An attribute goes by its heading. One that is only numbered takes the codebook's name."""
    entry, name = entry_for(codebook(draft), column), attribute_name(column)
    return entry if entry and not entry.isdigit() and squash(name) not in squash(entry) else name


def _columns(draft: Draft, table: Table, option: str) -> list[str]:
    """The columns that an option names, by their headings or by their attributes' names."""
    names = {_name(draft, column): column for column in table.columns}
    wanted = draft.asked.get(option, ())
    return [names[name] if name in names else table.column(name, option) for name in wanted]


def named_attributes(draft: Draft, table: Table | None = None) -> list[str]:
    """The columns given as attributes. Those given as categorical or numeric are attributes too."""
    own = table is None
    table = draft.table if table is None else table
    named = [c for o in ("attributes", "categorical", "numeric") for c in _columns(draft, table, o)]
    columns = list(dict.fromkeys(named + (draft.listed("attribute") if own else [])))
    for column in columns if own else ():
        if draft.roles.get(column) in ("chosen", "best", "worst", "rank"):
            problem = f"column {column!r} holds the answers, so it cannot be among "
            raise InputError(f"{table.name}: {problem}", Option("attributes"), ".")
    return columns


def find_attributes(
    draft: Draft,
    columns: Sequence[str],
    table: Table | None = None,
    *,
    exempt: Bools | None = None,
    design: bool = False,
) -> None:
    """Settle which of these columns are levels and which numbers, for `attribute_fields`.

    Args:
        draft: The reading, which gets the options and details.
        columns: The attributes' columns.
        table: The table that has them, if it is not the draft's own.
        exempt: Rows that describe no product, such as "none".
        design: Whether the table is an experiment's design, whose values are levels unless they
            are prices or plainly measurements.
    """
    if table is None:
        table = draft.table
        draft.give("attribute", [column for column in columns if column not in draft.roles])
    book, names = codebook(draft), {column: _name(draft, column) for column in columns}
    if len(set(names.values())) < len(names):
        names = {column: column for column in columns}
    labels = {column: book.get(entry_for(book, column) or "", {}) for column in columns}
    if "levels" in draft.request.given and not any(labels.values()):
        raise InputError(
            f"The table of levels is about {listed(book, 10)}, and {table.name} has no such "
            f"attribute. Correct the names in ",
            *(Option("levels"), f". {table.contents()}"),
        )
    if not (design or draft.answered or (draft.column("task") and "design" not in draft.asked)):
        # In a line-up, a price or a size of 2 is that much, and not the second level.
        texts = {c: pl.Series([*known.values()], dtype=pl.String) for c, known in labels.items()}
        named = [c for c in columns if amounts_in(table, texts[c], ask=False).numbers.has_nulls()]
        labels = {c: known if c in named else {} for c, known in labels.items()}
    kinds = dict.fromkeys(_columns(draft, table, "numeric"), False)
    kinds |= dict.fromkeys(_columns(draft, table, "categorical"), True)
    if not (draft.later and "attributes" in (draft.request.remembered or {})):
        unsettled = {c: _products(table, c, exempt) for c in columns if c not in kinds}
        for column, cells in unsettled.items():
            kinds[column] = _are_levels(table, cells, names[column], labels[column], design)
        numbers = {c: cells.distinct() for c, cells in unsettled.items() if not kinds[c]}
        numbers = {column: values for column, values in numbers.items() if not labels[column]}
        kinds |= dict.fromkeys(coded_columns(draft, table, numbers, len(columns), design), True)
    found = [Attribute(names[c], c, kinds.get(c, False), labels[c]) for c in columns]
    draft.details["attributes"] = found
    draft.options["attributes"] = list(names.values())
    if levels := [attribute.name for attribute in found if attribute.levels]:
        draft.options["categorical"] = levels
    if any(labels.values()):
        draft.options["levels"] = codebook_json(book)


def _products(table: Table, column: str, exempt: Bools | None) -> Cells:
    values, codes = table.cells(column)
    return Cells(values, codes if exempt is None or not exempt.any() else codes[~exempt])


def _are_levels(
    table: Table, cells: Cells, name: str, labels: dict[str, str], design: bool
) -> bool:
    """Whether a column is text. A rare word among numbers is a slip, and makes no levels."""
    if labels:
        numbers, unit = amounts_in(table, pl.Series(name, [*labels.values()]), ask=False)
        return numbers.has_nulls() or not is_price(name, unit)
    if table.frame[cells.values.name].dtype in (pl.Categorical, pl.Enum):
        return True
    if cells.values.dtype.is_numeric():
        return False
    numbers, unit = amounts_in(table, cells.values, ask=False)
    empty = is_missing(cells.values) & (words(cells.values) != "none").fill_null(True)
    worded = cells.where(numbers.is_null() & ~empty).sum()
    filled = len(cells.codes) - cells.where(empty).sum()
    if 2 * worded >= filled or worded > max(2, _SLIPS * filled):
        return True
    return design and unit != "{}" and not is_price(name, unit)


_SLIPS = 0.02  # of the rows. Even one level in twenty, as "Unlimited" among sizes, has more.


def attribute_fields(table: Table, reading: Reading, order: Ints, exempt: Bools) -> dict[str, Any]:
    """The `attributes`, `units`, `amounts` and `constants` of the table's rows in `order`.

    `exempt` rows may be empty, and have no levels. So has an entry whose row is -1.
    """
    attributes: Sequence[Attribute] = reading.details.get("attributes", ())
    if not attributes:
        return {}
    columns, units, amounts, rowless = [], {}, {}, np.flatnonzero(order < 0)
    for attribute in attributes:
        name, cells = attribute.name, _labelled(table, attribute, exempt, reading)
        if attribute.levels:
            values, code = _levels(table, attribute, cells, exempt)
            numbers, unit = amounts_in(table, values.cast(pl.String), ask=False)
            if _are_amounts(attribute, numbers, unit):
                amounts[name] = amounts_in(table, values.cast(pl.String)).numbers.to_list()
            values = values.extend_constant(None, 1)
        else:
            numbers, unit = amounts_in(table, cells.values)
            wrong = cells.where(numbers.is_null()) & ~exempt
            table.refuse(wrong & cells.where(is_missing(cells.values)), attribute.column, *_LACKING)
            problem = "{} is not a number, as most of this column is. Correct it or, if the values "
            advice = "are levels, give ", Option("categorical", [name]), "."
            table.refuse(wrong, attribute.column, problem, *advice)
            values, code = numbers.fill_null(0).extend_constant(0, 1), cells.codes
        if unit != "{}" and (name in amounts or not attribute.levels):
            units[name] = unit
        code = code.take(order)
        code[rowless] = len(values) - 1
        columns.append(values.gather(code).alias(name))
    constants = bool(reading.options.get("constants"))
    frame = pl.DataFrame(columns)
    return {"attributes": frame, "units": units, "amounts": amounts, "constants": constants}


_LACKING = (
    '{} gives this attribute no value. Fill it in or, if the row is a "none" option, name its ',
    *("item with ", Option("none"), "."),
)


def _labelled(table: Table, attribute: Attribute, exempt: Bools, reading: Reading) -> Cells:
    """A column with labels for its codes. Sawtooth's code 0, for "not shown", becomes `_ABSENT`."""
    values, codes = table.cells(attribute.column)
    known = attribute.labels
    if not known and not (attribute.levels and is_numbered(attribute.column)):
        return Cells(values, codes)
    text = values.cast(pl.String).str.replace(r"^(\d+)[.,]0+$", "${1}")
    coded = text.is_in([*known]).fill_null(False)
    if Cells(values, codes).where(~coded & text.is_in([*known.values()]) & (text != "0")).any():
        return Cells(text, codes)  # the cells hold the labels already
    if known and (Cells(values, codes).where(coded) & ~exempt).any():
        strange = text.str.contains(r"^\d+$") & ~coded & (text != "0")
        problem = f"{{}} is not a level of {attribute.name!r}, whose codes are {listed(known, 12)}."
        if reading.details["answered"] or attribute.levels:
            table.refuse(Cells(values, codes).where(strange) & ~exempt, attribute.column, problem)
    absent = {"0": _ABSENT} if attribute.levels else {}
    return Cells(text.replace(absent | known), codes)


_ABSENT = "\0"


def _levels(
    table: Table, attribute: Attribute, cells: Cells, exempt: Bools
) -> tuple[pl.Series, Ints]:
    """The levels in use, as an Enum in their natural order, and each row's position or -1."""
    table.refuse(cells.where(cells.values.is_null()) & ~exempt, attribute.column, *_LACKING)
    if cells.values.dtype == pl.String:
        exempt = exempt | cells.where(cells.values == _ABSENT)
    found, level = encode_items(table, Cells(cells.values, cells.codes[~exempt]))
    labels = found.values.cast(pl.String).alias(attribute.name)
    numbers, kind = (
        amounts_in(table, labels, ask=False).numbers,
        table.frame.schema[attribute.column],
    )
    natural = natural_order(labels) if numbers.has_nulls() else labels.gather(numbers.arg_sort())
    stated = kind.categories if isinstance(kind, pl.Enum) else attribute.labels.values()
    used = set(labels)
    order = [label for label in dict.fromkeys([*stated, *natural]) if label in used]
    code = np.full(len(exempt), -1, np.int32)
    code[~exempt] = labels.cast(pl.Enum(order)).to_physical().to_numpy()[level]
    return pl.Series(attribute.name, order, pl.Enum(order)), code


def _are_amounts(attribute: Attribute, numbers: pl.Series, unit: str) -> bool:
    """Whether levels measure something, so that there are values between them. Codes do not."""
    if numbers.has_nulls() or not numbers.is_unique().all() or numbers.is_empty():
        return False
    if unit != "{}" or attribute.labels:
        return True
    if is_numbered(attribute.column) or re.fullmatch(r"(?i)att \d+", attribute.name):
        return False
    return is_quantity(attribute.name) or numbers.to_list() != [*range(1, len(numbers) + 1)]
