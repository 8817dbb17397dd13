import codecs
import io
import re
import zipfile
from datetime import UTC, date, datetime
from decimal import Decimal

import pandas as pd
import polars as pl
import pytest

import tastemix as tm
from tastemix.fitted import export
from tastemix.fitted.export import write
from tastemix.fitted.sheets import add_sheet, workbook

LABELS = ["=1+1", "+A1", "-A1", "@SUM(A1)", "{=1+1}", "-5", "a=b", "<r>a<b</r>"]
TABLE = pl.DataFrame({"=name": LABELS})


def test_csv_holds_no_formula(tmp_path, caplog):
    write(TABLE, tmp_path / "t.csv")
    lines = (tmp_path / "t.csv").read_text().splitlines()
    assert lines == ["'=name", "'=1+1", "'+A1", "'-A1", "'@SUM(A1)", *LABELS[4:]]
    assert "4 cells" in caplog.text


def test_dates_stay_dates_in_a_workbook(tmp_path):
    time = datetime(2024, 3, 1, 9, 30)
    table = pl.DataFrame({"day": [date(2024, 3, 1)], "time": [time.replace(tzinfo=UTC)]})
    write(table, tmp_path / "t.xlsx")
    assert pl.read_excel(tmp_path / "t.xlsx").row(0) == (time.date(), time)


def test_rows_are_as_tall_as_their_text(tmp_path):
    write(pl.DataFrame({"text": ["short", "a\nb\nc", "word " * 30, None]}), tmp_path / "t.xlsx")
    sheet = zipfile.ZipFile(tmp_path / "t.xlsx").read("xl/worksheets/sheet1.xml").decode()
    assert re.findall(r'<row r="(\d)"[^>]* ht="(\d+)', sheet) == [("3", "48"), ("4", "33")]


def test_a_workbook_holds_the_labels_as_text(tmp_path):
    write(TABLE, tmp_path / "t.xlsx")
    assert b"<f" not in zipfile.ZipFile(tmp_path / "t.xlsx").read("xl/worksheets/sheet1.xml")
    assert pl.read_excel(tmp_path / "t.xlsx").equals(TABLE)


def test_a_csv_file_with_accents_is_marked_for_excel_and_reads_back(tmp_path, monkeypatch):
    monkeypatch.setattr(export, "_BYTES_AT_ONCE", 7)
    table = pl.DataFrame({"person": [1, 1, 2, 2], "item": ["tea", "milk", "tea", "café"]})
    write(table.iter_slices(2), path := tmp_path / "t.csv")
    assert path.read_bytes() == codecs.BOM_UTF8 + table.write_csv().encode()
    assert pl.read_csv(path).equals(table)
    assert pd.read_csv(path).to_dict("list") == table.to_dict(as_series=False)
    assert set(tm.read_purchases(path).items.values) == {"tea", "milk", "café"}


def test_a_pipe_has_no_mark():
    export.write_csv([pl.DataFrame({"item": ["café"]})], pipe := io.BytesIO())
    assert pipe.getvalue() == "item\ncafé\n".encode()


@pytest.mark.parametrize(
    "values",
    [
        pl.Series([Decimal(10**17 + 1), Decimal(10**17 + 2)], dtype=pl.Decimal(18, 0)),
        pl.Series([10**17 + 1, 10**17 + 2]),
        pl.Series([-(2**63), 1]),
        pl.Series([date(1850, 1, 1), date(2024, 1, 1)]),
    ],
)
def test_what_excel_would_alter_is_text(tmp_path, values):
    write(values.to_frame("id"), tmp_path / "t.xlsx")
    assert pl.read_excel(tmp_path / "t.xlsx")["id"].to_list() == list(map(str, values))


def test_short_decimals_stay_numbers(tmp_path):
    write(pl.Series([Decimal("2.5")], dtype=pl.Decimal(38, 18)).to_frame("x"), tmp_path / "t.xlsx")
    assert pl.read_excel(tmp_path / "t.xlsx").item() == 2.5


@pytest.mark.parametrize("text", ["x" * 32_768, "😀" * 16_384], ids=["letters", "pairs"])
@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_an_overlong_cell_is_refused_in_a_table_and_cut_in_a_report(tmp_path, caplog, text, dtype):
    table = pl.DataFrame({"item": ["a", text, "x" * 32_767, "b"]}, {"item": dtype})
    with pytest.raises(tm.InputError, match="'item' has text of over 32,767"):
        write(table, tmp_path / "t.xlsx")
    with workbook(stream := io.BytesIO()) as book:
        add_sheet(book, None, table)
    first, cut, *rest = pl.read_excel(stream.getvalue())["item"]
    assert [first, cut[-1], *rest] == ["a", "…", "x" * 32_767, "b"]
    assert [record.msg.counts for record in caplog.records] == [{"cells": 1}]


def test_columns_past_the_last_are_refused_and_not_dropped(tmp_path):
    with pytest.raises(tm.InputError, match="16,384 columns"), workbook(io.BytesIO()) as book:
        add_sheet(book, None, pl.DataFrame({str(k): [0] for k in range(16_385)}))


@pytest.mark.parametrize("ending", ["csv", "json", "parquet", "xlsx"])
def test_a_full_disk_is_one_message(tmp_path, ending):
    (path := tmp_path / f"t.{ending}").symlink_to("/dev/full")
    with pytest.raises(tm.InputError, match="No space left"):
        write(pl.DataFrame({"x": range(5_000)}), path)
