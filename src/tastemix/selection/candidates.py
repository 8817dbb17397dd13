"""The one loop over numbers of segments. A criterion says which to try, and which wins."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from tastemix.estimation.driver import Driver
from tastemix.estimation.executors import Threads, on_all_cores
from tastemix.learning.problem import Problem
from tastemix.models.parameters import Parameters
from tastemix.selection import table
from tastemix.selection.criteria import BIC, FEWEST_PEOPLE, Criterion, HeldOut, Tried, is_large
from tastemix.selection.neighbors import seeds
from tastemix.selection.reproducibility import Reproducibility
from tastemix.selection.splits import Sample
from tastemix.selection.table import Selected
from tastemix.selection.trials import Trial, grown

Announce = Callable[[int], None]
_ROUGH_PASSES = 10  # from the fit to a half, on large data
_MOST_KEPT, _MOST_NUMBERS = 6, 1_000_000  # runners-up, and the numbers in their tastes


def criterion_for(problem: Problem, limit: int) -> Criterion:
    """The one that was asked for, unless there are too few people to set any aside."""
    name = problem.options.criterion
    if name == "reproducibility" and problem.people < FEWEST_PEOPLE:
        name = "held_out" if problem.model_class.blends else "bic"
    model = problem.model(1)
    if name == "reproducibility" and (model.nested() or model.first_step()):
        problem = problem.under("mixture")  # which has the same segments, and is far quicker
    sample = Sample.of(problem)
    kinds = {"reproducibility": Reproducibility, "held_out": HeldOut, "bic": BIC}
    return kinds[name if sample.people > 2 else "bic"](problem, sample, limit)


def try_counts(criterion: Criterion, announce: Announce) -> Tried:
    """Try the counts that were asked for, or search. All are compared with one segment."""
    asked = criterion.problem.options.segments
    rest, tried = iter([count for count in asked or () if count > 1]), dict[int, Trial]()
    count: int | None = 1
    while count:
        announce(count)
        tried[count] = criterion.trial(count)
        count = next(rest, None) if asked else criterion.next_count(tried)
    return tried


def try_and_prepare(criterion: Criterion, announce: Announce) -> Tried:
    """`try_counts`, while threads that it leaves idle get ready for the choice."""
    tried = dict[int, Trial]()
    jobs = lambda: tried.update(try_counts(criterion, announce)), criterion.prepare
    list(on_all_cores(lambda job: job(), jobs))
    return tried


def wholes(criterion: Criterion, tried: Tried, counts: Iterable[int]) -> dict[int, Parameters]:
    """Carry the fits of parts on to a rough fit of everybody, or of the sample if they are many."""
    base, large = criterion.problem, is_large(criterion.problem)
    base = (
        criterion.sample.problem if large else replace(base, driver=Driver(Threads(), coarse=True))
    )

    def whole(count: int) -> tuple[int, Parameters]:
        if solution := tried[count].solution:
            return count, solution.parameters
        if not large:
            return count, grown(base, count, given=tried[count].likeliest, starts=0)
        model = base.model(count)
        theta = model.theta(tried[count].likeliest[0])[None]
        top = base.driver.optimise(model, base.packed.shards, theta, _ROUGH_PASSES, 0)
        return count, model.parameters(top.theta[0])

    return dict(sorted(on_all_cores(whole, sorted(counts, reverse=True))))  # the slowest first


def select(problem: Problem, criterion: Criterion, tried: Tried, announce: Announce) -> Selected:
    """Choose among the trials, and take the winner to its maximum on everybody."""
    compared, counts = criterion.problem, problem.options.segments or sorted(tried)
    large = is_large(problem)
    solutions = {
        count: tried[count].solution or compared.judge(parameters)
        for count, parameters in wholes(criterion, tried, counts).items()
    }
    fits = {count: solution.parameters for count, solution in solutions.items()}
    announce(chosen := criterion.choose(tried, fits))
    best, searched = solutions[chosen], tried[chosen].solution is not None
    if large and compared is problem:
        best = problem.solve(chosen, [fits[chosen]], starts=0)
    elif not searched:
        best = problem.solve(chosen, [fits[chosen], *seeds(problem)(chosen)])

    def row(count: int) -> dict[str, Any]:
        own = (problem, best) if count == chosen else (compared, solutions[count])
        score = tried[count].held_out
        values = table.row(*own, sparse=criterion.name == "sparse_bic")
        return values | {
            "converged": values["converged"] and (count == chosen or not large),
            "held_out": None if score is None else score.mean,
            "reproducibility": tried[count].reproducibility,
        }

    others, room = dict[int, Parameters](), _MOST_NUMBERS if compared is problem else 0
    for count in sorted(fits.keys() - {chosen}, key=lambda count: (abs(count - chosen), count)):
        if (room := room - fits[count].coefficients.size) >= 0 and len(others) < _MOST_KEPT:
            others[count] = fits[count]
    return Selected(best, list(map(row, counts)), criterion.name, others=others)
