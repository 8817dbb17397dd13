"""The pairs of a person and an item on which the signals are weighed."""

import numpy as np

from tastemix.arrays import Floats, Ints, group_sums, owners
from tastemix.data import Purchases
from tastemix.recommend.pairs import distinct, find, keys, unpacked
from tastemix.recommend.regression import Trials
from tastemix.recommend.signals import TASTE, Signals

_TRIALS = 600_000  # of each kind, new and bought before


def trials_of(
    signals: Signals, later: Purchases, history: Purchases, rng: np.random.Generator
) -> tuple[Trials, Trials]:
    """Samples of the items new to each person, the likelier the more often, and of their own."""
    people, items, count = signals.people(history), len(history.items), len(history.people)
    own, buyers = people.habits, signals.market.buyers
    bounds, wanted, counts = later.cells()
    hits = keys(owners(bounds), wanted)
    chances = group_sums(bounds, np.minimum(counts, np.quantile(counts, 0.99)))
    # Heavy buyers bring more evidence, but everybody gets one list.
    voice = later.weight / np.sqrt(np.maximum(chances, 5))
    voice = (voice * chances.sum() / (voice @ chances)).astype(np.float32)

    def trials(person: Ints, item: Ints, pulls: Floats, habits: Floats) -> Trials:
        lifts = signals.log_lifts(people, person, item)
        terms = [lifts, lifts * signals.fame[item], pulls, signals.of_items[:, item], habits]
        bought = find(hits, keys(person, item)) >= 0
        offset = np.log(chances[person] / items).astype(np.float32)
        return Trials(np.vstack(terms), bought, offset, voice[person], person, item)

    cells = np.flatnonzero(rng.random(len(own.item)) < _TRIALS / max(len(own.item), 1))
    no_pulls = np.zeros((2, len(cells)), np.float32)
    again = trials(own.person[cells], own.item[cells], no_pulls, own.terms[:, cells])

    rate = buyers / buyers.sum() * min(_TRIALS / count, 5 * items)
    drawn = _drawn(people.membership, signals.lifts, rate.astype(float), rng)
    drawn = distinct(np.append(drawn, hits[buyers[wanted] > 0]))
    person, item = unpacked(drawn[find(keys(own.person, own.item), drawn) < 0])
    link, partner = (signal(people, person, item)[0] for signal in (signals.link, signals.partner))
    pulls = np.array([link * signals.obscurity[item], partner])
    new = trials(person, item, pulls, np.empty((0, len(item)), np.float32))
    # Undo the sampling, then lean towards likely items, since lists are made of those.
    odds = -np.expm1(-rate[item] * np.exp(new.signals[TASTE]))
    lean = np.sqrt(odds) / np.where(new.bought, 1, odds)
    return new._replace(weight=new.weight * lean), again


def _drawn(membership: Floats, lifts: Floats, rate: Floats, rng: np.random.Generator) -> Ints:
    """Keys of pairs, each a Poisson number of times with mean rate x membership @ lifts.T."""
    drawn = []
    for of_people, lift in zip(membership.T, lifts.T, strict=True):
        of_items = rate * lift
        person = np.repeat(np.arange(len(of_people)), rng.poisson(of_people * of_items.sum()))
        item = rng.choice(len(of_items), len(person), p=of_items / of_items.sum())
        drawn.append(keys(person, item))
    return np.concatenate(drawn)
