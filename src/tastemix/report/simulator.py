"""What the page's simulator needs: ballots to recount, or tastes and a line-up to start from."""

from base64 import b64encode
from itertools import combinations
from typing import Any

import numpy as np

from tastemix.analysis import ballot_checks
from tastemix.arrays import Floats, Ints, top
from tastemix.fitted.estimate import Estimate
from tastemix.report import rankings
from tastemix.report.exhibits import MOST_DETAILED
from tastemix.report.findings import Findings
from tastemix.report.numbers import fine_percent
from tastemix.report.products import Products
from tastemix.report.summaries import ItemSummaries
from tastemix.report.vocabulary import SHOP
from tastemix.utility import AttributeUtility
from tastemix.utility.grouping import Attribute

MOST_ITEMS = 200
_MOST_NUMBERS = 300_000  # of the spread, which make 1.6 MB of the page
_TICKED = 40  # a survey starts with all its items


def simulator(findings: Findings) -> dict[str, Any] | None:
    """JSON values. None for purchases."""
    estimate, summaries = findings.estimate, findings.summaries
    if findings.words is SHOP:
        return None
    common = {"shares": estimate.parameters.shares.tolist(), "coloured": MOST_DETAILED}
    if findings.products is not None:
        return common | _products(findings.products) | _tastes(estimate, None)
    assert isinstance(summaries, ItemSummaries)
    listed = np.flatnonzero(summaries.shown)
    items = listed[top(summaries.overall[listed], MOST_ITEMS)]
    if findings.recount is not None or estimate.model.stops:
        form = _ballots(findings, items)
    else:
        items = items[: _MOST_NUMBERS // max(estimate.offsets.shape[1], estimate.segments * 4)]
        form = _tastes(estimate, items) | {"ticked": _TICKED}
    names = [summaries.labels[item] for item in items]
    return common | form | {"items": names, "observed": _observed(findings, summaries, items)}


def _observed(findings: Findings, summaries: ItemSummaries, items: Ints) -> dict[str, Any] | None:
    """What people did, for everybody and for each segment, to set beside the simulated shares."""
    if findings.recount is not None:
        heading, parts = "Actual first choices", np.vstack([summaries.overall, summaries.liking])
    elif findings.data is not None and summaries.scored:
        table, heading = findings.scores, rankings.PICKED
        parts = np.full((1 + findings.estimate.segments, len(summaries.labels)), np.nan)
        at = table["segment"].fill_null(0), findings.estimate.items.find(table["item"])
        parts[at] = table["best"] / table["shown"]
    else:
        return None
    rows = parts[: 1 + MOST_DETAILED, items].tolist()
    return {
        "heading": heading,
        "figures": [[fine_percent(x) if x == x else "" for x in row] for row in rows],
    }


def _ballots(findings: Findings, items: Ints) -> dict[str, Any]:
    """Simulated ballots, each as its candidates' rows and its [segment, weight] pairs."""
    orders = ballot_checks.orders(
        findings.estimate, findings.recount.ballots if findings.recount else None
    )
    row, weights = np.argsort(items), orders.drop("items", "ranks").to_numpy()
    ballots = [
        [row[order].tolist(), [[k, float(f"{w:.7g}")] for k, w in _sparse(weight)]]
        for order, weight in zip(orders["items"].to_list(), weights, strict=True)
    ]
    return {"ballots": ballots, "ticked": len(items), "counted": findings.recount is not None}


def _tastes(estimate: Estimate, items: Ints | None) -> dict[str, Any]:
    """A taste is the link of a segment's centre plus a draw. Without `items`, of every term."""
    parameters, spread = estimate.parameters, estimate.offsets
    means = parameters.spread.centres(parameters.coefficients)
    link = parameters.spread.link(estimate.utility.size)
    if items is None:
        spread = spread[:, : _MOST_NUMBERS // len(spread)]
    else:
        means, spread = means[:, items], spread[items]
    return {
        "means": means.tolist(),
        "gaps": [_sparse(row) for row in link.gaps],
        "pushes": link.pushes.tolist(),
        "spread": b64encode(spread.astype("<f4").tobytes()).decode(),
    }


def _products(products: Products) -> dict[str, Any]:
    """A product holds a level's position for each attribute, or else a number."""
    utility, shown = products.utility, products.shown
    form, values = _codes(utility), []
    for field, settings in zip(form["attributes"], shown.attributes, strict=True):
        field["settings"] = settings.labels
        field["amounts"] = None if field["levels"] else settings.amounts
        values.append(field["amounts"] or range(len(settings.labels)))
    rivals = [[values[a][at] for a, at in enumerate(one)] for one in products.rivals.tolist()]
    return form | {
        "products": rivals,
        "none": None if utility.none is None else _sparse(utility.of_none()),
        "ruledOut": np.argwhere(np.triu(shown.ruled_out)).tolist(),
    }


def _codes(utility: AttributeUtility) -> dict[str, Any]:
    """A product's terms are those of each level alone, plus `crossed` for each interacting pair.

    A number counts as one level, its unit. People's columns stand at their means.
    """
    every, coding = utility.attributes, utility.every_column
    blocks = [
        own if one.levels else {one.name: np.ones((1, 1))}
        for one, own in zip(every, utility.level_blocks, strict=True)
    ]

    def terms(*levels: tuple[int, int]) -> Floats:
        given: dict[str, Floats] = {
            c: np.zeros((1, len(coding.terms_of(c)))) for c in utility.product_columns
        }
        for attribute, level in levels:
            given |= {column: block[[level]] for column, block in blocks[attribute].items()}
        return np.ravel(utility.from_blocks(given))

    alone = [[terms((a, i)) for i in range(len(one.levels or [1]))] for a, one in enumerate(every)]
    crossed, pairs = [], set(utility.term_attributes)
    for a, b in combinations(range(len(every)), 2):
        if {(every[a].name, every[b].name), (every[b].name, every[a].name)} & pairs:
            codes = [
                [_sparse(terms((a, i), (b, j)) - x - y) for j, y in enumerate(alone[b])]
                for i, x in enumerate(alone[a])
            ]
            crossed.append({"first": a, "second": b, "codes": codes})
    fields = [_field(one, rows) for one, rows in zip(every, alone, strict=True)]
    return {"attributes": fields, "crossed": crossed}


def _field(attribute: Attribute, rows: list[Floats]) -> dict[str, Any]:
    levels, codes = attribute.levels, [_sparse(row) for row in rows]
    tested = None if levels else attribute.tested
    return {"name": attribute.name, "levels": levels, "range": tested, "codes": codes}


def _sparse(row: Floats) -> list[tuple[int, float]]:
    """The [term, value] pairs that are not zero."""
    return [(int(term), float(row[term])) for term in np.flatnonzero(row)]
