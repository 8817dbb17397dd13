"""What a log says of its items: how they sell, who buys them, and which go together.

Its constants were chosen on weeks 38-45 of Complete Journey. They only shape features, whose
weights each log learns for itself.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from tastemix.arrays import Floats, owners, run_bounds
from tastemix.data import Purchases
from tastemix.recommend import stored
from tastemix.recommend.matmul import gram_product
from tastemix.recommend.neighbors import NEIGHBORS, Neighbors, cosine_neighbors, ease_neighbors
from tastemix.recommend.orders import times_of

_HALF_LIVES = (1 / 64, 1 / 20)  # in spans of the log
_MOST_FACTORS = 64
POPULARITY = 4  # the trait that runs from 0 for a rarity towards 1 for a best seller
STEADY = 7  # the traits that need no times come first
TRAITS = STEADY + 2 * len(_HALF_LIVES)
_IN_A_FILE = ("links", "strengths"), ("partners", "bonds")  # the cosine and EASE neighbours


@dataclass(frozen=True, eq=False)
class ItemFeatures:
    """Sums over people, from which no history can be read back."""

    buyers: Floats  # (items,)
    traits: Floats  # (TRAITS, items)
    factors: Floats  # (items, factors): the main directions in which people's baskets differ
    cosine: Neighbors
    ease: Neighbors

    FACTOR_FLOOR: ClassVar[float] = 0.3  # added to a lift by factors, which may be 0, for its log
    COSINE_GAIN: ClassVar[int] = 10
    EASE_GAIN: ClassVar[int] = 100

    @cached_property
    def damping(self) -> Floats:
        """How much buying an item says of a person: less if everybody does."""
        return _damping(self.buyers)

    @cached_property
    def factor_scale(self) -> Floats:
        """Turns a product of factors into a lift: undamped, and over the item's share of sales."""
        scale: Floats = self.buyers.sum() / (self.damping * (self.buyers + 1))
        return scale

    @cached_property
    def obscurity(self) -> Floats:
        """The factors already explain who buys best sellers, so cosines speak for the rest."""
        return np.square(1 - self.traits[POPULARITY])

    @cached_property
    def ease_by_chance(self) -> Floats:
        """Each item's EASE score from one purchase at random."""
        listed, share = self.ease.item >= 0, self.buyers / (self.buyers.sum() or 1)
        parts = (self.ease.strength * share[:, None])[listed]
        return np.bincount(self.ease.item[listed], parts, len(share)).astype(np.float32)

    def to_arrays(self) -> stored.Arrays:
        """For a model file."""
        arrays: stored.Arrays = {n: getattr(self, n) for n in ("buyers", "traits", "factors")}
        for (ids, values), neighbors in zip(_IN_A_FILE, (self.cosine, self.ease), strict=True):
            arrays[ids], arrays[values] = neighbors
        return arrays

    @classmethod
    def from_arrays(cls, arrays: stored.Arrays, items: int) -> Self:
        """The inverse of `to_arrays`. Raises ValueError unless they are sound."""
        shapes = {"buyers": (items,), "traits": (TRAITS, items), "factors": (items, None)}
        stored.check(arrays, {name: ("f4", shape) for name, shape in shapes.items()})
        for ids, values in _IN_A_FILE:
            shape = items, NEIGHBORS
            stored.check(arrays, {ids: ("i4", shape), values: ("f4", shape)})
            item, strength = arrays[ids], arrays[values]
            stored.require(item.max() < items)
            stored.require(np.where(item < 0, strength == 0, strength >= 0).all())
        cosine, ease = (Neighbors(arrays[ids], arrays[values]) for ids, values in _IN_A_FILE)
        return cls(arrays["buyers"], arrays["traits"], arrays["factors"], cosine, ease)


