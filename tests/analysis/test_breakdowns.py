from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal

import naive
import tastemix as tm
from tastemix.inference.subgroups import subgroup, with_baseline

EVERYBODY = pl.col("segment").is_null()
MEN, WOMEN = [8, 4, 2, 1, 1], [2, 4, 2, 1, 4]


def survey(seed, people=200, spread=0.0):
    """Two kinds of people, whose kind is the column `segment`, and their true scores."""
    known = tm.from_tastes([MEN, WOMEN], [0.7, 0.3], kind="choices").estimate
    truth = tm.Fit(replace(known, design=replace(known.design, offered=4)))
    if spread:
        truth = naive.with_spread(truth, spread * (np.eye(5) - 1 / 5))
    scores = truth.scores().drop_nulls("segment").sort("segment", "item")["score"]
    return truth.simulate(people, tasks=5, seed=seed), scores


def by_kind(fit, **options):
    return fit.scores(by="segment", **options).filter(EVERYBODY).sort("segment_group", "item")


@pytest.mark.parametrize(
    ("model", "spread", "studies"), [("mixture", 0, 20), ("hierarchical", 0.5, 8)]
)
def test_one_segment_does_not_hide_a_difference_between_groups(model, spread, studies):
    tables = []
    for seed in range(studies):
        data, truth = survey(seed, spread=spread)
        tables.append(by_kind(tm.fit(data, 1, model=model), level=0.9).with_columns(truth=truth))
    found = pl.concat(tables)
    assert 0.82 <= found.select(pl.col("truth").is_between("lower", "upper").mean()).item() <= 0.97
    first = found.filter(item=1).group_by("segment_group").mean()
    assert_allclose(first["score"], first["truth"], atol=1.5)  # they are 23 points apart


def test_with_one_taste_a_group_is_as_if_fitted_alone():
    data, _ = survey(0, 600)
    women = data.take(np.flatnonzero(data.columns["segment"] == 2))
    alone = tm.fit(women, 1, model="mixture").scores(level=0.95)
    among = tm.fit(data, 1, model="mixture").scores(women, level=0.95)
    assert_frame_equal(among, alone, rel_tol=0.01)


def test_data_and_by_agree_and_a_loaded_model_does_too(personal, tmp_path):
    data = personal.training
    solo = data.take(np.flatnonzero(data.columns["trip"] == "solo"))
    split = personal.scores(by="trip").filter(trip="solo")
    assert set(split["people"]) == {len(solo.people)}
    personal.save(tmp_path / "m.tmx")
    loaded = tm.load(tmp_path / "m.tmx")
    assert_frame_equal(loaded.scores(solo, level=0.95), split.drop("trip", "people"))
    assert_frame_equal(loaded.scores(data, level=0.95), personal.scores(level=0.95))


def test_a_group_of_everybody_gets_everybodys_figures(personal):
    data = replace(personal.training, columns=pl.DataFrame({"all": [1] * 300}))
    whole, group = personal.scores(level=0.95), personal.scores(data, by="all")
    assert_allclose(group["score"], whole["score"], rtol=1e-6)
    errors = [table.filter(EVERYBODY)["std_error"] for table in (group, whole)]
    assert_allclose(*errors, rtol=0.25)


def test_a_model_without_errors_still_takes_its_own_data_for_them(laptops):
    bare = tm.Fit(laptops.estimate)
    assert_frame_equal(bare.importance(data=laptops.training), laptops.importance())


def test_a_group_that_disagrees_more_on_an_attribute_finds_it_more_important(laptops):
    one = tm.fit(laptops.training, 1, model="mixture")
    parts = []
    for seed, variance in enumerate((0.1, 4.0)):
        truth = naive.with_spread(one, np.diag([variance, variance, 1e-4, 1e-3, 1e-7, 0.1]))
        frame = truth.simulate(200, like=laptops.training, seed=seed).to_frame().drop("weight")
        frame = frame.with_columns(pl.col("person") + 1000 * seed, kind=seed)
        parts.append((frame, truth.importance()["importance"][0]))
    frames, expected = zip(*parts, strict=True)
    fit = tm.fit(tm.read_choices(pl.concat(frames)), 1, model="hierarchical")
    brand = fit.importance(by="kind").filter(EVERYBODY, attribute="brand")
    assert expected[1] - expected[0] > 20
    assert_allclose(brand["importance"], expected, atol=5)


def test_quantities_are_cut_into_quarters_and_blanks_are_kept(laptops, caplog):
    age = pl.Series("age", [None] * 4 + [*range(1, 297)])
    table = laptops.importance(replace(laptops.training, columns=age.to_frame()), by="age")
    groups = table.select("age", "people").unique(maintain_order=True).rows()
    names = ["1 to 74", "75 to 148", "149 to 222", "223 to 296"]
    assert groups == [*((name, 74) for name in names), (None, 4)]
    assert (table["lower"].is_null() == table["age"].is_null()).all()
    assert "at least 10 people" in caplog.text


def test_copies_count_as_people_and_survey_weights_do_not(hotel):
    fit = tm.fit(hotel.training, 1, model="mixture")

    def errors(weight, copies=False):
        data = replace(hotel.training, weight=np.full(300, weight), copies=copies)
        return fit.scores(data, by="trip").filter(EVERYBODY).sort("trip", "item")["std_error"]

    assert_allclose(errors(50.0), errors(1.0), rtol=1e-4)
    assert np.median(errors(4.0, copies=True) / errors(1.0)) == pytest.approx(0.5, abs=0.02)


def test_a_split_that_cannot_be_made(hotel):
    ids = replace(hotel.training, columns=pl.DataFrame({"id": [f"p{n}" for n in range(300)]}))
    for message, request in {
        "columns about people are: 'trip'": lambda: hotel.scores(by="sex"),
        "300 groups": lambda: hotel.scores(ids, by="id"),
        "holds no people": lambda: tm.Fit(hotel.estimate).scores(by="trip"),
    }.items():
        with pytest.raises(tm.InputError, match=message):
            request()


def test_a_random_half_keeps_the_shares_of_segments_that_overlap(public, tmp_path):
    fit = tm.fit(tm.read_choices(public / "choices/camera.csv"), [2, 3])
    half = fit.training.take(np.arange(0, 332, 2))
    fit.save(tmp_path / "camera.tmx")
    other = 5 - len(fit.segments())
    for model in (
        fit,
        fit.with_segments(other),
        tm.load(tmp_path / "camera.tmx").with_segments(other),
    ):
        found = subgroup(with_baseline(model.estimate, model.training), half, None).estimate
        theirs, everybody = (
            model.assign(people).select(r"^p\d$").to_numpy().mean(axis=0)
            for people in (half, fit.training)
        )
        moved = theirs / everybody * model.segments()["share"].to_numpy()
        expected = theirs if model.training is None else moved / moved.sum()
        assert found.parameters.shares == pytest.approx(expected, abs=0.005)
