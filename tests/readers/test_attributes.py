import numpy as np
import polars as pl
import pytest
from readers.reading import picks, said, sound

from tastemix.errors import AmbiguousError, InputError
from tastemix.readers import read_again, read_choices

ROWS = 72


def study(**columns):
    """Six people with four tasks of three. Each list of values goes round and round."""
    row = np.arange(ROWS)
    keys = {"person": row // 12, "task": row // 3 % 4, "alt": row % 3 + 1}
    keys["chosen"] = (row % 3 == row // 3 % 3).astype(int)
    cycled = {name: [its[at % len(its)] for at in row] for name, its in columns.items()}
    return pl.DataFrame(keys | cycled, strict=False)


@pytest.mark.parametrize(
    ("labels", "numbers", "unit"),
    [
        (["3 EUR", "4.50 EUR", "5eur", "6"], [3, 4.5, 5, 6], "{} EUR"),
        (["EUR 3,50", "EUR 1.200,00"], [3.5, 1200], "EUR {}"),
        (["1 day", "10 days"], [1, 10], "{} days"),
        (["Free", "$5", "$1,250.50", "-$2"], [0, 5, 1250.5, -2], "${}"),
        (
            ["$125 per person per day", "$99 per person per day"],
            [125, 99],
            "${} per person per day",
        ),
        (["$900", "$1,200"], [900, 1200], "${}"),
        (["10%", "12.5%"], [10, 12.5], "{}%"),
        (["£2 per 100 g", "£3 per 100 g"], [2, 3], "£{} per 100 g"),
    ],
)
def test_numbers_with_one_unit_are_numbers(labels, numbers, unit):
    data = read_choices(study(x=labels))
    assert (data.attributes["x"].to_list()[: len(labels)], data.units) == (numbers, {"x": unit})
    data = read_choices(study(x=labels), categorical=["x"])
    assert data.amounts == {"x": sorted(numbers)}


@pytest.mark.parametrize(
    "labels",
    [
        ["Plan 2", "Plan 9", "Plan 10"],
        ["3G", "4G", "5G"],
        ["5 GB", "10 GB", "20 GB", "Unlimited"],
        ["1 year", "2 years", "3 years", "None"],
        ["18-24", "25-34"],
        ["1 kg", "500 g"],
    ],
)
def test_other_text_is_levels_in_natural_order(labels):
    data = read_choices(study(x=labels[::-1]))
    assert (data.attributes["x"].dtype, data.amounts) == (pl.Enum(labels), {})


def test_an_enum_keeps_its_order_and_a_level_in_two_cases_is_one():
    sizes = pl.Enum(["small", "medium", "large"])
    frame = study(size=["large", "small", "medium"], brand=["Aro", "Bex", "Aro", "ARO"])
    data = read_choices(frame.cast({"size": sizes}))
    assert data.attributes.dtypes == [sizes, pl.Enum(["Aro", "Bex"])]


def test_a_point_in_euros_may_mark_thousands():
    frame = study(price=["900 €", "1.200 €"])
    with pytest.raises(AmbiguousError, match="decimal"):
        read_choices(frame)
    assert read_choices(frame, decimal=",").attributes["price"].max() == 1_200


def test_a_slip_among_numbers_with_a_unit_is_pointed_at():
    with pytest.raises(InputError, match=r"row 5 .*'3 USD' is not a number"):
        read_choices(study(price=["3 EUR", "4 EUR"] * 2 + ["5 EUR", "3 USD"] + ["4 EUR"] * 66))


def test_whole_numbers_from_1_are_a_slope_only_if_nothing_speaks_against_it():
    frame = study(brand=[1, 2, 3, 4], line=[3, 1, 2], price=[1, 2, 3, 4, 5], size=[250, 500])
    with pytest.raises(AmbiguousError, match="in 'line'") as asked:
        read_choices(frame)
    for answer, levels in zip(asked.value.answers, (2, 1), strict=True):
        data = read_choices(frame, categorical=answer)
        assert data.attributes.select(pl.selectors.enum()).columns == ["brand", "line"][:levels]
    assert read_choices(frame, numeric=["line"]).attributes["line"].dtype == pl.Float64
    assert read_choices(frame, attributes=["line", "price"]).attributes.dtypes == [pl.Float64] * 2


OPT_OUT = {"brand": [1, 2, 0, 3, 1, 0], "price": [2.5, 3, 0, 4, 2, 0]}


@pytest.mark.parametrize("options", [{}, {"none": 3}, {"attributes": ["brand", "price", "ASC"]}])
@pytest.mark.parametrize("constant", [[0, 0, 1], [1, 1, 0]])
def test_a_constant_that_marks_the_opt_out_is_the_term_for_none(constant, options):
    frame = study(**OPT_OUT, ASC=constant).cast({"price": pl.Float64})
    data = read_choices(frame, **options)
    assert (data.none, data.attributes.columns) == (2, ["brand", "price"])
    assert data.attributes["brand"].dtype == pl.Enum(["1", "2", "3"])
    assert read_choices(frame, **data.source.reading).to_frame().equals(data.to_frame())


def test_the_opt_out_is_found_whichever_attributes_are_listed():
    assert read_choices(study(**OPT_OUT), attributes=["price"]).none == 2
    walking = study(cost=[3, 2, 0], time=[5, 8, 30, 6, 9, 40])
    assert read_choices(walking, attributes=["cost"]).none is None
    assert read_choices(study(wifi=[1, 0, 0], zoom=[0, 1, 0])).none is None


def test_an_opt_out_may_be_anywhere_in_its_task():
    frame = study(brand=["A", "B", None, None, "B", "A"], price=[2, 3, 0, 0, 4, 5])
    data = sound(read_choices(frame))
    assert picks(data)[:2] == [({"1", "2", "none"}, "1"), ({"2", "3", "none"}, "2")]
    assert picks(read_again("choices", frame, data.source.options)) == picks(data)


@pytest.mark.parametrize("row", [0, 11])
def test_a_stray_cell_makes_no_attribute(row):
    region = ["North"] * 36 + ["South"] * 36
    region[row] = "North."
    data = read_choices(study(price=[2, 4, 5, 7], region=region))
    assert data.attributes.columns == ["price"]
    assert data.columns["region"].to_list() == ["North"] * 3 + ["South"] * 3
    assert f"row {row}" in said(data)


def test_interactions_and_base_levels():
    frame = study(brand=["Aro", "Bex"], price=[2, 4, 5], Income=[30] * 12 + [50] * 12)
    pairs = [("income", "alt"), ("Brand", "price"), ("price", "brand")]
    data = read_choices(frame, interactions=pairs, base={"brand": "bex"})
    assert data.interactions == (("Income", "item"), ("brand", "price"))
    assert (data.base, data.columns.columns) == ({"brand": "Bex"}, ["Income"])
    for options, message in [
        ({"interactions": [("age", "price")]}, "'age' in interactions= is not"),
        ({"interactions": [("price", "price")]}, "must differ"),
        ({"base": {"brand": "Cor"}}, "Its levels are 'Aro' and 'Bex'"),
        ({"base": {"price": 2}}, "no attribute with levels"),
    ]:
        with pytest.raises(InputError, match=message):
            read_choices(frame, **options)


@pytest.mark.parametrize("keys", [["person", "task"], ["task"], ["person"]])
def test_dummies_with_numbered_headings_do_not_make_a_table_wide(keys):
    frame = study(x10=[1, 0, 0, 0], x20=[0, 1, 0, 0], x1=[1, 1, 0]).drop("alt")
    if len(keys) == 1:
        frame = frame.drop("person", "task").with_columns(pl.Series(keys[0], np.arange(ROWS) // 3))
    data = read_choices(frame)
    assert (data.attributes.columns, len(data.tasks)) == (["x10", "x20", "x1"], ROWS // 3)


def test_tasks_of_one_row():
    frame = study(price=[2, 4, 5, 7])
    unique = frame.with_columns(screen="task", task=np.arange(ROWS))
    for table in (unique, unique.drop("alt")):
        with pytest.raises(InputError, match=r'every task has a single row.*task="screen"'):
            read_choices(table)
    yes_no = unique.drop("alt", "screen").with_columns(chosen=pl.col("price") < 5)
    data = read_choices(yes_no)
    assert [task[1] for task in picks(data)[:4]] == ["1", "1", "none", "none"]
    assert len(picks(read_again("choices", yes_no.head(1), data.source.options))) == 1


def test_task_numbers_that_start_again_in_each_block():
    frame = study(price=[2, 4, 5, 7], wave=[1] * 6 + [2] * 6).with_columns(pl.col("task") % 2)
    with pytest.raises(InputError, match="start again in each 'wave'") as error:
        read_choices(frame)
    advice = error.value.parts[-2]
    data = read_choices(frame, **{advice.name: advice.value})
    assert picks(data) == picks(read_choices(study(price=[2, 4, 5, 7])))
    assert picks(read_choices(frame, **data.source.reading)) == picks(data)


@pytest.mark.parametrize(
    "headings", ["player1,player2,win1,win2", "home.team,away.team,home.wins,away.wins"]
)
def test_counts_of_wins(saved, headings):
    data = read_choices(saved(headings + "\nAsh,Elm,2,1\nAsh,Oak,0,1\n"))
    assert [task[1] for task in picks(data)] == ["Ash", "Ash", "Elm", "Oak"]
