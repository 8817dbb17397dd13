"""Encodings, workbooks and folders."""

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from readers.reading import baskets, said

import tastemix as tm
from tastemix.errors import InputError
from tastemix.readers import read_choices, read_purchases, read_rankings


@pytest.mark.parametrize(
    ("encoding", "items"),
    [
        ("cp1250", ["Pierogi z mięsem", "Łomża", "Żurek"]),
        ("cp1251", ["Кофе", "Молоко", "Чай"]),
        ("cp1252", ["Men\u2019s shirt", "Tea"]),
        ("cp932", ["おにぎり", "緑茶"]),
    ],
)
def test_code_pages(saved, encoding, items):
    text = "customer,sku\n" + "".join(f"1,{item}\n" for item in items)
    data = read_purchases(saved(text, encoding=encoding))
    assert (data.items.values.to_list(), data.source.notes[0].code) == (items, "encoding")


def test_an_encoding_can_be_named(saved):
    path = saved("customer,sku\n1,Crème\n", encoding="mac_roman")
    assert baskets(read_purchases(path, encoding="mac_roman")) == {1: {"Crème": 1}}
    for wrong, message in (("klingon", "no encoding"), ("utf-8", "not text in utf-8")):
        with pytest.raises(InputError, match=message):
            read_purchases(path, encoding=wrong)


def book(path, rows, hidden=(), finish=lambda book, sheet: None):
    with xlsxwriter.Workbook(path) as workbook:
        for cells in filter(None, (hidden, rows)):
            sheet = workbook.add_worksheet()
            for number, row in enumerate(cells):
                sheet.write_row(number, 0, row)
        sheet.activate()
        if hidden:
            workbook.worksheets()[0].hide()
        finish(workbook, sheet)
    return path


def test_formats_and_hidden_sheets_are_no_data(tmp_path):
    def paint(book, sheet):
        sheet.write_blank("XFD1048576", None, book.add_format({"bold": True}))

    rows = [["customer", "sku"], [9007199254740001, "a"]]
    path = book(tmp_path / "a.xlsx", rows, [["customer", "sku"], [2, "stale"]], paint)
    assert baskets(read_purchases(path)) == {9007199254740001: {"a": 1}}
    assert baskets(read_purchases(path, sheet=1)) == {2: {"stale": 1}}


@pytest.mark.parametrize(("cell", "column"), [("C2", "qty"), ("B2", "sku")])
def test_a_spreadsheet_error_is_called_so(tmp_path, cell, column):
    def spoil(book, sheet):
        sheet.write_formula(cell, "=1/0", None, "#DIV/0!")

    path = book(tmp_path / "a.xlsx", [["customer", "sku", "qty"], [1, "a", 1]], finish=spoil)
    with pytest.raises(InputError, match=f"row 2, column '{column}': the spreadsheet error '#DIV"):
        read_purchases(path)


def test_long_ids_in_spss_stay_apart(tmp_path):
    import pandas
    import pyreadstat

    ids = [4000000000000001, 4000000000000002]
    frame = pandas.DataFrame({"id": ids, "a": [1, 2], "b": [2, 1]}, dtype=float)
    pyreadstat.write_sav(frame, str(tmp_path / "a.sav"))
    assert read_rankings(tmp_path / "a.sav").people.values.to_list() == ids


def test_a_frame_s_text_ids_come_back_as_given():
    log = pl.DataFrame({"customer": ["17850.0"], "sku": ["7.0"]})
    assert baskets(read_purchases(log)) == {"17850.0": {"7.0": 1}}


def test_a_folder_s_workbooks_are_read_and_our_own_outputs_are_not(saved, tmp_path, examples):
    saved("customer,sku\n1,a\n", "a.csv")
    book(tmp_path / "b.xlsx", [["customer", "sku"], [2, "b"]])
    saved(b"lock", "~$b.xlsx")
    log = read_purchases(examples / "orders.csv", items=examples / "products.csv")
    fit, log = tm.fit(log, 2, progress=False), log.take(np.arange(3))
    for name in ("assign", "assign_purchases", "recommend"):
        getattr(fit, name)(log).write_csv(tmp_path / f"{name}.csv")
    fit.tastes().write_excel(tmp_path / "tastes.xlsx")
    assert baskets(data := read_purchases(tmp_path)) == {1: {"a": 1}, 2: {"b": 1}}
    assert "Left out recommend.csv" in said(data)


def test_partitions_that_differ_in_zeros_stay_apart(tmp_path):
    for sku in ("007", "7"):
        (tmp_path / f"sku={sku}").mkdir()
        pl.DataFrame({"customer": [1]}).write_parquet(tmp_path / f"sku={sku}" / "0.parquet")
    assert baskets(read_purchases(tmp_path)) == {1: {"007": 1, "7": 1}}


@pytest.mark.parametrize("statuses", [["Survey Preview", "Spam", "IP Address"], [2, 8, 0]])
def test_previews_and_spam_are_nobody(saved, statuses):
    rows = "".join(f"2026-03-02,{status},R_{n},1,2\n" for n, status in enumerate(statuses))
    data = read_rankings(saved("StartDate,Status,ResponseId,Q [a],Q [b]\n" + rows))
    assert (data.people.values.to_list(), data.source.notes[0].counts) == (["R_2"], {"rows": 2})


@pytest.mark.parametrize("name", ["votes", "ballots", "Number of ballots", "n", "wins"])
def test_a_tally_s_counts_are_copies(saved, name):
    for data in (
        read_rankings(saved(f"{name},rank1,rank2\n120,Ash,Elm\n8,Elm,Ash\n")),
        read_choices(saved(f"winner,loser,{name}\nAsh,Elm,120\nElm,Ash,8\n")),
    ):
        assert (data.weight.tolist(), data.copies) == ([120, 8], True)


@pytest.mark.parametrize(
    ("text", "copies"),
    [
        ("id,a,b,survey_weight\n1,1,2,900\n2,2,1,1200", False),
        ("a,b,weight\n1,2,900\n2,1,1200\n1,2,1500", False),
        ("a,b,weight\n1,2,900\n2,1,1200", True),
        ("id,a,b,count\n1,1,2,900\n2,2,1,1200", True),
        ("Precinct,rank1,rank2,Votes\nP1,a,b,900\nP2,a,b,1200", True),
    ],
)
def test_weights_are_copies_only_in_a_tally_or_a_count(saved, text, copies):
    data = read_rankings(saved(text))
    assert (data.weight[0], data.copies) == (900, copies)
