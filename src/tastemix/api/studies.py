"""Standard errors, and what an analyst hands to a client.

Several methods share three arguments. `errors` is "clustered" by person, or "classical". `level` is
the intervals' coverage. `data` is what the model was fitted to, which a fit remembers and a large
model file does not. In tables by segment, the rows whose segment is null are for everybody.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import polars as pl

from tastemix.analysis import (
    attributes,
    coefficients,
    lineups,
    pricing,
    profiles,
    questionnaire,
    scores,
    turf,
    uncertainty,
    worth,
)
from tastemix.analysis.covariance import Roots
from tastemix.analysis.crowd import Crowd
from tastemix.api.core import Core, Readable
from tastemix.data import Data
from tastemix.errors import InputError, notify
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.predicting import offered as offered_by


class Studies(Core):
    def coefficients(
        self,
        *,
        reference: Any = None,
        errors: str = "clustered",
        level: float = 0.95,
        data: Readable | None = None,
    ) -> pl.DataFrame:
        """segment, term, estimate, std_error, lower, upper.

        With no attributes the terms are items, and the estimates are log weights: against the
        `reference` item, or else against the segment's mean.

        Args:
            reference: The item whose log weight is 0.
            errors: "clustered" by person, or "classical".
            level: How often an interval should hold the truth.
            data: What the model was fitted to, for a model file too large to hold its errors.
        """
        return coefficients.coefficients(
            self.estimate, self._spread(errors, level, data), reference
        )

    def taste_intervals(
        self, *, errors: str = "clustered", level: float = 0.95, data: Readable | None = None
    ) -> pl.DataFrame:
        """segment, item, weight, std_error, lower, upper. The arguments are `coefficients`'s."""
        return coefficients.tastes(self.estimate, self._spread(errors, level, data))

    def segment_intervals(
        self, *, errors: str = "clustered", level: float = 0.95, data: Readable | None = None
    ) -> pl.DataFrame:
        """segment, share, std_error, lower, upper. The arguments are `coefficients`'s."""
        return coefficients.segments(self.estimate, self._spread(errors, level, data))

    def segment_odds(
        self, *, errors: str = "clustered", level: float = 0.95, data: Readable | None = None
    ) -> pl.DataFrame:
        """segment, term, estimate, std_error, lower, upper: log odds against segment 1.

        The intercept is for a person with average covariates. The other terms are their effects.
        """
        return coefficients.odds(self.estimate, self._spread(errors, level, data))

    def scores(
        self, data: Readable | None = None, *, level: float | None = None, errors: str = "clustered"
    ) -> pl.DataFrame:
        """segment, item, score. Scores sum to 100 for everybody (segment null) and in each segment.

        Args:
            data: Answers, to count best, worst and shown in. By default the fit's own.
            level: Add intervals with this coverage, such as 0.95.
            errors: "clustered" by person, or "classical".
        """
        people = self.training if data is None else self._conformed(data)
        spread = None if level is None else self._spread(errors, level, people)
        return scores.scores(self.estimate, people, spread)

    def importance(
        self, *, errors: str = "clustered", level: float = 0.95, data: Readable | None = None
    ) -> pl.DataFrame:
        """segment, attribute, importance, std_error, lower, upper. Everybody's segment is null.

        Importance is the range of an attribute's utility, as a percentage of all the ranges.
        0/1 columns that code the levels of one attribute, such as brands, count as that one.
        """
        attributes.columns(self.estimate)
        return worth.importance(self.estimate, self._spread(errors, level, data))

    def willingness_to_pay(
        self,
        price: str | None = None,
        *,
        errors: str = "clustered",
        level: float = 0.95,
        data: Readable | None = None,
    ) -> pl.DataFrame:
        """segment, term, willingness_to_pay, std_error, lower, upper. Everybody's segment is null.

        It is in the units of the attribute `price`: for one more of a numeric attribute, or for a
        level in place of the first.
        """
        attributes.columns(self.estimate)
        return worth.willingness_to_pay(self.estimate, self._spread(errors, level, data), price)

    def people(self, data: Readable | None = None) -> pl.DataFrame:
        """The columns of `assign`, fit, chance, random, and each person's scores or coefficients.

        `fit` is the geometric mean probability of the person's picks, and `chance` is the same for
        somebody who guesses. `random` marks those whose fit is no better.
        """
        return scores.people(self.estimate, self._people(data))

    def profiles(
        self,
        data: Readable | None = None,
        columns: str | Sequence[str] | None = None,
        *,
        categorical: str | Sequence[str] = (),
    ) -> pl.DataFrame:
        """segment, column, level, value, index, p_value. Everybody's segment is null.

        `value` is the percentage at a level, or a numeric column's mean. `index` is 100 where it
        equals everybody's. `p_value` tests whether the column has anything to do with the segments.

        Args:
            data: Answers with columns about people. By default the fit's own.
            columns: Which of those. By default all.
            categorical: Columns whose numbers are codes.
        """
        names = None if columns is None else _several(columns)
        return profiles.profiles(self.estimate, self._people(data), names, _several(categorical))

    def shares(
        self,
        line_up: Any = None,
        data: Readable | None = None,
        *,
        none: bool | None = None,
        level: float | None = None,
        errors: str = "clustered",
    ) -> pl.DataFrame:
        """segment, item, share: who would pick what from a line-up. Everybody's segment is null.

        Args:
            line_up: A list of items, or products: a file, a frame or a list of dicts of attributes,
                named by a column "item", "product" or "name". By default every item.
            data: Simulate these people, placed by their answers, and not the model's population.
            none: Whether people may pick nothing. By default they may if the study let them.
            level: Add intervals with this coverage, such as 0.95, for the model's population.
            errors: "clustered" by person, or "classical".
        """
        offer = lineups.line_up(self.estimate, line_up, none)
        return lineups.shares(self.estimate, offer, *self._market(data, level, errors))

    def price_curve(
        self,
        line_up: Any,
        product: Any,
        prices: Iterable[float] | None = None,
        *,
        cost: float | None = None,
        price: str | None = None,
        none: bool | None = None,
        level: float | None = None,
        errors: str = "clustered",
        data: Readable | None = None,
    ) -> pl.DataFrame:
        """segment, price, share: one product's `shares` at each price. Everybody's segment is null.

        Args:
            line_up: Products, as for `shares`, which also explains `none`, `level` and `errors`.
            product: The name of the one to price. The others keep their prices.
            prices: Those to try. By default eleven, over the range that the study showed.
            cost: What one costs to make. It adds `margin`, which is share x (price - cost).
            price: The attribute that is the price, if its name does not say so.
            data: Simulate these people, placed by their answers, and not the model's population.
        """
        price = worth.price_column(self.estimate, price)
        offer = lineups.line_up(self.estimate, line_up, none)
        people, spread = self._market(data, level, errors)
        return pricing.price_curve(
            self.estimate,
            offer,
            product,
            prices,
            price=price,
            cost=cost,
            data=people,
            uncertainty=spread,
        )

    def turf(
        self,
        size: int,
        among: Any = None,
        data: Readable | None = None,
        *,
        top: int | None = None,
        include: Any = (),
    ) -> pl.DataFrame:
        """rank, item, reach, gain, exact: the line-up of `size` that reaches most people.

        `reach` is that of the items so far: the chance that a person picks one of them over "none",
        or over a task of average items. `exact` says whether every other line-up was ruled out.

        Args:
            size: How many items.
            among: The candidates, as for `shares`. By default every item.
            data: Reach these people, placed by their answers, and not the model's population.
            top: Count a person as reached if the line-up has one of their `top` favourites.
            include: Items that the line-up must have.
        """
        offer = lineups.line_up(self.estimate, among, None)
        crowd = Crowd.of(self.estimate, None if data is None else self._conformed(data))
        return turf.turf(self.estimate, offer, crowd, size, top, list(map(str, _several(include))))

    def questionnaire(
        self,
        tasks: int = 4,
        data: Readable | None = None,
        *,
        offered: int | None = None,
        worst: bool | None = None,
        seed: int = 0,
    ) -> pl.DataFrame:
        """task, item, accuracy: the few tasks that best place a new person (a typing tool).

        `accuracy` is the part of simulated people that `assign` gets right from the tasks so far.

        Args:
            tasks: How many.
            data: With attributes, the tasks to choose from. By default the fit's own.
            offered: With no attributes, the items in a task. By default as in the study, up to 5.
            worst: Whether people also pick a worst. By default, if they did in the study.
            seed: The same seed gives the same questionnaire.
        """
        pool: Data | None = self.training
        if self.estimate.design.coding is None:
            pool = None
        elif data is not None:
            pool = offered_by(self.estimate, self._tasks(data))
        elif pool is None:
            raise InputError(
                "With attributes, the questionnaire is chosen from a study's tasks, which a model "
                "file does not hold. Give the study's file as well."
            )
        return questionnaire.questionnaire(self.estimate, pool, tasks, offered, worst, seed)

    def _people(self, data: Readable | None) -> Data:
        if data is not None:
            return self._conformed(data)
        if self.training is None:
            raise InputError("A model file holds no people. Give their answers as the data.")
        return self.training

    def _market(
        self, data: Readable | None, level: float | None, errors: str
    ) -> tuple[Data | None, uncertainty.Uncertainty | None]:
        """Whom to simulate, and what gives their shares intervals."""
        people = None if data is None else self._conformed(data)
        if level is None:
            return people, None
        if people is not None:
            notify("With intervals, shares are for the model's population, not for these people.")
        return None, self._spread(errors, level, people)

    @cached_property
    def _roots(self) -> Roots:
        return uncertainty.roots(self.estimate, self.training)

    def _spread(self, errors: str, level: float, data: Readable | None) -> uncertainty.Uncertainty:
        def find() -> Roots:
            if data is None or self.training is not None:
                return self._roots
            return uncertainty.roots(self.estimate, self._conformed(data))

        return uncertainty.uncertainty(self.estimate, find, errors, level)

    def _for_saving(self) -> Estimate:
        estimate = super()._for_saving()
        if self.training is None:
            return estimate
        return uncertainty.with_errors(estimate, self.training, lambda: self._roots)


def _several(value: Any) -> list[Any]:
    return [value] if isinstance(value, str | int) else list(value)
