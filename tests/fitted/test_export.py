import zipfile

import polars as pl

from tastemix.fitted.export import write

LABELS = ["=1+1", "+A1", "-A1", "@SUM(A1)", "{=1+1}", "-5", "a=b"]
TABLE = pl.DataFrame({"=name": LABELS})


def test_csv_holds_no_formula(tmp_path, caplog):
    write(TABLE, tmp_path / "t.csv")
    lines = (tmp_path / "t.csv").read_text().splitlines()
    assert lines == ["'=name", "'=1+1", "'+A1", "'-A1", "'@SUM(A1)", "{=1+1}", "-5", "a=b"]
    assert "4 cells" in caplog.text


def test_a_workbook_holds_the_labels_as_text(tmp_path):
    write(TABLE, tmp_path / "t.xlsx")
    assert b"<f" not in zipfile.ZipFile(tmp_path / "t.xlsx").read("xl/worksheets/sheet1.xml")
    assert pl.read_excel(tmp_path / "t.xlsx").equals(TABLE)
