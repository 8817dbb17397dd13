"""What the page's simulator needs: the tastes, and the items or products to start from."""

from base64 import b64encode
from typing import Any

import numpy as np

from tastemix.arrays import top
from tastemix.fitted.estimate import Estimate
from tastemix.report.advice import best_value
from tastemix.utility.grouping import Attribute

MOST_ITEMS = 200
_MOST_NUMBERS = 300_000  # of the spread, which make 1.6 MB of the page
_TICKED = 40  # a survey starts with all its items, so that the shares are those of the cards


def simulator(estimate: Estimate) -> dict[str, Any] | None:
    """JSON values. A taste is a segment's mean plus one draw of the spread. None for purchases."""
    if estimate.design.kind == "purchases":
        return None
    shares, means = estimate.parameters.shares, estimate.parameters.coefficients
    spread = estimate.offsets
    if estimate.utility.by_item:
        most = min(MOST_ITEMS, _MOST_NUMBERS // max(spread.shape[1], len(shares) * 4))
        items, labels = top(shares @ estimate.weights, most), estimate.item_labels
        means, spread = means[:, items], spread[items]
        form = {"items": [labels[item] for item in items], "ticked": _TICKED}
    else:
        spread, form = spread[:, : _MOST_NUMBERS // len(spread)], _products(estimate)
    return form | {
        "shares": shares.tolist(),
        "means": means.tolist(),
        "spread": b64encode(spread.astype("<f4").tobytes()).decode(),
    }


def _products(estimate: Estimate) -> dict[str, Any]:
    """The line-up starts with three products that trade what people like against each other."""
    every, mean = (
        estimate.utility.with_attributes().attributes,
        estimate.parameters.shares @ estimate.parameters.coefficients,
    )
    products = [
        [
            best_value(one, mean if (column + turn) % 3 else -mean)
            for column, one in enumerate(every)
        ]
        for turn in range(3)
    ]
    # "None" has no term of its own where the attributes already set it apart.
    own = [
        [at, 1]
        for at, term in enumerate(estimate.utility.with_attributes().coding.terms)
        if term == "none"
    ]
    none = None if estimate.utility.none is None else own
    return {"attributes": list(map(_field, every)), "products": products, "none": none}


def _field(attribute: Attribute) -> dict[str, Any]:
    """`codes` has the [term, value] pairs of each level, or of one unit of a number."""
    terms, values, levels = attribute.terms, attribute.values, attribute.levels
    codes = [
        [(int(terms[at]), float(row[at])) for at in np.flatnonzero(row)]
        for row in (values if levels else np.ones((1, 1)))
    ]
    tested = None if levels else values.ravel().tolist()
    return {"name": attribute.name, "levels": levels, "range": tested, "codes": codes}
