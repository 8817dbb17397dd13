"""Any data written in any shape reads back equal, and any bytes give data or an InputError."""

import csv
import io
from collections import Counter
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from readers.reading import LAYOUTS, baskets, orders, picks, sound

from tastemix.errors import InputError
from tastemix.readers import read_choices, read_purchases, read_rankings

NAMES = [
    "Tea",
    "Cola - Zero",
    "Lemon, Lime",
    "Crème",
    "007",
    "7",
    '12" pan',
    "Größe",
    "x_y",
    "€5 off",
]
ITEMS = st.lists(st.sampled_from(NAMES), min_size=2, max_size=6, unique=True).filter(
    lambda names: set(names) - {"7", "007"}
)
SAVING = st.tuples(
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from([[], [["An invented study"], []]]),
)


@pytest.fixture(scope="module")
def write(tmp_path_factory):
    path = tmp_path_factory.mktemp("properties") / "data.csv"

    def write(rows, saving):
        separator, encoding, ending, title = saving
        text = io.StringIO()
        csv.writer(text, delimiter=separator, lineterminator=ending).writerows(title + rows)
        path.write_bytes(text.getvalue().encode(encoding))
        return path

    return write


def long(rankings):
    rows = [[p, item, r] for p, order in enumerate(rankings) for r, item in enumerate(order, 1)]
    return [["person", "item", "rank"], *reversed(rows)]


def ranks(rankings, heading="{}"):
    items = rankings[0]
    rows = [[p, *(o.index(i) + 1 if i in o else "" for i in items)] for p, o in enumerate(rankings)]
    return [["id", *map(heading.format, items)], *rows]


def grid(rankings):
    return ranks(rankings, "Rank these [{}]")


def places(rankings):
    header = ["id", *(f"Choice {n + 1}" for n in range(len(rankings[0])))]
    return [header, *([p, *order] for p, order in enumerate(rankings))]


def cell(rankings):
    return [["id", "Ranking"], *([p, ";".join(order) + ";"] for p, order in enumerate(rankings))]


@pytest.mark.parametrize("shape", [long, ranks, grid, places, cell])
@given(ITEMS, SAVING, st.data())
def test_rankings_read_back(write, shape, items, saving, data):
    short = st.tuples(st.permutations(items), st.integers(1, 6)).map(lambda x: x[0][: x[1]])
    rankings = [items, *data.draw(st.lists(short, max_size=12))]
    assert orders(read_rankings(write(shape(rankings), saving), unranked="worse")) == rankings


@given(ITEMS, SAVING, st.data())
def test_purchases_read_back_net_of_returns(write, items, saving, data):
    line = st.tuples(st.integers(1, 4), st.sampled_from(items), st.integers(-2, 5))
    lines = [(9, item, 1) for item in items] + data.draw(st.lists(line, max_size=30))
    net = {person: Counter() for person, _, _ in lines}
    for person, item, quantity in lines:
        net[person][item] += quantity
    path = write([["Customer ID", "SKU", "Qty"], *lines], saving)
    assert baskets(read_purchases(path, count="units")) == {p: +units for p, units in net.items()}


@given(st.lists(ITEMS, min_size=1, max_size=8), SAVING)
def test_best_worst_reads_back(write, tasks, saving):
    rows = [[1, t, i, int(i == s[0]), int(i == s[1])] for t, s in enumerate(tasks) for i in s]
    path = write([["person", "task", "item", "best", "worst"], *rows], saving)
    assert picks(read_choices(path)) == [(set(shown), *shown[:2]) for shown in tasks]


SEEDS = [path.read_bytes()[:3000] for path in sorted(LAYOUTS.glob("*/*.[ct]sv"))] + [
    b"customer,sku,qty,date\n1,a,2,13/01/2024\n1,a,-1,14/01/2024\n2,b,1,15/01/2024\n",
    b"Title,5\n,M,M,M,M\n,a(1),b(1),a(2),b(2)\nCvrNumber,D,R,D,R\n1,1,0,0,1\n2,0,1,0,0\n",
    b"id,Q1_1,Q1_2,Q1_3,Q1_DO_1,Q1_DO_2,Q1_DO_3\n1,2,1,,1,2,3\n2,,2,1,,1,2\n",
    b"customer,x,y\n1,2,0\n2,0,1\n",
    b"id,a_av,b_av,a_cost,b_cost,choice\n1,1,0,2,3,1\n1,1,1,2,3,2\n",
    b"person,task,alt,chosen,price,weight\n1,1,1,0,2.5,2\n1,1,2,1,3,2\n",
    b"judge,item1,item2,winner,loser\n1,a,b,a,b\n2,b,c,c,b\n",
    b"# NUMBER ALTERNATIVES: 3\n# NUMBER VOTERS: 3\n2: 1,{2,3}\n1: 2\n",
]
SCRAPS = st.sampled_from([b"", b",", b"\n", b'"', b"0", b"1", b"-1", b"NA", b";", b"{", b"9" * 20])


@st.composite
def damaged(draw):
    content = draw(st.sampled_from(SEEDS))
    for _ in range(draw(st.integers(0, 4))):
        at, cut = draw(st.integers(0, len(content))), draw(st.sampled_from([0, 1, 3, 20, 3000]))
        content = content[:at] + draw(SCRAPS | st.binary(max_size=3)) + content[at + cut :]
    return content


@settings(max_examples=150)
@given(damaged() | st.binary())
def test_any_bytes_give_sound_data_or_an_input_error(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(content)
    for read in (lambda p: read_rankings(p, unranked="worse"), read_choices, read_purchases):
        with suppress(InputError):
            sound(read(path))
