import gc
import gzip
import pickle

import numpy as np
import polars as pl
import pytest

import tastemix as tm
from tastemix.fitted import scoring
from tastemix.likelihoods import pack
from tastemix.readers.framework import ABOUT
from tastemix.readers.tables import folders


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(folders, "ROWS", 500)
    monkeypatch.setattr(folders, "BYTES", 20_000)


@pytest.fixture(scope="module")
def log(examples):
    """With returns, lines without a customer, a column about people, and a cell of two lines."""
    lines = pl.read_csv(examples / "orders.csv", try_parse_dates=True).head(3000)
    row = pl.int_range(pl.len())
    return lines.with_columns(
        quantity=pl.when(row % 11 == 0).then(-1).otherwise("quantity"),
        customer=pl.when(row % 50 > 0).then("customer"),
        region=pl.col("customer").str.slice(-1) + '\n"side"',
        till=row % 7,
    )


def assert_same(streamed, whole):
    assert streamed.to_frame().equals(whole.to_frame())
    assert streamed.items.values.equals(whole.items.values)
    assert streamed.columns.equals(whole.columns)
    assert set(streamed.source.notes) == set(whole.source.notes)


@pytest.mark.parametrize("ending", ["parquet", "csv", "csv.gz"])
@pytest.mark.parametrize("count", ["lines", "units"])
def test_people_spread_over_many_files_read_as_from_one_frame(log, tmp_path, ending, count):
    (tmp_path / "_SUCCESS").touch()
    for number, part in enumerate(log.sample(fraction=1, shuffle=True, seed=0).iter_slices(1100)):
        path = tmp_path / f"part {number}.{ending}"
        if ending == "parquet":
            part.write_parquet(path)
        else:
            path.write_bytes(
                (gzip.compress if "gz" in ending else bytes)(part.write_csv().encode())
            )
    whole = tm.read_purchases(log, count=count)
    for source in (tmp_path, tmp_path / f"part*.{ending}"):
        assert_same(tm.read_purchases(source, count=count), whole)


def test_a_stored_log_fits_and_scores_as_one_in_memory(log, tmp_path, monkeypatch, command):
    log.write_csv(tmp_path / "log.csv")
    stored, whole = (
        tm.read_purchases(tmp_path / "log.csv", store=tmp_path / "s"),
        tm.read_purchases(log),
    )
    assert not stored.item.flags.writeable
    assert len(pickle.dumps(pack(stored).shards)) < 2_000
    fit = tm.fit(stored, 2)
    assert fit.tastes().equals(tm.fit(whole, 2).tastes())
    people, lists = fit.assign(whole), fit.recommend(whole, 2)
    fit.save(tmp_path / "m.tmx")
    monkeypatch.setattr(scoring, "_PART", 700)
    assert len(list(fit.assign_parts(stored))) > 3
    for name, expected, flags in (("assign", people, ""), ("recommend", lists, "-n 2")):
        command(f"{name} {tmp_path}/m.tmx {tmp_path}/log.csv {flags} -o {tmp_path}/out.parquet")
        assert pl.read_parquet(tmp_path / "out.parquet").equals(expected)
    del stored, fit
    gc.collect()
    assert not list((tmp_path / "s").iterdir())


def write(folder, **files):
    for name, text in files.items():
        (folder / f"{name}.csv").write_text(text)
    return folder


def test_files_settle_each_other_s_dates_ids_and_spellings(tmp_path):
    data = tm.read_purchases(
        write(
            tmp_path,
            a="customer,sku,date\n7,Tea,01/02/2026\n7,Tea,03/02/2026\n",
            b="customer,sku,date\n007,tea,25/02/2026\n",
        )
    )
    lines = data.to_frame().select("person", "item", pl.col("time").dt.day())
    assert lines.rows() == [("007", "Tea", 25), ("7", "Tea", 1), ("7", "Tea", 3)]