def learn_item_features(data: Purchases, rng: np.random.Generator, span: float) -> ItemFeatures:
    """`span` is the length of the log, in its own unit of time."""
    from scipy import sparse

    buyer, items = owners(data.line_bounds), len(data.items)
    lines = run_bounds(buyer, data.item)
    person, item = buyer[lines[:-1]], data.item[lines[:-1]]
    bounds = np.searchsorted(lines, data.line_bounds)
    of_people = data.weight / data.weight.mean()
    weight = of_people[person]
    lightness = 1 / (np.diff(bounds) + 20)  # more for those who buy few items

    def total(values: Any) -> Floats:
        return np.bincount(item, weight * values, items).astype(np.float64)

    buyers, time = total(1.0), times_of(data)
    age = np.maximum(np.quantile(time, 0.999) - time, 0) / span  # a stray date is not "now"
    counts = np.add.reduceat(data.count, lines[:-1])
    repeaters, sold = total(counts > 1), total(counts)
    popularity = _popularity(buyers)
    # Trends count first purchases: buying a thing again says little of its appeal to others.
    newcomers = (total(np.exp2(-age[lines[:-1]] / half_life)) for half_life in _HALF_LIVES)
    trends = np.log([_shrunk(part, buyers) for part in newcomers])
    traits = [
        np.log(buyers + 1) - np.log(sold / sold.sum() * buyers.sum() + 1),
        np.log(_shrunk(repeaters, buyers)),
        np.log(_shrunk(total(lightness[person]), buyers)),  # loved by light buyers
        np.log1p(-buyers / (len(of_people) + 5)),
        popularity,
        popularity**2,
        np.log(popularity + 0.01),
        *trends,
        *trends * popularity,  # a best seller's rise is more often a promotion, which passes
    ]
    cells = (np.sqrt(of_people * lightness)[person] * _damping(buyers)[item]).astype(np.float32)
    damped, baskets = (
        sparse.csr_array((values, item, bounds), (len(of_people), items))
        for values in (cells, np.ones_like(cells))
    )
    return ItemFeatures(
        buyers.astype(np.float32),
        np.array(traits, np.float32),
        _factors(damped, rng),
        cosine_neighbors(baskets, of_people),
        ease_neighbors(baskets, of_people),
    )


def _damping(buyers: Floats) -> Floats:
    return (buyers + 10) ** -0.25


def _popularity(buyers: Floats) -> Floats:
    """A half for the least of the best sellers that have 15% of all the buyers between them."""
    ordered = np.sort(buyers)
    halfway = ordered[np.cumsum(ordered).searchsorted(0.85 * buyers.sum())]
    return buyers / (buyers + halfway)


def _shrunk(part: Floats, buyers: Floats) -> Floats:
    """Each item's part per buyer over the whole log's, drawn towards 1 where buyers are few."""
    mean = part.sum() / buyers.sum() + 1e-12
    ratio: Floats = (part / mean + 10) / (buyers + 10)
    return ratio


def _factors(baskets: Any, rng: np.random.Generator) -> Floats:
    """A truncated SVD (PureSVD, Cremonesi et al. 2010), by subspace iteration (Halko et al. 2011).

    There are far fewer than people, so they describe crowds and never one basket.
    """
    count = int(np.clip(min(baskets.shape[0] // 16, baskets.shape[1] // 4), 1, _MOST_FACTORS))
    few_people = baskets.shape[0] < baskets.shape[1]  # then their side is the cheaper to work on
    table = baskets.T.tocsr() if few_people else baskets
    basis = rng.standard_normal((table.shape[1], count + count // 2), np.float32)
    for _ in range(8):
        wide = gram_product(table, basis).astype(np.float64)
        power, turn = np.linalg.eigh(wide.T @ wide)
        power = np.maximum(power[::-1], power[-1] * 1e-11)
        basis = (wide @ (turn[:, ::-1] / np.sqrt(power))).astype(np.float32)
    energy = np.sqrt(power[:count])  # squared singular values; weak directions are noisier
    shrunk = basis[:, :count] * np.sqrt(energy / (energy + np.median(energy)))
    if few_people:
        shrunk = table @ (shrunk / np.sqrt(energy)).astype(np.float32)
    return np.ascontiguousarray(shrunk, np.float32)
