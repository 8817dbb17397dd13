import gzip
import subprocess
import sys
import zipfile

import pytest
import xlsxwriter
from readers.reading import baskets, orders

from tastemix.errors import AmbiguousError, InputError
from tastemix.readers import read_again, read_purchases, read_rankings

LOG = 'customer,sku,qty\n007,Crème,1\n7,"a, b",2\n7,NA,1\n'
BOUGHT = {"007": {"Crème": 1}, "7": {"a, b": 1, "NA": 1}}
ROWS = [["customer", "sku"], [17850, "a"], ["x9", 7]]


@pytest.mark.parametrize(
    "content",
    [
        LOG.encode("utf-8-sig"),
        LOG.encode("utf-16"),
        LOG.encode("cp1252"),
        gzip.compress(LOG.encode(), mtime=0),
        LOG.replace("\n", "\r"),
        LOG.replace("\n", "\r\n\r\n,,\r\n"),
        LOG.replace(",", ";").replace("a; b", "a, b"),
        LOG.replace(",", "\t").replace("a\t b", "a, b"),
        LOG.replace(",", " , ").replace("a ,  b", "a, b"),
        LOG.replace("\n", ",\n"),
        "Sales report\nExported,today\n\n" + LOG,
        "sep=,\n" + LOG,
        "Details,,Values\n" + LOG,
        LOG.replace("qty\n", "qty\n,,pieces\n"),
        LOG + "Total,,4\n",
        LOG.replace("7,NA", "customer,sku,qty\n7,NA"),
    ],
)
def test_files_as_people_save_them(saved, content):
    assert baskets(read_purchases(saved(content, "sales [1] é*.csv"))) == BOUGHT


