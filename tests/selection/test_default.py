"""The count and the model that a fit with no options arrives at."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import tastemix as tm
from tastemix.cli import run
from tastemix.estimation.driver import Driver
from tastemix.evaluation.splits import split
from tastemix.learning.options import Options
from tastemix.learning.problem import Problem
from tastemix.selection.refinements import REFINEMENTS


def study(segments, spread, people=300, seed=0, scales=1.0):
    """Best-worst answers of people who each differ from their segment, and their true segments."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(segments, size=people)
    tastes = 1.3 * rng.standard_normal((segments, 8))[truth]
    tastes += spread * scales * rng.standard_normal((people, 8))
    item = np.argsort(rng.random((people, 10, 8)), axis=2)[:, :, :4]
    utility = np.take_along_axis(tastes[:, None], item, axis=2)
    best = (utility + rng.gumbel(size=item.shape)).argmax(axis=2)[..., None] == np.arange(4)
    worst = np.where(best, -np.inf, rng.gumbel(size=item.shape) - utility).argmax(axis=2)
    person, task, place = np.indices(item.shape)
    columns = {"person": person, "task": task, "item": item, "best": best}
    columns["worst"] = worst[..., None] == place
    return tm.read_choices({name: column.ravel() for name, column in columns.items()}), truth


@pytest.fixture(scope="module")
def varied():
    data, truth = study(3, 0.9, seed=1)
    return tm.fit(data), truth


def test_people_who_vary_get_their_segments_and_a_spread(varied):
    fit, truth = varied
    assert (fit.model, len(fit.segments())) == ("hierarchical", 3)
    assert adjusted_rand_score(truth, fit.assign(fit.training)["segment"]) > 0.8
    assert fit.selection()["bic"].arg_min() > 2  # what BIC would have made of the spread
    found = fit.verdict()
    assert (found.rule, found.finding, found.suggested) == ("reproducibility", "reproducible", 3)
    assert min(found.stability) > 0.75
    assert found.refinement_gain > 0


def test_the_spread_costs_no_prediction_and_a_named_model_gets_none(varied):
    rest, last, *_ = split(varied[0].training, 2, 0)

    def loss(**options):
        fit = tm.fit(rest, 3, **options)
        assert fit.model == options.get("model", "hierarchical")
        chance = fit.predict(last, history=rest)["probability"].to_numpy()
        return -np.log(chance[last.pick == 1]).mean()

    assert loss() < loss(model="hierarchical") + 0.005 < loss(model="mixture") - 0.02


def test_people_who_are_alike_get_no_spread():
    fit = tm.fit(study(2, 0)[0])
    assert (fit.model, len(fit.segments())) == ("mixture", 2)


def test_a_continuum_is_not_sliced_though_halves_agree_on_the_cut():
    fit = tm.fit(study(1, 0.6, scales=np.array([4, 2, 1, 1, 1, 1, 1, 0.5]))[0])
    assert fit.selection()["reproducibility"][1] > 0.7
    assert (len(fit.segments()), fit.verdict().finding) == (1, "gradual")
    assert [note.code for note in fit.notes] == ["gradual"]
    assert "vary by degrees" in fit.summary()
    assert fit.directions().filter(direction=1)["item"][0] == 0
    assert "People differ most" in fit.summary()


@pytest.mark.parametrize("kind", ["rankings", "choices", "purchases"])
@pytest.mark.parametrize("tally", [False, True])
def test_copies_of_a_person_do_not_pass_for_agreement(kind, tally):
    tastes = np.exp(np.random.default_rng(0).normal(size=(2_000, 12)))
    data = tm.from_tastes(tastes, kind=kind).simulate(80)
    copies = np.random.default_rng(0).integers(3, 9, 80)
    if tally:
        data = replace(data, weight=copies.astype(float), copies=True)
    else:
        frame = data.to_frame().drop("weight", strict=False)
        row = np.repeat(np.arange(len(frame)), times := copies[frame["person"].to_numpy() - 1])
        copy = np.arange(len(row)) - np.repeat(np.cumsum(times) - times, times)
        frame = frame[row].with_columns(person=frame["person"].gather(row) * 10 + copy)
        data = getattr(tm, f"read_{kind}")(frame)
    fit = tm.fit(data, model="mixture")
    assert (len(fit.segments()), fit.verdict().people) == (1, 80)


def test_the_voters_of_a_tally_are_split_one_by_one():
    ballots = tm.uniform_geometric(6, 2, 2).simulate(2_000, length=2)
    lists, counts = np.unique(ballots.item.reshape(-1, 2), axis=0, return_counts=True)
    tally = tm.read_rankings(lists.tolist(), unranked="worse")
    tally = replace(tally, weight=counts.astype(float), copies=True)
    found = tm.fit(tally, model="mixture").verdict()
    assert (found.suggested, found.people) == (2, 2_000)


