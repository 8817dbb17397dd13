import json

import polars as pl
import pytest
from readers.reading import LAYOUTS, picks, said, sound

from tastemix.errors import AmbiguousError, InputError
from tastemix.readers import read_again, read_choices

MAXDIFF = LAYOUTS / "maxdiff"
CONJOINT = """id,task,alt,pick,price,brand,age
1,1,1,0,$2.50,x,30
1,1,2,1,$3.00,y,30
1,1,3,0,,,30
2,1,1,0,$1.00,y,41
2,1,2,0,$3.00,y,41
2,1,3,1,,,41
"""
HEAD = "person,task,item,chosen\n"


def test_numbered_alternatives_get_the_varying_columns_as_attributes(saved):
    data = sound(read_choices(saved(CONJOINT)))
    assert data.attributes.rows()[:3] == [(2.5, "x"), (3.0, "y"), (0.0, None)]
    assert (data.none, data.columns["age"].to_list()) == (2, [30, 41])
    assert "'price' and 'brand'" in said(data)
    assert read_choices(saved(CONJOINT), attributes=[]).attributes is None
    again = read_choices(saved(CONJOINT), **data.source.options)
    assert (again.to_frame().equals(data.to_frame()), again.none) == (True, 2)


def test_numbers_can_be_levels(saved):
    path = saved("person,task,chosen,size\n1,1,1,2.0\n1,1,0,3.0\n")
    assert read_choices(path, categorical=["size"]).attributes["size"].to_list() == ["2", "3"]


