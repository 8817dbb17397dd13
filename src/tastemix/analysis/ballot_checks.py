"""How well a model reproduces the ballots, and simulated ones that a page can recount."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from tastemix.analysis import ballots
from tastemix.analysis.electorate import Electorate
from tastemix.arrays import Floats, owners
from tastemix.data import Data
from tastemix.fitted import sampling
from tastemix.fitted.estimate import Estimate

# What counts as close, in parts of all the ballots: half a point for a first choice, and two
# points for a transfer, which is what it then moves a share by. Lengths may be off by 3 in all.
CLOSE = {"first choices": 0.005, "transfers": 0.02, "lengths": 0.03}
_SIMULATED = 20_000  # ballots, which leave about half a point of noise after several withdrawals


class Agreement(NamedTuple):
    """Of a model with the ballots."""

    # check, source, target, length, observed, modelled, miss: each a part of all the ballots. A
    # first choice has a source; a transfer has a source and a target, which is null if exhausted.
    table: pl.DataFrame
    # check, miss, limit, close: the largest miss of each, or for lengths the total variation.
    checks: pl.DataFrame
    close: bool  # whether every check is
    worst: dict[str, Any]  # the row that misses most, in the check that is furthest off
    sentence: str  # that row in words
    by_chance: bool  # whether every row is close, or within two standard errors of a sample's count


def agreement(estimate: Estimate, data: Data) -> Agreement | None:
    """First choices, transfers and lengths, counted and modelled. None if these are not ballots.

    A model that does not say where rankings stop is lent the counted lengths, unchecked.
    """
    if not estimate.utility.by_item or (recount := ballots.recount_of(estimate, data)) is None:
        return None
    model, items, total = Electorate.of(estimate, recount), len(estimate.items), recount.sizes.sum()
    every, everybody = np.arange(items), np.ones(items, bool)
    source, target = np.nonzero(~np.eye(items, items + 1, dtype=bool))

    def rows(check: str, counted: Floats, modelled: Floats, **keys: Any) -> pl.DataFrame:
        figures = {"observed": counted.sum(axis=0) / total, "modelled": modelled.sum(axis=0)}
        blank = {"source": items, "target": items, "length": 0}
        return pl.DataFrame({"check": check} | blank | keys | figures).cast(
            dict.fromkeys(blank, pl.Int64)
        )

    flows = (one.transfers()[:, source, target] for one in (recount, model))
    parts = [
        rows("first choices", recount.votes(everybody), model.votes(everybody), source=every),
        rows("transfers", *flows, source=source, target=target),
    ]
    if estimate.model.stops:
        parts.append(rows("lengths", recount.lengths(), model.lengths(), length=every + 1))
    table = pl.concat(parts).with_columns(
        pl.col("length").replace(0, None), miss=pl.col("modelled") - pl.col("observed")
    )
    miss, check = pl.col("miss").abs(), pl.col("check")
    checks = (
        table.group_by("check", maintain_order=True)
        .agg(miss=pl.when(check.first() == "lengths").then(miss.sum() / 2).otherwise(miss.max()))
        .with_columns(limit=check.replace_strict(CLOSE))
        .with_columns(close=pl.col("miss") <= pl.col("limit"))
    )
    furthest = checks["check"][int(np.argmax(checks["miss"] / checks["limit"]))]
    at = table.select(pl.when(check == furthest).then(miss).arg_max()).item()
    sentence = _in_words(table.row(at, named=True), [*estimate.item_labels, None])
    ids = estimate.items.values.extend_constant(None, 1)
    table = table.with_columns(
        source=ids.gather(table["source"]), target=ids.gather(table["target"])
    )
    variance = pl.col("modelled") * (1 - pl.col("modelled")) / data.effective_size
    explained = (miss <= check.replace_strict(CLOSE)) | (miss**2 <= 4 * variance)
    by_chance = table.select(explained.all()).item()
    worst = table.row(at, named=True)
    return Agreement(table, checks, checks["close"].all(), worst, sentence, by_chance)


def _in_words(row: dict[str, Any], labels: list[str | None]) -> str:
    source, target = labels[row["source"]], labels[row["target"]]
    if row["length"]:
        what = f"fill {row['length']} place{'s' * (row['length'] > 1)}"
    elif row["check"] == "first choices":
        what = f"put {source} first"
    else:
        what = f"put {source} first and {target or 'nobody'} second"
    return (
        f"{row['observed']:.1%} of the ballots {what}, and the model expects {row['modelled']:.1%}."
    )


def orders(estimate: Estimate, data: Data | None) -> pl.DataFrame:
    """Weighted, simulated ballots, for a page that recounts them after any withdrawals.

    They hold nobody's answers. Their first two places are weighted to equal the count of conformed
    `data`, or with none a ballot model's own figures, so one withdrawal gives the `shares` exactly.
    Later places are the model's.

    Returns:
        items (a list of positions, best first), ranks (1, 2, 3...), and w1 ... wK: the part of all
        the ballots that is this one and is in each segment.
    """
    recount, rng = ballots.required(estimate, data), np.random.default_rng(0)
    wanted = (recount or Electorate.of(estimate, None)).transfers()
    wanted, items, people = wanted / wanted.sum(), len(estimate.items), np.arange(_SIMULATED + 1)
    if recount is None:
        drawn = sampling.ballots(estimate, people, rng)
    else:
        lengths = recount.lengths().sum(axis=0)
        lengths = 1 + rng.choice(items, _SIMULATED, p=lengths / lengths.sum())
        drawn = sampling.of_lengths(estimate, people, lengths, rng)
    assert drawn.columns is not None
    starts, sizes = drawn.entry_bounds[:-1], drawn.lengths()
    second = np.where(sizes > 1, drawn.item[starts + (sizes > 1)], items)
    segment = drawn.columns["segment"].to_numpy() - 1
    cell = np.ravel_multi_index((segment, drawn.item[starts], second), wanted.shape)
    times = np.bincount(cell, minlength=wanted.size)

    # A pair of places that was never drawn gets a ballot of just those.
    missed = np.flatnonzero((times == 0) & (wanted.ravel() > 0))
    more, *pairs = np.unravel_index(missed, wanted.shape)
    places = np.transpose(pairs).ravel()
    ballot = np.append(owners(drawn.entry_bounds), len(starts) + np.arange(len(places)) // 2)
    entries = pl.DataFrame({"ballot": ballot, "items": np.append(drawn.item, places)})
    entries = entries.filter(pl.col("items") < items)
    lists = entries.group_by("ballot", maintain_order=True).agg("items")["items"]
    cell, segment = np.append(cell, missed), np.append(segment, more)
    weight = wanted.ravel()[cell] / np.maximum(times[cell], 1)
    weights = {f"w{k + 1}": weight * (segment == k) for k in range(estimate.segments)}
    table = pl.DataFrame({"items": lists, **weights}).filter(weight > 0).group_by("items").sum()
    ranks = pl.int_ranges(1, pl.col("items").list.len() + 1)
    return table.sort("items").select("items", ranks.alias("ranks"), *weights)