def test_jobs_settle_each_other_s_orders_dates_and_decimals(tmp_path, monkeypatch):
    """Each file is a job of its own. The second is all one order, which the first began."""
    monkeypatch.setattr(folders, "BYTES", 90)
    head = "order;customer;date;sku;amount\n"
    data = tm.read_purchases(
        write(
            tmp_path,
            a=head + "1;Ada;2026-02-01;tea;2\n2;Bo;2026-02-02;tea;3\n2;;;jam;4\n",
            b=head + "2;;;ham;5\n",
            c=head + "2;;;egg;6\n3;Cy;04/02/2026;egg;1,250\n",
            d=head + "4;Di;25/02/2026;egg;1,5\n",
        )
    )
    lines = data.to_frame().select("person", "item", pl.col("time").dt.day(), "amount")
    of_bo = [("Bo", "egg", 2, 6), ("Bo", "ham", 2, 5), ("Bo", "jam", 2, 4), ("Bo", "tea", 2, 3)]
    assert lines.rows() == [
        ("Ada", "tea", 1, 2),
        *of_bo,
        ("Cy", "egg", 4, 1.25),
        ("Di", "egg", 25, 1.5),
    ]


def test_people_with_no_lines_may_fill_a_run(tmp_path, monkeypatch):
    monkeypatch.setattr(folders, "ROWS", 20)
    rows = [f"{n},{'tea' if n < 30 else ''}\n" for n in range(99)]
    write(
        tmp_path, **{name: "customer,sku\n" + "".join(rows[at::2]) for at, name in enumerate("ab")}
    )
    data = tm.read_purchases(tmp_path)
    assert np.diff(data.line_bounds).tolist() == [1] * 30 + [0] * 69


def test_an_error_names_its_own_file_and_row(tmp_path):
    rows = "".join(f"{n},tea,1\n" for n in range(5000))
    write(tmp_path, a=f"customer,sku,qty\n{rows}", b=f"Sales\ncustomer,sku,qty\n{rows}1,tea,two\n")
    with pytest.raises(tm.InputError) as kept:
        tm.read_purchases(tmp_path, store=tmp_path / "store")
    assert not list((tmp_path / "store").iterdir())
    assert kept.match(r"b\.csv, row 5003, column 'qty'")


def test_a_folder_of_rankings(tmp_path, command):
    write(tmp_path, a="person,item,rank\n1,x,1\n2,y,1\n", b="person,item,rank\n1,y,2\n2,x,2\n")
    assert tm.read_rankings(tmp_path).to_frame()["item"].to_list() == list("xyyx")
    assert "2 rankings" in command(f"check {tmp_path}").out
    assert (
        "would replace" in command(f"fit rankings {tmp_path} -o {tmp_path / 'b.csv'}", code=2).err
    )
    with pytest.raises(tm.InputError, match=r"c\.csv, row 2, column 'rank'"):
        tm.read_rankings(write(tmp_path, c="person,item,rank\n3,x,soon\n"))


def test_partition_folders_give_their_column(tmp_path):
    for week in (1, 2):
        (tmp_path / f"week={week}").mkdir()
        pl.DataFrame({"person": [1], "item": [week]}).write_parquet(
            tmp_path / f"week={week}" / "0.parquet"
        )
    np.testing.assert_array_equal(tm.read_purchases(tmp_path, time="week").time, [1, 2])


def test_files_that_disagree_on_the_order_of_dates_are_refused(tmp_path, monkeypatch):
    """Nothing says which of them the last file follows."""
    monkeypatch.setattr(folders, "BYTES", 40)
    days = {"a": "25/02/2026", "b": "02/25/2026", "c": "03/04/2026"}
    write(tmp_path, **{name: f"customer,sku,date\n1,tea,{day}\n" for name, day in days.items()})
    with pytest.raises(tm.InputError, match=r"b\.csv has month-first dates"):
        tm.read_purchases(tmp_path)


