"""Lists of what people will like."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import polars as pl

from tastemix.api.core import Core, Readable
from tastemix.data import Data, Purchases
from tastemix.errors import notify
from tastemix.fitted.estimate import Estimate
from tastemix.recommend.histories import is_one_history, read_history, read_short_log
from tastemix.recommend.lists import Recommender, Wishes
from tastemix.recommend.tuning import learn_blend


class Recommending(Core):
    _laid_out: tuple[Estimate, Recommender] | None = None

    def recommend(
        self,
        data: Readable,
        n: int = 10,
        repeats: bool = False,
        *,
        only: Iterable[Any] | None = None,
        exclude: Iterable[Any] | None = None,
        by: Literal["score", "lift"] = "score",
    ) -> pl.DataFrame:
        """person, rank, item, score, lift, reason. The score is the chance of being the next pick.

        A fit to purchases learns its recommender at the first call, or when it is saved.

        Args:
            data: People's histories, or one person's as a plain list such as ["milk", "tea"].
            n: The most items for each person. Lists are never padded.
            repeats: Also offer what they have already ranked, picked or bought.
            only: The items to choose among, such as those in stock.
            exclude: Items never to offer.
            by: "lift" puts first what the person likes most compared with the population.
        """
        return pl.concat(self.recommend_parts(data, n, repeats, only=only, exclude=exclude, by=by))

    def recommend_parts(
        self,
        data: Readable,
        n: int = 10,
        repeats: bool = False,
        *,
        only: Iterable[Any] | None = None,
        exclude: Iterable[Any] | None = None,
        by: Literal["score", "lift"] = "score",
    ) -> Iterator[pl.DataFrame]:
        """The rows of `recommend` as frames of whole lists, for results too large to hold."""
        wishes = Wishes.checked(self.estimate, n, repeats, only, exclude, by)
        people, rows = self._parts(data), 0
        for part in self._recommender.parts(people, wishes):
            rows += len(part)
            yield part
        if not rows and not repeats and only is None and exclude is None:
            notify("No new item is left to recommend. To include the rest, ask for repeats.")

    @cached_property
    def _blend_extras(self) -> dict[str, Any]:
        if not isinstance(self.training, Purchases):
            return {}
        blend = learn_blend(self.estimate, self.training)
        return {} if blend is None else blend.extras()

    @property
    def _recommender(self) -> Recommender:
        """Laid out afresh if the estimate has changed, as it does when segments are named."""
        if self._laid_out is None or self._laid_out[0] is not self.estimate:
            self._laid_out = self.estimate, Recommender(self._with_blend(self.estimate))
        return self._laid_out[1]

    def _with_blend(self, estimate: Estimate) -> Estimate:
        return replace(estimate, extras=estimate.extras | self._blend_extras)

    def _for_saving(self) -> Estimate:
        return self._with_blend(super()._for_saving())

    def _read(self, data: Readable) -> Data:
        if len(getattr(data, "shape", ())) == 1:  # a Series or a flat array
            data = np.asarray(data).tolist()
        if is_one_history(data):
            return read_history(self.estimate, data)
        short = read_short_log(self.estimate, data) if self.kind == Purchases.kind else None
        return short or super()._read(data)
