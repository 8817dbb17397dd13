"""Kinds of misreading, each in several of the forms that exports give it. All data is simulated."""

import json
import random

import numpy as np
import pandas as pd
import polars as pl
import pytest
from readers.reading import baskets, orders, picks, said, sound

import tastemix as tm
from tastemix.errors import AmbiguousError, InputError
from tastemix.readers import read_again
from tastemix.readers.tables import folders

FOODS = ["bread", "eggs", "jam", "milk", "rice", "soap", "tea", "wine"]


@pytest.fixture
def saved(tmp_path):
    def save(*lines, encoding="utf-8"):
        (path := tmp_path / "data.csv").write_text("\n".join(lines) + "\n", encoding)
        return path

    return save


def asked(read, source, **options):
    with pytest.raises(AmbiguousError) as caught:
        read(source, **options)
    return caught.value.option, caught.value.answers


@pytest.mark.parametrize(
    ("heading", "sold", "unsold"),
    [
        ("state", "complete", "canceled"),
        ("Delivery Status", "Late delivery", "Shipping canceled"),
        ("Bestellstatus", "Versendet", "Storniert"),
        ("is_refunded", "False", "True"),
        ("cancel_date", "", "2024-01-02"),
        ("interaction", "purchase", "view"),
        ("event_name", "Order Completed", "Product Added"),
    ],
)
def test_what_was_not_sold_is_left_out_under_any_heading(saved, heading, sold, unsold):
    path = saved(f"customer,sku,{heading}", f"1,a,{sold}", f"1,b,{unsold}", f"2,c,{sold}")
    data = tm.read_purchases(path)
    assert baskets(data) == {1: {"a": 1}, 2: {"c": 1}}
    assert baskets(tm.read_purchases(path, **data.source.reading)) == baskets(data)


def test_every_status_of_the_sale_counts_and_no_other(saved):
    header = "customer,sku,Payment Status,Order Status,Membership Status,Refunded"
    path = saved(header, "1,a,paid,done,expired,2.5", "1,b,failed,done,,0", "2,c,paid,cancelled,,0")
    data = tm.read_purchases(path)
    assert baskets(data) == {1: {"a": 1}}
    assert baskets(tm.read_purchases(path, **data.source.reading)) == {1: {"a": 1}}
    assert len(tm.read_purchases(path, status="").item) == 3


def test_a_model_of_views_still_counts_views(saved):
    path = saved("user,item,event", "1,a,view", "2,b,add_to_cart")
    data = tm.read_purchases(path)
    assert baskets(read_again("purchases", path, data.source.options)) == baskets(data)
    assert len(data.item) == 2


@pytest.mark.parametrize(
    ("heading", "good", "bad"),
    [("overall", 5, 1), ("Rating (1-5)", 5, 2), ("liked", "yes", "no"), ("feedback", "up", "down")],
)
def test_a_dislike_in_any_form_is_a_question(saved, heading, good, bad):
    path = saved(f"user,item,price,{heading}", f"1,a,3,{good}", f"1,b,3,{bad}")
    option, (_, liked) = asked(tm.read_purchases, path)
    assert baskets(tm.read_purchases(path, **{option: liked})) == {1: {"a": 1}}


@pytest.mark.parametrize("numbers", [("0", "1", "2"), ("10", "20", "30"), ("1.0", "2.0", "3.0")])
def test_lines_numbered_in_any_way_are_no_products(saved, numbers):
    lines = [f"{at // 3},c{at // 6},{numbers[at % 3]},{FOODS[at % 8]}" for at in range(12)]
    data = tm.read_purchases(saved("Order,Customer,Item,Product", *lines))
    assert (data.items.values.to_list(), data.catalogue) == (FOODS, None)
    path = saved("Order,Customer,Item,Goods", *lines)
    assert asked(tm.read_purchases, path) == ("item", ("Goods", "Item"))


