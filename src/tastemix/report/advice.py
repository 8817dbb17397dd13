"""What to offer each segment."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from tastemix.analysis.worth import mean_importances
from tastemix.arrays import Floats, Ints, owners, top
from tastemix.data import Purchases
from tastemix.report import wording
from tastemix.report.exhibits import Exhibit, named
from tastemix.report.findings import Findings
from tastemix.report.products import Products
from tastemix.report.summaries import ItemSummaries
from tastemix.report.vocabulary import ELECTION

_OFFERS = 3
_CANDIDATES = 100  # a segment's favourites, among which to look for what its people lack


def offers(findings: Findings) -> Exhibit | None:
    """segment, name, rank, item, and for purchases `new_to`: the part who have yet to buy it."""
    if findings.words is ELECTION:
        return None
    summaries, data, membership = findings.summaries, findings.sample, findings.membership
    if findings.products is not None:
        table = best_products(findings.products)
        caption = (
            "The best-liked combination that the study allowed, with what matters most first. "
            "What it would cost to make is not considered."
        )
        if findings.products.price is not None:
            caption += " Price is left open: try some below."
    elif (
        isinstance(summaries, ItemSummaries)
        and isinstance(data, Purchases)
        and membership is not None
    ):
        rows = list(_for_customers(summaries, data, membership))
        table = pl.DataFrame(rows, ["segment", "rank", "item", "new_to"], orient="row")
        caption = (
            "Products that suit the segment's taste and that some of its customers have yet to "
            "buy, best first. Those of a kind that most of them already buy come before any other."
        )
    else:
        liked = [
            (card.number, rank, mention.label)
            for card in summaries.cards
            for rank, mention in enumerate(card.favourites, 1)
        ]
        table = pl.DataFrame(liked, ["segment", "rank", "item"], orient="row")
        caption = "The best liked, best first."
    if table.is_empty():
        return None
    choices = table.group_by("segment").agg(pl.col("item").sort())["item"]
    if len(choices) > 1 and choices.n_unique() == 1:
        caption += " Here the same suits every segment."
    if findings.estimate.segments > 1 and wording.verdict(findings).tone == "poor":
        caption += " As the segments are in doubt, test these before acting on them."
    title = "What to offer " + ("each segment" if findings.estimate.segments > 1 else "first")
    return Exhibit("Recommendations", title, caption, named(table, summaries.names))


def _for_customers(
    summaries: ItemSummaries, data: Purchases, membership: Floats
) -> Iterator[tuple[int, int, str, float]]:
    """An offer is worth its weight times the part of the segment who lack it.

    It must be liked by the segment at least as much as by everybody. It must also be of a category
    that most of the segment buy, unless nothing is, as in a log of one-time visitors.
    """
    kinds = np.arange(len(data.items))
    if summaries.categories is not None:
        names, codes = summaries.categories
        kinds = np.where(codes < len(names), codes, len(names) + kinds)
    bounds, item, _ = data.cells()
    person, width, own = owners(bounds), kinds.max() + 1, membership.argmax(axis=1)
    shopper, kind = np.divmod(np.unique(person.astype(np.int64) * width + kinds[item]), width)
    for k, weight in enumerate(summaries.liking * summaries.shown * (summaries.lift > 1 - 1e-6)):
        mass = data.weight * (own == k) if (own == k).any() else data.weight * membership[:, k]
        mass = mass / (mass.sum() + 1e-300)
        liked: Ints = top(weight, _CANDIDATES)
        liked = liked[weight[liked] > 0]
        suits = np.bincount(kind, mass[shopper], width)[kinds[liked]] >= 0.5
        liked = liked[suits] if suits.any() else liked
        lacking = np.maximum(1 - np.bincount(item, mass[person], len(weight))[liked], 0)
        for rank, at in enumerate(top(weight[liked] * lacking, _OFFERS), 1):
            yield k + 1, rank, summaries.labels[liked[at]], float(lacking[at])


def best_products(products: Products) -> pl.DataFrame:
    """Attributes come in order of their importance to the segment, after any that are decisive."""
    estimate, rows = products.estimate, []
    orders = np.argsort(-np.nan_to_num(mean_importances(estimate), nan=np.inf), kind="stable")
    for k, taste in enumerate(estimate.parameters.coefficients, 1):
        settings = products.described(products.best(taste))
        kept = (settings[at] for at in orders[k] if at != products.price)
        rows += [(k, rank, text) for rank, text in enumerate(kept, 1)]
    return pl.DataFrame(rows, ["segment", "rank", "item"], orient="row")
