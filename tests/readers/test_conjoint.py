"""One invented conjoint study, as each vendor exports it."""

import json

import numpy as np
import polars as pl
import pytest
from readers.reading import said, sound

import tastemix as tm
from tastemix.arrays import owners
from tastemix.data.choices import BEST, SECOND, WORST
from tastemix.errors import AmbiguousError, InputError
from tastemix.readers import read_again, read_choices

LEVELS = {
    "brand": ["Zest", "Aro", "Mio"],
    "days": ["7 days", "9 days", "10 days"],
    "price": ["$100 per day", "$125 per day", "$150 per day"],
}
PEOPLE, TASKS, CONCEPTS, VERSIONS = 6, 4, 3, 2
rng = np.random.default_rng(0)
CODES = rng.integers(1, 4, (VERSIONS + 1, TASKS, CONCEPTS, 3))  # version 0 has the fixed tasks
PICKS = rng.integers(1, CONCEPTS + 1, (PEOPLE, TASKS))
BUYS = rng.random((PEOPLE, TASKS)) < 0.6
VERSION, IDS = np.arange(PEOPLE) % VERSIONS + 1, np.arange(PEOPLE) + 90_210
EVERY = [(p, t, c) for p in range(PEOPLE) for t in range(TASKS) for c in range(CONCEPTS)]


def labels(codes):
    return [names[code - 1] for names, code in zip(LEVELS.values(), codes, strict=True)]


def design(fixed=0, worded=False):
    rows = [
        (v, t + 1, c + 1, *(labels(CODES[v, t, c]) if worded else CODES[v, t, c].tolist()))
        for v in range(VERSIONS + 1)
        for t in range(TASKS if v else fixed)
        for c in range(CONCEPTS)
    ]
    names = LEVELS if worded else [f"Att {at} - {name}" for at, name in enumerate(LEVELS, 1)]
    return pl.DataFrame(rows, ["Version", "Task", "Concept", *names], orient="row")


def series(heading, values):
    return {heading.format(t + 1): values[:, t].tolist() for t in range(values.shape[1])}


def lighthouse(picks=PICKS, **more):
    who = {"sys_RespNum": IDS, "sys_CBCVersion_CBC": VERSION}
    return pl.DataFrame(who | series("CBC_Random{}", picks) | more)


def displayr(**more):
    tasks = (VERSION[:, None] - 1) * TASKS + np.arange(1, TASKS + 1)
    answers = {"id": IDS, "version": VERSION} | series("task{}", tasks) | series("choice{}", PICKS)
    through = design(worded=True).with_columns(
        Question="Task", Task=(pl.col("Version") - 1) * TASKS + pl.col("Task")
    )
    return pl.DataFrame(answers | more), {"design": through.rename({"Concept": "Alternative"})}


def long(headings, answer, **more):
    rows = [
        (IDS[p], t + 1, c + 1, *CODES[VERSION[p], t, c], answer(PICKS[p, t], c + 1))
        for p, t, c in EVERY
    ]
    return pl.DataFrame(np.array(rows), headings, orient="row").with_columns(**more)


def qualtrics(heading, naming=None):
    """With `naming`, each person has the features in another order."""
    rows = []
    for p in range(PEOPLE):
        order = np.roll(range(3), p if naming else 0)
        row = {"ResponseId": IDS[p]} | {f"C{t + 1}": PICKS[p, t] for t in range(TASKS)}
        for t, c, at in np.ndindex(TASKS, CONCEPTS, 3):
            name, level = [*LEVELS][order[at]], labels(CODES[VERSION[p], t, c])[order[at]]
            row[heading.format(f=at + 1, t=t + 1, c=c + 1, name=name)] = level
            row |= {naming.format(f=at + 1, t=t + 1): name} if naming else {}
        rows.append(row)
    return pl.DataFrame(rows), {}


def cho(none=0, picks=PICKS):
    lines = []
    for p in range(PEOPLE):
        lines += [[IDS[p], 1, 3, TASKS, none], [300 + p]]
        for t in range(TASKS):
            dual = [2 - BUYS[p, t], 4] if none == 2 else []
            lines += [[CONCEPTS, 1], *CODES[VERSION[p], t], [picks[p, t], 20, *dual]]
    return "\r\n".join("  ".join(map(str, line)) for line in lines)


