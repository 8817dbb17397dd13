import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from readers.reading import LAYOUTS, orders, said, sound

from tastemix.errors import AmbiguousError, InputError
from tastemix.readers import read_again, read_rankings

EXPECTED = json.loads((LAYOUTS / "expected.json").read_text("utf-8"))["rankings"]
LONG = "person,item,rank\n"


@pytest.mark.parametrize("path", sorted((LAYOUTS / "rankings").iterdir()), ids=lambda p: p.name)
def test_every_export_reads_with_no_options_and_again_with_its_own(path):
    data = read_rankings(path)
    assert orders(data) == EXPECTED
    assert (data.unranked, data.source.notes, data.source.name) == (None, (), path.name)
    assert read_rankings(path, **data.source.options).to_frame().equals(data.to_frame())


def test_spoiled_ballots_follow_the_policy_and_each_kind_is_counted(caplog):
    ballots = json.loads((LAYOUTS / "spoiled/expected.json").read_text("utf-8"))["ballots"]
    data = read_rankings(LAYOUTS / "spoiled/ballots.csv", unranked="worse")
    assert orders(data) == [ballot["ranking"] for ballot in ballots if ballot["ranking"]]
    assert caplog.messages == list(data.source.notes)
    assert tuple(note.fact for note in data.source.notes) == (
        "Ended 1 ranking at an overvote.",
        "Passed over a write-in in 1 ranking.",
        "Closed up the skipped ranks in 2 rankings.",
        "Kept only the first mention of a repeated item in 1 ranking.",
        "Left out 1 person with no answer.",
    )


def test_lists_keep_ties_labels_and_people_with_nothing():
    data = read_rankings([["a", {"A", " a"}, "NA"], [], [{"a"}]], unranked="unseen")
    assert orders(data) == [["a", {"A", " a"}, "NA"], ["a"]]
    assert data.people.values.to_list() == [0, 1, 2]
    assert data.rank.tolist() == [1, 2, 2, 4, 1]
    assert orders(read_rankings(np.array([[205, 101], [101, 205]]))) == [[205, 101], [101, 205]]


@pytest.mark.parametrize(
    ("lists", "message"),
    [
        ([["a", "b"], ["b", {"a", "b"}]], "Ranking 1 .* 'b' twice"),
        (["a", "b"], "must be a list"),
        ([["a", None]], "NoneType"),
        ([[7, "7"]], "int and str"),
        ([["a", ["b", "c"]]], "a set for a tie"),
        ([], "no rankings"),
    ],
)
def test_bad_lists_are_refused(lists, message):
    with pytest.raises(InputError, match=message):
        read_rankings(lists)


def test_short_rankings_stop_with_both_readings():
    with pytest.raises(AmbiguousError, match="A > B, without 'C'") as raised:
        read_rankings([["A", "B", "C"], ["A", "B"]])
    assert (raised.value.option, raised.value.answers) == ("unranked", ("worse", "unseen"))
    assert 'unranked="unseen"' in str(raised.value)