def test_a_given_count_is_tested_on_request():
    two, one = tm.uniform_geometric(8, 2, 2), tm.geometric(range(8), 1.4)

    def finding(truth, segments):
        found = tm.fit(truth.simulate(300), segments, model="mixture", starts=4).verdict()
        assert found.rule == "given"
        return found.finding

    assert [finding(two, k) for k in (1, 2, 4)] == ["unsplit", "reproducible", "unstable"]
    assert [finding(one, k) for k in (1, 3)] == ["alike", "unstable"]


def test_the_held_out_gain_is_near_the_true_one():
    truth = tm.uniform_geometric(8, 3, 2.0, seed=1)
    data = truth.simulate(3_000, length=3)
    pooled = tm.fit(data, 1, model="mixture")
    gain = (truth.log_likelihood(data) - pooled.log_likelihood(data)) / 9_000
    found = tm.fit(data, 3, model="mixture").verdict()
    assert abs(found.gain - gain) < 3 * found.gain_error < gain


def test_many_clear_segments_are_found_past_those_that_are_counted_one_by_one():
    data = tm.uniform_geometric(24, 11, 1.6).simulate(700, length=8)
    assert len(tm.fit(data, model="mixture").segments()) == 11


@pytest.mark.parametrize("criterion", ["bic", "held_out"])
def test_the_other_criteria(criterion):
    data = tm.uniform_geometric(8, 2, 2).simulate(300)
    fit = tm.fit(data, model="mixture", criterion=criterion)
    assert (fit.verdict().rule, len(fit.segments())) == (criterion, 2)


def test_runners_up_survive_the_file_and_switching_back(varied, tmp_path):
    fit, data = varied[0], varied[0].training
    fit.save(tmp_path / "m.tmx")
    assert run(["switch", str(tmp_path / "m.tmx"), "2", "-o", str(tmp_path / "two.tmx")]) == 0
    two = tm.load(tmp_path / "two.tmx")
    assert two.assign(data).equals(fit.with_segments(2).assign(data))
    assert two.selection().filter("chosen")["segments"].to_list() == [2]
    assert (two.model, two.verdict().rule) == ("hierarchical", "given")
    assert two.log_likelihood(data) > fit.with_segments(1).log_likelihood(data)
    back = two.with_segments(3)
    assert (back.verdict(), back.summary()) == (fit.verdict(), fit.summary())
    assert back.solutions().equals(fit.solutions())
    assert [note.code for note in fit.with_segments(4).notes] == ["unstable"]
    with pytest.raises(tm.InputError, match="only 1, 2, 3"):
        fit.with_segments(30)


def test_flows_are_a_cross_tabulation_of_the_solutions():
    data = tm.uniform_geometric(8, 3, 2).simulate(300)
    fit = tm.fit(data, model="mixture")
    two, three = (fit.with_segments(k).assign(data)["segment"].to_numpy() for k in (2, 3))
    for row in fit.flows().filter(segments=2).iter_rows(named=True):
        leaving = two == row["segment"]
        assert row["part"] == pytest.approx(
            (three[leaving] == row["next_segment"]).mean(), abs=0.03
        )


def test_an_update_keeps_the_segments_and_the_spread(varied):
    fit = varied[0]
    again = tm.fit(fit.training.take(np.arange(250)), start=fit)
    assert again.model == "hierarchical"
    same = again.assign(fit.training)["segment"] == fit.assign(fit.training)["segment"]
    assert same.mean() > 0.9


def test_threads_change_no_bit(varied):
    alone = tm.fit(varied[0].training, threads=1)
    assert alone.tastes().equals(varied[0].tastes())
    assert alone.selection().equals(varied[0].selection())


def test_electricity_gets_few_segments_and_the_hierarchical_models_loss(public):
    rest, last, *_ = split(tm.read_choices(public / "choices/electricity.csv"), 2, 0)
    fit = tm.fit(rest)
    assert len(fit.segments()) < fit.selection()["segments"].max() <= 8
    chance = fit.predict(last, history=rest)["probability"].to_numpy()
    assert -np.log(chance[last.pick == 1]).mean() < 0.795


def test_dublin_west_has_three_blocs(public):
    ballots = tm.read_rankings(public / "rankings/dublin-west.soi", unranked="worse")
    assert len(tm.fit(ballots, model="mixture").segments()) == 3


def test_among_a_few_people_one_alone_is_no_segment():
    data = tm.uniform_geometric(30, 200, 2, kind="choices").simulate(3, tasks=200)
    assert len(tm.fit(data, criterion="bic").segments()) == 3
    assert len(tm.fit(data).segments()) == 1


def test_rankings_made_of_large_ties_are_not_tried_with_a_costlier_model():
    orders = tm.uniform_geometric(40, 1, 1.1).simulate(40).item.reshape(-1, 2, 20).tolist()
    data = tm.read_rankings([[set(group) for group in order] for order in orders])
    problem = Problem.of(data, Options.checked(data), Driver())
    assert not any(refinement.suits(problem) for refinement in REFINEMENTS)
