"""The response of audiences: the part of those listed who went on to buy for the first time."""

import numpy as np

from tastemix.arrays import Floats, Ints, owners, top
from tastemix.data import Purchases
from tastemix.evaluation.intervals import MODEL, Scores
from tastemix.evaluation.lists import later_cells
from tastemix.recommend.audiences.lists import likeliest, stretch
from tastemix.recommend.audiences.model import ResponseModel
from tastemix.recommend.keys import find, keys, unpacked
from tastemix.recommend.orders import times_of

BUSIEST, ANYBODY = "busiest customers", "anybody"
_CAMPAIGNS, _AMONG = 100, 1_000  # products, spread over this many with the most buyers
_AUDIENCE = 200


def score_audiences(model: ResponseModel, training: Purchases, held: Purchases) -> list[Scores]:
    """A campaign is the independent unit. Each lists 200 people, or a tenth of a small shop's.

    The busiest customers are those with most first purchases, halved for every quarter of the log
    that has passed since. The forecast is the mean score of those listed.
    """
    people, size = len(training.people), min(_AUDIENCE, len(training.people) // 10)
    if training.time is None or not size:
        return []
    bounds, item, _ = training.cells()
    person, buyers = owners(bounds), np.bincount(item, minlength=len(training.items))
    sellers = top(buyers, _AMONG)
    sellers = sellers[(buyers[sellers] > 0) & (buyers[sellers] <= people - size)]
    items = np.sort(sellers[:: max(len(sellers) // _CAMPAIGNS, 1)])
    if not len(items):
        return []
    later = later_cells(training, held)
    buyer, wanted = unpacked(later[find(keys(person, item), later) < 0])

    time = times_of(training)
    first = np.ones(len(time), bool)
    first[1:] = np.diff(keys(owners(training.line_bounds), training.item)) != 0
    fading = np.exp2(4 * (time[first] - time.max()) / (np.ptp(time) or 1))
    busiest = np.argsort(-np.bincount(person, fading, people), kind="stable")

    found = likeliest(model, training, items, size, repeats=False)
    responses: list[list[float]] = []
    for column, offer in enumerate(items):
        had, bought = person[item == offer], buyer[wanted == offer]
        listed: list[Ints] = [
            found.person[found.column == column],
            np.setdiff1d(busiest[: size + len(had)], had, assume_unique=True)[:size],
        ]
        hits = [float(np.isin(some, bought).mean()) for some in listed]
        responses.append([*hits, len(bought) / (people - len(had))])
    ones = np.ones(len(items))
    sums: dict[str, Floats] = dict(
        zip((MODEL, BUSIEST, ANYBODY), np.array(responses).T, strict=True)
    )
    scores = [Scores("audience", f"response@{size}", sums, ones, ones)]
    if model.clock.reads(held):
        longer = stretch((np.quantile(times_of(held), 0.999) - time.max()) / model.period)
        forecast = np.bincount(found.column, -np.expm1(-found.rate * longer), len(items)) / size
        scores.append(Scores("audience", f"forecast@{size}", {MODEL: forecast}, ones, ones))
    return scores
