"""What the page's simulator needs: the tastes, and the items or products to start from."""

from base64 import b64encode
from typing import Any

from tastemix.fitted.beliefs import population
from tastemix.fitted.estimate import Estimate
from tastemix.report.advice import best_product
from tastemix.report.portraits import item_labels, top
from tastemix.studies.worth import exclusive

MOST_ITEMS = 200
_MOST_NUMBERS = 300_000  # of the spread, which make 1.6 MB of the page
_TICKED = 40  # a survey starts with all its items, so that the shares are those of the cards


def simulator(estimate: Estimate) -> dict[str, Any] | None:
    """JSON values. A taste is a segment's mean plus one draw of the spread. None for purchases."""
    if estimate.design.kind == "purchases":
        return None
    shares, means = estimate.parameters.shares, estimate.parameters.coefficients
    draws = population(estimate).coefficients[0]
    spread = draws[:, : draws.shape[1] // len(shares)] - means[0][:, None]
    if estimate.design.coding is None:
        most = min(MOST_ITEMS, _MOST_NUMBERS // max(spread.shape[1], len(shares) * 4))
        items, labels = top(shares @ estimate.weights, most), item_labels(estimate)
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
    coding = estimate.design.coding
    assert coding is not None
    mean = estimate.parameters.shares @ estimate.parameters.coefficients
    best, worst = best_product(estimate, mean), best_product(estimate, -mean)
    attributes = [
        {
            "name": name,
            "term": coding.spans[name].start,
            "levels": coding.levels[name],
            "range": coding.ranges.get(name),
        }
        for name in best
    ]
    products = [
        [(worst if (column + product) % 3 == 0 else best)[name] for column, name in enumerate(best)]
        for product in range(3)
    ]
    for turn, name in enumerate(choices := exclusive(estimate)):
        for number, product in enumerate(products):
            product[list(best).index(name)] = float(number % len(choices) == turn)
    # "None" has no term of its own where the attributes already set it apart.
    own = [[at, 1] for at, term in enumerate(coding.terms) if term == "none"]
    none = None if estimate.design.none is None else own
    return {"attributes": attributes, "products": products, "none": none}
