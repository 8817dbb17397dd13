"""How far each kernel is from the limit of one core.

Three loops find how many vectors the core can multiply-add, divide and store in a second. A
kernel's limit is the time that its formula's operations would take on the busiest of those units,
with no indexing, branching or waiting for memory. An exponential counts 20 operations, and a
logarithm 20 and a division.
"""

import numpy as np
from timing import table, timed

import tastemix as tm
from tastemix._kernels import simd
from tastemix._kernels.jit import kernel
from tastemix._kernels.simd import load, store
from tastemix.likelihoods import attributes, likelihood_of, pack
from tastemix.models.hierarchical import Hierarchical
from tastemix.models.mixture import responsibilities
from tastemix.recommend.matmul import Panels
from tastemix.utility import utility_of

ROUNDS, FUNCTION = 200_000, 20
rng = np.random.default_rng(0)


@kernel
def multiply_adds(space, rounds):
    """Twelve a round, none of which waits for another."""
    x = load(space, 0, 0)
    a, b, c, d, e, f = x + 1.0, x + 2.0, x + 3.0, x + 4.0, x + 5.0, x + 6.0
    g, h, i, j, k, m = x - 1.0, x - 2.0, x - 3.0, x - 4.0, x - 5.0, x - 6.0
    for _ in range(rounds):
        a, b, c, d, e, f = a * x + x, b * x + x, c * x + x, d * x + x, e * x + x, f * x + x
        g, h, i, j, k, m = g * x + x, h * x + x, i * x + x, j * x + x, k * x + x, m * x + x
    store(space, 1, 0, a + b + c + d + e + f + g + h + i + j + k + m)


@kernel
def divisions(space, rounds):
    """Six a round."""
    x = load(space, 0, 0)
    a, b, c, d, e, f = x + 1.0, x + 2.0, x + 3.0, x + 4.0, x + 5.0, x + 6.0
    for _ in range(rounds):
        a, b, c, d, e, f = x / a, x / b, x / c, x / d, x / e, x / f
    store(space, 1, 0, a + b + c + d + e + f)


@kernel
def stores(space, rounds):
    """One a round for each row but the first."""
    for _ in range(rounds):
        x = load(space, 0, 0) + load(space, 1, 0)
        for row in range(1, len(space)):
            store(space, row, 0, x)


def seconds_each():
    """Of a multiply-add, a division and a store."""
    space = simd.empty(65, simd.LANES)
    space.fill(0.5)
    loops = (multiply_adds, 12), (divisions, 6), (stores, 64)
    return np.array([timed(lambda f=f: f(space, ROUNDS), 5)[0] / ROUNDS / n for f, n in loops])


def shard_of(data):
    return likelihood_of(data.kind, utility_of(data)), pack(data, grain=10**9).shards[0]


def on_rankings():
    """Top-6 rankings of 12 items, under eight tastes."""
    likelihood, shard = shard_of(tm.from_tastes(np.ones(12)).simulate(10_000, length=6))
    weights, people = likelihood.table(rng.normal(size=(8, likelihood.size))), len(shard.weight)
    seconds, (logs, tally) = timed(lambda: likelihood.evaluate(weights, shard, "person"), 20)
    counts = 4 * shard.size + FUNCTION * people, 2 * people, people
    yield "Plackett-Luce probabilities", seconds, counts
    counts = 6 * shard.size, shard.size, 2 * shard.size
    yield "Plackett-Luce gradient", timed(lambda: tally(logs), 20)[0], counts
    seconds = timed(lambda: responsibilities(logs, np.zeros((1, 8)), shard.weight), 20)[0]
    yield "Bayes' rule", seconds, ((5 + FUNCTION + FUNCTION / 8) * people, people / 4, people)


def on_attributes():
    """5,000 alternatives of 20 terms, under eight tastes."""
    design, tastes = rng.normal(size=(5_000, 20)), simd.in_lanes(rng.normal(size=(8, 20)))
    weights, sums = simd.empty(len(design), 8), simd.zeros(21, 8)
    every = np.arange(len(design))
    spent = simd.zeros(len(design), 8), simd.zeros(len(design), 8)
    seconds = timed(lambda: attributes.weigh_alternatives(design, every, tastes, weights), 20)[0]
    yield "Utilities of alternatives", seconds, (design.size + FUNCTION * len(design), 0, 5_000)
    seconds = timed(lambda: attributes.project(design, every, weights, *spent, sums), 20)[0]
    yield "Gradient by attributes", seconds, (design.size + 2 * len(design), 0, 0)


def on_personal_tastes():
    """MaxDiff on 16 items, with 256 draws a person. Finding each mode counts as overhead."""
    data = tm.from_tastes(np.ones(16), kind="choices").simulate(
        500, offered=4, tasks=12, worst=True
    )
    likelihood, shard = shard_of(data)
    model = Hierarchical(likelihood, 1, draws=256)
    prepared = model.prepare(model.start(np.zeros((1, 16)), rng)[None])
    vectors, picks = len(shard.weight) * 256 / 8, shard.evidence.mean()
    each = 1.5 * 16**2 + 18 * FUNCTION + shard.size / len(shard.weight) + 2 * picks
    counts = vectors * each, vectors * 18, vectors * 48
    yield "Draws of personal tastes", timed(lambda: model.expect(prepared, shard), 5)[0], counts


def on_lists():
    """256 people by 20,000 items, with 64 terms, in single precision."""
    panels = Panels(rng.random((64, 20_000), np.float32))
    rows, vectors = rng.random((256, 64), np.float32), 256 * 20_000 / 16
    yield "Scores for lists", timed(lambda: panels.multiply(rows), 5)[0], (64 * vectors, 0, vectors)


def rows(each):
    for case in (on_rankings, on_attributes, on_personal_tastes, on_lists):
        for name, seconds, counts in case():
            limits = np.array(counts) * each
            unit = ("multiply-adds", "divisions", "stores")[limits.argmax()]
            yield name, unit, f"{limits.max() / seconds:.0%}"


if __name__ == "__main__":
    each = seconds_each()
    table(
        ["vectors of 64 bytes a nanosecond", "multiply-adds", "divisions", "stores"],
        [["one core", *1e-9 / each]],
    )
    table(["kernel", "limited by", "speed, as a part of the limit"], rows(each))
