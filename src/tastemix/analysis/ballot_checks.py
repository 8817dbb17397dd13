"""How well a model reproduces the ballots, and the ballots in a form that a page can recount."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from tastemix.analysis import ballots
from tastemix.analysis.electorate import Electorate
from tastemix.arrays import Floats, owners
from tastemix.data import Data, Rankings
from tastemix.fitted import sampling
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.scoring import posteriors

# What counts as close, in parts of all the ballots: half a point for a first choice, and two
# points for a transfer, which is what it then moves a share by. Lengths may be off by 3 in all.
CLOSE = {"first choices": 0.005, "transfers": 0.02, "lengths": 0.03}
_SIMULATED = 50_000  # ballots, which put a share within about 0.4 points of the model's
_MOST_ORDERS = 20_000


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
    return Agreement(table, checks, checks["close"].all(), table.row(at, named=True), sentence)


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
    """The distinct ballots, for a simulator that recounts them after any withdrawals.

    They are those of conformed data, or with none, simulated from a ballot model. A ballot goes to
    its standing item of the lowest rank, is split evenly if several share that, and is exhausted if
    none stands. Of very many distinct ballots only the leading places are kept.

    Returns:
        items (a list of positions, best first), ranks (a list, equal for a tie), and w1 ... wK: the
        part of all the ballots that is this one and is in each segment.
    """
    if data is None:
        data = sampling.ballots(estimate, np.arange(_SIMULATED + 1), np.random.default_rng(0))
    assert isinstance(data, Rankings)
    lengths, ranking = data.lengths(), owners(data.entry_bounds)
    mass = posteriors(estimate, data).membership * data.weight[:, None]
    mass = mass[owners(data.task_bounds)] * (lengths > 0)[:, None]
    weights = pl.DataFrame({f"w{k}": w for k, w in enumerate(mass.T / mass.sum(), 1)})
    entries = pl.DataFrame({"ranking": ranking, "items": data.item, "ranks": data.rank})
    entries = entries.filter(data.rank <= lengths[ranking])
    for places in range(int(lengths.max()), 0, -1):
        lists = (
            entries.filter(pl.col("ranks") <= places).group_by("ranking", maintain_order=True).all()
        )
        found = (
            lists.hstack(weights[lists["ranking"]]).drop("ranking").group_by("items", "ranks").sum()
        )
        if len(found) <= _MOST_ORDERS:
            break
    return found.sort("items", "ranks")
