import polars as pl
import pytest
from readers.reading import picks, sound

from tastemix.errors import AmbiguousError, InputError
from tastemix.readers import read_again, read_choices

NAMES = ["Gym", "Pool", "Spa", "Bar", "Desk"]
ITEMS = pl.DataFrame({"item": [1, 2, 3, 4, 5], "name": NAMES})
DESIGN = "Version,Set,Item1,Item2,Item3\n1,1,1,2,3\n1,2,2,4,5\n"
EXPECTED = [({"Gym", "Pool", "Spa"}, "Gym", "Spa"), ({"Pool", "Bar", "Desk"}, "Bar", "Desk")]
MARKS = "id,set,Gym,Pool,Spa,Bar,Desk\n1,1,1,0,-1,,\n1,2,,0,,1,-1\n"


@pytest.mark.parametrize("answers", ["1,3,4,5", "1,3,2,3", "Gym,Spa,bar,Desk"])
@pytest.mark.parametrize(
    "headings",
    [
        "b1,w1,b2,w2",
        "Best_1,Worst_1,Best_2,Worst_2",
        "Q7a: Most,Q7a: Least,Q7b: Most,Q7b: Least",
        "MOST liked (set 1),LEAST liked (set 1),MOST liked (set 2),LEAST liked (set 2)",
        "Q12_1_best,Q12_1_worst,Q13_1_best,Q13_1_worst",
    ],
)
def test_headings_and_answers(saved, headings, answers):
    path = saved(f"id,{headings}\n1,{answers}\n")
    data = read_choices(path, design=saved(DESIGN, "design.csv"), items=ITEMS)
    assert picks(data) == picks(read_again("choices", path, data.source.options)) == EXPECTED
    assert picks(read_choices(path, **data.source.reading)) == EXPECTED


@pytest.mark.parametrize(
    "design",
    [
        "Set,Item 1,Item 2,Item 3\n1,Gym,Pool,Spa\n2,Pool,Bar,Desk",
        "Version,Task,Question,Option.1,Option.2,Option.3\n1,7,1,Gym,Pool,Spa\n1,8,2,Pool,Bar,Desk",
        "set,position,item\n1,1,Gym\n1,3,Spa\n1,2,Pool\n2,1,Pool\n2,2,Bar\n2,3,Desk",
    ],
)
@pytest.mark.parametrize("answers", ["Gym,Spa,Bar,Desk", "1,3,2,3"])
def test_designs(saved, design, answers):
    path = saved(f"id,b1,w1,b2,w2\n1,{answers}\n")
    data = read_choices(path, design=saved(design, "design.csv"))
    assert picks(data) == picks(read_again("choices", path, data.source.options)) == EXPECTED


def test_labels_need_the_table_of_items(saved):
    with pytest.raises(InputError, match=r"'Gym' is a label.*items="):
        read_choices(saved("id,b1,w1\n1,Gym,Spa\n"), design=saved(DESIGN, "design.csv"))


@pytest.mark.parametrize(
    "text",
    [
        MARKS,
        MARKS.replace(",", ";").replace(";;", ";NA;"),
        MARKS.replace("Desk\n", "Desk,member\n")
        .replace(",,\n", ",,,1\n")
        .replace("-1\n", "-1,1\n"),
        "id,Gym,Pool,Spa,Bar,Desk\n1,Best,0,Worst,,\n1,,0,,Best,Worst\n",
    ],
)
def test_a_column_for_each_item(saved, text):
    assert picks(read_choices(saved(text))) == EXPECTED


def test_many_items_with_no_empty_cell_are_a_question(saved):
    path = saved("id,a,b,c,d,e,f,g,h\n1,1,-1,0,0,0,0,0,0\n1,0,0,0,1,0,0,-1,0\n")
    with pytest.raises(AmbiguousError, match="all 8 items were on offer") as asked:
        read_choices(path)
    assert len(read_choices(path, layout=asked.value.answers[0]).item) == 16


LONG = """id,task,item,best,worst,{}
1,1,Gym,1,0,1
1,1,Pool,0,0,0
1,1,Spa,0,1,
1,2,Pool,0,0,0
1,2,Bar,1,0,
1,2,Desk,0,1,
"""
WIDE = "id,b1,w1,b2,w2,{}\n1,1,3,4,5,{}\n"


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (LONG.format("anchor"), {}),
        (LONG.format("matters"), {"anchor": "matters"}),
        (WIDE.format("MD_Anchor_1,MD_Anchor_2,MD_Anchor_3", "1,2,"), {"design": DESIGN}),
        (WIDE.format("Must: Gym,Must: Pool", "Yes,No"), {"design": DESIGN, "anchor": "must"}),
        (
            "id,item1,item2,item3,best,worst\n1,Gym,Pool,Spa,Gym,Spa\n1,Pool,Bar,Desk,Bar,Desk\n"
            "1,Gym,anchor,,Gym,\n1,Pool,anchor,,anchor,\n",
            {},
        ),
    ],
)
def test_each_direct_answer_is_a_task_against_the_anchor(saved, text, options):
    if "design" in options:
        options = options | {"design": saved(DESIGN, "design.csv"), "items": ITEMS}
    data = sound(read_choices(saved(text), **options))
    assert picks(data) == [*EXPECTED, ({"Gym", "anchor"}, "Gym"), ({"Pool", "anchor"}, "anchor")]
    assert data.items.values[data.anchor] == "anchor"
    assert "half-answer" not in {note.code for note in data.source.notes}
    assert picks(read_again("choices", saved(text), data.source.options)) == picks(data)
    assert picks(read_choices(saved(text), **data.source.reading)) == picks(data)


def test_two_direct_answers_about_one_item_must_agree(saved):
    with pytest.raises(InputError, match=r"row 5, column 'anchor'.*other answer"):
        read_choices(saved(LONG.format("anchor").replace("2,Pool,0,0,0", "2,Pool,0,0,1")))