def test_woocommerce_calls_the_product_name_and_nets_its_refunds(saved):
    data = tm.read_purchases(
        saved(
            "Order Number,Email (Billing),Item #,SKU,Name,Quantity,Quantity (- Refund),Item Cost",
            *("1,a@x,1,T1,Tea,2,2,3", "1,a@x,2,,Jam,1,1,4", "2,b@x,1,T1,Tea,1,0,3"),
        )
    )
    assert baskets(data) == {"a@x": {"Jam": 1, "T1": 1}, "b@x": {}}
    assert (data.catalogue["name"].to_list(), data.amount.sum()) == (["Jam", "Tea"], 10)


def test_a_till_that_knows_no_customer_has_its_sales_for_people(saved):
    header = "Category,Item,Transaction ID,Payment ID,Customer ID"
    data = tm.read_purchases(saved(header, "None,Bun,t1,p1,", "Hot,Tea,t1,p1,", "None,Bun,t2,p2,"))
    assert baskets(data) == {"t1": {"Bun": 1, "Tea": 1}, "t2": {"Bun": 1}}
    assert data.catalogue["category"].to_list() == [None, "Hot"]


@pytest.mark.parametrize(
    "lines",
    [
        ["order,customer,item", "1,,a", "1,,b", "1,Aro,c", "2,Bex,a", "2,,b"],
        ["order,customer,item", "1,Aro,a", "1,Aro,b", "1,,c", "2,Bex,a", "2,,b"],
        ["customer,item", "Aro,a", ",b", ",c", "Bex,a", ",b"],
    ],
)
def test_a_customer_who_is_named_once_has_the_whole_order(saved, lines):
    both = {"a": 1, "b": 1}
    assert baskets(tm.read_purchases(saved(*lines))) == {"Aro": both | {"c": 1}, "Bex": both}


@pytest.mark.parametrize("report", [False, True])
def test_an_order_cut_between_two_pieces_stays_whole(saved, tmp_path, monkeypatch, report):
    lines = ["order,customer,date,status,item"]
    for order in range(12):
        lines += [f"{order},c{order % 5},2024-01-{order + 1:02},{['paid', 'void'][order % 2]},tea"]
        lines += [f"{'' if report else order},,,,{food}" for food in FOODS[: order % 7 + 2]]
    whole = tm.read_purchases(path := saved(*lines))
    monkeypatch.setattr(folders, "BYTES", 230)
    monkeypatch.setattr(folders, "ROWS", 10)
    cut = tm.read_purchases(path, store=tmp_path)
    assert cut.to_frame().drop("order").equals(whole.to_frame().drop("order"))


@pytest.mark.parametrize(
    "written", [" / ".join, " ".join, "; ".join, lambda b: "{" + " x2,".join(b) + "}"]
)
def test_a_basket_in_a_cell_has_many_spellings(saved, written):
    lists = [random.Random(seed).sample(FOODS, seed % 3 + 1) for seed in range(30)]
    lines = [f'{at},"{written(basket)}",1' for at, basket in enumerate(lists)]
    data = tm.read_purchases(saved("customer,product,quantity", *lines))
    assert baskets(data) == {at: dict.fromkeys(basket, 1) for at, basket in enumerate(lists)}


def test_names_of_several_words_are_no_baskets():
    names = [f"{kind} {food}" for kind in ("green", "tea", "fine") for food in FOODS]
    assert len(tm.read_purchases({"customer": range(24), "product": names}).items) == 24


def test_a_pivot_s_counters_and_margins_are_no_items(saved):
    counts = np.random.default_rng(0).integers(0, 2, (20, 3))
    lines = [f"{at},c{at},2023,{a},{b},{c},{a + b + c}" for at, (a, b, c) in enumerate(counts)]
    data = tm.read_purchases(saved(",customer,season,tea,jam,milk,All", *lines))
    assert (len(data.items), data.count.sum()) == (3, counts.sum())
    frame = pl.DataFrame(counts, ["tea", "jam", "milk"]).with_columns(home=pl.int_range(20))
    assert asked(tm.read_purchases, frame) == ("person", ("home", ""))
    truths = [",".join(str(bool(n)) for n in row) for row in counts]
    assert tm.read_purchases(saved("tea,jam,milk", *truths)).count.sum() == counts.sum()