def test_a_late_padded_or_wordy_id_is_not_lost_to_a_column_of_numbers(saved):
    for late in ("007", "+7", "x7"):
        data = read_purchases(saved("customer,sku\n" + "7,1\n" * 300 + f"{late},1\n"))
        assert baskets(data) == {"7": {1: 300}, late: {1: 1}}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("customer,sku\n", "no rows"),
        (LOG + "8,a, b,1\n", "row 5: there are 4 cells"),
        (LOG + '8,"a,1\n9,b,1\n', "row 5: a double quote"),
        (LOG + '8,a,"', "row 5: a double quote"),
        (gzip.compress(LOG.encode(), mtime=0)[:-9], "damaged gzip"),
        (b"PAR1 and no more", "as Parquet"),
        (b"PK\x03\x04 and no more", "as Excel"),
        (bytes(range(256)), "not text"),
        ("a," * 30_000 + "\n1,2", "limit"),
        ("customer,sku,sku\n1,2,3", "each could be the item"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_unreadable_files_get_one_message(saved, content, message):
    with pytest.raises(InputError, match=message):
        read_purchases(saved(content))


def test_bad_sources_and_options(tmp_path):
    for source, message in ((tmp_path / "absent.csv", "no file"), (7, "not int")):
        with pytest.raises(InputError, match=message):
            read_purchases(source)
    with pytest.raises(InputError, match="'worse' or 'unseen'"):
        read_rankings([["a"]], unranked="bad")


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return path


def test_the_sheet_with_data_is_found_and_two_are_a_question(tmp_path):
    path = workbook(
        tmp_path / "a.xlsx", Notes=[["About"], ["Invented"]], Data=[[], ["Title"], *ROWS]
    )
    assert baskets(read_purchases(path)) == {"17850": {"a": 1}, "x9": {"7": 1}}
    path = workbook(tmp_path / "b.xlsx", May=ROWS, June=ROWS[:2])
    with pytest.raises(AmbiguousError, match='sheet="May"'):
        read_purchases(path)
    assert baskets(read_purchases(path, sheet=2)) == {17850: {"a": 1}}
    path = workbook(tmp_path / "c.xlsx", Data=[[], [], ["customer", "sku", "qty"], [1, 2, "two"]])
    with pytest.raises(InputError, match="row 4, column 'qty'"):
        read_purchases(path)


def test_bombs_are_refused(tmp_path, saved):
    with pytest.raises(InputError, match="limit"):
        read_purchases(saved(gzip.compress(b"\n" * 2**20) * 100))
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "customer")
        sheet.write("XFD1048576", 1)
    with zipfile.ZipFile(tmp_path / "big.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * 70 * 2**20)
    for name in ("far.xlsx", "big.xlsx"):
        with pytest.raises(InputError, match="limit"):
            read_purchases(tmp_path / name)


def test_spss_value_and_variable_labels(tmp_path):
    pyreadstat, pandas = pytest.importorskip("pyreadstat"), pytest.importorskip("pandas")
    frame = pandas.DataFrame({"id": [1, 2], "q1": [2, 1], "q2": [1, None], "sex": [1, 2]})
    drinks = {1: "Tea", 2: "Milk"}
    pyreadstat.write_sav(
        frame,
        str(tmp_path / "a.sav"),
        column_labels={"q1": "First choice", "q2": "Second choice"},
        variable_value_labels={"q1": drinks, "q2": drinks, "sex": {1: "F", 2: "M"}},
    )
    data = read_rankings(tmp_path / "a.sav", unranked="worse")
    assert (orders(data), data.columns["sex"].to_list()) == ([["Milk", "Tea"], ["Tea"]], ["F", "M"])


def test_workbooks_and_pandas_need_no_pyarrow(tmp_path):
    script = f"""
import sys; sys.modules["pyarrow"] = None
import pandas
from tastemix.readers import read_purchases
print(read_purchases({str(workbook(tmp_path / "a.xlsx", Data=ROWS))!r}).describe())
print(read_purchases(pandas.DataFrame({{"person": ["a"], "item": ["b"]}})).describe())
"""
    result = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert result.stdout == "2 purchases of 2 items by 2 people\n1 purchase of 1 item by 1 person\n"


def test_a_later_file_is_read_the_same_way_without_what_cannot_apply(saved):
    text = "card,thing,n,when,w\n1,a,2,13/01/2024,2\n"
    names = {"person": "card", "item": "thing", "quantity": "n", "time": "when", "weight": "w"}
    data = read_purchases(saved(text), count="units", **names)
    options = data.source.options
    later = read_again("purchases", saved(text.replace("13/01", "02/01")), options)
    assert (baskets(later), str(later.time[0])[:10]) == ({1: {"a": 2}}, "2024-01-02")
    assert baskets(read_again("purchases", saved("thing,card\nb,5\n"), options)) == {5: {"b": 1}}
    assert baskets(read_again("purchases", saved("person,item,qty\n5,b,-1\n"), options)) == {5: {}}
    assert read_again("purchases", data, options) is data


@pytest.mark.parametrize(
    "later", ["person,item,rank\n1,b,1", "id,choice_1,choice_2\n1,b,", "id,a,b\n1,,1", [["b"]]]
)
def test_a_later_ranking_may_have_another_layout(saved, later):
    options = read_rankings(
        saved("who,Q [a],Q [b]\nx,1,2"), person="who", unranked="worse"
    ).source.options
    data = read_again("rankings", saved(later) if isinstance(later, str) else later, options)
    assert (orders(data), data.unranked) == ([["b"]], "worse")


@pytest.mark.parametrize(
    ("titles", "labels", "cells"),
    [
        (
            ["Rank 1", "Rank 2", "Rank 3"],
            ["A", "B", "C"],
            [[3, 1, 2], [2, 3, 0], [1, 2, 3], [3, 2, 1]],
        ),
        (
            ["Q - A", "Q - B", "Q - C"],
            ["Most", "Second", "Least"],
            [[2, 3, 1], [0, 1, 2], [1, 2, 3], [3, 2, 1]],
        ),
    ],
)
def test_spss_labels_name_items_but_not_places(tmp_path, titles, labels, cells):
    pyreadstat, pandas = pytest.importorskip("pyreadstat"), pytest.importorskip("pandas")
    frame = pandas.DataFrame(cells, columns=["q_1", "q_2", "q_3"])
    values = {column: dict(enumerate(labels, 1)) for column in frame}
    path = tmp_path / "a.sav"
    pyreadstat.write_sav(frame, str(path), column_labels=titles, variable_value_labels=values)
    assert orders(read_rankings(path, unranked="worse")) == [[*"CAB"], [*"BC"], [*"ABC"], [*"CBA"]]
