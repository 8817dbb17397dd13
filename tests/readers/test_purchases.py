from datetime import datetime
from uuid import UUID

import numpy as np
import pandas as pd
import polars as pl
import pytest
from readers.reading import baskets, said, sound
from scipy import sparse

from tastemix.errors import AmbiguousError, InputError
from tastemix.readers import read_purchases

TILL = """Invoice No,StockCode,Description,Quantity,InvoiceDate,Customer ID,Country
1001,007,"Mug, blue",2,13/01/2024 09:30,17850.0,UK
1002,7,Pan 12" wide,1,13/01/2024 10:00,17850.0,UK
1003,007,"Mug, blue",1,14/01/2024 10:00,,UK
C1004,007,"Mug, blue",-1,15/01/2024 10:00,17850.0,UK
C1005,NA,Tea,-1,15/01/2024 10:00,12000.0,FR
1006,NA,Tea,0,16/01/2024 10:00,13000.0,FR
1007,NA,Tea,3,16/01/2024 10:00,13000.0,FR
C1008,7,Pan,1,17/01/2024 10:00,17850.0,UK
"""


def test_a_till_export_needs_no_flags(saved):
    data = read_purchases(saved(TILL))
    assert baskets(data) == {12000: {}, 13000: {"NA": 1}, 17850: {"007": 1}}
    assert data.columns["Country"].to_list() == ["FR", "FR", "UK"]
    assert data.source.notes == (
        "Dropped 1 line with no customer.",
        "Dropped 1 line with a quantity of 0.",
        "Set 2 returns against earlier purchases, which cancelled 1 line in full.",
        "Dropped 1 return with no earlier purchase to cancel.",
    )
    units = read_purchases(saved(TILL), **data.source.options | {"count": "units"})
    assert baskets(units) == {12000: {}, 13000: {"NA": 3}, 17850: {"007": 1}}


def test_returns_take_back_the_latest_earlier_units():
    def left(quantities, **columns):
        frame = pl.DataFrame({"qty": quantities, **columns}).with_columns(person=1, item=1)
        return read_purchases(frame, count="units").to_frame().drop("person", "item").rows()

    assert left([-1, 2]) == [(1,)]
    assert left([-1, 2, 3, -4, 5], week=[1, 2, 3, 4, 5]) == [(1, 2), (5, 5)]
    assert left([0.1, 0.2, -0.3, 1], week=[1, 2, 3, 4]) == [(1, 4)]


@pytest.mark.parametrize("value", ["NaN", "inf", "two", "", "1e300"])
def test_a_bad_quantity_is_an_error_with_file_row_and_column(saved, value):
    with pytest.raises(InputError, match=r"data\.csv, row 3, column 'qty'"):
        read_purchases(saved(f"customer,sku,qty\n1,a,1\n1,b,{value}\n"))


@pytest.mark.parametrize(
    ("cells", "total"),
    [
        (["1,5", "1.000,5"], 1002),
        (["1.5", "1,000"], 1001.5),
        (["1 000", "3"], 1003),
        (["5", "(2)", "1-"], 2),
    ],
)
def test_numbers_in_local_spellings(saved, cells, total):
    path = saved("customer;sku;qty\n" + "".join(f"1;a;{cell}\n" for cell in cells))
    assert baskets(read_purchases(path, count="units")) == {1: {"a": total}}


def test_a_mark_that_could_be_either_is_a_question(saved):
    path = saved("customer;sku;qty\n1;a;1.234\n")
    with pytest.raises(AmbiguousError, match="decimal="):
        read_purchases(path, count="units")
    assert baskets(read_purchases(path, count="units", decimal=",")) == {1: {"a": 1234}}


@pytest.mark.parametrize(
    "cell",
    [
        "2024-03-15 14:05:00",
        "2024-03-15T15:05:00+01:00",
        "2024-03-15T14:05:00.000Z",
        "2024/03/15 02:05:00 PM GMT",
        "15.03.2024 14:05",
        "3/15/24 2:05 pm",
        "15-Mar-24 14:05",
        "Friday, March 15th, 2024 at 2:05 p.m.",
        "15. März 2024 14:05",
        "15 de marzo de 2024 14:05",
        "1710511500",
    ],
)
def test_dates_in_local_spellings(saved, cell):
    data = read_purchases(saved(f'customer,sku,date\n1,a,"{cell}"\n'))
    assert sound(data).time.tolist() == [datetime(2024, 3, 15, 14, 5)]


