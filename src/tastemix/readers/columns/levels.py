"""The levels of an attribute: the numbers in their labels, and the table of names."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import polars as pl

from tastemix.errors import InputError
from tastemix.readers.tables.evidence import COLLECTED
from tastemix.readers.tables.load import side_table
from tastemix.readers.tables.names import squash
from tastemix.readers.tables.table import Table
from tastemix.readers.tables.values import has_digits, parse_numbers

Codebook = dict[str, dict[str, str]]  # by attribute, each level code's label, in their order

_CURRENCY = (
    r"[a-z]{0,2}\p{Sc}|\b(?:usd|eur|gbp|chf|cad|aud|nzd|jpy|cny|rmb|inr|sek|nok|dkk|pln|czk|huf"
    r"|brl|mxn|zar|krw|sgd|hkd|rs|rp|rm|kr|zł|euros?|dollars?|cents?)"
)
# Only a currency may stand before the number, because "Brand 2" and "Plan 3" are names.
_AMOUNT = (
    rf"(?i)^(?<sign>[-+\u2212]?)(?<before>(?:{_CURRENCY})\.? ?)?"
    r"(?<number>[-+\u2212]?[.,]?\d(?:[\d.,'\u2019]*\d|\s\d{3}\b)*)(?<after>(?:[^\d:-].*|-\D.*)?)$"
)
_NAMES_NOT_UNITS = re.compile(r"[GDK]|st|nd|rd|th|\+")  # as in 5G, 3D, 4K, 5th and 65+
_PRICE = re.compile(r"(?i)price|preis|prix|precio|prezzo|prijs|cost|\b(fee|fare|rent)s?\b")
_QUANTITY = re.compile(
    r"(?i)time|wait|duration|length|dist|speed|size|weight|count|number|num_|^n_|qty|quantity"
    r"|amount|freq|rating|stars|score|years|months|weeks|days|hours|minutes|warranty|change"
    r"|transfers|stops|rooms|seats|doors|discount|percent"
)
_NUMBERED = re.compile(r"(?i)att(?:r|ribute)?[ _.]*(\d+)(?:[ _.:-]+(.+))?")
_FEW_LABELS = 50


class Amounts(NamedTuple):
    """Labels as numbers with one unit."""

    numbers: pl.Series  # Float64, and null where a label is not a number with that unit
    unit: str  # how to show a number, as in "${} a day"; "{}" if there is no unit


def amounts_in(table: Table, labels: pl.Series, ask: bool = True) -> Amounts:
    """Read labels such as "250 ml" and "$125 per day" as numbers with their commonest unit.

    Case, spaces and a plural's s do not make another unit. A bare number has the unit of the
    others, and among prices "Free" is 0.
    """
    if labels.dtype != pl.String or not has_digits(labels):
        return Amounts(parse_numbers(table, labels, ask), "{}")
    if len(labels) > _FEW_LABELS or COLLECTED.get():  # a cached answer leaves no evidence
        return _amounts_in(table, labels, ask)
    return _of_few(tuple(labels), labels.name, table.name, table.separator, table.decimal, ask)


@lru_cache(256)
def _of_few(
    labels: tuple[str | None, ...],
    column: str,
    name: str,
    separator: str,
    decimal: str | None,
    ask: bool,
) -> Amounts:
    """A service meets the same levels in every request, and each set costs some 3 ms."""
    table = Table(pl.DataFrame(), name, separator=separator, decimal=decimal)
    return _amounts_in(table, pl.Series(column, labels, pl.String), ask)


def _amounts_in(table: Table, labels: pl.Series, ask: bool) -> Amounts:
    if labels.str.contains(r"^[-+\d.,eE]*$").all():
        return Amounts(parse_numbers(table, labels, ask), "{}")
    parts = labels.str.normalize("NFKC").str.extract_groups(_AMOUNT).struct.unnest()
    shown = parts["before"].fill_null("") + "{}" + parts["after"].str.replace_all(r"[{}]", "")
    units = shown.str.to_lowercase().str.replace_all(r"s\b|\s", "")
    counts = Counter(units.filter(units != "{}").drop_nulls())
    unit = max(counts, key=counts.__getitem__, default="{}")
    spelled = max(shown.filter(units == unit), key=len, default="{}")
    if _NAMES_NOT_UNITS.fullmatch(spelled[2:]):
        unit = spelled = "{}"
    text = (parts["sign"] + parts["number"]).zip_with(units.is_in([unit, "{}"]), labels)
    if is_price("", spelled):
        text = text.str.replace(r"(?i)^(free|gratis|no (charge|cost|fee))$", "0")
    if spelled.startswith(("$", "£", "¥")):  # where these stand first, 1,200 is over a thousand
        text = text.str.replace_all(r",(\d{3})\b", "${1}")
    elif re.search(r"(?i)€|eur", spelled):  # but 1.200 euros may be too, in any kind of file
        table = replace(table, separator=";")
    text = text.set((units != unit).fill_null(False) & text.str.contains(r"[\p{Sc}%]"), None)
    return Amounts(parse_numbers(table, text.alias(labels.name), ask), spelled)


def is_price(name: str, unit: str) -> bool:
    """Whether an attribute's name or its unit says that it is money."""
    return bool(
        _PRICE.search(name) or pl.Series([unit]).str.contains(f"(?i){_CURRENCY}\\b|\\p{{Sc}}")[0]
    )


