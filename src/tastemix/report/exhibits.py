"""An exhibit is a titled table. The page draws it, and the workbook gives it a sheet."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import polars as pl

from tastemix.report.numbers import percent
from tastemix.report.plotting import Chart

Writer: TypeAlias = Callable[[float], str]

EVERYBODY = "Everybody"
MOST_DETAILED = 12  # segments that get a card and a column, which is what fits across a sheet of A4
RANGE = ("lower", "upper")  # the columns of a 95% interval, which the page draws but does not list


@dataclass(frozen=True, eq=False)
class Exhibit:
    """The table's first column names its rows, or with `grouped` its second does.

    A column "segment" there is drawn with its colour, and is followed by one called "name".
    """

    sheet: str
    title: str
    caption: str
    table: pl.DataFrame
    write: Writer = percent
    formats: Mapping[str, Writer] = field(default_factory=dict)  # for columns that differ
    bar: str | None = None  # the column that is drawn as bars
    mark: str | None = None  # and one that is drawn as a tick on them
    ends: tuple[str, str] = RANGE  # and two that are drawn as a line across them
    overhang: float = 1.6  # how far a range may stretch the scale, in longest bars
    shaded: Sequence[str] = ()  # columns to shade, beside the segments' own
    grouped: bool = False
    corner: str = ""  # the heading over the rows' names, where they need one
    legend: str = ""  # how to read the drawing, which a sheet has no use for
    chart: Chart | None = None  # which the page shows in place of the table
    most_rows: int = 30  # on the page

    def writer(self, column: str) -> Writer:
        return self.formats.get(column, self.write)


class Cell(NamedTuple):
    """A figure or a text, with its shade from -1 to 1, or its bar's places in percent."""

    text: str
    is_text: bool = False
    segment: int = 0
    shade: float | None = None
    bar: dict[str, float] | None = None


class Row(NamedTuple):
    """`segment` is the number of the one that the row is about, or 0."""

    group: str | None
    label: str
    segment: int
    cells: list[Cell]


class Layout(NamedTuple):
    """An exhibit as the page shows it."""

    columns: list[Cell]
    rows: list[Row]


def layout(exhibit: Exhibit, headings: Sequence[str]) -> Layout:
    """The first rows, and the columns of the largest segments. `headings` name all of those."""
    table = exhibit.table.head(exhibit.most_rows)
    keys = table.columns[: 1 + (exhibit.grouped or table.columns[0] == "segment")]
    hidden = {*keys, *RANGE, *headings[MOST_DETAILED:]}
    names = [name for name in table.columns if name not in hidden]
    numbers = {heading: number for number, heading in enumerate(headings, 1)}
    shaded = [name for name in names if name in numbers or name in exhibit.shaded]
    darkest, bars = _largest(table, shaded), _bars(table, exhibit)

    def cell(name: str, at: int) -> Cell:
        value, bar = table[name][at], bars[at] if name == exhibit.bar else None
        if table[name].dtype == pl.String:
            return Cell(value or "", is_text=True)
        if value is None or not np.isfinite(value):
            return Cell("\N{EN DASH}", bar=bar)
        shade = value / darkest if name in shaded else None
        return Cell(exhibit.writer(name)(value), shade=shade, bar=bar)

    rows = [
        Row(
            key[0] if exhibit.grouped else None,
            str(key[-1]),
            key[0] if keys[0] == "segment" else 0,
            [cell(name, at) for name in names],
        )
        for at, key in enumerate(table.select(keys).rows())
    ]
    columns = [
        Cell(name, table[name].dtype == pl.String, numbers.get(name, 0))._replace(
            shade=0 if name in shaded else None, bar={} if name == exhibit.bar else None
        )
        for name in names
    ]
    return Layout(columns, rows)


def by_segment(
    table: pl.DataFrame, keys: list[str], value: str, headings: Sequence[str]
) -> pl.DataFrame:
    """A column for everybody and one for each heading, from a table with rows for them.

    Everybody's interval comes last, if there is one.
    """
    segment, own = pl.col("segment").fill_null(0), headings if len(headings) > 1 else ()
    columns = [pl.col(value).filter(segment == k).alias(x) for k, x in enumerate([EVERYBODY, *own])]
    columns += [pl.col(end).filter(segment == 0) for end in RANGE if end in table]
    wide = table.group_by(keys, maintain_order=True).agg(column.first() for column in columns)
    return wide.drop(end for end in RANGE if end in wide and wide[end].is_null().all())


def named(table: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """With each row's segment and its name first."""
    rest = table.drop("segment", "name", strict=False)
    return table.select("segment", name=pl.Series(names).gather(table["segment"] - 1)).hstack(rest)


def _numbers(table: pl.DataFrame, names: Sequence[str | None]) -> Any:
    columns = [table[name].cast(pl.Float64).to_numpy() for name in names if name and name in table]
    values = np.concatenate([[0.0], *columns])
    return values[np.isfinite(values)]


def _largest(table: pl.DataFrame, names: Sequence[str | None]) -> float:
    return float(abs(_numbers(table, names)).max()) or 1.0


def _bars(table: pl.DataFrame, exhibit: Exhibit) -> list[dict[str, float]]:
    """For each row, the places of zero, value and any of mark, lower and upper, on one scale."""
    if exhibit.bar is None:
        return []
    reach = exhibit.overhang * _largest(table, [exhibit.bar, exhibit.mark])
    every = _numbers(table, [exhibit.bar, exhibit.mark, *exhibit.ends]).clip(-reach, reach)
    low, span = every.min(), np.ptp(every) or 1.0
    columns = {"value": exhibit.bar, "mark": exhibit.mark} | dict(
        zip(RANGE, exhibit.ends, strict=True)
    )
    return [
        {
            part: round(float(np.clip(100 * (value - low) / span, 0, 100)), 1)
            for part, value in (
                {"zero": 0} | {k: row.get(v or "") for k, v in columns.items()}
            ).items()
            if value is not None and np.isfinite(value)
        }
        for row in table.iter_rows(named=True)
    ]
