"""Everything that a report can say of a fit. Each part is worked out when it is first wanted."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from tastemix.arrays import Floats
from tastemix.data import Data
from tastemix.errors import InputError
from tastemix.estimation.driver import Driver
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.scoring import posteriors
from tastemix.fitted.verdict import Verdict, verdict_of
from tastemix.learning.problem import Problem
from tastemix.learning.refits import problem_of
from tastemix.report import advice, agreement, groups, portraits
from tastemix.selection import stability, trust, verdicts

_MOST_DOTS = 3_000
_HEAT_STEPS = (0, 0.25, 0.5, 0.75, 1)


@dataclass(frozen=True, eq=False)
class Findings:
    """Whatever needs `data` is None without it."""

    estimate: Estimate
    data: Data | None
    driver: Driver
    resamples: int | None = None  # 0 leaves stability out
    people: bool = False  # whether people's ids may appear

    @cached_property
    def likings(self) -> portraits.Likings:
        return portraits.likings(self.estimate)

    @cached_property
    def heats(self) -> list[portraits.Heat]:
        """From most liked to most distinctive."""
        steps = _HEAT_STEPS if self.estimate.segments > 1 else _HEAT_STEPS[:1]
        return [self.likings.heat(step) for step in steps]

    @cached_property
    def sample(self) -> Data | None:
        """The people on whom the checks, the map and the profiles rest."""
        if self.data is None:
            return None
        if not len((sample := trust.sample(self.estimate, self.data)).item):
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
        if not 1 < self.estimate.segments <= portraits.MOST_SHOWN:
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
        return groups.safe_profiles(self.estimate, self.sample, self.membership)

    @cached_property
    def offers(self) -> pl.DataFrame:
        return advice.offers(self.estimate, self.sample, self.membership)

    @cached_property
    def problem(self) -> Problem | None:
        """None also where the data is too thin to refit, as with attributes that never vary."""
        if self.sample is None:
            return None
        try:
            return problem_of(self.estimate, self.sample, self.driver)
        except InputError:
            return None

    @cached_property
    def thin(self) -> bool:
        """Whether the sample is too small for this many items and segments."""
        if self.problem is None or self.data is None:
            return False
        return trust.is_thin(self.estimate, self.problem, self.data)

    @cached_property
    def verdict(self) -> Verdict:
        """A thin sample can show that there are segments, but never that there are none."""
        own = verdict_of(self.estimate)
        found = own if self.problem is None else verdicts.tested(self.estimate, self.problem)
        return own if self.thin and found.finding not in ("reproducible", "unsplit") else found

    @cached_property
    def refits(self) -> int:
        """The resamples behind `stability`. A thin sample would call sound segments unstable."""
        if self.problem is None or self.estimate.segments == 1:
            return 0
        default = 0 if self.thin else stability.resamples_for(self.estimate, self.problem)
        return default if self.resamples is None else self.resamples

    @cached_property
    def stability(self) -> pl.DataFrame | None:
        if self.problem is None or not self.refits:
            return None
        return stability.stability(self.estimate, self.problem, self.refits)

    @cached_property
    def agreement(self) -> agreement.Agreement | None:
        if self.problem is None or self.membership is None:
            return None
        return agreement.agreement(self.estimate, self.problem.data, self.membership)