def test_day_or_month_first_is_a_question_and_a_mix_is_an_error(saved):
    text = "customer,sku,date\n1,a,01/01/2024\n1,b,01/02/2024\n"
    with pytest.raises(AmbiguousError, match=r"(?s)row 3.*day-first.*month-first"):
        read_purchases(saved(text))
    assert read_purchases(saved(text), dates="month-first").time[1] == np.datetime64("2024-01-02")
    assert read_purchases(saved(text), time="").time is None
    with pytest.raises(InputError, match=r"row 5, column 'date': '01/13/2024' is not a date"):
        read_purchases(saved(text + "1,c,13/01/2024\n1,d,01/13/2024\n"))


@pytest.mark.parametrize("first", ["customer", "", "who"])
def test_a_table_of_counts(saved, first):
    data = read_purchases(saved(f"{first},x,y,Total\nb,2,,2\na,0,0,0\nc,1,5,6\nTotal,3,5,8\n"))
    assert baskets(data) == {"a": {}, "b": {"x": 2}, "c": {"x": 1, "y": 5}}


def test_a_log_with_unusual_headings_is_not_taken_for_counts(saved):
    path = saved("customer,thing,paid\n1,101,5\n1,102,3\n2,101,5\n")
    with pytest.raises(InputError, match="item="):
        read_purchases(path)
    with pytest.raises(InputError, match="Did you mean 'thing'"):
        read_purchases(path, item="things")
    assert baskets(read_purchases(path, item="THING")) == {1: {101: 1, 102: 1}, 2: {101: 1}}


def test_a_guessed_column_of_weekdays_is_no_time(saved):
    assert read_purchases(saved("customer,sku,day\n1,a,Monday\n")).time is None


def test_matrices():
    counts = np.array([[0, 2, 0], [0, 0, 0], [1, 3, 0]])
    for matrix in (counts, sparse.coo_matrix(counts), sparse.csc_array(counts)):
        data = read_purchases(matrix)
        assert (baskets(data), len(data.items)) == ({0: {1: 2}, 1: {}, 2: {0: 1, 1: 3}}, 3)
    with pytest.raises(InputError, match="row 0, column 1"):
        read_purchases(sparse.csr_array(-counts))


def test_ids_keep_their_type_and_a_product_weight_is_no_person_weight(tmp_path):
    frame = pd.DataFrame({"customer": [1.0, np.nan, 2.0], "sku": ["7", "7", "8"], "weight": 0.5})
    data = read_purchases(frame)
    assert baskets(data) == {1: {"7": 1}, 2: {"8": 1}}
    assert data.weight.tolist() == [1, 1]
    data.to_frame().write_parquet(tmp_path / "log [1].parquet")
    assert baskets(read_purchases(tmp_path / "log [1].parquet")) == baskets(data)


def test_ids_that_a_spreadsheet_rounded_are_refused(saved):
    with pytest.raises(InputError, match=r"row 2, column 'sku'.*rounded"):
        read_purchases(saved("customer,sku\n1,5.01234E+12\n"))


def test_an_item_table_gives_names_and_categories(saved):
    items = saved("SKU,Product Name,Category\n2,Milk,Dairy\n1,Tea,Dry\n9,Salt,Dry\n", "items.csv")
    data = read_purchases(saved("customer,sku\n1,2\n1,1\n1,3\n"), items=items)
    assert data.catalogue.rows() == [("Tea", "Dry"), ("Milk", "Dairy"), ("3", None)]
    assert "no name for 1 item" in said(data)


def test_a_long_log_of_distinct_times_matches_a_plain_sort(tmp_path):
    random, lines = np.random.default_rng(0), 250_000
    frame = pl.DataFrame(
        {
            "person": pl.Series(random.integers(0, 10**9, lines)).cast(pl.String) + "p",
            "item": pl.Series(random.integers(0, 3_000, lines)).cast(pl.String) + "i",
            "time": np.datetime64("2024", "us") + random.integers(0, 10**7, lines) * 10**6,
        }
    )
    frame.write_csv(tmp_path / "log.csv", datetime_format="%F %T")
    read = read_purchases(tmp_path / "log.csv").to_frame()
    assert read.drop("count").equals(frame.sort(frame.columns))