def is_quantity(name: str) -> bool:
    """Whether an attribute's name says that it counts or measures something."""
    return bool(_PRICE.search(name) or _QUANTITY.search(name))


def attribute_name(heading: str) -> str:
    """A heading without the numbering of Sawtooth's "Att 2 - Brand"."""
    match = _NUMBERED.fullmatch(heading)
    return match[2] if match and match[2] and " " in heading else heading


def is_numbered(heading: str) -> bool:
    """Whether a heading is one of Sawtooth's, under which every number is a level's code."""
    return heading.lower().startswith("att ") and bool(_NUMBERED.fullmatch(heading))


def read_levels(source: object) -> Codebook:
    """The labels of level codes.

    Args:
        source: A table with a row for each level (attribute, level, label), or with a column for
            each attribute that lists its labels from code 1 down. Or a mapping from each
            attribute to such a list, or to a mapping from code to label.
    """
    if isinstance(source, dict) and not {"attribute", "label"} <= {*map(squash, source)}:
        return {str(name): _by_code(labels) for name, labels in source.items()}
    table = side_table(source)
    text = {
        c: table.cells(c).values.cast(pl.String).gather(table.cells(c).codes)
        for c in table.frame.columns
    }

    def headed(pattern: str) -> list[str]:
        return [column for column in text if re.fullmatch(pattern, squash(column))]

    def whole(column: str) -> bool:
        return bool(text[column].str.contains(r"^\d+([.,]0)?$").all())

    owners = sorted(headed(r"(att|attr|attribute|feature|factor)(name|label|text)?"), key=whole)
    if not owners:
        return {column: _by_code(labels.to_list()) for column, labels in text.items()}
    codes = [c for c in headed(r"(level)?(code|no|nr|num|number|id|index|value)?") if whole(c)]
    labels = headed(r"(level)?(label|name|text|description)") + headed("levels?|value")
    if not labels:
        raise InputError(
            f"{table.name} needs the columns attribute, level and label. {table.contents()}"
        )
    codes = [column for column in codes if column != labels[0]]
    book: Codebook = {}
    for row, (owner, label) in enumerate(
        zip(text[owners[0]].forward_fill(), text[labels[0]], strict=True)
    ):
        known = book.setdefault(str(owner), {})
        code = re.sub(r"[.,]0$", "", text[codes[0]][row] or "") if codes else str(len(known) + 1)
        if label is None or not code:
            raise table.error(row, None, "this level has no code or no label. Fill it in.")
        if code in known:
            raise table.error(row, codes[0], f"{owner!r} has level {code} twice. Delete one.")
        known[code] = label
    return book


def codebook_json(book: Codebook) -> dict[str, list[str]]:
    """A codebook as the columns of a table, which keep their order in any JSON."""
    rows = [(name, *level) for name, labels in book.items() for level in labels.items()]
    return {
        key: [row[at] for row in rows] for at, key in enumerate(("attribute", "level", "label"))
    }


def _by_code(labels: Sequence[object] | dict[object, object]) -> dict[str, str]:
    pairs = labels.items() if isinstance(labels, dict) else enumerate(labels, 1)
    return {str(code): str(label) for code, label in pairs if label is not None}


def entry_for(book: Codebook, heading: str) -> str | None:
    """The attribute in a codebook that a heading means, by its name or else by its number."""
    spellings = {squash(attribute_name(name)): name for name in book}
    if found := spellings.get(squash(attribute_name(heading))):
        return found
    if not (match := _NUMBERED.fullmatch(heading) or re.fullmatch(r"(?i)[xv]_?(\d+)()", heading)):
        return None
    at = int(match[1]) - 1
    return spellings.get(match[1]) or (
        list(book)[at] if not match[2] and 0 <= at < len(book) else None
    )
