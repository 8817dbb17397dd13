"""Simulated people, drawn from a model's own story."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from tastemix._kernels.jit import inline, kernel
from tastemix.arrays import Floats, Ints, bounds_of, group_sums, owners
from tastemix.data import Choices, Labels, Purchases, Rankings, Source
from tastemix.data.choices import BEST, SECOND, WORST
from tastemix.data.rankings import places
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.runs import by_count
from tastemix.likelihoods.ballots import BallotOdds, steps
from tastemix.likelihoods.base import log_shares
from tastemix.models.ballots import lengths_of, odds_of

Random = np.random.Generator
_AT_ONCE = 20_000  # ballots, each with a utility for every item


def purchases(estimate: Estimate, people: int, length: int, rng: Random) -> Purchases:
    """`length` purchases each."""
    bounds = np.arange(people + 1) * length
    segment, truth = _segments(estimate, bounds, rng)
    item = np.empty(people * length, np.int32)
    for k, weights in enumerate(estimate.weights):
        lines = np.flatnonzero(segment == k)
        item[lines] = _draw(weights, len(lines), rng)
    item.reshape(people, length).sort(axis=1)
    count = np.ones(len(item), np.float32)
    return Purchases(**_everybody(estimate, truth), item=item, line_bounds=bounds, count=count)


def top_rankings(estimate: Estimate, people: int, tasks: int, length: int, rng: Random) -> Rankings:
    """The first `length` places of rankings of the whole catalogue, had nobody stopped."""
    return _cut(estimate, np.arange(people + 1) * tasks, np.full(people * tasks, length), rng)


def of_lengths(estimate: Estimate, task_bounds: Ints, lengths: Ints, rng: Random) -> Rankings:
    """Top-l rankings of the whole catalogue, by people who stop at these lengths."""
    if estimate.model.stops:
        return ballots(estimate, task_bounds, rng, lengths)
    return _cut(estimate, task_bounds, lengths, rng)


def _cut(estimate: Estimate, task_bounds: Ints, lengths: Ints, rng: Random) -> Rankings:
    """Whole rankings, cut short. With one taste for a segment, each takes O(length log items)."""
    items, longest = len(estimate.items), int(lengths.max(initial=1))
    if estimate.model.personal or estimate.model.stops:
        nobody = pl.DataFrame({"segment": np.zeros(len(task_bounds) - 1)})
        whole, every = np.full(len(lengths), items), np.tile(np.arange(items), len(lengths))
        full = answers(
            estimate,
            _ranked(estimate, nobody, task_bounds, whole, every),
            Rankings.kind,
            False,
            rng,
        )
        assert full.columns is not None
        item, truth = full.item.reshape(-1, items)[:, :longest], full.columns
    else:
        segment, truth = _segments(estimate, task_bounds, rng)
        item = np.empty((len(lengths), longest), np.int32)
        for k, weights in enumerate(estimate.weights):
            rows = np.flatnonzero(segment == k)
            item[rows] = _without_replacement(weights, len(rows), longest, rng)
    kept = item[np.arange(longest) < lengths[:, None]]
    return _ranked(estimate, truth, task_bounds, lengths, kept)


def ballots(
    estimate: Estimate, task_bounds: Ints, rng: Random, lengths: Ints | None = None
) -> Rankings:
    """Rankings that stop where a ballot model says, or that are drawn given their `lengths`."""
    odds, possible = odds_of(estimate.parameters), lengths_of(estimate.parameters)
    if lengths is None:
        segment, truth = _segments(estimate, task_bounds, rng)
        first = _draw_by(odds.first, segment, rng)
        by_first = odds.length.reshape(-1, len(possible))
        lengths = possible[_draw_by(by_first, segment * len(estimate.items) + first, rng)]
    else:
        joint = (odds.first[:, :, None] + odds.length).transpose(2, 0, 1)  # length, segment, first
        step = steps(possible, lengths)
        posterior = group_sums(task_bounds, np.logaddexp.reduce(joint, axis=2)[step])
        posterior += np.log(estimate.parameters.shares + 1e-300)
        own = (posterior + rng.gumbel(size=posterior.shape)).argmax(axis=1)
        segment, truth = own[owners(task_bounds)], pl.DataFrame({"segment": own + 1})
        first = _draw_by(joint.reshape(-1, joint.shape[2]), step * estimate.segments + segment, rng)
    place, item = np.arange(len(estimate.items)), [np.zeros(0, np.int64)]
    for run in by_count(np.arange(len(first)), _AT_ONCE):
        utility = _after(odds, segment[run], first[run], rng)
        order = np.argsort(-utility - rng.gumbel(size=utility.shape))
        item.append(order[place < lengths[run, None]])
    return _ranked(estimate, truth, task_bounds, lengths, np.concatenate(item))


def _after(odds: BallotOdds, segment: Ints, first: Ints, rng: Random) -> Floats:
    """(rankings, items): later places' utilities, with the first and a drawn second far above."""
    items, row = odds.first.shape[1], np.arange(len(first))
    seconds = np.where(np.eye(items, dtype=bool), -np.inf, odds.second).reshape(-1, items)
    utility = odds.later[segment]
    utility[row, _draw_by(seconds, segment * items + first, rng)] = 1e3
    utility[row, first] = 2e3
    return utility