def test_returns_under_an_unknown_heading_are_pointed_out(saved):
    path = saved("customer,sku,moved\n1,a,1\n1,a,-1\n")
    assert "'moved' has negative numbers" in said(read_purchases(path))


@pytest.mark.parametrize("layout", ["%Y-%m-%d %H:%M:%S", "%d/%m/%Y %H:%M:%S", "%m/%d/%Y %H:%M:%S"])
def test_a_long_log_reads_on_every_core_as_a_plain_sort_would_give_it(layout):
    random, lines = np.random.default_rng(0), 300_000
    seconds = np.datetime64("2024-01-01", "s") + random.permutation(lines) * 60
    bought = pl.DataFrame(
        {
            "person": random.integers(0, 5_000, lines),
            "item": random.integers(0, 900, lines).astype(str),
            "count": 2.0,
            "time": seconds.astype("M8[us]"),
        }
    )
    back = bought.head(3_000).with_columns(count=pl.Series([-2.0, -1.0] * 1_500))
    data = read_purchases(
        pl.concat([back, bought]).with_columns(pl.col("time").dt.strftime(layout))
    )
    left = (
        pl.concat([back, bought])
        .group_by("person", "item", "time")
        .sum()
        .filter(pl.col("count") > 0)
    )
    assert data.to_frame().equals(left.select(bought.columns).sort("person", "item", "time"))


def test_padded_ids_stay_text_beside_dates_that_are_padded_too(saved):
    lines = "customer,sku,date\n" + "7,1,13/02/2024 08:30 +0100\n" * 200
    assert read_purchases(saved(lines)).people.values.to_list() == [7]
    for last in ("07,1,", "+7,1,"):
        assert read_purchases(saved(lines + last)).people.values.to_list() == [last[:2], "7"]
    assert read_purchases(saved("sku,customer\n" + "1,7\n" * 200 + "1,07")).people.values[0] == "07"


def test_a_folder_merges_spellings_as_one_file_would(saved, tmp_path):
    saved("customer,sku\n1,TEA\n1,TEA\n1,Tea\n", "a.csv")
    saved(
        "customer,sku\n2,Tea\n2,Tea\n2,tea\n2,tea\n2,tea\n2,Tea\n2,tea\n2,Tea\n2,tea\n2,Tea\n",
        "b.csv",
    )
    saved("customer,sku\n3,tea\n3,TEA\n3,TEA\n3,Tea\n", "c.csv")
    data = read_purchases(tmp_path)
    assert (data.items.values.to_list(), len(data.source.notes)) == (["Tea"], 1)


def test_uuids_and_other_objects_are_ids_as_they_print(tmp_path):
    ids = [UUID(int=7), None, UUID(int=2**100)]
    expected = {str(ids[0]): {"a": 1}, str(ids[2]): {"c": 1}}
    columns = {"customer": ids, "sku": [*"abc"]}
    stored = pl.DataFrame(columns | {"customer": [value and value.bytes for value in ids]})
    stored.write_parquet(tmp_path / "log.parquet")
    for source in (pd.DataFrame(columns), pl.DataFrame(columns), tmp_path / "log.parquet"):
        assert baskets(read_purchases(source)) == expected
    mixed = pd.DataFrame({"customer": [1, "x", None], "sku": pd.period_range("2024", periods=3)})
    assert baskets(read_purchases(mixed)) == {"1": {"2024-01-01": 1}, "x": {"2024-01-02": 1}}


def test_bytes_that_spell_text_are_that_text():
    log = pl.DataFrame({"customer": [b"\xff\x01"], "sku": ["thé".encode()]})
    assert baskets(read_purchases(log)) == {"ff01": {"thé": 1}}


def test_an_empty_id_in_a_formula_is_no_customer(saved):
    data = read_purchases(saved('customer,sku\n="17",a\n="",b\n="17 ",c\n'))
    assert baskets(data) == {17: {"a": 1, "c": 1}}
