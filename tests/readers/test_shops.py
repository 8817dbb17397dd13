"""Shops' exports, simulated with each vendor's own headings."""

from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from readers.reading import baskets, said
from scipy import sparse

import tastemix as tm
from tastemix.errors import AmbiguousError, InputError
from tastemix.readers import read_again, read_purchases
from tastemix.readers.tables import folders

SHOPIFY = """\
Name,Email,Financial Status,Total,Created at,Lineitem quantity,Lineitem name,Lineitem price,\
Lineitem sku,Billing Country,Cancelled at,Id,Lineitem discount
#1001,a@example.com,paid,12.00,2026-03-01 10:00:00 +0100,2,Green tea,4.00,T1,DE,,71,1.00
#1001,a@example.com,,,2026-03-01 10:00:00 +0100,1,Gift wrap,5.00,,,,,0.00
#1002,b@example.com,paid,9.00,2026-03-02 10:00:00 +0100,1,Plum jam,5.00,J1,FR,2026-03-03,72,0.00
#1002,b@example.com,,,2026-03-02 10:00:00 +0100,1,Green tea,4.00,T1,,,,0.00
#1003,b@example.com,refunded,9.00,2026-03-04 10:00:00 +0100,1,Plum jam,5.00,J1,FR,,73,0.00
#1003,b@example.com,,,2026-03-04 10:00:00 +0100,1,Green tea,4.00,T1,,,,0.00
#1004,b@example.com,partially_refunded,4.00,2026-03-05 10:00:00 +0100,1,Green tea,4.00,,FR,,74,0.00
"""
WOOCOMMERCE = """\
Order Number,Order Status,Order Date,Customer ID,Email (Billing),Order Total Amount,SKU,Item #,\
Item Name,Quantity (- Refund),Item Cost
501,Completed,2026-03-01 09:00,0,a@example.com,11,T1,1,Green tea,2,3
501,Completed,2026-03-01 09:00,0,a@example.com,11,J1,2,Plum jam,1,5
502,wc-cancelled,2026-03-02 09:00,0,b@example.com,5,J1,1,Plum jam,1,5
503,Processing,2026-03-03 09:00,0,b@example.com,3,T1,1,Green tea,1,3
"""
SQUARE = """\
Date,Time,Category,Item,Qty,SKU,Gross Sales,Net Sales,Transaction ID,Event Type,Customer ID,Count
03/14/26,08:05:00,Coffee,Latte,2.0,,$9.00,$8.00,tA,Payment,C1,2
03/14/26,08:05:00,Food,"Bagel, plain",1.0,,$3.00,$3.00,tA,Payment,C1,1
03/14/26,09:30:00,Coffee,Latte,-1.0,,-$4.50,-$4.00,tB,Refund,C1,-1
03/15/26,10:00:00,Coffee,Latte,1.0,,$4.50,$4.50,tC,Payment,,1
"""


def lines(data, *columns):
    return data.to_frame().select("person", "item", *columns).rows()


@pytest.mark.parametrize(
    "change",
    [
        str,
        str.upper,
        "Orders\n\n".__add__,
        lambda text: text.replace(",,", ',"",').replace(",,", ", ,"),
    ],
)
def test_shopify(saved, change):
    data = read_purchases(saved(change(SHOPIFY)))
    assert [(p[0].lower(), i.lower(), o, a) for p, i, o, a in lines(data, "order", "amount")] == [
        ("a", "gift wrap", 0, 5),
        ("a", "t1", 0, 7),
        ("b", "t1", 1, 4),
    ]
    assert data.catalogue["name"].str.to_lowercase().to_list() == ["gift wrap", "green tea"]
    assert data.columns[:, -2].to_list() == ["DE", "FR"]
    assert sum(n.counts["lines"] for n in data.source.notes if n.code == "cancelled") == 4


def test_woocommerce_tells_guests_apart_and_takes_no_line_number_for_a_product(saved):
    data = read_purchases(saved(WOOCOMMERCE))
    a, b = "a@example.com", "b@example.com"
    assert lines(data, "amount") == [(a, "J1", 5), (a, "T1", 6), (b, "T1", 3)]
    assert data.catalogue["name"].to_list() == ["Plum jam", "Green tea"]
    totals = read_purchases(saved(WOOCOMMERCE), amount="Order Total Amount", status="")
    assert totals.amount.tolist() == [5.5, 5.5, 5, 3]


def test_square_joins_date_and_time_and_nets_a_refund(saved):
    data, time = read_purchases(saved(SQUARE)), datetime(2026, 3, 14, 8, 5)
    assert lines(data, "time", "amount") == [
        ("C1", "Bagel, plain", time, 3),
        ("C1", "Latte", time, 4),
    ]
    assert data.catalogue["category"].to_list() == ["Food", "Coffee"]