def _ranked(
    estimate: Estimate, truth: pl.DataFrame, task_bounds: Ints, lengths: Ints, item: Ints
) -> Rankings:
    """Top-l rankings, from their items end to end."""
    entry_bounds = bounds_of(lengths)
    return Rankings(
        **_everybody(estimate, truth),
        task_bounds=task_bounds,
        entry_bounds=entry_bounds,
        tasks=pl.Series(places(task_bounds), dtype=pl.Int64),
        item=item.astype(np.int32, copy=False),
        rank=places(entry_bounds),
        unranked="worse" if (lengths < len(estimate.items)).any() else None,
    )


def random_tasks(estimate: Estimate, people: int, tasks: int, offered: int, rng: Random) -> Choices:
    """Unanswered tasks of `offered` items drawn evenly, then any anchor's direct questions."""
    listed, anchor = estimate.utility.listed(len(estimate.items)), estimate.utility.anchor
    drawn = _without_replacement(np.ones(len(listed)), people * tasks, offered, rng)
    item, sizes = np.sort(listed[drawn]).reshape(people, -1), [offered] * tasks
    if anchor is not None:
        pairs = np.sort(np.column_stack([listed, np.full(len(listed), anchor)]))
        item, sizes = (
            np.hstack([item, np.tile(pairs.ravel(), (people, 1))]),
            sizes + [2] * len(pairs),
        )
    return Choices(
        **_everybody(estimate, pl.DataFrame({"segment": np.zeros(people)})),
        task_bounds=np.arange(people + 1) * len(sizes),
        entry_bounds=bounds_of(np.tile(sizes, people)),
        tasks=pl.Series(np.tile(np.arange(1, len(sizes) + 1), people)),
        item=item.ravel().astype(np.int32),
        pick=np.zeros(item.size, np.int8),
        anchor=anchor,
    )


def answers(
    estimate: Estimate, tasks: Rankings | Choices, kind: str, worst: bool, rng: Random
) -> Rankings | Choices:
    """Conformed tasks with new answers. Adding Gumbel noise to utilities is equation 2."""
    segment, truth = _segments(estimate, tasks.task_bounds, rng)
    task, utility = owners(tasks.entry_bounds), _utilities(estimate, tasks, segment, truth, rng)
    order = np.lexsort((-utility - rng.gumbel(size=len(task)), task))
    answered = ("rank", "unranked", "pick", "worst_from", "holdout")
    shared = {name: value for name, value in vars(tasks).items() if name not in answered}
    about = [column for column in tasks.interacting if column.name not in truth]
    shared |= {"columns": truth.hstack(about), "source": Source("simulated")}
    firsts = tasks.entry_bounds[:-1]
    if kind == Rankings.kind:
        rank = (np.arange(len(task)) - firsts[task] + 1).astype(np.int32)
        attributes = None if tasks.attributes is None else tasks.attributes[order]
        complete = (np.diff(tasks.entry_bounds) == len(tasks.items)).all()
        ranked = Rankings(**shared, rank=rank, unranked=None if complete else "unseen")
        return replace(ranked, item=tasks.item[order], attributes=attributes)
    pick = np.zeros(len(task), np.int8)
    if worst:
        dislike = rng.gumbel(size=len(task)) - utility
        dislike[order[firsts]] = -np.inf
        pick[np.lexsort((-dislike, task))[firsts][~tasks.direct]] = WORST
    if estimate.design.dual_response:
        declined = (tasks.item[order[firsts]] == tasks.none) & (np.diff(tasks.entry_bounds) > 1)
        pick[order[firsts[declined] + 1]] = SECOND
    pick[order[firsts]] = BEST
    return Choices(**shared, pick=pick)


