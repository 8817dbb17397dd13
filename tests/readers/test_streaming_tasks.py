"""Rankings and choices, read a run of people at a time, against the same folder read at once."""

import gc
import pickle
from itertools import permutations

import numpy as np
import polars as pl
import pytest

import tastemix as tm
from streamed import SMALL, assert_same_data, scattered
from tastemix.likelihoods import pack
from tastemix.readers.framework import ABOUT, UNUSED

ROW = pl.int_range(pl.len())


@pytest.fixture
def both(monkeypatch, tmp_path):
    """Read a folder at once and streamed, check that the two are the same, and return them."""

    def read(reader, folder, **options):
        whole = reader(folder, **options)
        for name, value in SMALL.items():
            monkeypatch.setattr(name, value)
        monkeypatch.setattr("tastemix.readers.tables.folders.BYTES", 5_000)
        streamed = reader(folder, **options, store=tmp_path / "store")
        assert len(list(streamed.store.folder.glob("people.*"))) > 1
        assert_same_data(streamed, whole)
        return streamed, whole

    return read


@pytest.fixture(scope="module")
def ranked():
    """A row for each of the top 3 of 6 items."""
    return tm.uniform_geometric(6, 2, 2).simulate(2_500, length=3).to_frame().drop("weight")


@pytest.mark.parametrize(
    ("name", "reader", "options"),
    [
        ("drinks", tm.read_rankings, {"unranked": "worse"}),
        ("ward", tm.read_rankings, {}),  # which names nobody
        ("maxdiff", tm.read_choices, {"holdout": [2]}),
        ("laptops", tm.read_choices, {"base": {"brand": "B"}, "interactions": [("age", "price")]}),
        ("holidays", tm.read_choices, {"design": "design", "levels": "levels"}),
    ],
)
def test_every_example_streams(both, examples, tmp_path, name, reader, options):
    frame = pl.read_csv(examples / f"{name}.csv", infer_schema=False)
    if len(frame) < 2_000:
        frame = pl.concat([frame] * 4)
        frame = frame if name == "ward" else frame.with_columns(ROW.alias(frame.columns[0]))
    sides = {k: examples / f"{name}-{k}.csv" for k in options.keys() & {"design", "levels"}}
    both(reader, scattered(frame, tmp_path / "in"), **options | sides)


def test_runs_agree_on_ids_items_and_columns_that_only_some_have(both, ranked, tmp_path):
    person, item = pl.col("person"), pl.col("item").cast(pl.String)
    frame = ranked.with_columns(
        person=pl.when(person == 2_400).then(pl.lit("x1")).otherwise(person.cast(pl.String)),
        task=pl.when(person == 7).then(pl.lit("again")).otherwise(9 + person % 2),
        item=pl.when((person == 5) & (pl.col("rank") == 1))
        .then(pl.lit("write-in"))
        .otherwise(item),
        age=pl.when(person.cast(pl.String) < "2").then(20 + person % 50),
        weight=1 + person % 3 / 2,
        second=pl.when(person.cast(pl.String) < "2").then(ROW).otherwise(0),
    )
    again = frame.filter(pl.col("task") == "9").with_columns(task=pl.lit("10"))
    folder = scattered(pl.concat([frame, again]), tmp_path / "in")
    data, _ = both(tm.read_rankings, folder, unranked="worse")
    assert data.columns.columns == ["age"]
    assert "write-in" in data.items.values


def test_the_commonest_spelling_overall_wins(both, ranked, tmp_path):
    """Two runs of three have more of "tea", and each has a variant of its own."""
    person = pl.col("person")
    tea = (
        pl.when(person % 100 == 0)
        .then(pl.when(person < 800).then(pl.lit("TEA")).otherwise(pl.lit("TEa")))
        .when((person < 1_600) & (person % 5 < 3))
        .then(pl.lit("tea"))
        .otherwise(pl.lit("Tea"))
    )
    item = pl.when(pl.col("item") == 1).then(tea).otherwise(pl.format("No. {}", "item"))
    folder = scattered(ranked.with_columns(item=item), tmp_path / "in")
    data, _ = both(tm.read_rankings, folder, unranked="worse")
    assert "Tea" in data.items.values
    assert data.source.notes[0].counts == {"spellings": 3}


def test_runs_agree_on_levels_that_only_some_have(both, examples, tmp_path):
    person, brand = pl.col("person"), pl.col("brand")
    frame = pl.read_csv(examples / "laptops.csv").with_columns(
        brand=pl.when(brand != "A")
        .then(brand)
        .when(person < 100)
        .then(pl.lit("Z 9"))
        .otherwise(pl.lit("Z 10"))
    )
    data, _ = both(tm.read_choices, scattered(frame, tmp_path / "in", ending="parquet"))
    assert data.attributes["brand"].dtype.categories.to_list()[-2:] == ["Z 9", "Z 10"]


