import re
import zipfile
from datetime import UTC, date, datetime

import polars as pl

from tastemix.fitted.export import write

LABELS = ["=1+1", "+A1", "-A1", "@SUM(A1)", "{=1+1}", "-5", "a=b"]
TABLE = pl.DataFrame({"=name": LABELS})


def test_csv_holds_no_formula(tmp_path, caplog):
    write(TABLE, tmp_path / "t.csv")
    lines = (tmp_path / "t.csv").read_text().splitlines()
    assert lines == ["'=name", "'=1+1", "'+A1", "'-A1", "'@SUM(A1)", "{=1+1}", "-5", "a=b"]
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