def _utilities(
    estimate: Estimate, tasks: Rankings | Choices, segment: Ints, truth: pl.DataFrame, rng: Random
) -> Floats:
    """Of each entry: under its task's segment, or under a taste drawn for its person."""
    tastes, whose = estimate.parameters.coefficients, segment[owners(tasks.entry_bounds)]
    if estimate.model.stops:
        odds = odds_of(estimate.parameters)
        by_task = _after(odds, segment, _draw_by(odds.first, segment, rng), rng)
        return by_task[owners(tasks.entry_bounds), tasks.item]
    if estimate.model.personal:
        tastes = estimate.parameters.spread.sample(tastes[truth["segment"].to_numpy() - 1], rng)
        whose = owners(tasks.person_bounds)
    return estimate.utility.paired_values(tastes, whose, estimate.utility.alternatives(tasks))


def _segments(estimate: Estimate, bounds: Ints, rng: Random) -> tuple[Ints, pl.DataFrame]:
    """The segment behind each observation, and the truth about each person."""
    shares, people, sizes = estimate.parameters.shares, len(bounds) - 1, np.diff(bounds)
    if estimate.model.unit == "person":
        segment = _draw(shares, people, rng)
        return np.repeat(segment, sizes), pl.DataFrame({"segment": segment + 1})
    profiles = estimate.parameters.segment_prior.sample(people, rng)
    counts = rng.multinomial(sizes, profiles)
    segment = np.repeat(np.tile(np.arange(len(shares), dtype=np.int16), people), counts.ravel())
    if estimate.design.kind != Purchases.kind:
        segment = segment[np.lexsort((rng.random(len(segment)), owners(bounds)))]
    truth = {f"p{k}": column for k, column in enumerate(profiles.T, 1)}
    return segment, pl.DataFrame({"segment": profiles.argmax(axis=1) + 1, **truth})


def _everybody(estimate: Estimate, truth: pl.DataFrame) -> dict[str, Any]:
    return {
        "people": Labels.numbered(len(truth), first=1),
        "items": estimate.items,
        "weight": np.ones(len(truth)),
        "columns": truth,
        "catalogue": estimate.catalogue,
        "source": Source("simulated"),
    }


def _draw(weights: Floats, count: int, rng: Random) -> Ints:
    return rng.choice(len(weights), count, p=weights / weights.sum())


def _draw_by(log_weights: Floats, row: Ints, rng: Random) -> Ints:
    """A column for each of these rows of `log_weights`."""
    ends = np.cumsum(np.exp(log_shares(log_weights)), axis=1)
    rows, columns = ends.shape
    found = (ends + np.arange(rows)[:, None]).ravel().searchsorted(row + rng.random(len(row)))
    return np.clip(found - row * columns, 0, columns - 1)


def _without_replacement(weights: Floats, rows: int, length: int, rng: Random) -> Ints:
    leaves = 1 << (len(weights) - 1).bit_length()
    tree = np.zeros(2 * leaves)
    tree[leaves : leaves + len(weights)] = np.maximum(weights, 1e-300)
    picks = np.empty((rows, length), np.int32)
    _descend(tree, tree[leaves:].copy(), rng.random(picks.shape), picks)
    return picks


@kernel
def _descend(tree: Floats, weights: Floats, uniforms: Floats, picks: Ints) -> None:
    """Pick down a binary tree of summed weights, taking each pick out until the row is done."""
    leaves = len(weights)
    for node in range(leaves - 1, 0, -1):
        tree[node] = tree[2 * node] + tree[2 * node + 1]
    for row in range(len(picks)):
        for place in range(picks.shape[1]):
            node, left = 1, uniforms[row, place] * tree[1]
            while node < leaves:
                node *= 2
                right = (left >= tree[node]) & (tree[node + 1] > 0)
                left -= tree[node] * right
                node += right
            picks[row, place] = node - leaves
            _set_leaf(tree, node, 0.0)
        for item in picks[row]:
            _set_leaf(tree, leaves + item, weights[item])


@inline
def _set_leaf(tree: Floats, node: int, weight: float) -> None:
    """Sums are made afresh, since subtracting a heavy item would wipe out the light ones."""
    while node > 0:
        tree[node] = weight
        weight, node = weight + tree[node ^ 1], node >> 1