@pytest.mark.parametrize("form", [np.array, pd.DataFrame, list])
def test_nameless_records_are_a_question(form):
    records = [(100 + 7 * at % 20, 1 + at % 16) for at in range(40)]
    option, answers = asked(tm.read_purchases, form(records))
    assert (option, len(answers)) == ("layout", 2)
    assert all(len(tm.read_purchases(form(records), layout=a).item) for a in answers)
    assert len(tm.read_purchases(form(records), layout="log").people) == 20


@pytest.mark.parametrize("names", [["Café", "Crème", "Thé"], ["Caffè", "Ragù", "Tè"]])
def test_a_few_western_words_stay_western(saved, names):
    path = saved("customer,item", *(f"1,{name}" for name in names), encoding="cp1252")
    assert tm.read_purchases(path).items.values.to_list() == names


def test_an_id_with_a_point_matches_the_same_without():
    log = {"customer": [1, 1, 2, 2], "item": [7, 8, 7, 9]}
    text = log | {"item": ["7.0", "8.0", "7.0", "9.0"]}
    for fitted, later in ((log, text), (text, log)):
        fit = tm.fit(tm.read_purchases(fitted), 1, progress=False)
        assert fit.assign(pl.DataFrame(later))["evidence"].to_list() == [2, 2]
    with pytest.raises(InputError, match="not a date"):
        fit.recommend([{"item": 7, "time": 10**30}])


def test_a_few_counts_are_no_rankings(saved):
    with pytest.raises(InputError, match="No ranking"):
        tm.read_rankings(saved(",tea,jam,milk", "11,1,0,1", "25,0,1,1", "37,2,1,0"))


def test_a_tally_s_counts_are_used_or_asked_about(saved):
    tally = tm.read_rankings(saved("ballot,occurrences", "a>b>c,30", "b>a>c,2"))
    assert tally.weight.tolist() == [30, 2]
    path = saved("id,rank1,rank2,votes", "1,a,b,30", "2,b,a,2")
    assert asked(tm.read_rankings, path) == ("weight", ("votes", ""))
    pairs = tm.read_choices(saved("judge,winner,loser,wins", "1,a,b,3", "1,b,a,1"))
    assert [pick for _, pick in picks(pairs)] == ["a", "a", "a", "b"]


def test_a_first_column_with_no_header_is_no_place(saved):
    rows = ["a,b,c", "b,a,c", "c,a,b", "a,c,b"]
    data = tm.read_rankings(saved(*(f"v{at},{r}" for at, r in enumerate(rows))), header=False)
    assert orders(data) == [row.split(",") for row in rows]
    path = saved(*(f"{n},{row}" for n, row in zip((30, 4, 17, 9), rows, strict=True)))
    assert asked(tm.read_rankings, path) == ("header", (False,))
    assert asked(tm.read_rankings, path, header=False) == ("weight", ("column 1", ""))
    assert tm.read_rankings(path, header=False, weight="column 1").weight.sum() == 60


@pytest.mark.parametrize(
    ("heading", "mark"), [("Response Type", "Survey Preview"), ("DistributionChannel", "preview")]
)
def test_previews_go_by_their_words(saved, heading, mark):
    data = tm.read_rankings(saved(f"id,{heading},a,b", "1,web,1,2", f"2,{mark},2,1", "3,web,2,1"))
    assert data.people.values.to_list() == [1, 3]


def test_what_describes_no_product_is_no_attribute(saved):
    header = "id,task,alt,profileID,price,age,chosen"
    data = tm.read_choices(saved(header, "1,1,1,9,2.5,30,1", "1,1,2,4,3.5,,0"))
    assert (data.attributes.columns, data.columns["age"].to_list()) == (["price"], [30])
    assert "'age' is no attribute" in said(data)