SAWTOOTH = ["CaseID", "Task#", "Concept#", *design().columns[3:], "Response"]
MODELR = ["UnitID", "Set", "Alt", "X_1", "X_2", "X_3", "y"]
EXPORTS = {
    "lighthouse": (lighthouse(), {"design": design(), "levels": LEVELS}),
    "labelled design": (lighthouse(), {"design": design(worded=True)}),
    "displayr": displayr(),
    "among other questions": (
        pl.DataFrame({"id": IDS, "block": VERSION} | series("Q1{}", PICKS)).with_columns(Q2=1),
        {"design": design().cast(pl.Float64), "levels": LEVELS},
    ),
    "qualtrics with a design": (
        pl.DataFrame({"ResponseId": IDS, "vers_CBCONJOINT": VERSION} | series("C{}", PICKS)),
        {
            "design": design().rename(
                {"Version": "question_set", "Task": "question", "Concept": "choice"}
            ),
            "levels": LEVELS,
        },
    ),
    "single csv": (long(SAWTOOTH, lambda pick, c: pick == c), {"levels": LEVELS}),
    "choicemodelr": (long(MODELR, lambda pick, c: pick * (c == 1)), {"levels": LEVELS}),
    "qualtrics": qualtrics("{name}.{t}.{c}_CBCONJOINT"),
    "qualtrics, shuffled": qualtrics("feature{f}.{t}.{c}_CBCONJOINT", "feature{f}.DISPLAY_NAME"),
    "survey design tool": qualtrics("F-{t}-{c}-{f}", "F-{t}-{f}"),
}


def assert_is_the_study(data):
    frame = sound(data).to_frame().rename(str.lower)
    frame = frame.filter(pl.col("item").cast(pl.String) != "none")
    shown = [labels(CODES[VERSION[p], t, c]) for p, t, c in EVERY]
    expected = [(brand, days, float(price[1:4])) for brand, days, price in shown]
    assert frame.select(*LEVELS).rows() == expected
    assert frame["person"].unique().to_list() == IDS.tolist()
    picks = data.pick[data.item != data.none] > 0
    assert picks.tolist() == [PICKS[p, t] == c + 1 for p, t, c in EVERY]


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("name", EXPORTS)
def test_every_export_holds_the_same_study(saved, name, separator):
    frame, options = EXPORTS[name]
    if separator == ";":
        frame = frame.rename(str.upper)
    if "design" in options:
        text = "Design of the study\n\n" + options["design"].write_csv(separator=separator)
        options = options | {"design": saved(text, "design.csv")}
    path = saved(frame.write_csv(separator=separator))
    data = read_choices(path, **options)
    assert_is_the_study(data)
    assert data.attributes.rename(str.lower)["days"].dtype == pl.Enum(LEVELS["days"])
    assert [*data.amounts.values()] == [[7, 9, 10]]
    assert "${} per day" in data.units.values()
    assert data.columns is None or data.columns.columns == ["Q2"]
    if separator == ",":
        remembered = json.loads(json.dumps(data.source.options, sort_keys=True))
        assert_is_the_study(read_again("choices", path, remembered))
        assert_is_the_study(read_choices(path, **data.source.reading))


def test_a_cho_file(saved):
    data = read_choices(saved(cho(), "study.CHO"), levels=LEVELS)
    assert_is_the_study(data)
    assert data.attributes["brand"].dtype == pl.Enum(LEVELS["brand"])
    assert data.columns["extra 1"].to_list() == [300 + p for p in range(PEOPLE)]
    with pytest.raises(InputError, match="ends after line 131, before a task's answer"):
        read_choices(saved(cho().rpartition("\r\n")[0], "cut.cho"))
    with pytest.raises(InputError, match="line 7: concept 9 is picked"):
        read_choices(saved(cho(picks=PICKS * 0 + 9), "wrong.cho"))


@pytest.mark.parametrize("name", ["lighthouse", "single csv", "choicemodelr"])
def test_level_codes_are_levels_without_a_table_of_them(name):
    frame, options = EXPORTS[name]
    data = read_choices(frame, design=options.get("design"))
    assert data.attributes.dtypes == [pl.Enum(["1", "2", "3"])] * 3
    assert not data.amounts


@pytest.mark.parametrize(
    "text",
    [
        "Attribute,Level,Label\n"
        + "".join(f"{a},{n},{x}\n" for a, its in LEVELS.items() for n, x in enumerate(its, 1)),
        "attribute;level\n" + "".join(f"{a};{x}\n" for a, its in LEVELS.items() for x in its),
        pl.DataFrame(LEVELS).write_csv(),
    ],
)
def test_tables_of_levels(saved, text):
    assert_is_the_study(read_choices(lighthouse(), design=design(), levels=saved(text)))


def test_attributes_may_have_the_usual_names_of_other_columns():
    table = design(worded=True).rename({"brand": "Product", "days": "Race"})
    assert read_choices(lighthouse(), design=table).attributes.columns == [
        "Product",
        "Race",
        "price",
    ]


