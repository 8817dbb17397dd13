"""A model's parameters: each segment's taste, a prior over segments and a spread within them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tastemix.arrays import Floats, Ints
from tastemix.models.places import Places, SamePlaces
from tastemix.models.priors import ConstantShares, SegmentPrior
from tastemix.models.spreads import NoSpread, Spread


@dataclass(frozen=True, eq=False)
class Parameters:
    """A person draws a segment from `segment_prior`, then a taste from `spread` around its own.

    `places` says how the later places of a ranking differ from the first, if they do.
    """

    coefficients: Floats  # (segments, terms): log weights that sum to 1, or a coefficient per term
    segment_prior: SegmentPrior
    spread: Spread = NoSpread()  # noqa: RUF009
    places: Places = SamePlaces()  # noqa: RUF009

    @classmethod
    def latent_classes(cls, shares: Floats, coefficients: Floats) -> Self:
        """The plain mixture, from which any model can start."""
        return cls(coefficients, ConstantShares(shares))

    @property
    def shares(self) -> Floats:
        """Each segment's part of the population."""
        return self.segment_prior.shares

    def with_shares(self, shares: Floats) -> Self:
        return replace(self, segment_prior=replace(self.segment_prior, shares=shares))

    def take(self, segments: Ints) -> Self:
        """These segments, in this order."""
        prior, places = self.segment_prior.take(segments), self.places.take(segments)
        return type(self)(self.coefficients[segments], prior, self.spread, places)

    def plain(self) -> Self:
        """The parameters of the same segments, with one taste for every place of a ranking."""
        return replace(self, coefficients=self.places.plain(self.coefficients), places=SamePlaces())

    def marginal(self) -> Self:
        """The parameters that hold for a person whose covariates are not known."""
        prior, spread = self.segment_prior.marginal(), self.spread.marginal()
        return replace(self, segment_prior=prior, spread=spread)

    def effects(self) -> Floats:
        """(terms, covariates): how far one unit of each covariate moves the mean taste."""
        return self.spread.mean_effects(self.coefficients, self.shares)

    def count(self, terms: int, people: float) -> int:
        """The free parameters that BIC charges for, where a taste has `terms` of them."""
        parts = self.segment_prior.count(people) + self.spread.count(terms) + self.places.count()
        return len(self.shares) * terms + parts

    def arrays(self) -> dict[str, Floats]:
        """Every array, by name."""
        parts = vars(self.segment_prior) | vars(self.spread) | vars(self.places)
        return {"coefficients": self.coefficients} | parts

    def flat(self) -> Floats:
        """The numbers that have standard errors, as one vector."""
        return np.concatenate([array.ravel() for array in self._estimated().values()])

    def at(self, numbers: Floats) -> Self:
        """The inverse of `flat`."""
        old, new, done = self._estimated(), {}, 0
        for name, array in old.items():
            new[name] = numbers[done : (done := done + array.size)].reshape(array.shape)
        prior, spread, places = self.segment_prior, self.spread, self.places
        return type(self)(
            new["coefficients"],
            replace(prior, **{name: new[name] for name in prior.estimated}),
            replace(spread, **{name: new[name] for name in spread.estimated}),
            replace(places, **{name: new[name] for name in places.estimated}),
        )

    def _estimated(self) -> dict[str, Floats]:
        names = self.segment_prior.estimated + self.spread.estimated + self.places.estimated
        arrays = self.arrays()
        return {name: arrays[name] for name in ("coefficients", *names)}
