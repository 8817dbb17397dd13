"""The pairs of a person and an item on which the ranker is trained: negative sampling.

Every later purchase is a case. Items that were not bought are sampled, the likelier the more often,
and weighted by the inverse of that chance.
"""

import numpy as np

from tastemix.arrays import Floats, Ints, group_sums, owners
from tastemix.data import Purchases
from tastemix.recommend.cloglog import Cases
from tastemix.recommend.keys import distinct, find, keys, unpacked
from tastemix.recommend.ranker.features import (
    COSINE,
    EASE,
    ITEM,
    LIFTS,
    NEWCOMER,
    OF_NEWCOMERS,
    REPEAT,
    TASTE,
    WITH_POPULARITY,
    Features,
)
from tastemix.recommend.ranker.repeat_features import FADED_COUNT


def sample_cases(
    features: Features, later: Purchases, history: Purchases, size: int, rng: np.random.Generator
) -> tuple[Cases, Cases]:
    """About `size` pairs of a person and an item that is new to them, and as many of their own."""
    people, items, count = features.people(history), len(history.items), len(history.people)
    own, buyers = people.own, features.items.buyers
    bounds, wanted, counts = later.cells()
    hits = keys(owners(bounds), wanted)
    chances = group_sums(bounds, np.minimum(counts, np.quantile(counts, 0.99)))
    # Heavy buyers bring more evidence, but everybody gets one list.
    weight = later.weight / np.sqrt(np.maximum(chances, 5))
    weight = (weight * chances.sum() / (weight @ chances)).astype(np.float32)
    offset = np.log(chances / items).astype(np.float32)

    def cases(person: Ints, item: Ints, terms: int) -> Cases:
        """With the features that both kinds have, and zeros for the rest."""
        table = np.zeros((terms, len(item)), np.float32)
        table[LIFTS] = features.log_lifts(people, person, item)
        np.multiply(table[LIFTS], features.popularity[item], out=table[WITH_POPULARITY])
        features.item_terms.take(item, axis=1, out=table[ITEM], mode="clip")
        bought = find(hits, keys(person, item)) >= 0
        return Cases(table, bought, offset[person], weight[person], person, item)

    cells = np.flatnonzero(rng.random(len(own.item)) < size / max(len(own.item), 1))
    repeats = cases(own.person[cells], own.item[cells], REPEAT.stop)
    repeats.features[REPEAT] = own.terms[:, cells]
    # Lean towards staples, since lists are made of those, but not so far that one is everything.
    staple = np.exp(np.minimum(own.terms[FADED_COUNT, cells], 3))
    staple *= (repeats.bought.sum() + 1) / (staple @ repeats.bought + 1)
    repeats = repeats._replace(weight=repeats.weight * staple)

    rate = buyers / buyers.sum() * min(size / count, 5 * items)
    drawn = _drawn(people.membership, features.lifts, rate.astype(float), rng)
    drawn = distinct(np.append(drawn, hits[buyers[wanted] > 0]))
    person, item = unpacked(drawn[find(keys(own.person, own.item), drawn) < 0])
    new = cases(person, item, NEWCOMER.stop)
    new.features[COSINE] = features.cosine(people, person, item)[0] * features.items.obscurity[item]
    new.features[EASE] = features.ease(people, person, item)[0]
    new.features[NEWCOMER] = new.features[ITEM][OF_NEWCOMERS] * people.novelty[person]
    # Undo the sampling, then lean towards likely items, since lists are made of those.
    odds = -np.expm1(-rate[item] * np.exp(new.features[TASTE]))
    lean = np.sqrt(odds) / np.where(new.bought, 1, odds)
    return new._replace(weight=new.weight * lean), repeats


def _drawn(membership: Floats, lifts: Floats, rate: Floats, rng: np.random.Generator) -> Ints:
    """Keys of pairs, each a Poisson number of times with mean rate x membership @ lifts.T."""
    drawn = []
    for of_people, lift in zip(membership.T, lifts.T, strict=True):
        of_items = rate * lift
        person = np.repeat(np.arange(len(of_people)), rng.poisson(of_people * of_items.sum()))
        item = rng.choice(len(of_items), len(person), p=of_items / of_items.sum())
        drawn.append(keys(person, item))
    return np.concatenate(drawn)