def test_only_purchases_count_among_events(saved):
    text = "user_id,product_id,event_type\n1,a,view\n1,a,cart\n1,a,purchase\n2,b,view\n"
    assert baskets(data := read_purchases(saved(text))) == {1: {"a": 1}}
    assert "Dropped 3 lines" in said(data)
    views = saved("user_id,product_id,event_type\n2,b,view\n")
    assert baskets(read_purchases(views)) == {2: {"b": 1}}
    assert not len(read_again("purchases", views, data.source.options).item)


@pytest.mark.parametrize("order", ["901", ""])
def test_what_stands_on_an_order_s_first_row_holds_for_all(saved, order):
    rows = f"901,17,2026-03-01,tea\n{order},,,jam\n903,,2026-03-02,tea\n{order and 903},,,rye\n"
    data = read_purchases(saved("Order ID,Customer ID,Date,SKU\n" + rows))
    assert baskets(data) == {17: {"jam": 1, "tea": 1}}
    assert data.source.notes == ("Dropped 2 lines with no customer.",)


@pytest.mark.parametrize(
    "text",
    [
        'customer,product\n1,"tea,milk,jam"\n2,"bread,milk"\n3,tea\n4,"jam,bread,tea"\n',
        "customer;Items\n1;1 x tea|2 x milk|jam\n2;bread|milk\n3;tea\n4;jam|bread|tea\n",
        "customer,item1,item2,item3\n1,tea,milk,jam\n2,bread,milk,\n3,tea,,\n4,jam,bread,tea\n",
        "Item 1,Item 2,Item 3\ntea,milk,jam\nbread,milk,\ntea,,\njam,bread,tea\n",
        "tea,milk,jam\nbread,milk\ntea\njam,bread,tea\n",
        "tea;milk;jam\r\nbread;milk;\r\ntea;;\r\njam;bread;tea\r\n",
        "1,tea,milk,jam\n2,bread,milk\n3,tea\n4,jam,bread,tea\n",
    ],
)
def test_a_basket_on_each_line(saved, text):
    data = read_purchases(saved(text))
    bought = ["jam milk tea", "bread milk", "tea", "bread jam tea"]
    assert baskets(data) == {n: dict.fromkeys(b.split(), 1) for n, b in enumerate(bought, 1)}
    assert len(set(data.order)) == 4
    assert baskets(read_purchases(saved(text), **data.source.reading)) == baskets(data)


def test_lists_of_baskets_and_an_array_of_lines():
    assert baskets(read_purchases([["a", "b"], [], {"b"}])) == {
        0: {"a": 1, "b": 1},
        1: {},
        2: {"b": 1},
    }
    triples = np.array([[person, item, 2] for person in (4, 5, 6) for item in range(50, 54)])
    with pytest.raises(AmbiguousError, match='layout="log"'):
        read_purchases(triples)
    assert read_purchases(triples, layout="log").describe() == "12 purchases of 4 items by 3 people"
    assert len(read_purchases(triples, layout="matrix").people) == 12


def test_a_line_s_number_is_no_product_in_any_order_of_rows(saved):
    text = "Order Number,Email,Item #,SKU\n2,b,1,J\n1,a,2,J\n1,a,1,T\n"
    assert baskets(read_purchases(saved(text))) == {"a": {"J": 1, "T": 1}, "b": {"J": 1}}


def test_a_comma_in_a_name_makes_no_basket(saved):
    text = 'customer,product\n1,"Mug, blue"\n2,"Mug, red"\n3,"Pan, blue"\n4,Mug\n'
    assert len(read_purchases(saved(text)).item) == 4


def test_orders_and_lines_as_two_tables(saved, tmp_path):
    orders = saved("id,customer_id,status\n7,c1,paid\n8,c2,canceled\n9,c2,paid\n", "orders.csv")
    items = saved("order_id,sku\n7,tea\n7,jam\n8,tea\n9,rye\n10,rye\n", "order_items.csv")
    for data in (read_purchases(items, orders=orders), read_purchases(tmp_path)):
        assert baskets(data) == {"c1": {"jam": 1, "tea": 1}, "c2": {"rye": 1}}
        assert "Dropped 1 line of no order in orders.csv." in data.source.notes
    with pytest.raises(InputError, match="row 3, column 'id'"):
        read_purchases(items, orders=saved("id,customer_id\n7,c1\n7,c2\n", "orders.csv"))


