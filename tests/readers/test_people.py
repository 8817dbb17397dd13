"""Who counts as a person, and for how much."""

from itertools import permutations

import polars as pl
import pytest
from readers.reading import baskets, orders, said, sound

import tastemix as tm
from tastemix.errors import AmbiguousError
from tastemix.readers import read_again, read_choices, read_purchases, read_rankings

RANKS = {"id": [1, 2, 3, 4], "a": [1, 2, 3, 1], "b": [2, 3, 1, 3], "c": [3, 1, 2, 2]}
SCALE = [1, 2, 4, 5]


@pytest.mark.parametrize(
    ("column", "others"),
    [
        ({"weight": [72.0, 85, 64.5, 101]}, {}),
        ({"Weight": [160, None, 135, 210]}, {}),
        ({"Frequency": [1, 2, 2, 4]}, {}),
        ({"Weight": SCALE}, {"x": "y", "Screen": SCALE[::-1], "Battery": SCALE[::-1]}),
    ],
)
def test_a_weight_that_may_be_a_question_has_two_readings(column, others):
    frame, (name,) = pl.DataFrame(RANKS | others | column), column
    with pytest.raises(AmbiguousError, match=f'(?s)weight="{name}".*weight=""') as raised:
        read_rankings(frame)
    assert raised.value.answers == (name, "")
    for data in (read_rankings(frame, weight=""), read_again("rankings", frame, {})):
        assert (data.weight.tolist(), len(data.items)) == ([1] * 4, 3)
        assert name in data.columns
    frame = frame.drop_nulls()
    assert read_rankings(frame, weight=name).weight.tolist() == frame[name].to_list()


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("weight", [0.4, 1.3, 0.9, 1.4]),
        ("weight", [1, 3, 2, 5]),
        ("weight", [1520, 880, 4100, 310]),
        ("count", [72, 85, 64, 101]),
        ("survey_weight", [72, 85, 64, 101]),
    ],
)
def test_plain_weights_need_no_option(name, values):
    assert read_rankings(pl.DataFrame(RANKS | {name: values})).weight.tolist() == values


@pytest.mark.parametrize("name", ["weight", "Frequency", "voters"])
def test_a_tally_of_distinct_answers_needs_no_option(name):
    tally = pl.DataFrame(RANKS | {name: [72, 85, 64, 101]}).drop("id")
    assert read_rankings(tally).weight.tolist() == [72, 85, 64, 101]


def test_an_item_called_weight_stays_an_item_beside_a_tie(saved):
    data = read_rankings(saved("id,Price,Weight,Size\n1,2,1,3\n2,1,3,2\n3,3,2,1\n4,1,1,3\n"))
    assert (orders(data)[3], data.weight.tolist()) == ([{"Price", "Weight"}, "Size"], [1] * 4)


@pytest.mark.parametrize(
    ("read", "header", "rows"),
    [
        (read_purchases, "item", ["a", "b"]),
        (read_rankings, "item,rank", ["a,1", "b,2"]),
        (read_rankings, "task,item,rank", ["1,a,1", "1,b,2"]),
        (read_rankings, "a,b", ["1,2"]),
        (read_choices, "item,chosen", ["a,1", "b,0"]),
        (read_choices, "task,item,chosen", ["1,a,1", "1,b,0"]),
        (read_choices, "winner,loser", ["a,b"]),
        (read_choices, "winner,loser", ["a,b", "b,a"]),
    ],
)
def test_a_person_with_no_answer_stays_and_is_assigned(saved, read, header, rows):
    lines = [f"{p},{p}0,{row if p % 2 else ''}" for p in (1, 2, 3, 4) for row in rows]
    data = sound(read(saved("\n".join([f"person,years,{header}", *lines]))))
    assert data.columns["years"].to_list() == [10, 20, 30, 40]
    assert (data.person_bounds[1:] > data.person_bounds[:-1]).tolist() == [True, False] * 2
    assert read is read_purchases or "2 people with no answer" in said(data)
    assert tm.fit(data, 1).assign(data)["person"].to_list() == [1, 2, 3, 4]