@pytest.mark.parametrize(
    "text",
    [
        HEAD + "1,1,a,0\n1,1,b,1\n1,2,a,1\n1,2,c,0",
        HEAD + "1,2,c,No\n1,1,a,FALSE\n1,2,a,yes\n1,1,b,TRUE",
        HEAD + "1,1,a,\n1,1,b,x\n1,2,a,x\n1,2,c,\n1,3,a,\n1,3,b,",
        HEAD + "1,1,a,b\n1,1,b,b\n1,2,a,a\n1,2,c,a",
        "person,task,item,chosen,available\n1,1,a,0,1\n1,1,b,1,1\n1,1,c,0,0\n1,2,a,1,1\n1,2,c,0,1",
        "judge,winner,loser\n1,b,a\n1,a,c",
        "judge,item_a,item_b,winner\n1,a,b,b\n1,a,c,a",
        "judge,left,right,choice\n1,a,b,right\n1,a,c,left\n1,b,c,tie",
        "id,a_av,b_av,c_av,choice\n1,1,1,0,b\n1,1,0,1,a",
    ],
)
def test_layouts(saved, text):
    assert picks(read_choices(saved(text))) == [({"a", "b"}, "b"), ({"a", "c"}, "a")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEAD + "1,1,a,1\n1,1,b,0\n1,2,a,0\n1,2,b,0", "row 4, column 'chosen'.*no pick"),
        (HEAD + "1,1,a,1\n1,1,b,1\n1,2,a,0\n1,2,b,1", "row 2.*more than one pick"),
        (HEAD + "1,1,1,1\n1,1,2,1\n1,2,1,0\n1,2,2,0", "row 2.*more than one pick"),
        (HEAD + "1,1,a,1\n1,1,a,0", "row 3.*'a' comes twice"),
        (HEAD + "1,1,a,1\n1,1,b,maybe", "row 3.*'maybe'"),
        ("person,item,best,worst\n1,a,1,1\n1,b,0,0", "both the best and the worst"),
        ("person,item,chosen,available\n1,a,1,0\n1,b,0,1", "row 2.*not available"),
        ("winner,loser\na,b\na,a", "row 3, column 'loser'"),
        (CONJOINT.replace("$1.00", ""), "row 5, column 'price'"),
        (CONJOINT.replace("$1.00", "cheap"), "row 5, column 'price'"),
    ],
)
def test_errors_point_at_the_row(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_choices(saved(text))


def test_a_line_up_needs_no_person_task_or_pick(saved):
    fitted = read_choices(saved(CONJOINT)).source.options
    line_up = pl.DataFrame({"item": ["new", "old"], "price": [2, 3], "brand": ["x", "y"]})
    data = read_again("choices", line_up, fitted, answered=False)
    assert picks(data) == [({"new", "old"},)]
    assert (data.attributes.rows(), data.none) == ([(2, "x"), (3, "y")], None)


def test_wide_alternatives_are_numbered_only_on_evidence(saved):
    text = "id,bus_av,car_av,cost_bus,cost_car,choice\n".replace("bus_av,car_av", "av_car,av_bus")
    path = saved(text + "1,0,1,2,9,1\n1,1,1,3,8,2\n2,1,1,3,8,0\n")
    data = read_choices(path)
    assert picks(data) == [({"bus"}, "bus"), ({"bus", "car"}, "car")]
    assert data.attributes["cost"].to_list() == [2, 3, 8]
    assert "1 task with no known answer" in said(data)
    path = saved(text + "1,1,1,2,9,1\n")
    with pytest.raises(AmbiguousError, match=r"alternatives=\['bus', 'car'\]"):
        read_choices(path)
    assert picks(read_choices(path, alternatives=["car", "bus"])) == [({"bus", "car"}, "car")]


def test_wide_numbered_alternatives_with_none(saved):
    path = saved("id,price1,price2,size1,size2,choice\n1,2,3,S,L,2\n1,4,5,L,S,3\n")
    with pytest.raises(InputError, match=r"row 3.*none="):
        read_choices(path)
    data = read_choices(path, none=3)
    assert (picks(data), data.none) == ([({1, 2, 3}, 2), ({1, 2, 3}, 3)], 2)
    assert data.attributes.rows()[:3] == [(2, "S"), (3, "L"), (0, None)]


def test_every_maxdiff_export_holds_the_same_answers():
    expected = picks(read_choices(MAXDIFF / "maxdiff_long.csv"))
    assert expected[0] == (
        {"Cola Classic", "Cola - Zero", "Lemon, Lime"},
        "Cola Classic",
        "Lemon, Lime",
    )
    assert picks(read_choices(MAXDIFF / "qualtrics_maxdiff_legacy.csv")) == expected
    sides = {
        "design": MAXDIFF / "sawtooth_maxdiff_design.csv",
        "items": MAXDIFF / "sawtooth_items.csv",
    }
    for name in ("positions", "item_numbers"):
        path = MAXDIFF / f"sawtooth_maxdiff_{name}.csv"
        data = read_choices(path, **sides)
        assert picks(data) == expected
        assert picks(read_choices(path, **json.loads(json.dumps(data.source.options)))) == expected
        with pytest.raises(InputError, match="design="):
            read_choices(path)


def test_positions_or_item_numbers_is_a_question(saved):
    design = saved("Version,Set,Item1,Item2,Item3\n1,1,3,1,2\n", "design.csv")
    path = saved("id,MD_1_b,MD_1_w\n1,1,2\n")
    with pytest.raises(AmbiguousError, match=r'(?s)answers="positions": 3 .*answers="items": 1'):
        read_choices(path, design=design)
    assert picks(read_choices(path, design=design, answers="positions")) == [({1, 2, 3}, 3, 1)]


def test_public_files(public):
    def read(name, **options):
        return sound(read_choices(public / "choices" / name, **options))

    assert read("electricity.csv").attributes.columns == ["pf", "cl", "loc", "wk", "tod", "seas"]
    assert read("camera.csv", none=5).none == 4
    assert (
        read("issues-maxdiff.csv").describe() == "4,550 best-worst tasks on 13 items by 350 people"
    )
    trips = read("swissmetro.csv", attributes=["TT", "CO"])
    chosen = trips.to_frame().filter("chosen")
    assert chosen.row(0) == (1, 1, "SM", True, 1, 63, 52)
    assert dict(chosen["item"].value_counts().rows()) == {"TRAIN": 1423, "SM": 6216, "CAR": 3080}
    assert "9 tasks" in said(trips)


def test_named_alternatives_have_constants_unless_attributes_are_listed(saved):
    path = saved("id,cost_car,cost_bus,choice\n1,3,2,car\n1,4,1,bus\n")
    assert read_choices(path).constants
    assert not read_choices(path, constants=False).constants
    assert not read_choices(path, attributes=["cost"]).constants


def test_none_as_an_answer_is_an_alternative(saved):
    data = read_choices(saved("id,price_A,price_B,choice\n1,3,2,A\n1,4,5,None\n"))
    assert [task[1] for task in picks(data)] == ["A", "None"]
    assert (data.none, data.constants) == (2, False)


def test_an_alternative_with_only_zeros_is_none(saved):
    path = saved("id,task,alt,brand,price,chosen\n1,1,1,1,3,0\n1,1,2,2,4,0\n1,1,3,0,0,1\n")
    assert read_choices(path).none == 2
    assert read_choices(path, attributes=["brand", "price"]).none == 2


def test_best_and_worst_as_words_in_one_column(saved):
    data = read_choices(saved("id,set,item,answer\n1,1,a,Worst\n1,1,b,\n1,1,c,Best\n"))
    assert picks(data) == [({*"abc"}, "c", "a")]


def test_display_orders_may_be_split_into_a_column_for_each_item(saved):
    names, items = (
        [f"Q{t}_{do}{n}" for t in (1, 2) for do in ("", "DO_") for n in (1, 2, 4, 5)],
        "abcd",
    )
    titles = [f"Most and least? - {do}{i}" for do in ("", "Display Order - ") * 2 for i in items]
    lines = [
        ["ResponseId", *names, "Q3_1", "Q3_2", "Q3_DO_1", "Q3_DO_2"],
        ["Response ID", *titles, "Own? - x", "Own? - y", *["Own? - Display Order"] * 2],
        ["{'ImportId': 'x'}"] * 21,
        ["R_1,2,,1,,3,1,2,,,1,,2,,1,2,3,1,1,1,2"],
        ["R_2,,2,,1,,2,3,1,,,,,,,,,,1,2,1"],
    ]
    text = "\n".join(map(",".join, lines))
    expected = [({*"abc"}, "a", "c"), ({*"bcd"}, "d", "b"), ({*"bcd"}, "b", "d")]
    assert picks(read_choices(saved(text))) == expected
    with pytest.raises(InputError, match=r"row 4, column 'Q1_1'.*not shown"):
        read_choices(saved(text.replace("R_1,2,,1,,3", "R_1,2,,1,,")))


def test_a_person_s_answer_in_two_cases_is_no_attribute(saved):
    text = "id,alt,pick,price,use\n1,1,1,3,Study\n1,2,0,2,study\n2,1,0,3,work\n2,2,1,4,work"
    assert read_choices(saved(text)).attributes.columns == ["price"]


@pytest.mark.parametrize(
    "beside",
    [
        ("Q1_1,Q1_2,Q1_DO_1,Q1_DO_2", "1,2,1,2", "2,1,2,1"),
        ("Q1_1,Q1_2,Q1_3,Q1_DO_1,Q1_DO_2,Q1_DO_3", ",,,1,2,3", ",,,3,2,1"),
        ("Q1_1,Q1_2,Q1_3,Q1_DO_1,Q1_DO_2,Q1_DO_3", "1,,,1,2,3", ",1,1,3,2,1"),
    ],
)
def test_a_shuffled_question_beside_choices_is_no_best_worst_task(saved, beside):
    path = saved("id,left,right,chosen,{}\n1,a,b,a,{}\n2,b,c,c,{}\n".format(*beside))
    data = read_choices(path)
    later = read_again("choices", path, data.source.options)
    assert picks(data) == picks(later) == [({*"ab"}, "a"), ({*"bc"}, "c")]


def test_one_slip_does_not_hide_a_best_worst_task(saved):
    rows = [f"{n},2,1,,1|2|3,,1,2,1|2|3" for n in range(9)] + ["9,2,1,,1|2|3,2,1,2,1|2|3"]
    with pytest.raises(InputError, match=r"row 11, column 'Q2_3'.*twice"):
        read_choices(saved("\n".join(["id,Q1_1,Q1_2,Q1_3,Q1_DO,Q2_1,Q2_2,Q2_3,Q2_DO", *rows])))