def design(versions):
    keys = [(v, t, c) for v in range(1, versions + 1) for t in (1, 2) for c in (1, 2, 3)]
    frame = pl.DataFrame(keys, ["Version", "Task", "Concept"], orient="row")
    return frame.with_columns(price=np.random.default_rng(0).integers(2, 9, len(keys)) + 0.5)


def test_a_row_for_each_task_or_concept_joins_its_design():
    wide = {"id": [7, 8], "version": [2, 1], "choice1": [3, 1], "choice2": [2, 2]}
    expected = tm.read_choices(wide, design=design(2)).to_frame()
    tasks = pl.DataFrame(
        {"id": [7, 7, 8, 8], "version": [2, 2, 1, 1], "task": [1, 2] * 2, "choice": [3, 2, 1, 2]}
    )
    concepts = tasks.join(pl.DataFrame({"concept": [3, 1, 2]}), how="cross")
    for answers in (tasks, concepts.with_columns(pl.col("choice") == pl.col("concept"))):
        data = sound(tm.read_choices(answers, design=design(2)))
        assert data.to_frame().equals(expected)
        assert tm.read_choices(answers, **data.source.reading).to_frame().equals(expected)
        assert read_again("choices", answers, data.source.options).to_frame().equals(expected)
    with pytest.raises(InputError, match=r"row 1 .*no such task"):
        tm.read_choices(tasks.with_columns(task=pl.Series([1, 5, 1, 2])), design=design(2))


def test_a_row_for_each_maxdiff_task_joins_its_design():
    sets = {"Set": [1, 2], "Item1": ["a", "b"], "Item2": ["b", "c"], "Item3": ["c", "d"]}
    answers = {"id": [1, 1], "set": [2, 1], "best": [1, 3], "worst": [3, 1]}
    data = tm.read_choices(answers, design=sets)
    assert picks(data) == [({"a", "b", "c"}, "c", "a"), ({"b", "c", "d"}, "b", "d")]


def test_a_large_design_is_remembered_in_little_room():
    answers = {"id": [7, 8], "version": [200, 1], "choice1": [3, 1], "choice2": [2, 2]}
    data = tm.read_choices(answers, design=design(300))
    options = json.dumps(data.source.options)
    assert len(options) < 2 * 1_800
    assert read_again("choices", answers, json.loads(options)).to_frame().equals(data.to_frame())
    with pytest.raises(InputError, match="design"):
        read_again("choices", answers, {"design": {"gzip": "AAAA"}})


def test_choicemodelr_needs_no_headings(saved):
    rows = [[1, 1, 1, 2.5, 2], [1, 1, 2, 1.5, 0], [1, 2, 1, 3.5, 1], [1, 2, 2, 4.5, 0]]
    path = saved(*(",".join(map(str, row)) for row in rows))
    assert asked(tm.read_choices, path) == ("header", (False,))
    for data in (tm.read_choices(np.array(rows)), tm.read_choices(path, header=False)):
        assert picks(data) == [({1, 2}, 2), ({1, 2}, 1)]
    assert picks(tm.read_choices(path, **data.source.reading)) == picks(data)


def test_what_describes_a_product_is_no_outcome(saved):
    kinds = ("Sale", "Cartridge", "Preview copy")
    lines = [f"{at // 4},{FOODS[at % 3]},{3 + at % 3 / 2},{kinds[at % 3]}" for at in range(12)]
    assert len(tm.read_purchases(saved("user,item,product_rating,type", *lines)).item) == 12


def test_items_may_run_on_past_their_heading(saved):
    lists = [random.Random(seed).sample(FOODS, seed % 4 + 1) for seed in range(30)]
    path = saved("customer,items", *(f"{at},{','.join(its)}" for at, its in enumerate(lists)))
    assert baskets(tm.read_purchases(path)) == {n: dict.fromkeys(b, 1) for n, b in enumerate(lists)}
