"""The constraints of a fit: those that were asked for, and by default a falling price."""

from contextlib import suppress
from dataclasses import replace

from tastemix.errors import InputError
from tastemix.learning.problem import Problem
from tastemix.messages import Notice, Option, Part
from tastemix.models.mixture import Mixture
from tastemix.utility.constraints import DECREASING, FREE, Constraints, spelt

_LEVEL = 0.01  # of the test by which the answers overrule a falling price


def constrained(problem: Problem) -> tuple[Problem, list[Notice]]:
    """A model that was not named also gets a falling price, unless the answers contradict it."""
    utility, given = problem.design.utility.with_attributes(), problem.options.constraints
    rules = spelt(utility, given or {})
    asked, price = _under(problem, rules), utility.likely_price
    if problem.options.named or given == {} or price is None or price.name in rules:
        return asked, []
    advice: list[Part]
    with suppress(InputError):  # the price interacts too widely to be held
        held = _under(problem, rules | {price.name: DECREASING})
        if _contradicted(held, asked):
            fact = (
                f"A higher {price.name} does not always put these people off, so it was left free."
            )
            advice = [
                "To make it fall, give ",
                Option("constraints", {price.name: DECREASING}),
                ".",
            ]
            return asked, [Notice("price-rises", fact, advice)]
        fact = f"Nobody is taken to prefer a higher {price.name}, other things being equal."
        advice = ["To allow it, give ", Option("constraints", {price.name: FREE}), "."]
        return held, [Notice("price-falls", fact, advice)]
    return asked, []


def _under(problem: Problem, rules: Constraints) -> Problem:
    if not (rules := {name: rule for name, rule in rules.items() if rule != FREE}):
        return problem
    utility = replace(problem.design.utility.with_attributes(), constraints=rules)
    design = replace(problem.design, utility=utility)
    return Problem.designed(problem.data, problem.options, problem.driver, design, problem.packed)


def _contradicted(held: Problem, free: Problem) -> bool:
    """A likelihood ratio test of the one-segment fits, on the safe side: a degree for each gap."""
    from scipy.special import chdtri

    def height(problem: Problem) -> float:
        model, theta = Mixture(problem.likelihood, 1, problem.prior), problem.pooled.theta[None]
        statistics = problem.driver.executor.expect(model, theta, problem.packed.shards)
        return float(model.maximise(theta, statistics).objective[0])

    degrees = len(held.design.utility.gaps) - len(free.design.utility.gaps)
    return bool(2 * (height(free) - height(held)) > chdtri(degrees, _LEVEL))
