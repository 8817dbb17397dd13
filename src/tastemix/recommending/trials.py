"""The pairs of a person and an item on which the signals are weighed."""

import numpy as np

from tastemix.arrays import Floats, Ints, group_sums, owners
from tastemix.data import Purchases
from tastemix.recommending.market import FAME
from tastemix.recommending.regression import Trials
from tastemix.recommending.signals import Signals, within

_TRIALS = 600_000  # of each kind, new and bought before
_BLOCK = 500_000


def trials_of(
    signals: Signals, history: Purchases, later: Purchases, rng: np.random.Generator
) -> tuple[Trials, Trials]:
    """Samples of the items new to each person, the likelier the more often, and of their own."""
    people, items, count = signals.people(history), len(history.items), len(history.people)
    own, linked = people.habits, people.linked
    bounds, wanted, counts = later.cells()
    buyer = owners(bounds)
    chances = group_sums(bounds, np.minimum(counts, np.quantile(counts, 0.99)))
    # Heavy buyers bring more evidence, but everybody gets one list.
    voice = later.weight / np.sqrt(np.maximum(chances, 5))
    voice *= chances.sum() / (voice @ chances)
    buyers = signals.market.buyers
    rate = buyers / buyers.sum() * np.float32(_TRIALS / count)
    kept = rng.random(len(own.item)) < _TRIALS / max(len(own.item), 1)

    def block(rows: slice) -> tuple[Trials, Trials]:
        taste, near = signals.dense(people, rows)
        pull, bought = np.zeros_like(taste), np.zeros(taste.shape, bool)
        mine, links, buys = (within(p, rows) for p in (own.person, linked.person, buyer))
        pull[linked.person[links] - rows.start, linked.item[links]] = linked.pull[links]
        bought[buyer[buys] - rows.start, wanted[buys]] = True
        odds = np.minimum(rate * np.exp(taste), 1)
        drawn = (rng.random(taste.shape, np.float32) < odds) | (bought & (buyers > 0))
        had = own.person[mine] - rows.start, own.item[mine]
        drawn[had], pull[had] = False, 0  # links count only towards new items
        cells = mine.start + np.flatnonzero(kept[mine])

        def trials(row: Ints, item: Ints, habits: Floats) -> Trials:
            person, at = row + rows.start, (row, item)
            lifts, fame = np.array([taste[at], near[at]]), signals.market.traits[FAME, item]
            terms = np.vstack([lifts, lifts * fame, pull[at], signals.of_items[:, item], habits])
            offset, weight = np.log(chances[person] / items), voice[person].astype(np.float32)
            return Trials(terms, bought[at], offset.astype(np.float32), weight, person, item)

        row, item = np.divmod(np.flatnonzero(drawn), items)
        again = trials(own.person[cells] - rows.start, own.item[cells], own.terms[:, cells])
        new = trials(row, item, np.empty((0, len(row)), np.float32))
        # Undo the sampling, then lean towards likely items, since lists are made of those.
        weight = new.weight * odds[row, item] ** np.where(new.bought, 0.5, -0.5)
        return new._replace(weight=weight.astype(np.float32)), again

    step = max(_BLOCK // items, 1)
    blocks = [block(slice(first, first + step)) for first in range(0, count, step)]
    new, again = (
        Trials(*(np.concatenate(column, axis=-1) for column in zip(*kind, strict=True)))
        for kind in zip(*blocks, strict=True)
    )
    return new, again
