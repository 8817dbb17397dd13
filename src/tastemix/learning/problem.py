"""One data set, packed once and ready to be fitted with any number of segments."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from tastemix.arrays import Floats, Ints
from tastemix.data import Choices, Data, Rankings, Tasks
from tastemix.errors import InputError
from tastemix.estimation.driver import Driver
from tastemix.estimation.executors import is_small
from tastemix.estimation.search import MOST_PASSES, Found, Search
from tastemix.fitted.estimate import Design, Estimate
from tastemix.fitted.scoring import Posteriors, posteriors
from tastemix.lazy import lazy
from tastemix.learning.options import Options
from tastemix.learning.totals import PosteriorTotals, Totalling
from tastemix.likelihoods import likelihood_of
from tastemix.likelihoods.attributes import AttributeLikelihood
from tastemix.likelihoods.ballots import lengths_in
from tastemix.likelihoods.base import Likelihood, Packed, Shard
from tastemix.likelihoods.constrained import ConstrainedLikelihood
from tastemix.likelihoods.packing import of_draws
from tastemix.models.base import FitContext, Model
from tastemix.models.mixture import Mixture
from tastemix.models.parameters import Parameters
from tastemix.utility import AttributeUtility, utility_of
from tastemix.utility.coding import CollinearError, whitening
from tastemix.utility.covariates import Covariates

# Imaginary picks per item: enough to keep every estimate finite, and too few to move a known one.
PRIOR = {"rankings": 0.25, "choices": 0.25, "purchases": 0.1}
_CAPPING_ROUNDS = 6  # in which the chance that heavy rows cannot use passes to the others


class Solution(NamedTuple):
    """The best fit found for one number of segments."""

    parameters: Parameters
    totals: PosteriorTotals
    posteriors: Callable[[], Posteriors]
    found: Found | None = None

    @property
    def log_likelihood(self) -> float:
        return float(self.totals.log_likelihood)

    @property
    def membership(self) -> Floats:
        """(people, segments), worked out on each call since it can be vast."""
        return self.posteriors().membership


@dataclass(frozen=True, eq=False)
class Problem:
    """`design` and `likelihood` come from the whole data, also when this is a part of it."""

    data: Data
    options: Options
    driver: Driver
    design: Design
    likelihood: Likelihood
    packed: Packed
    renumber: bool = True

    @classmethod
    def of(cls, data: Data, options: Options, driver: Driver) -> "Problem":
        """The problem that the data and options declare."""
        design = _design(data, options)
        try:
            return cls.designed(data, options, driver, design)
        except CollinearError as error:
            # Where the attributes already set "none" apart, it needs no term of its own.
            if not isinstance(data, Tasks) or data.none is None or "none" not in error.terms:
                raise
            utility = AttributeUtility.of(data, none_term=False)
            return cls.designed(data, options, driver, replace(design, utility=utility))

    @classmethod
    def designed(
        cls,
        data: Data,
        options: Options,
        driver: Driver,
        design: Design,
        packed: Packed | None = None,
    ) -> "Problem":
        """The problem under a design that is already settled."""
        packed = packed or design.pack(data, options.model)
        if not packed.column("weight") @ packed.column("evidence"):
            raise InputError(
                f"There is nothing to learn from in {data.source.name}: nobody picked one item "
                f"over another. It holds {data.describe()}."
            )
        likelihood = likelihood_of(data.kind, design.utility)
        if isinstance(design.utility, AttributeUtility):
            likelihood = AttributeLikelihood.whitened(
                of_draws(packed.shards), design.utility.terms, data.workers.map
            )
        if len(design.utility.gaps):
            likelihood = ConstrainedLikelihood(likelihood.basis, design.utility.gaps)
        return cls(data, options, driver, design, likelihood, packed)

    def on(self, data: Data) -> "Problem":
        """The same problem on other data over the same items, such as some of the people."""
        return replace(self, data=data, packed=self.design.pack(data, self.options.model))

    def under(self, model: str) -> "Problem":
        """The same data and design, for another model."""
        other = replace(self, options=replace(self.options, model=model))
        same = other.model_class.search.grain == self.model_class.search.grain
        return other if same else other.on(self.data)

    def reweighted(self, weight: Floats, model: str | None = None) -> tuple["Problem", Ints]:
        """The problem with a new weight for each row, and the old row behind each of its new rows.

        It is packed for `model`, which is by default its own.
        """
        people = np.sort(self.packed.examples()[weight > 0])
        old = self.packed.rows[people]
        data = replace(self.data.take(people), weight=weight[old], copies=False)
        options = replace(self.options, model=model or self.options.model)
        some = replace(self, options=options).on(data)
        return some, old[some.packed.examples()]

    def thinned(self, rows: float) -> Sequence[Shard]:
        """About so many rows that stand for them all: a Poisson sample, in proportion to weight."""
        weight = self.packed.column("weight")
        rate = rows / weight.sum()
        for _ in range(_CAPPING_ROUNDS):
            rate *= rows / np.minimum(rate * weight, 1).sum()
        chance = np.minimum(rate * weight, 1)
        drawn = np.random.default_rng([self.options.seed, 0]).random(len(weight)) < chance
        return self.reweighted(np.where(drawn, np.maximum(weight, 1 / rate), 0))[0].packed.shards

    def coarse(self) -> "Problem":
        """The same problem, solved well enough to compare."""
        return replace(self, driver=replace(self.driver, coarse=True))

    def alone(self) -> "Problem":
        """The same problem for a single worker."""
        return replace(self, driver=Driver(coarse=self.driver.coarse))

    @property
    def model_class(self) -> type[Model]:
        return self.design.model_class(self.options.model)

    @property
    def prior(self) -> float:
        return PRIOR[self.data.kind] if self.options.prior is None else self.options.prior

    @lazy
    def picks(self) -> float:
        """All the picks, weighted."""
        return sum(float(shard.weight @ shard.evidence) for shard in self.packed.shards)

    @lazy
    def people(self) -> float:
        """The sample size: the people who picked anything, weighted."""
        return sum(float(shard.weight @ (shard.evidence > 0)) for shard in self.packed.shards)

    @lazy
    def pooled(self) -> Found:
        """The one-segment fit, around which starts are drawn."""
        model = Mixture(self.likelihood, 1, self.prior)
        origin = np.zeros((1, self.likelihood.size + 1))
        if len(self.design.utility.gaps):  # zero lies on every bound, and would never leave it
            origin[:, :-1] = self.likelihood.tastes(origin[:, :-1])
        tolerance = model.search.tolerance * (0.1 if is_small(self.packed.shards) else 1)
        top = self.driver.optimise(model, self.packed.shards, origin, MOST_PASSES, tolerance)
        return Found(top.theta[0], bool(top.converged[0]), int(top.passes[0]), 1, 1, 1)

    @property
    def centre(self) -> Floats:
        """The coefficients of the one-segment fit, as one row."""
        return self.likelihood.coefficients(self.pooled.theta[None, :-1])

    def model(self, segments: int) -> Model:
        """The model with this many segments."""
        alpha, learn_prior = self.options.alpha, self.options.prior is None
        given = None if alpha is None else np.array(alpha)
        context = FitContext(
            self.prior,
            learn_prior,
            given,
            self.picks,
            self._covariate_basis,
            lambda: lengths_in(of_draws(self.packed.shards), self.data.workers.map),
        )
        return self.model_class.for_fit(self.likelihood, segments, context)

    def solve(
        self, segments: int, given: Sequence[Parameters] = (), starts: int | None = None
    ) -> Solution:
        """Search from random starts and `given` ones. `starts=0` only polishes the given."""
        model = self.model(segments)
        found = self._search(model, given, self.options.starts if starts is None else starts)
        return self.judge(model.parameters(found.theta))._replace(found=found)

    def _search(self, model: Model, given: Sequence[Parameters], starts: int | None) -> Found:
        if model.segments == 1 and type(model) is Mixture:
            return self.pooled
        rng = np.random.default_rng([self.options.seed, model.segments])
        search = Search(
            self.driver, model, self.packed.shards, lambda: self.centre, rng, self.thinned
        )
        if (first := model.first_step()) is None:
            return search.run(starts, given)
        found = self._search(first, [parameters.plain() for parameters in given], starts)
        last = search.run(0, [first.parameters(found.theta)])
        return found._replace(theta=last.theta, converged=found.converged and last.converged)

    def judge(self, parameters: Parameters) -> Solution:
        """Sum the posteriors, and put the largest segment first unless they keep their numbers."""
        model = self.estimate(parameters).model
        theta = model.theta(parameters)[None]
        totals = PosteriorTotals(
            *self.driver.executor.expect(Totalling(model), theta, self.packed.shards)
        )
        if parameters.segment_prior.varies:
            parameters = parameters.with_shares(totals.members / totals.members.sum())
        if self.renumber:
            order = np.argsort(-parameters.shares, kind="stable")
            parameters, totals = parameters.take(order), totals.take(order)
        return Solution(
            parameters, totals, partial(posteriors, self.estimate(parameters), self.data)
        )

    def estimate(self, parameters: Parameters) -> Estimate:
        """An estimate that can score people, with nothing yet for the record."""
        return Estimate(
            model_name=self.options.model,
            design=self.design,
            items=self.data.items,
            parameters=parameters,
        )

    @lazy
    def _covariate_basis(self) -> Floats:
        if not (terms := self.design.covariate_terms):
            return np.zeros((0, 0))
        shards = self.packed.shards
        moments = [(s.covariates.T * (s.weight * (s.evidence > 0))) @ s.covariates for s in shards]
        return whitening(np.sum(moments, axis=0) / self.people, terms)


def _design(data: Data, options: Options) -> Design:
    covariates = Covariates.of(data, options.covariates) if options.covariates else None
    design = Design(data.kind, utility_of(data), covariates=covariates)
    if not isinstance(data, Tasks):
        return design
    return replace(
        design,
        unranked=data.unranked if isinstance(data, Rankings) else None,
        offered=data.offered,
        best_worst=isinstance(data, Choices) and data.best_worst,
        dual_response=isinstance(data, Choices) and data.dual_response,
    )
