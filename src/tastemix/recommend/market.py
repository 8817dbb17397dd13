"""What a log says of its items: how they sell, who buys them, and which go together."""

from typing import Any, NamedTuple

import numpy as np

from tastemix.arrays import Floats, Ints, owners, run_bounds
from tastemix.data import Purchases
from tastemix.recommend.habits import moments
from tastemix.recommend.links import learn_links, learn_partners
from tastemix.recommend.products import there_and_back

_HALF_LIVES = (1 / 64, 1 / 20)  # in spans of the log
_MOST_FACTORS = 64
FAME = 4  # the trait that runs from 0 for a rarity towards 1 for a best seller
STEADY = 7  # the traits that need no times come first
TRAITS = STEADY + 2 * len(_HALF_LIVES)


class Market(NamedTuple):
    """Sums over people, from which no history can be read back."""

    buyers: Floats  # (items,)
    traits: Floats  # (TRAITS, items)
    factors: Floats  # (items, factors): the main directions in which people's baskets differ
    links: Ints  # (items, links): what else an item's buyers buy, or -1
    strengths: Floats  # (items, links)
    partners: Ints  # like `links`, but only among the best sellers
    bonds: Floats  # their strengths


def learn_market(data: Purchases, usual: Floats, rng: np.random.Generator, span: float) -> Market:
    """`usual` is each item's share of purchases under the model."""
    from scipy import sparse

    buyer, items = owners(data.line_bounds), len(data.items)
    lines = run_bounds(buyer, data.item)
    person, item = buyer[lines[:-1]], data.item[lines[:-1]]
    bounds = np.searchsorted(lines, data.line_bounds)
    voice = data.weight / data.weight.mean()
    weight = voice[person]
    quiet = 1 / (np.diff(bounds) + 20)  # more for those who buy few items

    def total(values: Any) -> Floats:
        return np.bincount(item, weight * values, items).astype(np.float64)

    buyers, time = total(1.0), moments(data)
    age = np.maximum(np.quantile(time, 0.999) - time, 0) / span  # a stray date is not "now"
    repeaters = total(np.add.reduceat(data.count, lines[:-1]) > 1)
    fame = _fame(buyers)
    # Trends count first purchases: buying a thing again says little of its appeal to others.
    newcomers = (total(np.exp2(-age[lines[:-1]] / half_life)) for half_life in _HALF_LIVES)
    trends = np.log([_shrunk(part, buyers) for part in newcomers])
    traits = [
        np.log(buyers + 1) - np.log(usual * buyers.sum() + 1),
        np.log(_shrunk(repeaters, buyers)),
        np.log(_shrunk(total(quiet[person]), buyers)),  # loved by light buyers
        np.log1p(-buyers / (len(voice) + 5)),
        fame,
        fame**2,
        np.log(fame + 0.01),
        *trends,
        *trends * fame,  # a best seller's rise is more often a promotion, which passes
    ]
    cells = (np.sqrt(voice * quiet)[person] * damping(buyers)[item]).astype(np.float32)
    damped, baskets = (
        sparse.csr_array((values, item, bounds), (len(voice), items))
        for values in (cells, np.ones_like(cells))
    )
    return Market(
        buyers.astype(np.float32),
        np.array(traits, np.float32),
        _factors(damped, rng),
        *learn_links(baskets, voice),
        *learn_partners(baskets, voice),
    )


def damping(buyers: Floats) -> Floats:
    """How much buying an item says of a person: less if everybody does."""
    return (buyers + 10) ** -0.25


def _fame(buyers: Floats) -> Floats:
    """A half for the least of the best sellers that have 15% of all the buyers between them."""
    ordered = np.sort(buyers)
    famous = ordered[np.cumsum(ordered).searchsorted(0.85 * buyers.sum())]
    return buyers / (buyers + famous)


def _shrunk(part: Floats, buyers: Floats) -> Floats:
    """Each item's part per buyer over the market's, drawn towards 1 where buyers are few."""
    mean = part.sum() / buyers.sum() + 1e-12
    ratio: Floats = (part / mean + 10) / (buyers + 10)
    return ratio


def _factors(baskets: Any, rng: np.random.Generator) -> Floats:
    """The leading right singular vectors, by subspace iteration (Halko et al. 2011).

    There are far fewer than people, so they describe crowds and never one basket.
    """
    count = int(np.clip(min(baskets.shape[0] // 16, baskets.shape[1] // 4), 1, _MOST_FACTORS))
    few_people = baskets.shape[0] < baskets.shape[1]  # then their side is the cheaper to work on
    table = baskets.T.tocsr() if few_people else baskets
    basis = rng.standard_normal((table.shape[1], count + count // 2), np.float32)
    for _ in range(8):
        wide = there_and_back(table, basis).astype(np.float64)
        power, turn = np.linalg.eigh(wide.T @ wide)
        power = np.maximum(power[::-1], power[-1] * 1e-11)
        basis = (wide @ (turn[:, ::-1] / np.sqrt(power))).astype(np.float32)
    energy = np.sqrt(power[:count])  # squared singular values; weak directions are noisier
    shrunk = basis[:, :count] * np.sqrt(energy / (energy + np.median(energy)))
    if few_people:
        shrunk = table @ (shrunk / np.sqrt(energy)).astype(np.float32)
    return np.ascontiguousarray(shrunk, np.float32)