def test_a_code_with_no_label_is_pointed_at(saved):
    path = saved(design().write_csv(), "design.csv")
    with pytest.raises(
        InputError, match=r"design.csv, row \d+, column 'Att 1 - brand': '3' is not"
    ):
        read_choices(lighthouse(), design=path, levels=LEVELS | {"brand": ["Zest", "Aro"]})


def test_a_price_as_levels_and_days_as_a_slope():
    options = {"categorical": ["price"], "numeric": ["days"], "base": {"price": 125}}
    data = read_choices(lighthouse(), design=design(), levels=LEVELS, **options)
    assert data.attributes.dtypes[1:] == [pl.Float64, pl.Enum(LEVELS["price"])]
    assert (data.amounts, data.base) == ({"price": [100, 125, 150]}, {"price": "$125 per day"})


def dual_responses(saved):
    yes_no, coded = np.where(BUYS, "Yes", "No"), 2 - BUYS
    each_row = pl.Series([BUYS[p, t] for p, t, _ in EVERY])
    on_the_pick = pl.Series([coded[p, t] * (PICKS[p, t] == c + 1) for p, t, c in EVERY])
    marked = long(SAWTOOTH, lambda pick, c: pick == c)
    yield lighthouse(**series("CBC_Random{}_none", coded)), EXPORTS["lighthouse"][1]
    yield displayr(**series("dual.response.none{}", yes_no))
    frame, options = displayr(**series("Q{}_really", yes_no))
    yield frame, options | {"dual_response": "really"}
    yield marked.with_columns(would_buy=each_row), {"levels": LEVELS}
    yield marked.with_columns(sure=on_the_pick), {"levels": LEVELS, "dual_response": "sure"}
    yield EXPORTS["qualtrics"][0].hstack(pl.DataFrame(series("C{}_none", yes_no))), {}
    yield saved(cho(2), "dual.cho"), {"levels": LEVELS}


def test_after_a_no_none_is_first_and_the_pick_second(saved):
    for source, options in dual_responses(saved):
        data = read_choices(source, **options)
        for read in (data, read_again("choices", source, data.source.options)):
            assert_is_the_study(read)
            none = read.item == read.none
            assert (read.pick[none] == BEST).tolist() == (~BUYS).ravel().tolist()
            seconds = owners(read.entry_bounds)[read.pick == SECOND]
            assert seconds.tolist() == np.flatnonzero(~BUYS).tolist()
        if "dual_response" not in options:
            assert read_choices(source, **options, dual_response="").none is None


def test_a_dual_response_beside_a_row_for_each_task(saved):
    data = read_choices(
        saved("id,price1,price2,choice,would buy\n1,2,3,2,no\n1,4,5,1,yes\n1,4,6,1,\n")
    )
    assert sound(data).pick.tolist() == [0, SECOND, BEST, BEST, 0, 0, BEST, 0]


def test_the_number_after_the_last_concept_is_none(saved):
    picks = np.where(BUYS, PICKS, CONCEPTS + 1)
    firsts = pl.Series([picks[p, t] * (c == 0) for p, t, c in EVERY])
    for source, options in [
        (lighthouse(picks), {"design": design()}),
        (saved(cho(1, picks), "none.cho"), {}),
        (EXPORTS["choicemodelr"][0].with_columns(y=firsts), {}),
    ]:
        data = sound(read_choices(source, levels=LEVELS, **options))
        assert (data.item[data.pick == BEST] + 1).tolist() == picks.ravel().tolist()
        assert (data.none, len(data.item)) == (CONCEPTS, PEOPLE * TASKS * (CONCEPTS + 1))
        line_up = pl.DataFrame({"brand": "Aro", "days": "7 days", "price": [1, 2, 3, 110]})
        products = read_again("choices", line_up, data.source.options, answered=False)
        assert (products.none, products.attributes["price"].to_list()) == (None, [1, 2, 3, 110])


def test_a_worst_concept_beside_the_best():
    worsts = PICKS % CONCEPTS + 1
    answers = lighthouse(**series("CBC_Random{}_w", worsts), CBC_Fixed1_b=VERSION, CBC_Fixed1_w=3)
    answers = answers.rename({f"CBC_Random{t}": f"CBC_Random{t}_b" for t in range(1, TASKS + 1)})
    data = read_choices(answers, design=design(fixed=1), levels=LEVELS)
    for read in (data, read_choices(answers, **data.source.reading)):
        assert_is_the_study(read)
        assert (read.item[read.pick == WORST] + 1).tolist() == worsts.ravel().tolist()
        assert read.holdout.best_worst