def test_an_order_s_total_counts_once_over_several_files(tmp_path, monkeypatch):
    monkeypatch.setattr(folders, "BYTES", 70)
    head = "customer,order,sku,order_total\n"
    write(tmp_path, a=head + "1,1,tea,9\n1,1,jam,9\n", b=head + "1,1,ham,9\n2,2,ham,4\n")
    assert tm.read_purchases(tmp_path, amount="order_total").amount.tolist() == [3, 3, 3, 4]


def test_a_file_without_prices_or_orders_costs_the_others_nothing(tmp_path):
    write(
        tmp_path,
        a="customer,sku,order,price,date\n1,jam,7,2,2026-01-01\n1,tea,7,3,2026-01-01\n",
        b="customer,sku,date\n2,jam,2026-03-01\n2,tea,\n",
    )
    data = tm.read_purchases(tmp_path)
    assert data.amount.tolist() == [2, 3, 0, 0]
    assert "Gave no money to 2 lines in files that have no prices." in data.source.notes
    assert data.order[0] == data.order[1]
    assert len(set(data.order)) == 3
    assert data.to_frame()["time"].dt.month().to_list() == [1, 1, 3, 1]


@pytest.mark.parametrize(("unclear", "clear"), [("1,250", "1,5"), ("1.250", "1,5")])
def test_pieces_that_take_different_decimal_marks_are_refused(tmp_path, unclear, clear):
    for name, price in (("a", unclear), ("b", clear)):
        write(tmp_path, **{name: "customer,sku,price\n" + f'{name},tea,"{price}"\n' * 400})
    with pytest.raises(tm.AmbiguousError, match="'price' seems to have a decimal comma"):
        tm.read_purchases(tmp_path)
    amounts = tm.read_purchases(tmp_path, decimal=",").amount
    assert set(amounts) == {1.25 if "," in unclear else 1250, 1.5}


def test_columns_about_people_are_judged_over_all_pieces(tmp_path):
    """A sixth move house between the files. A rare coupon describes nobody."""
    row = pl.int_range(900)
    person, late = row % 150, row >= 450
    log = pl.select(
        customer=person,
        sku=row % 7,
        region=person % 5 + (late & (person < 25)),
        coupon=(late & (person < 3)).cast(pl.Int64),
        month=late.cast(pl.Int64),
    )
    for number, part in enumerate(log.iter_slices(450)):
        part.write_parquet(tmp_path / f"{number}.parquet")
    assert_same(data := tm.read_purchases(tmp_path), tm.read_purchases(log))
    assert data.columns.columns == ["region"]
    assert "coupon" in tm.read_purchases(tmp_path, roles={"coupon": ABOUT}).columns


@pytest.mark.parametrize("empty", [0, 1])
def test_a_piece_with_no_times_gets_the_earliest(tmp_path, empty):
    row = pl.int_range(1_500)
    date = pl.when(row // 500 != empty).then(pl.format("2026-01-1{}", row % 9))
    log = pl.select(customer=row % 40, sku=row % 7, date=date, region=row % 4)
    log.write_parquet(tmp_path / "log.parquet")
    assert_same(tm.read_purchases(tmp_path), tm.read_purchases(log))


def test_a_later_piece_of_the_same_file_settles_the_dates(tmp_path):
    days = ("01/01/2026", "03/02/2026", "25/02/2026")
    write(tmp_path, a="customer,sku,date\n" + "".join(f"1,tea,{day}\n" * 2_500 for day in days))
    times = tm.read_purchases(tmp_path / "a.csv").to_frame()["time"]
    assert times.dt.day().unique().sort().to_list() == [1, 3, 25]


def test_lines_that_end_in_a_carriage_return_are_not_cut(log, tmp_path):
    log = log.with_columns(pl.col("region").str.replace("\n", " "))
    log.write_csv(tmp_path / "log.csv", line_terminator="\r")
    assert_same(tm.read_purchases(tmp_path), tm.read_purchases(log))
