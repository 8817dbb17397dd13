"""What holds for every layout: questions can be answered, and a reading can be given by hand."""

import contextlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from readers.reading import LAYOUTS, baskets, sound

import tastemix as tm
from tastemix.readers import registry, request_for
from tastemix.readers.tables.load import side_table

FILES = sorted(path for path in LAYOUTS.glob("*/*") if path.suffix in (".csv", ".tsv", ".xlsx"))
QUESTIONS = [
    ("purchases", "customer;sku;qty;date\n1;a;1.234;01/02/2024\n"),
    ("purchases", "customer,sku,sku\n1,2,3\n"),
    ("purchases", "user,item,stars\n1,a,2\n1,b,5\n"),
    ("purchases", "7,52,3\n7,50,1\n8,52,12\n"),
    ("purchases", "7,52,3,2024-01-02\n7,50,1,2024-01-03\n"),
    ("purchases", "Karte,tea,jam\n711,1,0\n725,0,1\n737,2,1\n"),
    ("purchases", "Karte,invoice,sku\n1,7,a\n1,7,b\n2,8,a\n"),
    ("purchases", "tea,jam\n1,2\n2,1\n"),
    ("rankings", "id,Q1_1,Q1_2,Q1_3,weight\n1,2,3,1,70\n2,3,1,2,85\n3,1,2,,90\n"),
    ("rankings", "id,A [x],A [y],B [x],B [y]\n1,1,2,2,1\n2,2,1,1,2\n"),
    ("choices", "id,item1,item2,item3,chosen\n1,2,3,1,1\n2,3,1,2,2\n"),
    ("choices", "id,bus_cost,car_cost,choice\n1,2,3,1\n2,3,1,2\n"),
]


def readings(source, kind, options):
    """Follow every answer to every question. None may be refused or asked again."""
    found = tm.check(source, kind, **options)
    json.dumps(found.to_json())
    if not isinstance(asked := found.problem, tm.AmbiguousError):
        assert found.data or not options, (options, str(asked))
        return [found] if found.data else []
    assert asked.option not in options
    assert len(set(asked.answers)) == len(asked.answers) > 0
    return [
        end for a in asked.answers for end in readings(source, kind, options | {asked.option: a})
    ]


def assert_given_in_full(source, found):
    assert {*found.reading["roles"]} >= {column.name for column in found.columns}
    again = tm.check(source, found.kind, **json.loads(json.dumps(found.reading)))
    assert again.problem is None
    assert sound(again.data).to_frame().equals(found.data.to_frame())
    assert again.reading["roles"] == found.reading["roles"]


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_every_sample_s_readings_can_be_given_by_hand(path):
    for found in readings(path, None, {}):
        assert_given_in_full(path, found)


@pytest.mark.parametrize(("kind", "text"), QUESTIONS)
def test_every_answer_leads_to_a_reading(saved, kind, text):
    path = saved(text)
    assert isinstance(tm.check(path, kind).problem, tm.AmbiguousError)
    for found in readings(path, kind, {}):
        assert_given_in_full(path, found)


HEADINGS = {
    "rankings": ["id", "weight", "votes", "Q1_1", "Q1_2", "Q1_3", "Q2_1", "Q2_2", "rank1", "rank2"],
    "choices": ["id", "weight", "item1", "item2", "chosen", "a_cost", "b_cost"],
    "purchases": ["customer", "sku", "invoice", "rating", "qty", "tea", "jam", "Karte"],
}


@settings(max_examples=30)
@given(st.sampled_from(list(HEADINGS)), st.data())
def test_every_answer_about_any_small_table_leads_to_a_reading(kind, data):
    names = data.draw(st.lists(st.sampled_from(HEADINGS[kind]), min_size=2, unique=True))
    rows = data.draw(st.lists(st.permutations([1, 2]), min_size=2, max_size=4))
    names.sort(key=HEADINGS[kind].index)
    table = {name: [row[at % 2] for row in rows] for at, name in enumerate(names)}
    for found in readings(table, kind, {}):
        sound(found.data)


@pytest.mark.parametrize("kind", registry.KINDS)
def test_detection_leaves_the_table_as_it_was(kind):
    for path in FILES[::3]:
        table, request = side_table(path), request_for(kind, {})
        frame, notes = table.frame.clone(), [*table.notes]
        for layout in (row for row in registry.layouts(kind) if row.takes == "table"):
            with contextlib.suppress(tm.InputError):
                list(layout.detect(table, request))
        assert table.frame.equals(frame)
        assert (table.notes, request.given) == (notes, {})


def test_a_role_can_be_corrected(saved):
    path = saved("customer,sku,Artikel 2,qty,region\n1,a,x,-1,N\n2,b,y,1,S\n")
    roles = tm.check(path).reading["roles"]
    assert list(roles.values()) == ["person", "item", "about", "quantity", "about"]
    changed = {"Artikel 2": "item", "sku": "unused", "qty": "unused"}
    data = tm.read_purchases(path, **tm.check(path).reading | {"roles": roles | changed})
    assert (baskets(data), data.columns.columns) == ({1: {"x": 1}, 2: {"y": 1}}, ["region"])
    with pytest.raises(tm.InputError, match="'region' cannot be the 'colour'"):
        tm.read_purchases(path, roles={"region": "colour"})
    with pytest.raises(tm.InputError, match="layout= must be"):
        tm.read_purchases(path, layout="pile")


def test_an_attribute_can_be_taken_out_and_put_back(examples):
    found = tm.check(path := examples / "laptops.csv")
    for role, width in (("unused", 3), ("attribute", 4)):
        reading = found.reading
        found = tm.check(path, **reading | {"roles": reading["roles"] | {"brand": role}})
        assert found.data.attributes.width == width
