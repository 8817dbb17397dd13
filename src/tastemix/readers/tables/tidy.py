"""What every table gets once it is loaded, whatever its format."""

from contextlib import suppress

import numpy as np
import polars as pl

from tastemix.errors import InputError
from tastemix.readers.tables import limits
from tastemix.readers.tables.names import TOTALS, squash
from tastemix.readers.tables.table import Table, trimmed
from tastemix.readers.tables.values import says


def tidy(table: Table) -> Table:
    """Drop empty rows, totals, and the repeats of the header that joining files leaves behind."""
    limits.check(table.name, table.frame.width, limits.COLUMNS, "columns")
    objects = (column for column in table.frame if column.dtype in (pl.Object, pl.Binary))
    table.frame = table.frame.with_columns(map(_as_text, objects))
    if not table.frame.is_empty():
        _drop_filler(table)
    if len(table) and not table.typed:
        first = table.frame.to_series(0)
        if squash(first[-1]) in TOTALS and (first == first[-1]).sum() == 1:
            last = np.arange(len(table)) == len(table) - 1
            table.drop(last, "totals-row", "Dropped {rows} of totals at the end.")
    _drop_previews(table)
    if not len(table):
        raise InputError(f"{table.name} has no rows below its header. {table.contents()}")
    return table


def _drop_previews(table: Table) -> None:
    """Qualtrics' Status marks previews (1), tests (2) and spam (8), alone or in sums."""
    for column in table.spelt("status", "responsetype"):
        coded = "StartDate" in table.frame and table.matches("ResponseId")
        codes = r"|^(1|2|8|9|12|17|40|48)(\.0)?$" if coded else ""
        _drop_marked(table, column, r"preview$|^survey test$|spam$" + codes)
    for column in table.spelt("distributionchannel"):
        _drop_marked(table, column, r"^(preview|test)$")


def _drop_marked(table: Table, column: str, pattern: str) -> None:
    if not (nobody := says(table, column, pattern)).all():  # else the survey is being tried out
        table.drop(nobody, "previews", "Dropped {rows} of previews, tests or spam.")


def _as_text(column: pl.Series) -> pl.Series:
    """Python objects, such as UUIDs, as they print. Parquet keeps a UUID as 16 bytes."""
    if column.dtype == pl.Object:
        return pl.Series(column.name, [v if v is None else str(v) for v in column], pl.String)
    with suppress(pl.exceptions.PolarsError):  # some writers of Parquet keep text as bytes too
        if not (text := column.cast(pl.String)).str.contains(r"\p{Cc}").any():
            return text
    uuid = r"^(.{8})(.{4})(.{4})(.{4})(.{12})$"
    return column.bin.encode("hex").str.replace(uuid, "${1}-${2}-${3}-${4}-${5}")


def _drop_filler(table: Table) -> None:
    """Only the few rows that the first column does not clear are looked at in full."""
    frame, first = table.frame, table.frame.to_series(0)
    suspect = first.is_null()
    if first.dtype == pl.String:
        suspect |= (first < "!") | (first == first.name)
    if not suspect.any():
        return
    columns = list(map(trimmed, frame.filter(suspect)))
    drop = np.all([column.is_null() for column in columns], axis=0)
    # Under a header of numbers or of items, an equal row is somebody's answer.
    second = frame.to_series(min(1, frame.width - 1))
    if not (table.typed or any(map(str.isdigit, frame.columns))):
        repeat = np.all([c.cast(pl.String).eq_missing(c.name) for c in columns], axis=0)
        if repeat.any() and first.name not in second.cast(pl.String):
            table.note(repeat, "header-repeated", "Dropped {rows} that only said the header again.")
            drop |= repeat
    table.drop(suspect.scatter(suspect.arg_true(), pl.Series(drop)).to_numpy())
