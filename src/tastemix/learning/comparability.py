"""Whether the answers tie all the items to one scale."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tastemix.arrays import Bools, Ints, group_sums, owners
from tastemix.data import Labels
from tastemix.errors import InputError, listed
from tastemix.likelihoods.packing import DrawShard
from tastemix.messages import Notice

_ENOUGH = 25  # entries for each item, among which even a weak one has mostly won once


def check(shards: Sequence[DrawShard], items: Labels, prior: float) -> list[Notice]:
    """A note on groups of items that never met. With no prior, refuse what has no maximum.

    One exists just when every item beats every other through some chain (Ford 1957).
    """
    if shards[0].draws.open:
        unbeaten = None if prior else _unbeaten_in_open(shards, len(items))
        if unbeaten is not None:
            raise _no_maximum(items, unbeaten, ~unbeaten)
        return []
    if not _groups(shards[:1], len(items), "strong", _ENOUGH * len(items)).any():
        return []
    if (group := _met(shards, len(items))).any():
        named = [listed(items.values.filter(group == g), 4) for g in range(min(group.max() + 1, 3))]
        named += ["..."] * int(group.max() > 2)
        fact = (
            f"The items fall into {group.max() + 1:,} groups that never met, so weights are "
            f"not comparable between them: {'; '.join(named)}."
        )
        advice = "Collect answers across them."
        note = Notice("items-not-comparable", fact, advice, groups=int(group.max()) + 1)
        if prior:
            return [note]
        raise InputError(note)
    if not prior and _groups(shards[:1], len(items), "strong").any():
        group = _groups(shards, len(items), "strong")
        if group.any():
            raise _no_maximum(items, *_extremes(shards, group))
    return []


def _no_maximum(items: Labels, top: Bools, bottom: Bools) -> InputError:
    return InputError(
        f"With prior=0 no finite weights fit best: {listed(items.values.filter(top))} never lost "
        f"to the rest, and {listed(items.values.filter(bottom))} never beat the rest. "
        "Use the default prior, or leave those items out."
    )


def steps_of(shard: DrawShard, draws: int | None = None) -> Ints:
    """Number the steps of the first `draws`. Tied picks share a step, as do the unpicked."""
    picks = shard.draws.picks[:draws]
    bounds = shard.draws.bounds[: len(picks) + 1]
    place = np.arange(bounds[-1]) - np.repeat(bounds[:-1], np.diff(bounds))
    starts = place <= np.repeat(picks, np.diff(bounds))
    if shard.tied is not None:
        tied = shard.tied[: bounds[-1]]
        ties_before = np.cumsum(1 / tied) - 1 / tied  # a tie's members sum to 1
        starts = abs(ties_before - ties_before.round()) < 0.25 / tied
    return np.cumsum(starts) - 1


def _graph(shards: Sequence[DrawShard], items: int, entries: float = np.inf) -> Any:
    """Arrows from winners to losers, through a node between each two steps of a draw.

    Of each shard, it takes the draws within so many `entries`.
    """
    from scipy import sparse

    tails, heads, nodes = [], [], items
    for shard in shards:
        bounds = shard.draws.bounds[shard.draws.bounds <= entries]
        draw, level = owners(bounds), steps_of(shard, len(bounds) - 1)
        worst, item = np.divmod(shard.draws.row[: bounds[-1]].astype(np.int64), items)
        for linked, node, wins in (
            (level < level[bounds[1:] - 1][draw], nodes + level, worst == 0),
            (level > level[bounds[:-1]][draw], nodes + level - 1, worst == 1),
        ):
            tails.append(np.where(wins, item, node)[linked])
            heads.append(np.where(wins, node, item)[linked])
        nodes += int(level.max(initial=0))
    arrows = np.concatenate(tails), np.concatenate(heads)
    return sparse.csr_array((np.ones(len(arrows[0]), bool), arrows), (nodes, nodes))


def _groups(
    shards: Sequence[DrawShard], items: int, connection: str, entries: float = np.inf
) -> Ints:
    from scipy.sparse.csgraph import connected_components

    labels = connected_components(_graph(shards, items, entries), connection=connection)[1]
    return np.unique(labels[:items], return_inverse=True)[1]


def _met(shards: Sequence[DrawShard], items: int) -> Ints:
    """The groups of items that are linked by meeting. A few shards mostly link them all."""
    from scipy import sparse
    from scipy.sparse.csgraph import connected_components

    group = _groups(shards[:1], items, "weak")
    for shard in shards[1:]:
        if not group.any():
            break
        links = group, items + _groups([shard], items, "weak")
        graph = sparse.csr_array((np.ones(items, bool), links), (2 * items, 2 * items))
        group = np.unique(connected_components(graph, False)[1][group], return_inverse=True)[1]
    return group


def _extremes(shards: Sequence[DrawShard], group: Ints) -> tuple[Bools, Bools]:
    """The items of the groups that no other group beats, and of those that beat no other."""
    graph, items = _graph(shards, len(group)), len(group)
    winner, loser = (graph[:items] @ graph[:, :items]).nonzero()
    across = group[winner] != group[loser]
    return ~np.isin(group, group[loser[across]]), ~np.isin(group, group[winner[across]])


def _unbeaten_in_open(shards: Sequence[DrawShard], items: int) -> Bools | None:
    """A part of the catalogue that the rest never beats. It must hold one of any draw's leaders."""
    levels = [steps_of(shard) for shard in shards]
    shard, level = next(pair for pair in zip(shards, levels, strict=True) if pair[0].size)
    for leader in shard.draws.row[level == 0]:
        held, size = np.arange(items) == leader, 0
        while size < (size := int(held.sum())) < items:
            for part, steps in zip(shards, levels, strict=True):
                bounds, inside = part.draws.bounds, held[part.draws.row]
                lowest = np.where(group_sums(bounds, inside) < held.sum(), len(inside), -1)
                np.maximum.at(lowest, owners(bounds)[inside], steps[inside])
                held[part.draws.row[steps < lowest[owners(bounds)]]] = True
        if size < items:
            return held
    return None
