"""Willingness to pay, as the change in price that leaves a product's share as it was.

Two products that are alike in everything split a market evenly. Give one of them a feature, and
raise its price by w until they split it evenly again:

    mean over tastes of logistic(the feature's utility + the utility of paying w more) = 1/2.

For one taste that is the familiar ratio of two coefficients. For a population it is close to the
median of people's ratios. Their mean would be led by whoever minds price least, and need not even
exist (Daly, Hess and Train 2012).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

from tastemix.analysis.distribution import averaged, even_tastes
from tastemix.analysis.worth import with_base
from tastemix.arrays import Floats
from tastemix.errors import InputError, joined, notify
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.tables import with_everybody
from tastemix.inference.uncertainty import Uncertainty
from tastemix.messages import Notice
from tastemix.models.parameters import Parameters
from tastemix.utility import AttributeUtility
from tastemix.utility.grouping import Attribute

_DOUBLINGS = range(-4, 11)  # a root is sought up to 2^10 times the range of the tested prices
_REFINEMENTS = 8
_STARTS = (np.arange(64) + 0.5) / 64  # the prices to start from, as parts of the room for them


class _Trade(NamedTuple):
    """Features, and the price to be paid for them."""

    features: Floats  # (features, terms): what each adds to a product's terms
    price: Attribute

    @property
    def amounts(self) -> Floats:
        return np.array(self.price.amounts or self.price.tested)

    def chances(self, tastes: Floats, payment: Floats) -> Floats:
        """(tastes, features): the chance of picking the product with each, at its `payment`."""
        gain = tastes @ self.features.T + self.price.utilities(tastes) @ payment
        return 1 / (1 + np.exp(-gain.clip(-200, 200)))

    def payment(self, rise: Floats) -> Floats:
        """(price levels, rises): how paying more weighs each level's utility.

        Utility is interpolated between levels, and the change is averaged over every tested price
        to start from. A rise beyond the whole range goes on at the slope from end to end.
        """
        amounts, order = self.amounts, np.argsort(self.amounts)
        whole = np.ptp(amounts)
        size = np.clip(abs(rise), whole / len(_STARTS), whole)[:, None]
        starts = amounts.min() + (whole - size) * _STARTS
        ends = np.stack([starts, starts + size])
        hats = [np.interp(ends, amounts[order], order == level) for level in range(len(order))]
        weights: Floats = np.diff(np.mean(hats, axis=3), axis=1)[:, 0] * rise / size[:, 0]
        return weights


def willingness_to_pay(estimate: Estimate, uncertainty: Uncertainty, cost: str) -> pl.DataFrame:
    """segment, term, willingness_to_pay, std_error, lower, upper, base."""
    utility = estimate.utility.with_attributes()
    price = utility.price(cost)
    terms, features = _features(utility, price)
    trade, tastes = _Trade(features, price), even_tastes(estimate)
    each = [(one, np.full(len(one), 1 / len(one))) for one in tastes]
    everybody = np.vstack(list(tastes)), np.repeat(estimate.parameters.shares, tastes.shape[1])
    rises = np.array([_even_split(trade, *crowd) for crowd in [everybody, *each]])
    unbounded = utility.unbounded_terms
    rises[:, features[:, unbounded].any(axis=1) | unbounded[price.terms].any()] = np.nan
    columns = {"willingness_to_pay": rises} | _fieller(estimate, uncertainty, trade, rises)
    return with_base(utility, with_everybody(pl.DataFrame({"term": terms}), columns))


def note_gaps(table: pl.DataFrame, price: str) -> None:
    """Say why some rows of a finished table have no figure, or no interval."""
    keys = table.columns[: table.get_column_index("segment") + 1]
    value = pl.col("willingness_to_pay")
    gaps = table.group_by(keys, maintain_order=True).agg(
        _absent=value.is_null().all(),
        _open=(pl.col("std_error").is_not_null() & pl.col("lower").is_null()).any(),
    )
    facts = {
        "_absent": "A higher {} does not put off {}, so there is no willingness to pay for them.",
        "_open": "The effect of {} on {} may be zero, so their willingness to pay has no bounds.",
    }
    for (column, fact), code in zip(facts.items(), ("price-no-bar", "price-unclear"), strict=True):
        rows = gaps.filter(column).select(name for name in keys if name != "people").rows()
        if who := [_who(*row) for row in rows]:
            who[6:] = [f"{len(who) - 6} more"] if who[6:] else []
            notify(Notice(code, fact.format(price, joined(who)), groups=len(rows)))


def _who(*keys: object) -> str:
    *group, segment = keys
    name = "people as a whole" if segment is None else f"segment {segment}"
    return f"{name} ({', '.join(map(str, group))})" if group else name


def _features(utility: AttributeUtility, price: Attribute) -> tuple[list[str], Floats]:
    """One more of each number, and each level in place of its base. The rest stand at the mean."""
    names, rows = [], []
    for column in utility.product_columns:
        if column not in price.columns:
            names += (own := utility.every_column.terms_of(column))
            terms = utility.from_blocks({column: np.eye(len(own) + 1, len(own), -1)})
            rows.append(terms[1:] - terms[0])
    if not names:
        raise InputError(f"The model has no attribute besides {price.name!r} to pay for.")
    return names, np.vstack(rows)


def _even_split(trade: _Trade, tastes: Floats, mass: Floats) -> Floats:
    """For each feature, the nearest rise at which a crowd splits evenly. NaN if there is none."""
    if mass @ trade.price.slope(tastes) >= 0:
        return np.full(len(trade.features), np.nan)

    def lead(rise: Floats) -> Floats:
        return _log_odds(mass @ trade.chances(tastes, trade.payment(rise)) / mass.sum())

    return _root(lead, len(trade.features), float(np.ptp(trade.amounts)))


def _root(falling: Callable[[Floats], Floats], count: int, scale: float) -> Floats:
    """Of each of several functions: bracketed by doubling, then refined by Ridders' method."""
    near, at_near = np.zeros(count), falling(np.zeros(count))
    far, at_far, side = near, at_near, np.where(at_near < 0, -1, 1)
    for power in _DOUBLINGS:
        if not (short := side * at_far > 0).any():
            break
        near, at_near = np.where(short, far, near), np.where(short, at_far, at_near)
        far = np.where(short, side * scale * 2.0**power, far)
        at_far = falling(far)
    found, root, each = side * at_far <= 0, far, np.arange(count)
    for _ in range(_REFINEMENTS):
        middle = (near + far) / 2
        at_middle = falling(middle)
        stride = side * at_middle / np.sqrt(abs(at_middle**2 - at_near * at_far) + 1e-300)
        root = middle + (middle - near) * stride.clip(-1, 1)
        at_root = falling(root)
        if (abs(at_root[found]) < 1e-9).all():
            break
        points = np.array([near, middle, root, far])
        order = np.argsort(side * points, axis=0)
        points, values = points[order, each], np.array([at_near, at_middle, at_root, at_far])
        values = values[order, each]
        past = np.maximum((side * values <= 0).argmax(axis=0), 1)
        (near, far), (at_near, at_far) = (
            points[[past - 1, past], each],
            values[[past - 1, past], each],
        )
    return np.where(found, root, np.nan)