def test_numbers_under_numbered_headings_stop_with_a_row_under_both_readings(saved):
    path = saved("id,Q1_1,Q1_2,Q1_3\n1,1,2,3\n2,2,3,1\n3,3,1,2\n")
    with pytest.raises(AmbiguousError, match=r"(?s)row 3.*3 > 1 > 2.*cells=.items.*2 > 3 > 1"):
        read_rankings(path)
    assert orders(read_rankings(path, cells="ranks"))[1] == [3, 1, 2]
    assert orders(read_rankings(path, cells="items"))[1] == [2, 3, 1]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Rank_1,Rank_2,Rank_3\n2,3,1\n3,0,0\n1,2,0", [[2, 3, 1], [3], [1, 2]]),
        ("Rank_2,Rank_1,Rank_3\n0,2,1\n1,0,2", [[2, 0, 1], [0, 1, 2]]),
        ("1st,2nd,3rd\nNA,b,None\nNone,NA,b", [["NA", "b", "None"], ["None", "NA", "b"]]),
        ("first,second,third\na,NA,NA\nb,a,NA", [["a"], ["b", "a"]]),
        ("Q1_1,Q1_2\n007,7\n7,007", [["007", "7"], ["7", "007"]]),
        ("V1,V2\n10,20\n20,30\n30,10", [[10, 20], [20, 30], [30, 10]]),
        ("a,b,c\n1,1,3\n2,1,\n-99,NA,1", [[{"a", "b"}, "c"], ["b", "a"], ["c"]]),
        ("a,b,c\n0,1,2\n2,0,1", [["a", "b", "c"], ["b", "c", "a"]]),
        ("a,b,c\n0,0,1\n2,3,1", [["c"], ["c", "a", "b"]]),
        ("a;b;c\n1,5;1,5;3\n3;2;1", [[{"a", "b"}, "c"], ["c", "b", "a"]]),
        ("id,rank_tea,rank_milk\n1,2,1", [["milk", "tea"]]),
        ("id,ice_tea,ice_cream,cola\n1,2,1,3", [["ice_cream", "ice_tea", "cola"]]),
        (
            "id,Price,Weight,Size\n1,2,1,3\n2,1,3,2",
            [["Weight", "Price", "Size"], ["Price", "Size", "Weight"]],
        ),
        ("id,order\n1,a > b = c\n2,c", [["a", {"b", "c"}], ["c"]]),
        ("id,ranking\n1,\"['a', 'b']\"\n2,\"['b', 'a']\"", [["a", "b"], ["b", "a"]]),
        ("ranking\na;b\nb;a", [["a", "b"], ["b", "a"]]),
        ("id,a,b,Comments\n1,2,1,", [["b", "a"]]),
        ("id,choice 1\n1,a", [["a"]]),
        ("id,a,b,c\n1,,1,", [["b"]]),
        ("id,ranking\n1,a;\n2,b", [["a"], ["b"]]),
        (LONG + "1,a,1", [["a"]]),
        (LONG + "1,a,10\n1,b,2\n1,c,\n1,d,2", [[{"b", "d"}, "a"]]),
    ],
)
def test_shapes(saved, text, expected):
    assert orders(read_rankings(saved(text), unranked="worse")) == expected


def survey(people=40):
    """An invented export whose ratings, tick boxes and display order share the ranking's items."""
    random, items = np.random.default_rng(0), ["Tea", "Milk", "Cola", "Water"]
    ranks = random.permuted(np.tile([1, 2, 3, 4], (people, 1)), axis=1)
    columns = {"Respondent ID": np.arange(people), "Gender": random.integers(1, 3, people)}
    for at, item in enumerate(items):
        columns[f"Rate these - {item}"] = random.integers(1, 5, people)
        columns[f"Which have you tried? - {item}"] = random.choice([item, ""], people)
        columns[f"Which do you own? - {item}"] = random.choice(["1", ""], people)
        columns[f"Put these in order - {item}"] = ranks[:, at]
    columns["Bought"] = [";".join(i for i in items if random.random() < 0.7) for _ in ranks]
    columns["Q2_DO"] = ["|".join(random.permutation(items)) for _ in ranks]
    columns["Age"] = random.integers(18, 80, people)
    return pl.DataFrame(columns), [[items[at] for at in np.argsort(row)] for row in ranks]


def test_the_ranking_is_found_among_other_questions_which_stay_available(saved):
    frame, expected = survey()
    data = read_rankings(saved(frame.write_csv()))
    assert orders(data) == expected
    assert data.columns["Age"].equals(frame["Age"])


def test_several_rankings_are_listed_and_one_can_be_named():
    frame, expected = survey()
    second = {
        c.replace("Put these in order", "Rank for work"): 5 - frame[c]
        for c in frame.columns
        if "Put" in c
    }
    frame = frame.with_columns(**second)
    with pytest.raises(AmbiguousError) as raised:
        read_rankings(frame)
    assert raised.value.answers == ("Put these in order", "Rank for work")
    assert orders(read_rankings(frame, question="work")) == [order[::-1] for order in expected]


def test_ratings_alone_are_not_taken_for_a_ranking():
    frame = survey()[0].select(pl.exclude("^Put.*$"))
    with pytest.raises(InputError, match=r"No ranking.*'Rate these'"):
        read_rankings(frame)


