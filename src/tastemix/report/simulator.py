"""What the page's simulator needs: the tastes, and the items or products to start from."""

from base64 import b64encode
from itertools import combinations
from typing import Any

import numpy as np

from tastemix.arrays import Floats, top
from tastemix.fitted.estimate import Estimate
from tastemix.report.advice import best_value
from tastemix.utility import AttributeUtility
from tastemix.utility.grouping import Attribute

MOST_ITEMS = 200
_MOST_NUMBERS = 300_000  # of the spread, which make 1.6 MB of the page
_TICKED = 40  # a survey starts with all its items, so that the shares are those of the cards


def simulator(estimate: Estimate) -> dict[str, Any] | None:
    """JSON values. A taste is the link of a segment's centre plus a draw. None for purchases."""
    if estimate.design.kind == "purchases":
        return None
    parameters, spread = estimate.parameters, estimate.offsets
    shares, means = parameters.shares, parameters.spread.centres(parameters.coefficients)
    link = parameters.spread.link(estimate.utility.size)
    if estimate.utility.by_item:
        most = min(MOST_ITEMS, _MOST_NUMBERS // max(spread.shape[1], len(shares) * 4))
        listed, labels = estimate.utility.listed(len(estimate.items)), estimate.item_labels
        items = listed[top((shares @ estimate.weights)[listed], most)]
        means, spread = means[:, items], spread[items]
        form = {"items": [labels[item] for item in items], "ticked": _TICKED}
    else:
        spread, form = spread[:, : _MOST_NUMBERS // len(spread)], _products(estimate)
    return form | {
        "shares": shares.tolist(),
        "means": means.tolist(),
        "gaps": [_sparse(row) for row in link.gaps],
        "pushes": link.pushes.tolist(),
        "spread": b64encode(spread.astype("<f4").tobytes()).decode(),
    }


def _products(estimate: Estimate) -> dict[str, Any]:
    """The line-up starts with three products that trade what people like against each other."""
    utility, parameters = estimate.utility.with_attributes(), estimate.parameters
    every, mean = utility.attributes, parameters.shares @ parameters.coefficients
    products = [
        [
            best_value(one, mean if (column + turn) % 3 else -mean)
            for column, one in enumerate(every)
        ]
        for turn in range(3)
    ]
    none = None if utility.none is None else _sparse(utility.of_none())
    return {"products": products, "none": none} | _codes(utility)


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