def test_names_orders_and_amounts_are_the_same_when_streamed(tmp_path, monkeypatch):
    random = np.random.default_rng(0)
    order, sku = random.integers(0, 90, 600), random.integers(0, 9, 600)
    log = pl.DataFrame({"customer": order % 20, "invoice": order, "sku": sku}).with_columns(
        description=pl.when(pl.int_range(600) % 9 > 0)
        .then(pl.format("Tea {}", "sku"))
        .otherwise(pl.lit("lost")),
        qty=random.choice([1, 2, 3, -1], 600),
        price=pl.col("sku") + 0.5,
    )
    for number, part in enumerate(log.iter_slices(100)):
        part.write_csv(tmp_path / f"{number}.csv")
    monkeypatch.setattr(folders, "ROWS", 250)
    streamed, whole = read_purchases(tmp_path), read_purchases(log)
    assert streamed.to_frame().drop("order").equals(whole.to_frame().drop("order"))
    assert len({*zip(streamed.order, whole.order, strict=True)}) == len({*whole.order})
    assert len({*streamed.order}) == len({*whole.order})
    assert streamed.catalogue["name"].to_list() == [f"Tea {n}" for n in range(9)]
    assert streamed.source.notes == whole.source.notes


def test_a_low_rating_is_no_purchase_unless_the_user_says_so(saved):
    path = saved("userId,movieId,rating\n1,7,1\n1,8,4\n2,7,5\n2,9,3\n")
    with pytest.raises(AmbiguousError) as asked:
        read_purchases(path)
    assert (asked.value.option, asked.value.answers) == ("min_rating", (1, 4))
    assert baskets(read_purchases(path, min_rating=4)) == {1: {8: 1}, 2: {7: 1}}


@pytest.mark.parametrize("rows", ["2\t52\t532\n2\t50\t54\n3\t52\t8\n", "u2,a,1\nu2,b,1\nu3,a,9\n"])
def test_a_first_line_of_data_is_no_header(saved, rows):
    with pytest.raises(AmbiguousError, match="header=False"):
        read_purchases(saved(rows))
    data = read_purchases(saved(rows), header=False)
    assert (len(data.item), len(data.people), len(data.items)) == (3, 2, 2)
    assert baskets(read_again("purchases", saved(rows), data.source.options)) == baskets(data)


def test_one_who_moved_has_their_latest_value_but_a_rare_discount_describes_nobody():
    log = pl.DataFrame({"customer": np.arange(120) // 3, "week": [3, 1, 2] * 40, "sku": 1})
    row = pl.int_range(120)
    log = log.with_columns(country=(row // 3 % 2).cast(pl.String), coupon=row == 5)
    log[0, "country"] = "moved"
    about = read_purchases(log).columns
    assert (about.columns, about["country"][:3].to_list()) == (["country"], ["moved", "1", "0"])


def test_a_pivot_s_ids_are_neither_an_item_nor_lost(saved):
    rows = ",tea,jam\n711,1,0\n725,0,1\n737,2,1\n"
    expected = {711: {"tea": 1}, 725: {"jam": 1}, 737: {"jam": 1, "tea": 2}}
    for first in ("InvoiceNo", ""):
        path = saved(first + rows)
        for source in (path, pd.read_csv(path, index_col=0), pd.read_csv(path)):
            assert baskets(read_purchases(source)) == expected
    with pytest.raises(AmbiguousError, match='person="Karte"'):
        read_purchases(saved("Karte" + rows))


def test_a_row_of_the_matrix_is_that_person():
    counts = np.random.default_rng(0).poisson(1, (30, 6))
    fit = tm.fit(read_purchases(counts), 2, progress=False)
    for row in (counts[7], sparse.csr_array(counts)[7]):
        assert fit.assign(row).equals(fit.assign(counts[7:8]))
    with pytest.raises(InputError, match="is not a date"):
        fit.assign([{"item": 1, "time": 10**30}])


def flagged(heading, marks):
    return pl.DataFrame({"customer": [1, 1, 2, 3], "sku": list("abac"), heading: marks})


@pytest.mark.parametrize(
    ("heading", "marks"),
    [
        ("is_test", [False, False, False, True]),
        ("test", ["false", "false", "false", "true"]),
        ("Test order", [None, None, None, "Yes"]),
        ("testMode", [0, 0, 0, 1]),
    ],
)
def test_test_orders_are_no_sales(heading, marks):
    data = read_purchases(log := flagged(heading, marks))
    assert data.items.values.to_list() == ["a", "b"]
    assert "marks as tests" in said(data)
    assert len(read_again("purchases", log, data.source.options).items) == 2
    assert len(read_purchases(log, roles={heading: "unused"}).items) == 3


@pytest.mark.parametrize(
    ("heading", "marks"),
    [("test", [0, 0, 1, 1]), ("test", [None, None, None, "B"]), ("is_test", [True] * 4)],
)
def test_an_experiment_or_a_trial_shop_keeps_its_sales(heading, marks):
    assert len(read_purchases(flagged(heading, marks)).items) == 3


def test_a_column_can_be_named_as_the_mark_of_tests():
    assert len(read_purchases(flagged("test", [0, 0, 1, 1]), roles={"test": "test"}).items) == 2
