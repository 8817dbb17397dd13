import numpy as np
import pytest

import tastemix as tm
from tastemix.estimation.driver import Driver
from tastemix.estimation.executors import Threads
from tastemix.estimation.search import Found
from tastemix.learning.options import Options
from tastemix.learning.problem import Problem
from tastemix.selection.diagnostics import on_solution


def remarks_on(truth, data, found=None):
    problem = Problem.of(data, Options.checked(data), Driver(Threads(1)))
    solution = problem.judge(truth.estimate.parameters)._replace(found=found)
    return " ".join(on_solution(problem, solution))


def test_a_sound_fit_has_no_remarks():
    assert tm.fit(tm.uniform_geometric(10, 2, 2).simulate(300)).notes == ()


@pytest.mark.parametrize("asked", [3, range(1, 4)])
def test_asking_for_more_than_the_design_can_show(asked):
    note = tm.fit(tm.uniform_geometric(4, 1, 2).simulate(300), asked).notes[0]
    assert "may not identify 3 segments" in note
    assert "Offer two items for each segment" in note


def test_one_pair_each_gives_one_segment_and_says_why():
    (note,) = tm.fit(tm.uniform_geometric(8, 2, 2).simulate(300, offered=2)).notes
    assert "so one was fitted" in note


def test_a_search_that_ends_on_its_best_count():
    data = tm.uniform_geometric(12, 4, 2).simulate(400)
    assert tm.fit(data, range(1, 3), criterion="bic").notes[0].code == "at-ceiling"
    camps = tm.read_rankings([[1, 2, 3, 4], [4, 3, 2, 1], [2, 4, 1, 3]] * 50)
    assert "where the search stopped: 4 items" in tm.fit(camps, criterion="bic").notes[0]


def test_empty_duplicate_and_unconverged():
    truth = tm.from_tastes([[9, 3, 1], [9, 3, 1], [1, 3, 9]], [0.6, 0.4, 1e-9])
    said = remarks_on(truth, truth.simulate(100), Found(np.zeros(1), False, 2000, 1, 1, 1))
    assert "not converged after 2,000 passes" in said
    assert "nobody in them: 3." in said
    assert "an earlier one: 2." in said


def test_steep_tastes_that_part_after_the_favourite_are_not_duplicates():
    truth = tm.from_tastes([[1e12, 1e6, 1e3, 1], [1e12, 1, 1e3, 1e6]])
    assert remarks_on(truth, truth.simulate(100)) == ""