def test_fixed_tasks_are_held_out():
    answers = lighthouse(CBC_Fixed1=[1, 2, 3, 1, 2, None], CBC_Fixed2=[3] * PEOPLE)
    data = read_choices(answers, design=design(fixed=2), levels=LEVELS)
    assert_is_the_study(data)
    held = sound(data.holdout).to_frame().filter("chosen", task=TASKS + 1)
    assert held["brand"].to_list() == [labels(CODES[0, 0, c])[0] for c in (0, 1, 2, 0, 1)]
    assert (data.holdout.people, len(data.holdout.tasks)) == (data.people, 11)
    assert read_choices(answers, design=design(fixed=2), holdout=[]).holdout is None
    named = read_choices(answers, design=design(fixed=2), holdout=[1, "CBC_Random3"])
    assert set(named.holdout.tasks) == {1, 3}
    assert "'CBC_Fixed1' is not used" in said(read_choices(answers, design=design()))
    with pytest.raises(InputError, match="no task '9' for holdout"):
        read_choices(EXPORTS["single csv"][0], holdout=[9])


def test_unfinished_records_keep_their_answers_and_disqualified_ones_go(saved):
    text = lighthouse(sys_RespStatus=[5] * PEOPLE).write_csv()
    text += "1,2,3,1,,,2\n2,,,,,,2\n3,1,1,1,1,1,4\n"
    data = sound(read_choices(saved(text), design=design()))
    assert np.diff(data.task_bounds).tolist() == [2, 0] + [TASKS] * PEOPLE
    assert {"incomplete", "disqualified"} <= {note.code for note in data.source.notes}


def test_a_design_by_respondent_is_not_remembered():
    seen = pl.DataFrame({"Version": VERSION, "own": IDS}).join(design(), "Version")
    own = seen.with_columns(Version="own").drop("own")
    for answers, table in [
        (lighthouse().with_columns(sys_CBCVersion_CBC=IDS), own),
        (lighthouse().drop("sys_CBCVersion_CBC"), own),
        (lighthouse().drop("sys_CBCVersion_CBC"), own.rename({"Version": "sys_RespNum"})),
    ]:
        data = read_choices(answers, design=table, levels=LEVELS)
        assert_is_the_study(data)
        assert "9021" not in json.dumps([data.source.reading, data.source.notes])
        with pytest.raises(InputError, match="design="):
            read_again("choices", answers, data.source.options)
        assert_is_the_study(read_again("choices", answers, data.source.options, design=table))


def test_two_exercises_are_a_question():
    answers = lighthouse(**series("Other_Random{}", PICKS * 0 + 1))
    with pytest.raises(AmbiguousError) as asked:
        read_choices(answers, design=design())
    first, second = (
        read_choices(answers, design=design(), levels=LEVELS, question=answer)
        for answer in asked.value.answers
    )
    assert_is_the_study(first)
    assert set(second.item[second.pick == BEST]) == {0}


@pytest.mark.parametrize(
    ("answers", "table", "message"),
    [
        (lighthouse(), None, "not what each task showed"),
        (lighthouse(PICKS * 0 + 7), design(), "'CBC_Random1': '7' is none of the concepts"),
        (lighthouse(sys_CBCVersion_CBC=VERSION + 1), design(), "'3' is none of the versions"),
        (lighthouse(), design().filter(pl.col("Task") < TASKS), "'CBC_Random4'.*no such task"),
        (lighthouse(), design().vstack(design().head(1)), "comes again"),
    ],
)
def test_answers_that_do_not_fit_the_design(answers, table, message):
    with pytest.raises(InputError, match=message):
        read_choices(answers, design=table)


def test_cruise_and_chocolate(public):
    def files(study, *parts):
        return {part: public / "choices" / f"{study}-{part}.csv" for part in parts}

    cruise = read_choices(
        *files("cruise", "answers").values(), **files("cruise", "design", "levels")
    )
    assert cruise.describe() == "9,000 choice tasks on 6 attributes by 600 people"
    assert cruise.units["price"] == "${} per person per day"
    first = read_choices(public / "choices" / "cruise-20.cho", **files("cruise", "levels"))
    assert first.to_frame().drop("person").equals(cruise.to_frame().drop("person").head(1_200))
    chocolate = read_choices(
        *files("chocolate", "answers").values(), **files("chocolate", "design")
    )
    assert (len(chocolate.tasks), np.sum(chocolate.pick == SECOND)) == (2_418, 404)
    fit = tm.fit(chocolate, 1, model="mixture", prior=0, progress=False)
    assert fit.selection()["log_likelihood"][0] == pytest.approx(-4328.6251, abs=1e-3)
