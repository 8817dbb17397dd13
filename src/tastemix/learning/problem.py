"""One data set, packed once and ready to be fitted with any number of segments."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from tastemix.arrays import Floats
from tastemix.data import Choices, Data, Purchases, Rankings
from tastemix.errors import InputError
from tastemix.estimation.driver import Driver
from tastemix.estimation.search import MOST_PASSES, Found, Search
from tastemix.fitted.estimate import Design, Estimate
from tastemix.fitted.scoring import Placed, packed_as, place
from tastemix.learning.census import Census, Counting
from tastemix.learning.options import Options
from tastemix.likelihoods import likelihood_of
from tastemix.likelihoods.attributes import AttributeLikelihood
from tastemix.likelihoods.base import Likelihood, Packed
from tastemix.likelihoods.coding import Coding, CollinearError, described, whitening
from tastemix.likelihoods.covariates import Covariates
from tastemix.likelihoods.packing import of_draws
from tastemix.models import MODELS
from tastemix.models.base import Model, Parameters
from tastemix.models.covariates import CovariateMixture
from tastemix.models.mixture import Mixture

PRIOR = {"rankings": 0.25, "choices": 0.25, "purchases": 0.1}


class Solution(NamedTuple):
    """The best fit found for one number of segments."""

    parameters: Parameters
    census: Census
    placed: Callable[[], Placed]
    found: Found | None = None

    @property
    def log_likelihood(self) -> float:
        return float(self.census.log_likelihood)

    @property
    def membership(self) -> Floats:
        """(people, segments), worked out on each call since it can be vast."""
        return self.placed().membership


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
        design = _design(data, options)
        try:
            return cls.designed(data, options, driver, design)
        except CollinearError as error:
            # Where the attributes already set "none" apart, it needs no term of its own.
            if design.none is None or design.coding is None or "none" not in error.terms:
                raise
            assert not isinstance(data, Purchases)
            coding = Coding.of(described(data).drop("none"))
            return cls.designed(data, options, driver, replace(design, coding=coding))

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
        packed = packed or packed_as(design, options.model, data)
        if not packed.column("weight") @ packed.column("evidence"):
            raise InputError(
                f"There is nothing to learn from in {data.source.name}: nobody picked one item "
                f"over another. It holds {data.describe()}."
            )
        likelihood = likelihood_of(data.kind, len(data.items), design.coding)
        if design.coding is not None:
            likelihood = AttributeLikelihood.whitened(of_draws(packed.shards), design.coding.terms)
        return cls(data, options, driver, design, likelihood, packed)

    def on(self, data: Data) -> "Problem":
        """The same problem on other data over the same items, such as some of the people."""
        return replace(self, data=data, packed=packed_as(self.design, self.options.model, data))

    def hasty(self) -> "Problem":
        """The same problem, solved well enough to compare."""
        return replace(self, driver=replace(self.driver, hasty=True))

    def alone(self) -> "Problem":
        """The same problem for a single worker."""
        return replace(self, driver=Driver(hasty=self.driver.hasty))

    @property
    def recipe(self) -> type[Model]:
        return MODELS[self.data.kind][self.options.model]

    @property
    def prior(self) -> float:
        return PRIOR[self.data.kind] if self.options.prior is None else self.options.prior

    @cached_property
    def picks(self) -> float:
        """All the picks, weighted."""
        return sum(float(shard.weight @ shard.evidence) for shard in self.packed.shards)

    @cached_property
    def people(self) -> float:
        """The sample size: the people who picked anything, weighted."""
        return sum(float(shard.weight @ (shard.evidence > 0)) for shard in self.packed.shards)

    @cached_property
    def pooled(self) -> Found:
        """The one-segment fit, around which starts are drawn."""
        model = Mixture(self.likelihood, 1, self.prior)
        origin = np.zeros((1, self.likelihood.size + 1))
        top = self.driver.climb(model, self.packed.shards, origin, MOST_PASSES, 1e-11)
        return Found(top.theta[0], bool(top.converged[0]), int(top.passes[0]), 1, 1, 1)

    @property
    def centre(self) -> Floats:
        """The coefficients of the one-segment fit, as one row."""
        return self.likelihood.coefficients(self.pooled.theta[None, :-1])

    def model(self, segments: int) -> Model:
        """The recipe for this many segments."""
        recipe, options, extra = self.recipe, self.options, dict[str, Any]()
        if self.design.covariates is not None:
            recipe, extra["basis"] = CovariateMixture, self._covariate_basis
        if options.alpha is not None:
            extra["alpha"] = np.array(options.alpha)
        if recipe.blends:
            extra["picks"] = self.picks
        if recipe.dirichlet and isinstance(self.data, Purchases):
            extra["learn_beta"] = options.prior is None
        return recipe(self.likelihood, segments, self.prior, **extra)

    def solve(
        self, segments: int, given: Sequence[Parameters] = (), starts: int | None = None
    ) -> Solution:
        """Search from random starts and `given` ones. `starts=0` only polishes the given."""
        model = self.model(segments)
        if segments == 1 and type(model) is Mixture:
            found = self.pooled
        else:
            rng = np.random.default_rng([self.options.seed, segments])
            search = Search(self.driver, model, self.packed.shards, lambda: self.centre, rng)
            found = search.run(self.options.starts if starts is None else starts, given)
        return self.judge(model.parameters(found.theta))._replace(found=found)

    def judge(self, parameters: Parameters) -> Solution:
        """Count everybody, and put the largest segment first unless they keep their numbers."""
        recipe = self.estimate(parameters).recipe
        theta = recipe.theta(parameters)[None]
        census = Census(*self.driver.executor.expect(Counting(recipe), theta, self.packed.shards))
        if recipe.blends or parameters.slopes is not None:
            parameters = replace(parameters, shares=census.members / census.members.sum())
        if self.renumber:
            order = np.argsort(-parameters.shares, kind="stable")
            parameters, census = parameters.take(order), census.take(order)
        return Solution(parameters, census, partial(place, self.estimate(parameters), self.data))

    def estimate(self, parameters: Parameters) -> Estimate:
        """An estimate that can score people, with nothing yet for the record."""
        return Estimate(
            model=self.options.model,
            design=self.design,
            items=self.data.items,
            parameters=parameters,
        )

    @cached_property
    def _covariate_basis(self) -> Floats:
        assert self.design.covariates is not None
        moments = [
            (z.T * s.weight) @ z for s in self.packed.shards if (z := s.covariates) is not None
        ]
        terms = self.design.covariates.coding.terms
        basis = np.eye(1 + len(terms))
        basis[1:, 1:] = whitening(np.sum(moments, axis=0) / self.data.weight.sum(), terms)
        return basis


def _design(data: Data, options: Options) -> Design:
    covariates = Covariates.of(data, options.covariates) if options.covariates else None
    if isinstance(data, Purchases):
        return Design(data.kind, covariates=covariates)
    return Design(
        data.kind,
        unranked=data.unranked if isinstance(data, Rankings) else None,
        constants=data.constants,
        none=data.none,
        offered=len(data.item) / max(len(data.tasks), 1),
        best_worst=isinstance(data, Choices) and data.best_worst,
        coding=None if data.attributes is None else Coding.of(described(data)),
        covariates=covariates,
    )
