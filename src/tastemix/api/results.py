"""The one class that programs use. It holds an estimate, and delegates each topic to a module."""

import os
from functools import cached_property

import polars as pl

from tastemix.api import (
    elections,
    holdouts,
    intervals,
    markets,
    membership,
    naming,
    paper,
    recommending,
    reporting,
    scoring,
    searching,
    simulating,
    solutions,
    studies,
)
from tastemix.data import Data
from tastemix.files import check_writable
from tastemix.fitted import storage, tables
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.summary import as_text
from tastemix.inference import uncertainty
from tastemix.inference.factors import CovarianceFactors
from tastemix.inference.subgroups import Baseline, with_baseline
from tastemix.messages import Notice
from tastemix.recommend.recommender import Recommender


class Fit:
    """The kinds of taste in a population. `tm.fit`, `tm.load` and `tm.from_tastes` make one.

    Every table is a Polars frame, in which segments are numbered from 1, largest first. Where a
    method takes data, it also takes a path or a frame, and reads that as the model's own data was.

    Attributes:
        estimate: The parameters, and everything else that a model file keeps.
        training: The data that it was fitted to, unless it came from a file.

    Examples:
        >>> fit = tm.from_tastes([{"tea": 3, "milk": 1}, {"tea": 1, "milk": 3}], [0.6, 0.4])
        >>> fit.kind, fit.model, len(fit.segments())
        ('rankings', 'mixture', 2)
    """

    def __init__(self, estimate: Estimate, training: Data | None = None) -> None:
        self.estimate = estimate
        self.training = training
        self._learned = Recommender(estimate, training)

    @property
    def kind(self) -> str:
        """The kind of data: "rankings", "choices" or "purchases"."""
        return self.estimate.design.kind

    @property
    def model(self) -> str:
        """The model's name, such as "mixture" or "lda"."""
        return self.estimate.model_name

    @property
    def notes(self) -> tuple[Notice, ...]:
        """What the fit said of itself: convergence, identifiability, empty segments..."""
        return self.estimate.notes

    def segments(self) -> pl.DataFrame:
        """Each segment's share of the population.

        Returns:
            segment, share; name, once `rename` has given one; and for LDA its alpha.

        Examples:
            >>> tm.from_tastes([[1, 2], [2, 1]], [0.25, 0.75]).segments().rows()
            [(1, 0.75), (2, 0.25)]
        """
        return tables.segments(self.estimate)

    def tastes(self) -> pl.DataFrame:
        """Each segment's weight for each item: its chance of picking that item first of all.

        Returns:
            segment, item, weight. Weights sum to 1 in a segment. With attributes, an item stands at
            the mean of those that it had in the study.

        Examples:
            >>> tm.from_tastes({"milk": 1, "tea": 3}).tastes()["weight"].round(2).to_list()
            [0.25, 0.75]
        """
        return tables.tastes(self.estimate)

    def selection(self) -> pl.DataFrame:
        """The evidence on the number of segments.

        Returns:
            A row for each count tried: segments, log_likelihood, parameters, the criteria
            (reproducibility among them), and whether it converged and was chosen. Its `model` is
            the one that the row's figures are of: the latent classes, if the fit added a spread.

        Examples:
            >>> survey = tm.read_rankings("examples/drinks.csv", unranked="worse")
            >>> tm.fit(survey, [1, 2], model="mixture").selection()["segments"].to_list()
            [1, 2]
        """
        return self.estimate.selection.clone()

    def summary(self, top: int = 3) -> str:
        """What was read, and each segment's share, favourites and distinctive items.

        Args:
            top: How many items to name for each segment.

        Returns:
            The text that `print(fit)` shows.

        Examples:
            >>> "tea (75%)" in tm.from_tastes({"milk": 1, "tea": 3}).summary(top=1)
            True
        """
        return as_text(self.estimate, top)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model atomically, for `tm.load` to read. It holds no person's id.

        Args:
            path: By custom, it ends in .tmx.

        Raises:
            InputError: The file cannot be written.

        Examples:
            >>> tm.from_tastes({"milk": 1, "tea": 3}).save("known.tmx")
            >>> tm.load("known.tmx").model
            'mixture'
        """
        check_writable(path)
        storage.save(self._recommender.with_parts(intervals.with_errors(self)), path)

    # The number of segments
    verdict = solutions.verdict
    flows = solutions.flows
    with_segments = solutions.with_segments
    directions = solutions.directions
    solutions = solutions.solutions

    # People and probabilities
    assign = scoring.assign
    assign_parts = scoring.assign_parts
    assign_purchases = scoring.assign_purchases
    assign_purchases_parts = scoring.assign_purchases_parts
    predict = scoring.predict
    log_likelihood = scoring.log_likelihood
    choice_probabilities = scoring.choice_probabilities
    ranking_probability = scoring.ranking_probability
    simulate = simulating.simulate
    partition = paper.partition

    # Parameters, with their errors
    coefficients = intervals.coefficients
    taste_intervals = intervals.taste_intervals
    segment_intervals = intervals.segment_intervals
    segment_odds = intervals.segment_odds
    covariate_effects = intervals.covariate_effects

    # Studies
    scores = studies.scores
    importance = studies.importance
    part_worths = studies.part_worths
    mean_part_worths = studies.mean_part_worths
    willingness_to_pay = studies.willingness_to_pay
    people = membership.people
    profiles = membership.profiles
    questionnaire = membership.questionnaire

    # Markets
    holdouts = holdouts.holdouts
    shares = markets.shares
    price_curve = markets.price_curve
    sensitivity = markets.sensitivity
    best_products = searching.best_products
    turf = searching.turf

    # Elections
    transfers = elections.transfers
    agreement = elections.agreement
    blocs = elections.blocs

    # Recommendations
    recommend = recommending.recommend
    recommend_parts = recommending.recommend_parts
    audience = recommending.audience
    also_bought = recommending.also_bought
    pairs = recommending.pairs
    non_products = recommending.non_products
    segment_value = recommending.segment_value
    segment_moves = recommending.segment_moves

    # Reports
    report = reporting.report
    stability = reporting.stability
    plot = reporting.plot
    segment_names = naming.segment_names
    rename = naming.rename
    _repr_html_ = naming.as_html

    def __repr__(self) -> str:
        return self.summary()

    @cached_property
    def _factors(self) -> CovarianceFactors:
        return uncertainty.factors(self.estimate, self.training)

    @cached_property
    def _baseline(self) -> Baseline | None:
        return with_baseline(self.estimate, self.training).part(Baseline)

    _refits = cached_property(intervals.refits_of)

    @property
    def _recommender(self) -> Recommender:
        """Laid out afresh if the estimate has changed, as it does when segments are named."""
        if self._learned.estimate is not self.estimate:
            self._learned = self._learned.renamed(self.estimate)
        return self._learned