def _fieller(
    estimate: Estimate, uncertainty: Uncertainty, trade: _Trade, rises: Floats
) -> dict[str, Floats]:
    """The rises at which an even split is within z errors (Fieller 1954).

    The split's log odds are taken as lead + fall x (rise - the estimate), which is exact for one
    taste and a price with one slope. Where the fall may be zero there are no bounds.
    """
    step, known = np.ptp(trade.amounts) / 1_000, np.nan_to_num(rises)
    paid = [[trade.payment(rise + more) for more in (0, step)] for rise in known]

    def chances(tastes: Floats) -> Floats:
        """At everybody's rise and a step beyond, then at those of the taste's own segment."""
        blocks = [
            [trade.chances(own, payment) for payment in paid[0] + mine]
            for own, mine in zip(np.split(tastes, estimate.segments), paid[1:], strict=True)
        ]
        return np.block(blocks)

    means = averaged(estimate, chances)

    def lead_and_fall(parameters: Parameters) -> Floats:
        found = means(parameters).reshape(len(rises), 2, 2, -1)
        lead, beyond = _log_odds(np.vstack([found[:1, 0], found[1:, 1]])).swapaxes(0, 1)
        return np.array([lead, (beyond - lead) / step])

    fall = np.where(np.isnan(rises), np.nan, lead_and_fall(estimate.parameters)[1])
    covariance = np.zeros((2, 2, *rises.shape))
    for slope in uncertainty.slopes(lead_and_fall):
        covariance += slope[:, None] * slope
    # The bounds solve a x^2 - 2 b x - c = 0, for x = rise - the estimate.
    (c, b), (_, of_fall) = uncertainty.z**2 * covariance
    a = np.where((fall**2 > of_fall) & (fall < 0), fall**2 - of_fall, np.nan)
    half = np.sqrt(b**2 + a * c)
    error = np.sqrt(covariance[0, 0]) / (abs(fall) + 1e-300)
    return {"std_error": error, "lower": rises + (b - half) / a, "upper": rises + (b + half) / a}


def _log_odds(chance: Floats) -> Floats:
    chance = chance.clip(1e-15, 1 - 1e-15)
    return np.log(chance / (1 - chance))
