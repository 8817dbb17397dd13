"""The products that a report puts forward. None has a combination that the study ruled out."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from tastemix.analysis.lineups import LineUp, of_products
from tastemix.analysis.product_space import ProductSpace
from tastemix.analysis.shown import Shown
from tastemix.arrays import Floats, Ints
from tastemix.data import Data
from tastemix.fitted.estimate import Estimate
from tastemix.utility import AttributeUtility
from tastemix.utility.grouping import FEATURE

_POOL = 2_000
_RIVALS = 3
_GOOD = (0.6, 0.9)  # the quantiles of utility between which rivals are taken, so none runs away


@dataclass(frozen=True, eq=False)
class Products:
    """A product is a row of settings, one for each attribute of `shown`."""

    estimate: Estimate
    shown: Shown
    price_name: str | None = None  # as the user gave it

    @classmethod
    def of(
        cls, estimate: Estimate, fitted: Estimate, data: Data | None, price: str | None = None
    ) -> Self:
        """By what the fit recorded of its study, or else by what conformed data shows."""
        shown = fitted.part(Shown) or (None if data is None else Shown.of(fitted, data))
        return cls(estimate, shown or Shown.unrecorded(fitted.utility.with_attributes()), price)

    @property
    def utility(self) -> AttributeUtility:
        return self.estimate.utility.with_attributes()

    @cached_property
    def price(self) -> int | None:
        """The position of the attribute that is the price."""
        price = (
            self.utility.price(self.price_name) if self.price_name else self.utility.likely_price
        )
        return None if price is None else [a.name for a in self.shown.attributes].index(price.name)

    @cached_property
    def rivals(self) -> Ints:
        """Good products that are as unlike each other as can be, for a line-up to start from."""
        parameters, pool = self.estimate.parameters, self._pool
        utilities = self._utilities(pool, parameters.shares @ parameters.coefficients)
        order = np.argsort(utilities, kind="stable")
        first, last = (round(len(pool) * part) for part in _GOOD)
        first = max(min(first, last - 3 * _RIVALS), 0)
        good = pool[order[first:last] if last - first >= _RIVALS else order][::-1]
        chosen = [good[0]]
        while len(chosen) < min(_RIVALS, len(good)):
            unlike = (good[:, None] != np.array(chosen)).sum(axis=2)
            chosen.append(good[(unlike.min(axis=1) + unlike.mean(axis=1) / 100).argmax()])
        return np.array(chosen)

    @cached_property
    def line_up(self) -> LineUp:
        """Of the `rivals`, with "none of these" if the study had that."""
        none = self.utility.none is not None
        keys = pl.DataFrame({"item": range(len(self.rivals) + none)})
        return of_products(self.utility, self._space.frame(self.rivals).to_dicts(), keys, none)

    def best(self, taste: Floats) -> Ints:
        """The product that a taste likes most, found by changing one attribute at a time."""
        candidates, value = self._pool, -np.inf
        while (utilities := self._utilities(candidates, taste)).max() > value + 1e-9:
            winner, value = candidates[utilities.argmax()], utilities.max()
            candidates = np.vstack([winner, self._space.near(winner)])
        return candidates[0]

    def described(self, product: Ints) -> list[str]:
        """Each of its settings, as in "brand: Sony" or "no wifi"."""
        return [
            f"{'' if at else 'no '}{attribute.name}"
            if attribute.levels is FEATURE
            else attribute.label(settings.labels[at])
            for attribute, settings, at in zip(
                self.utility.attributes, self.shown.attributes, product, strict=True
            )
        ]

    @cached_property
    def _space(self) -> ProductSpace:
        return ProductSpace.of(self.shown, None)

    @cached_property
    def _pool(self) -> Ints:
        if self._space.combinations <= _POOL:
            return self._space.every()
        return self._space.random(_POOL, np.random.default_rng(0))

    def _utilities(self, products: Ints, taste: Floats) -> Floats:
        return self.utility.of_products(self._space.frame(products)) @ taste