def test_a_footnote_is_nobody_and_the_silent_need_no_weight(saved):
    data = read_rankings(saved("person,item,rank,weight\n1,a,1,2\n2,,,\nSource: simulated"))
    assert (data.people.values.to_list(), data.weight.tolist()) == ([1, 2], [2, 0])


def test_a_person_with_no_item_stays_in_a_folder_too(saved, tmp_path):
    saved("customer,sku\n1,a\n2,\n", "a.csv")
    saved("customer,sku\n3,\n", "b.csv")
    assert baskets(read_purchases(tmp_path)) == {1: {"a": 1}, 2: {}, 3: {}}


@pytest.mark.parametrize("weight", ["-99", "screened out"])
def test_codes_in_a_line_with_no_item_spoil_no_column(saved, weight):
    text = f"id,item,rank,age,wt\n1,a,1,30,2\n1,b,2,30,2\n2,,,refused,{weight}\n3,,,50,1\n"
    data = sound(read_rankings(saved(text)))
    assert (data.weight.tolist(), data.columns["age"].to_list()) == ([2, 0, 1], [30, None, 50])


def test_subtotals_and_footers_below_text_ids_are_nobody(saved):
    text = "customer,sku\nC1,a\nC1 Total,\nC2,\n(2 rows affected),\n"
    assert baskets(read_purchases(saved(text))) == {"C1": {"a": 1}, "C2": {}}


def test_a_line_with_no_item_does_not_contradict_another_file(tmp_path):
    for name, lines in (("1.csv", "1,a,1,30\n2,,,\n3,,,"), ("2.csv", "2,a,2,40\n3,,,")):
        (tmp_path / name).write_text(f"customer,sku,survey_weight,age\n{lines}\n")
    data = sound(read_purchases(tmp_path))
    assert (data.weight.tolist(), data.columns["age"].to_list()) == ([1, 2, 0], [30, 40, None])


def test_a_tally_of_choices_has_a_row_for_each_pick(saved):
    data = read_choices(saved("left,right,chosen,freq\na,b,a,10\na,b,b,4\n"))
    assert data.weight.tolist() == [10, 4]


def test_tasks_to_predict_raise_no_question_about_weights(saved):
    path = saved("id,item,weight\n1,a,60\n1,b,60\n2,a,85\n2,b,85\n")
    assert read_choices(path, answered=False).weight.tolist() == [1, 1]


def distinct_rankings(rows, **columns):
    ranked = list(permutations("ABCDE"))[:rows]
    frame = pl.DataFrame(ranked, [f"rank{place}" for place in range(1, 6)], orient="row")
    return frame.with_columns(pl.Series(name, values) for name, values in columns.items())


@pytest.mark.parametrize(
    ("counts", "others"),
    [
        ([42, 26, 15, 17], {}),
        ([4, 3, 2], {"line": [1, 2, 3], "note": list("xyx")}),
        ([1, 1, 2, 1, 9] * 10, {}),
    ],
)
def test_counts_under_an_unknown_heading_are_asked_about(counts, others, tmp_path):
    distinct_rankings(len(counts), Wähler=counts, **others).write_csv(path := tmp_path / "t.csv")
    with pytest.raises(AmbiguousError, match="Wähler") as asked:
        read_rankings(path)
    assert (asked.value.option, list(asked.value.answers)) == ("weight", ["Wähler", ""])
    data = read_rankings(path, weight="Wähler")
    assert (data.weight.tolist(), data.copies) == (counts, True)
    assert read_rankings(path, weight="").weight.sum() == len(counts)


@pytest.mark.parametrize(
    "columns",
    [{"age": [31, 18, 64, 40]}, {"case": [1, 2, 4, 5]}, {"Q7": [1, 2, 3, 4, 5] * 10}],
)
def test_a_surveys_numbers_are_not_taken_for_counts(columns):
    rows = len(*columns.values())
    assert read_rankings(distinct_rankings(rows, **columns)).weight.sum() == rows
