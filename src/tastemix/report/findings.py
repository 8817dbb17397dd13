"""Everything that a report can say of a fit. Each part is worked out when it is first wanted."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from tastemix.analysis import ballot_checks, ballots, holdouts, scores
from tastemix.analysis.recounts import Recount
from tastemix.arrays import Floats, owners
from tastemix.data import Data, Purchases
from tastemix.errors import InputError
from tastemix.estimation.driver import Driver
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.scoring import conform, posteriors
from tastemix.fitted.verdict import Verdict, verdict_of
from tastemix.inference.subgroups import subgroup
from tastemix.inference.uncertainty import Uncertainty
from tastemix.learning.problem import Problem
from tastemix.learning.refits import problem_of
from tastemix.recommend.recommender import Recommender
from tastemix.report import agreement, groups
from tastemix.report.products import Products
from tastemix.report.summaries import MOST_SHOWN, Heat, ItemSummaries, Summaries, summarise
from tastemix.report.vocabulary import ELECTION, Vocabulary, vocabulary_of
from tastemix.selection import stability, trust, verdicts

_PLACE = re.compile(r"(?i)precinct|(?<![a-z])(ward|district)")
_MOST_DOTS = 3_000
_HEAT_STEPS = (0, 0.25, 0.5, 0.75, 1)


@dataclass(frozen=True, eq=False)
class Findings:
    """Whatever needs `data` is None without it."""

    fitted: Estimate
    data: Data | None
    driver: Driver
    errors: Callable[[], Uncertainty]  # of `fitted`
    recommender: Recommender
    is_subgroup: bool = False  # whether the data holds other people than the model was fitted to
    resamples: int = 0  # of the bootstrap
    people: bool = False  # whether people's ids may appear
    price: str | None = None  # the attribute that is the price, where its name does not say

    @cached_property
    def estimate(self) -> Estimate:
        """The fitted segments, with the sizes and tastes that they have among the data's people."""
        if not self.is_subgroup or self.sample is None:
            return self.fitted
        names = summarise(self.fitted).names
        return replace(subgroup(self.fitted, self.sample, None).estimate, names=names)

    @cached_property
    def uncertainty(self) -> Uncertainty:
        return Uncertainty(self.estimate.parameters, None, 0) if self.is_subgroup else self.errors()

    @cached_property
    def words(self) -> Vocabulary:
        return vocabulary_of(self.fitted)

    @cached_property
    def summaries(self) -> Summaries:
        """With first choices as counted, where they can be."""
        if self.recount is None:
            return summarise(self.estimate)
        everything = np.ones(len(self.estimate.items), bool)
        return ItemSummaries(self.estimate, self.recount.votes(everything))

    @cached_property
    def sales(self) -> Floats | None:
        """Each item's part of all the purchases, as counted."""
        if not isinstance(log := self.everybody, Purchases):
            return None
        counts = np.bincount(
            log.item, log.count * log.weight[owners(log.line_bounds)], len(log.items)
        )
        return counts / counts.sum()

    @cached_property
    def heats(self) -> list[Heat]:
        """From most liked to most distinctive."""
        steps = _HEAT_STEPS if self.estimate.segments > 1 else ()
        return [self.summaries.heat(step) for step in steps]

    @cached_property
    def scores(self) -> pl.DataFrame:
        """As `Fit.scores` gives them, for a model of items."""
        errors = self.uncertainty if self.uncertainty.factor is not None else None
        return scores.scores(self.estimate, self.everybody, errors)

    @cached_property
    def products(self) -> Products | None:
        """Where the model has attributes."""
        if self.estimate.utility.by_item and self.price is None:
            return None
        return Products.of(self.estimate, self.fitted, self.sample, self.price)

    @cached_property
    def everybody(self) -> Data | None:
        """All the data, conformed, for what is counted."""
        if self.data is None or self.sample is None:
            return None
        whole = len(self.sample.people) == len(self.data.people)
        return self.sample if whole else conform(self.fitted, self.data, quiet=True)

    @cached_property
    def recount(self) -> Recount | None:
        """Where the data can be counted as ballots."""
        if not (self.estimate.utility.by_item and ballots.is_election(self.estimate, self.sample)):
            return None
        return ballots.recount_of(self.estimate, self.everybody)

    @cached_property
    def precinct(self) -> str | None:
        """The ballots' column that says where they were cast."""
        if self.words is not ELECTION or self.recount is None:
            return None
        columns = () if self.recount.ballots.columns is None else self.recount.ballots.columns
        return next((c.name for c in columns if _PLACE.search(c.name) and c.n_unique() > 1), None)

    @cached_property
    def sample(self) -> Data | None:
        """The people on whom the checks, the map and the profiles rest."""
        if self.data is None:
            return None
        if not len((sample := trust.sample(self.fitted, self.data)).item):
            raise InputError(
                f"{self.data.source.name} has none of the model's items. Give the answers that it "
                "was fitted to, or others about the same items."
            )
        return sample

    @cached_property
    def membership(self) -> Floats | None:
        """Of the sample."""
        return None if self.sample is None else posteriors(self.estimate, self.sample).membership

    @cached_property
    def dots(self) -> tuple[Floats, list[str] | None] | None:
        """The memberships on the map, and their people's ids if those were asked for."""
        if self.sample is None or self.membership is None:
            return None
        if not 1 < self.estimate.segments <= MOST_SHOWN:
            return None
        order = np.lexsort((self.sample.weight, self.membership[:, 0]))
        order = order[self.sample.weight[order] > 0]
        # Waiting times at a rate of the weight: the earliest are a weighted sample.
        waits = np.random.default_rng(0).exponential(size=len(order))
        people = order[np.argsort(waits / self.sample.weight[order])[:_MOST_DOTS]]
        ids = self.sample.people.take(people).cast(pl.String).to_list() if self.people else None
        return self.membership[people], ids

    @cached_property
    def profiles(self) -> pl.DataFrame | None:
        if self.sample is None or self.membership is None:
            return None
        table = groups.safe_profiles(self.estimate, self.sample, self.membership)
        if table is not None:  # precincts have a table of their own
            table = table.filter(pl.col("column").ne_missing(self.precinct))
        return None if table is None or table.is_empty() else table

    @cached_property
    def problem(self) -> Problem | None:
        """None also where the data is too thin to refit, as with attributes that never vary."""
        if self.sample is None:
            return None
        try:
            return problem_of(self.fitted, self.sample, self.driver)
        except InputError:
            return None

    @cached_property
    def thin(self) -> bool:
        """Whether the sample is too small for this many items and segments."""
        if self.problem is None or self.data is None:
            return False
        return trust.is_thin(self.fitted, self.problem, self.data)

    @cached_property
    def verdict(self) -> Verdict:
        """Of the fit's own people. A thin sample can show segments, but not that none exist."""
        own = verdict_of(self.fitted)
        if own.finding != "untested" or self.is_subgroup or self.problem is None:
            return own
        found = verdicts.tested(self.fitted, self.problem)
        return own if self.thin and found.finding not in ("reproducible", "unsplit") else found

    @cached_property
    def stability(self) -> pl.DataFrame | None:
        """Over bootstrap resamples, if any were asked for."""
        if self.problem is None or not self.resamples or self.estimate.segments == 1:
            return None
        return stability.stability(self.fitted, self.problem, self.resamples)

    @cached_property
    def agreement(self) -> agreement.Agreement | None:
        if self.sample is None or self.membership is None:
            return None
        return agreement.agreement(self.estimate, self.sample, self.membership)

    @cached_property
    def ballot_agreement(self) -> ballot_checks.Agreement | None:
        if self.recount is None:
            return None
        return ballot_checks.agreement(self.estimate, self.recount.ballots)

    @cached_property
    def holdouts(self) -> pl.DataFrame | None:
        if not holdouts.has_holdouts(self.sample) or self.everybody is None:
            return None
        return holdouts.holdouts(self.estimate, self.everybody)