def test_a_rare_attribute_that_the_sample_lacks_is_kept(both, examples, tmp_path):
    """Also, the later runs have no weight at all."""
    person = pl.col("person")
    frame = pl.read_csv(examples / "laptops.csv").filter(person <= 60)
    frame = frame.with_columns(promotion=(person == 1) * (ROW % 2), weight=(person <= 30) * 1.5)
    data, _ = both(tm.read_choices, scattered(frame, tmp_path / "in"))
    assert "promotion" in data.attributes


def test_levels_in_another_unit_in_each_run_are_no_amounts(both, tmp_path):
    disk = pl.when(ROW < 3_000).then(pl.format("{}00 GB", 1 + ROW % 2))
    frame = pl.DataFrame({"person": np.arange(6_000) // 2}).with_columns(
        chosen=ROW % 2, disk=disk.otherwise(pl.format("{} TB", 1 + ROW % 2))
    )
    data, _ = both(tm.read_choices, scattered(frame, tmp_path / "in"), categorical=["disk"])
    assert not data.amounts


@pytest.mark.parametrize("options", [{}, {"none": "none"}])
def test_none_is_not_offered_to_a_run_that_never_saw_it(both, examples, tmp_path, options):
    frame = pl.read_csv(examples / "laptops.csv").filter(pl.col("person") <= 60)
    none = pl.col("alt") == "none"
    declined = (none & (pl.col("chosen") == 1)).any().over("person", "task")
    frame = frame.filter((pl.col("person") > 40) | ~(none | declined))
    both(tm.read_choices, scattered(frame, tmp_path / "in"), **options)


def test_a_none_that_only_one_person_chose_is_offered_to_all(both, tmp_path):
    """It has no row, and its number is the one after the last alternative's."""
    frame = pl.DataFrame({"person": np.arange(6_000) // 2}).with_columns(alt=1 + ROW % 2)
    choice = pl.when(pl.col("person") == 1).then(3).otherwise(1 + pl.col("person") % 2)
    frame = frame.with_columns(task=1, choice=choice, price=ROW % 7 + 0.5)
    data, _ = both(tm.read_choices, scattered(frame, tmp_path / "in"))
    assert len(data.item) == 9_000


def test_rankings_that_come_again_in_another_run_are_no_tally(both, tmp_path):
    orders = np.array([*permutations("ABCDEFG")])[::2, :5][:1_500]
    frame = pl.DataFrame(orders, [f"Choice {n}" for n in range(1, 6)])
    frame = frame.with_columns(weight=1 + ROW % 9)
    pl.concat([frame] * 3).write_csv(tmp_path / "in.csv")
    data, _ = both(tm.read_rankings, tmp_path / "in.csv", unranked="worse")
    assert not data.copies


def test_weights_that_are_all_zero_are_refused(ranked):
    with pytest.raises(tm.InputError, match="column 'weight': every weight is 0"):
        tm.read_rankings(ranked.with_columns(weight=0), unranked="worse")


def test_a_run_that_lacks_the_holdout_task(both, examples, tmp_path):
    frame = pl.read_csv(examples / "laptops.csv")
    frame = frame.filter((pl.col("person") > 150) | (pl.col("task") != 1))
    data, _ = both(tm.read_choices, scattered(frame, tmp_path / "in"), holdout=[1])
    assert len(data.holdout.tasks) == len(data.people) - 150


def test_an_election_s_list_of_names_reaches_every_run(both, tmp_path):
    marks = np.random.default_rng(0).permuted(np.tile([11, 12, 13, 14], (5_000, 1)), axis=1)
    ballots = pl.DataFrame(marks[:, :2], ["Choice 1", "Choice 2"]).with_columns(precinct=ROW % 7)
    folder = scattered(ballots, tmp_path / "in")
    (folder / "names.csv").write_text("id,name\n11,Ash\n12,Birch\n13,Cedar\n14,Elm\n")
    data, _ = both(tm.read_rankings, folder)
    assert data.catalogue["name"].to_list() == ["Ash", "Birch", "Cedar", "Elm"]


def test_an_error_names_its_file_and_row_after_the_shuffle(ranked, tmp_path, monkeypatch):
    folder = scattered(ranked, tmp_path / "in")
    with (folder / "02.csv").open("a") as file:
        file.write("2001,1,9,soon\n")
    with pytest.raises(tm.InputError, match=r"02\.csv, row 1877, column 'rank'") as whole:
        tm.read_rankings(folder, unranked="worse")
    for name, value in SMALL.items():
        monkeypatch.setattr(name, value)
    with pytest.raises(tm.InputError) as streamed:
        tm.read_rankings(folder, unranked="worse", store=tmp_path / "store")
    assert str(streamed.value) == str(whole.value)
    with pytest.raises(tm.AmbiguousError, match="unranked"):
        tm.read_rankings(scattered(ranked, folder), store=tmp_path / "store")


@pytest.mark.parametrize("name", ["maxdiff", "laptops"])
def test_shards_on_disk_are_those_in_memory(both, examples, tmp_path, name):
    frame = pl.read_csv(examples / f"{name}.csv")
    twins = frame.head(960).with_columns(pl.col("person") + 1_000)
    streamed, whole = both(tm.read_choices, scattered(pl.concat([frame, twins]), tmp_path / "in"))
    covariates = (np.arange(len(whole.people)) % 2.0)[:, None]
    ours, theirs = (pack(data, None, covariates, grain=1_000) for data in (streamed, whole))
    assert len(ours.shards) == len(theirs.shards) > 4
    assert len(pickle.dumps(ours.shards[0])) < 2_000
    np.testing.assert_array_equal(ours.rows, theirs.rows)
    for one, other in zip(ours.shards, theirs.shards, strict=True):
        np.testing.assert_equal({name: vars(one)[name] for name in vars(other)}, vars(other))


def test_stored_answers_serve_every_method_and_then_go(both, examples, tmp_path):
    folder = scattered(pl.read_csv(examples / "laptops.csv"), tmp_path / "in")
    streamed, whole = both(tm.read_choices, folder)
    assert repr(streamed) == repr(whole)
    ours, theirs = (
        tm.fit(data, 2, model="mixture", covariates="age") for data in (streamed, whole)
    )
    assert ours.coefficients().equals(theirs.coefficients())
    assert ours.importance(by="use").equals(theirs.importance(by="use"))
    assert ours.assign(streamed, columns=True).equals(theirs.assign(whole, columns=True))
    kept, ids = pickle.dumps(streamed), streamed.run(range(9)).people
    del ours, streamed
    gc.collect()
    assert ids.values.equals(whole.people.values[:9])  # which were not read until now
    del ids
    gc.collect()
    assert_same_data(pickle.loads(kept), whole)
    assert not list((tmp_path / "store").iterdir())


@pytest.fixture
def pairs():
    """Two tasks of two alternatives for each of 1,500 people."""
    frame = pl.DataFrame({"person": np.arange(6_000) // 4})
    return frame.with_columns(task=1 + ROW // 2 % 2, chosen=ROW % 2, price=ROW % 7 + 0.5)


@pytest.mark.parametrize("column", ["price", "weight"])
def test_runs_that_take_different_decimal_marks_are_refused(both, pairs, tmp_path, column):
    digit = 1 + (ROW if column == "price" else pl.col("person")) % 7
    text = pl.when(ROW < 5_600).then(pl.format("{}.250", digit)).otherwise(pl.format("{},5", digit))
    folder = scattered(pairs.with_columns(text.alias(column)), tmp_path / "in")
    with pytest.raises(tm.AmbiguousError, match=f"'{column}' seems to have a decimal comma"):
        both(tm.read_choices, folder)
    both(tm.read_choices, folder, decimal=",")


def test_a_column_that_one_run_would_lose_is_refused(both, pairs, tmp_path):
    person = pl.col("person")
    region = person % 5 + ((person < 150) & (pl.col("task") == 2))
    frame = pairs.with_columns(region=region).reverse()
    folder = scattered(frame, tmp_path / "in", shuffle=False)
    with pytest.raises(tm.InputError, match="'region' describes most people"):
        both(tm.read_choices, folder)
    assert "region" in both(tm.read_choices, folder, roles={"region": ABOUT})[0].columns
    assert both(tm.read_choices, folder, roles={"region": UNUSED})[0].columns is None


@pytest.mark.parametrize("options", [{"base": {"brand": "Rare"}}, {"holdout": [9]}])
def test_an_option_may_name_what_the_sample_lacks(both, pairs, tmp_path, options):
    rare = (pl.col("person") == 1) & (pl.col("task") == 2)
    frame = pairs.with_columns(
        task=pl.when(rare).then(9).otherwise("task"),
        brand=pl.when(ROW == 4).then(pl.lit("Rare")).otherwise(pl.format("Make {}", ROW % 3)),
    )
    both(tm.read_choices, folder := scattered(frame, tmp_path / "in"), **options)
    with pytest.raises(tm.InputError, match="no task '8'"):
        tm.read_choices(folder, holdout=[8])


@pytest.mark.parametrize(
    ("head", "line", "foot"),
    [
        ("3,1,\n", "2,1,3,\n", "".join(f'"Candidate {n}","N{n}","Party"\n' for n in (1, 2, 3))),
        (
            "VoteKit RankProfile\nCandidates\n(A:a),(B:b)\nRanking_1,Ranking_2,&,Weight\n",
            "{'a'},{'b'},&,2\n",
            "",
        ),
    ],
)
def test_a_large_csv_that_is_no_table_is_read_whole(tmp_path, monkeypatch, head, line, foot):
    (path := tmp_path / "ward.csv").write_text(head + line * 500 + foot)
    whole = tm.read_rankings(path)
    monkeypatch.setattr("tastemix.readers.tables.folders.BYTES", 500)
    assert_same_data(tm.read_rankings(path), whole)


def test_a_sample_of_few_people_still_has_whole_tasks(both, pairs, tmp_path, monkeypatch):
    monkeypatch.setattr("tastemix.readers.streaming._SAMPLED", 1_000)
    frame = pairs.with_columns(person=ROW // 200, task=1 + ROW // 2 % 100)
    both(tm.read_choices, scattered(frame, tmp_path / "in"))
