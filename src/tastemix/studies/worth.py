"""What attributes are worth: their importance, and what people would pay for them."""

import re
from itertools import groupby

import numpy as np
import polars as pl

from tastemix.arrays import Bools, Floats
from tastemix.errors import InputError, listed, notify
from tastemix.fitted.estimate import Estimate
from tastemix.likelihoods.coding import Coding
from tastemix.models.base import Parameters
from tastemix.studies.crowd import averaged, tabled
from tastemix.studies.uncertainty import Uncertainty

# As a word, so that "coffee" and "welfare" are not prices.
_PRICE = re.compile(r"((?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))(?i:(price|cost|fare|fee)s?)(?![a-z])")


def attributes(estimate: Estimate) -> tuple[Coding, list[str]]:
    """The coding, and those of its columns that describe a product."""
    coding, has_none = estimate.design.coding, estimate.design.none is not None
    if coding is None:
        raise InputError("This model has items and no attributes. Ask for its scores instead.")
    return coding, [name for name in coding.levels if not (has_none and name == "none")]


def exclusive(estimate: Estimate) -> list[str]:
    """The 0/1 columns, such as brands, of which every product has exactly one.

    Such columns leave "none" without a term of its own, and their means add up to 1 in every item.
    They are taken to stand side by side, and to be the longest run that does so.
    """
    (coding, names), none = attributes(estimate), estimate.design.none
    if none is None or "none" in coding.terms or estimate.item_terms is None:
        return []
    means = np.delete(estimate.item_terms, none, axis=0)
    runs = []
    for binary, group in groupby(names, lambda name: tuple(coding.ranges.get(name, ())) == (0, 1)):
        run = list(group) if binary else []
        sums = np.pad(means[:, [coding.spans[n].start for n in run]].cumsum(1), ((0, 0), (1, 0)))
        for start in range(len(run)):
            ends = np.flatnonzero((abs(sums - sums[:, [start]] - 1) < 1e-6).all(axis=0))
            runs += [run[start:end] for end in ends if end - start > 1]
    runs.sort(key=len, reverse=True)
    return [] if not runs or (runs[1:] and len(runs[1]) == len(runs[0])) else runs[0]


def importance(estimate: Estimate, spread: Uncertainty) -> pl.DataFrame:
    """segment, attribute, importance: an attribute's range of utility, as a percentage of all."""
    coding, names = attributes(estimate)
    spans = coding.spans
    widths = [np.ptp(coding.ranges.get(name, [0, 1])) for name in names]

    def parts(tastes: Floats) -> Floats:
        levels = (tastes[:, spans[name]] for name in names)  # the baseline's utility is 0
        ranges = np.array([u.max(axis=1, initial=0) - u.min(axis=1, initial=0) for u in levels]).T
        ranges = ranges * widths + 1e-300
        percent: Floats = 100 * ranges / ranges.sum(axis=1, keepdims=True)
        return percent

    table = tabled(
        pl.DataFrame({"attribute": names}), spread.around("importance", averaged(estimate, parts))
    )
    return table.with_columns(pl.col("lower", "upper").clip(0, 100))


def willingness_to_pay(estimate: Estimate, spread: Uncertainty, price: str | None) -> pl.DataFrame:
    """segment, term, willingness_to_pay: -coefficient / the price's. Everybody's is the mean."""
    coding, names = attributes(estimate)
    price = _price(coding, names, price)
    cost, numbers = coding.spans[price].start, np.arange(len(coding.terms))
    terms = np.concatenate([numbers[:0], *(numbers[coding.spans[n]] for n in names if n != price)])
    if not len(terms):
        raise InputError(f"The model has no attribute besides {price!r} to pay for.")
    deterred = estimate.parameters.coefficients[:, cost] < 0

    def ratios(parameters: Parameters) -> Floats:
        tastes = parameters.coefficients
        ratio = -tastes[:, terms] / np.where(deterred, tastes[:, cost], np.nan)[:, None]
        return np.vstack([parameters.shares @ ratio, ratio])

    columns = spread.around("willingness_to_pay", ratios)
    if not deterred.all():
        notify(
            f"A higher {price} does not put off segment {_numbers(~deterred)}, so there is no "
            "willingness to pay for it, or for everybody."
        )
    if spread.root is not None:
        tastes = estimate.parameters.coefficients
        root = spread.root[:, : tastes.size].reshape(-1, *tastes.shape)
        bounds = _fieller(
            tastes[:, terms], -tastes[:, [cost]], root[..., terms], -root[..., [cost]], spread.z
        )
        for name, bound in zip(("lower", "upper"), bounds, strict=True):
            columns[name][1:] = bound
            columns[name][0, np.isnan(bound).any(axis=0)] = np.nan
        if (unclear := np.isnan(bounds[0][:, 0]) & deterred).any():
            notify(
                f"The effect of {price} on segment {_numbers(unclear)} may be zero, so its "
                "willingness to pay has no bounds, and nor has everybody's."
            )
    return tabled(pl.DataFrame({"term": np.array(coding.terms)[terms]}), columns)


def _fieller(
    top: Floats, bottom: Floats, top_root: Floats, bottom_root: Floats, z: float
) -> tuple[Floats, Floats]:
    """The ratios r for which top - r bottom is within z errors of zero (Fieller 1954)."""
    a = bottom**2 - z**2 * (bottom_root**2).sum(axis=0)
    b = top * bottom - z**2 * (top_root * bottom_root).sum(axis=0)
    c = top**2 - z**2 * (top_root**2).sum(axis=0)
    a = np.where((a > 0) & (bottom > 0), a, np.nan)
    half = np.sqrt(np.maximum(b**2 - a * c, 0))
    return (b - half) / a, (b + half) / a


def _price(coding: Coding, names: list[str], price: str | None) -> str:
    numeric = [name for name in names if coding.levels[name] is None]
    likely = [name for name in numeric if _PRICE.search(name)]
    if price is None and len(likely) == 1:
        return likely[0]
    if price not in numeric:
        raise InputError(
            "Name the attribute that is the price with price= (--price). It must be numeric, and "
            f"the model's numeric attributes are: {listed(numeric, 12) or 'none'}."
        )
    return price


def _numbers(segments: Bools) -> str:
    return listed((np.flatnonzero(segments) + 1).tolist())