def test_demographics_beside_bare_items_are_not_items():
    frame, expected = survey()
    frame = frame.select("Gender", "^Put.*$", "Age", weight=pl.col("Gender") + 1)
    data = read_rankings(frame.rename(lambda name: name.split(" - ")[-1]))
    assert orders(data) == expected
    assert data.columns.columns == ["Gender", "Age"]
    assert data.weight.tolist() == frame["weight"].to_list()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LONG + "1,a,1\n\n1,b,2\n1,a,3", "data.csv, row 5, column 'item': 'a' comes twice"),
        ("Title\n" + LONG + "1,a,1\n1,b,two", "row 4, column 'rank': 'two' is not a rank"),
        (LONG + "1,a,1\n,b,2", "row 3, column 'person'"),
        (LONG + "1,,1", "row 2, column 'item'"),
        ("id,a,b,c\n1,1,2,3\n2,2,1,3\n3,3,2,1\n4,1,oops,2", "row 5, column 'b'"),
        ("id,a,b,weight\n1,1,2,7.5\n2,2,1,-1", "row 3, column 'weight'.*negative"),
        ("person,item,rank,weight\n1,a,1,2\n1,b,2,3", "column 'weight'.*differs"),
        ("id,a,a,b\n1,1,2,3", "two columns for the item 'a'"),
        ("rank1,rank2\n" + "1,2\n" * 60 + "Source: invented", "row 62, column 'rank1'"),
        ("a > b\nb > a", "no header"),
        ("2,1,3\n1,2,3\n3,1,2", "no header"),
        ("a,b,c\nb,a,c\nc,a,b", "no header"),
    ],
)
def test_errors_point_at_the_cell(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_rankings(saved(text), unranked="worse")


def test_spellings_merge_unless_they_meet_in_a_task_and_people_never_do(saved):
    text = LONG + "p,Tea,1\np,a,2\np,A,3\nP,tea ,1\nP,a,2\nq,Tea,1\nq,Ice  Tea,2\nr,Ice Tea,1"
    data = read_rankings(saved(text), unranked="unseen")
    assert data.people.values.to_list() == ["P", "p", "q", "r"]
    assert data.items.values.to_list() == ["A", "Ice  Tea", "Tea", "a"]
    assert "Merged 2 spellings" in said(data)
    assert "Kept apart 1 person id" in said(data)


def test_frames_keep_their_ids_and_round_trip():
    frame = pd.DataFrame(
        {
            "person": ["7", "7", "7", "7"],
            "task": [2, 2, 1, 1],
            "item": pd.Categorical(["b", "a", "a", "b"]),
            "rank": [1.0, 2.0, 1.0, 2.0],
            "weight": 3,
        }
    )
    table = sound(read_rankings(frame)).to_frame()
    assert table.rows()[::3] == [("7", 1, "a", 1, 3.0), ("7", 2, "a", 2, 3.0)]
    assert read_rankings(table.lazy()).to_frame().equals(table)


def test_a_frame_may_hold_lists():
    frame = pl.DataFrame({"person": ["x", "w", "v"], "drinks": [[7, 3], [3], None]})
    assert orders(read_rankings(frame, unranked="worse")) == [[3], [7, 3]]


def test_a_person_may_have_several_rows(saved):
    data = read_rankings(saved("judge,a,b\nx,1,2\nw,1,2\nx,2,1"))
    assert orders(data) == [["a", "b"], ["a", "b"], ["b", "a"]]
    assert data.tasks.to_list() == [1, 1, 2]


def test_with_attributes_the_unranked_are_a_last_tie_or_absent(saved):
    path = saved("person,item,rank,price\n1,a,,3\n1,b,1,2.5\n1,c,,1\n2,a,1,3\n2,d,2,4")
    with pytest.raises(AmbiguousError, match="unranked"):
        read_rankings(path, attributes=["price"])
    worse = read_rankings(path, attributes=["price"], unranked="worse")
    assert orders(worse) == [["b", {"a", "c"}], ["a", "d"]]
    assert worse.attributes["price"].to_list() == [2.5, 3, 1, 3, 4]
    assert orders(read_rankings(path, attributes="price", unranked="unseen"))[0] == ["b"]


def test_public_tables(public):
    cars = read_rankings(public / "rankings/car-configurator.csv", unranked="worse")
    assert (len(cars.people), len(cars.items), orders(cars)[4]) == (435, 6, [6, 2, 5, 3])
    drivers = public / "rankings/nascar-drivers.csv"
    races = read_rankings(public / "rankings/nascar-2002.csv", unranked="unseen", items=drivers)
    assert (len(races.items), orders(races)[0][:3]) == (87, [83, 18, 20])
    assert races.catalogue["name"][1] == "Bill Elliott"
    assert "items" not in races.source.options


def export(header, *rows):
    return "\n".join(",".join(map(str, row)) for row in (header, *rows))


CYCLES = [(1, 2, 3), (2, 3, 1), (3, 1, 2), (1, 3, 2)]


@pytest.mark.parametrize(
    "labels", [("Plan 1", "Plan 2", "Plan 3"), ("First class", "Second class", "Bus")]
)
@pytest.mark.parametrize(
    "cells", [("1", "2", "3"), ("1er choix", "2ème choix", "3e"), ("1º", "2do", "3ª")]
)
def test_items_that_sound_like_places_are_items(saved, labels, cells):
    rows = [[cells[rank - 1] for rank in row] for row in CYCLES]
    data = read_rankings(saved(export([f"Sort these [{label}]" for label in labels], *rows)))
    assert orders(data)[1] == [labels[2], labels[0], labels[1]]


def test_an_item_called_first_class_is_not_a_rank(saved):
    rows = [("First class", "Second class", "Bus"), ("Bus", "First class", "Second class")]
    assert orders(read_rankings(saved(export(["G[1]", "G[2]", "G[3]"], *rows)))) == [
        *map(list, rows)
    ]


def test_a_codebooks_99_is_unranked(saved):
    text = export(["Rank [A]", "Rank [B]", "Rank [C]"], (2, 99, 1), (99, 1, 99), (99, 99, 99))
    data = read_rankings(saved(text), unranked="unseen")
    assert orders(data) == [["C", "A"], ["B"]]
    assert "Rank 99 was read as unranked" in said(data)


def test_questions_with_the_names_of_roles_stay_questions(saved):
    header = ["Customer", "Household", "Frequency", "ID", "Rank [A]", "Rank [B]", "Rank [C]"]
    rows = [("Yes", 2, "Daily", at, *row) for at, row in enumerate(CYCLES)]
    data = read_rankings(saved(export(header, *rows)))
    assert (len(data.people), data.columns.columns) == (4, header[:3])
    shared = read_rankings(saved(export(["Subject", *"ABC"], *(("Art", *row) for row in CYCLES))))
    assert "same 'Subject' are one person's" in said(shared)


def test_a_lone_column_beside_people_and_ranks_is_the_item(saved):
    text = "respondent,drink,rank\n1,Tea,2\n1,Milk,1\n2,Tea,1\n2,Milk,2"
    assert orders(read_rankings(saved(text))) == [["Milk", "Tea"], ["Tea", "Milk"]]


def test_a_top_three_beside_a_full_list_is_a_second_ranking(saved):
    text = "Sort these,Your top 2\nA;B;C;,A;B;\nB;C;A;,B;A;\nC;A;B;,C;A;"
    with pytest.raises(AmbiguousError, match="2 rankings"):
        read_rankings(saved(text))


def test_product_and_place_may_be_items_or_other_answers(saved):
    mix = "id,Product,Price,Place,Promotion\n1,2,1,4,3\n2,1,3,2,4\n"
    data = read_rankings(saved(mix))
    assert orders(data)[0] == ["Price", "Product", "Promotion", "Place"]
    assert orders(read_again("rankings", saved(mix), data.source.options)) == orders(data)
    assert orders(read_rankings(saved("id,Product,Place\n1,1,2\n2,2,1")))[1] == ["Place", "Product"]
    beside = read_rankings(saved("id,Product,Place,Rank [a],Rank [b]\n1,Tea,Leeds,2,1\n"))
    assert (orders(beside), beside.columns.columns) == ([["b", "a"]], ["Product", "Place"])
    long = read_rankings(saved("id,Product,Place,sex\n1,1,2,1\n1,2,1,1\n2,1,1,2\n2,2,2,2"))
    assert orders(long) == [[2, 1], [1, 2]]


@pytest.mark.parametrize("units", ["-,,-,-", ",,,years", "(id),(name),(low is best),(years)"])
def test_a_row_of_units_is_passed_over(saved, units):
    text = f"person,item,rank,age\n{units}\n1,a,2,30\n1,b,1,30\n"
    data = read_rankings(saved(text))
    assert (orders(data), data.columns["age"].to_list()) == ([["b", "a"]], [30])
    with pytest.raises(InputError, match="row 4, column 'rank'"):
        read_rankings(saved(text.replace("b,1", "b,oops")))


def test_a_first_ballot_of_dashes_is_no_row_of_units(saved):
    data = read_rankings(saved("a,b,c\n-,-,-\n1,2,-\n2,1,3"), unranked="worse")
    assert len(data.people) == 3


def test_a_first_list_in_brackets_is_no_row_of_units(saved):
    data = read_rankings(saved('ranking\n"[a, b, c]"\n"[b, a, c]"\n"[c, a, b]"\n'))
    assert orders(data) == [[*"abc"], [*"bac"], [*"cab"]]


def test_places_in_a_race_are_ranks_of_numbered_items(saved):
    data = read_rankings(saved("race,item,place\n1,1,1\n1,2,2\n2,2,1\n2,1,2\n3,2,1\n3,1,2"))
    assert orders(data) == [[1, 2], [2, 1], [2, 1]]


@pytest.mark.parametrize(
    ("heading", "lengths", "by_place"),
    [
        ("Rank {place} ({contest})", (2, 4), False),
        ("Rank {place} ({contest})", (2, 4), True),
        ("Rank {place} ({contest})", (4, 2), True),
        ("Choice {place}", (2, 4), False),
        ("Choice {place}", (4, 2), False),
        ("Choice {place}", (3, 3), True),
    ],
)
def test_contests_under_like_headings_are_offered_apart(saved, heading, lengths, by_place):
    rng = np.random.default_rng(0)
    ballots = {
        contest: [rng.permutation([*names])[:length].tolist() for _ in range(20)]
        for contest, names, length in zip(["Tea", "Cake"], ["ABCD", "WXYZ"], lengths, strict=True)
    }
    cells = [(contest, at) for contest, rows in ballots.items() for at in range(len(rows[0]))]
    cells.sort(key=lambda cell: cell[1] * by_place)
    rows = [[heading.format(place=at + 1, contest=contest) for contest, at in cells]]
    rows += [[ballots[contest][n][at] for contest, at in cells] for n in range(20)]
    path = saved("\n".join(map(",".join, rows)))
    with pytest.raises(AmbiguousError, match="holds 2 rankings") as asked:
        read_rankings(path, unranked="worse")
    for answer, expected in zip(asked.value.answers, ballots.values(), strict=True):
        data = read_rankings(path, question=answer, unranked="worse")
        assert orders(data) == expected
        assert orders(read_again("rankings", path, data.source.options)) == expected


def test_a_text_box_beside_each_place_is_no_contest(saved):
    header = "Rank 1 (best),Rank 1 (other),Rank 2,Rank 2 (other),Rank 3,Rank 3 (other)\n"
    data = read_rankings(saved(header + "A,,B,,C,\nB,kiwi,C,,A,\nC,,A,,B,fig\n"))
    assert orders(data) == [["A", "B", "C"], ["B", "C", "A"], ["C", "A", "B"]]


def test_a_matrix_that_could_hold_ranks_gets_the_question_that_a_file_gets(saved):
    matrix = np.array([[2, 3, 1], [2, 3, 1], [3, 2, 1]])
    with pytest.raises(AmbiguousError, match="column 2 > column 0 > column 1") as asked:
        read_rankings(matrix)
    assert (asked.value.option, asked.value.answers) == ("cells", ("ranks", "items"))
    assert orders(read_rankings(matrix, cells="items")) == matrix.tolist()
    for source in (matrix, matrix * 1.0, matrix.tolist(), saved("2 3 1\n2 3 1\n3 2 1\n")):
        data = read_rankings(source, cells="ranks")
        assert orders(data) == [[2, 0, 1], [2, 0, 1], [2, 1, 0]]
    assert orders(read_again("rankings", matrix[2:], data.source.options)) == [[2, 1, 0]]
    assert 'cells="ranks"' in said(read_rankings(matrix.tolist()))


@pytest.mark.parametrize("gap", [0, -1, None, np.nan])
def test_lists_of_ranks_with_gaps_get_that_question_too(gap):
    lists = [[1, 2, 3, 4], [2, 1, 4, 3], [gap, gap, 1, 2]]
    with pytest.raises(AmbiguousError, match="cells"):
        read_rankings(lists, unranked="unseen")
    assert orders(read_rankings(lists, unranked="unseen", cells="ranks"))[2] == [2, 3]
    assert orders(read_rankings(lists, unranked="unseen", cells="items"))[2] == [1, 2]


def test_many_answers_on_a_short_scale_are_no_ranking_with_ties():
    answers = np.random.default_rng(0).integers(1, 4, (60, 15))
    with pytest.raises(InputError, match="No ranking"):
        read_rankings(pl.DataFrame(answers, [*"abcdefghijklmno"]))
    rest_tied = np.minimum(np.argsort(answers, axis=1) + 1, 4)
    assert len(read_rankings(pl.DataFrame(rest_tied, [*"abcdefghijklmno"])).items) == 15
