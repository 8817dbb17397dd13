"""The exhibits of a conjoint study: importance, part-worths, willingness to pay and price."""

import re
from collections.abc import Iterator

import polars as pl

from tastemix.analysis import pricing, willingness, worth
from tastemix.analysis.simulator import Market
from tastemix.report import charts, naming
from tastemix.report.exhibits import EVERYBODY, RANGE, Exhibit, by_segment
from tastemix.report.findings import Findings
from tastemix.report.numbers import MINUS, figure, signed
from tastemix.report.products import Products
from tastemix.utility.grouping import FEATURE

_MOST_LEVELS = 80


def exhibits(findings: Findings, products: Products) -> Iterator[Exhibit]:
    """Those about money need an attribute that is known to be the price."""
    yield _importance(findings)
    yield _part_worths(findings, products)
    if products.price is not None:
        if len(products.shown.attributes) > 1:
            yield _willingness_to_pay(findings, products)
        if len(products.line_up.keys) > 1:
            yield _price_curve(findings, products)


def _importance(findings: Findings) -> Exhibit:
    table = worth.importance(findings.estimate, findings.uncertainty)
    table = by_segment(table, ["attribute"], "importance", findings.summaries.headings)
    table = table.sort(EVERYBODY, descending=True, maintain_order=True)
    caption = (
        "How much each attribute sways a choice, over the range that the study showed. A column "
        "adds up to 100."
    )
    if table[EVERYBODY].has_nulls():
        caption += " A dash marks one that decided some choices outright, and so has no figure."
    return Exhibit(
        "Importance", "What matters most", caption, table, "{:.0f}".format, bar=EVERYBODY
    )


def _part_worths(findings: Findings, products: Products) -> Exhibit:
    """On the scale of the segments' cards, on which the attributes' ranges add up to 1."""
    table = worth.mean_part_worths(findings.estimate, findings.uncertainty)
    table = by_segment(table, ["attribute", "level"], "utility", ())
    table = table.with_columns(pl.selectors.float() / len(products.shown.attributes))
    # As on the cards, a number or a feature stands against its least, which is minus its greatest.
    paired = pl.col("attribute").is_in(
        [
            one.name
            for one in products.utility.attributes
            if one.levels is None or one.levels is FEATURE
        ]
    )
    factor = pl.when(paired).then(2 * pl.int_range(pl.len()).over("attribute")).otherwise(1)
    table = table.with_columns(pl.selectors.float() * factor + 0.0)
    caption = (
        "The points that each level adds to a product's appeal or takes away, for the average "
        "person. A person's ideal product is 100 points above their worst. Where people disagree "
        "they cancel out, so an attribute with short bars can still matter."
    )
    return Exhibit(
        "Points",
        "What each level is worth",
        caption,
        table.rename({EVERYBODY: "Points"}),
        signed,
        bar="Points",
        grouped=True,
        most_rows=_MOST_LEVELS,
    )


def _willingness_to_pay(findings: Findings, products: Products) -> Exhibit:
    """Where price may not sway a group at all, its figures could be anything, and are left out."""
    utility, price = products.utility, products.utility.price(products.price_name)
    table = willingness.willingness_to_pay(findings.estimate, findings.uncertainty, price.name)
    bounded = pl.col("std_error").is_null() | pl.col(RANGE[0]).is_not_null()
    labels = [_feature(products, *row) for row in table.select("term", "base").rows()]
    table = table.with_columns(
        pl.when(bounded).then("willingness_to_pay"),
        attribute=pl.Series([group for group, _ in labels]),
        feature=pl.Series([feature for _, feature in labels]),
    )
    table = by_segment(
        table, ["attribute", "feature"], "willingness_to_pay", findings.summaries.headings
    )
    unit, (low, high) = utility.units.get(price.name, "{}"), price.tested or (0, 0)
    short = re.search(r"\S*\{\}\S*", unit)  # "${}" of "${} per person per day"

    def money(amount: float, form: str = short[0] if short else "{}") -> str:
        size = min(abs(amount), high - low)
        digits = (
            figure(size) if high - low < 0.1 else f"{size:,.{2 * (high - low < 50 or size < 1)}f}"
        )
        beyond = "<" if amount < low - high else ">" * (amount > high - low)
        return (
            beyond
            + MINUS * (amount < 0 < float(digits.replace(",", "")))
            + form.replace("{}", digits)
        )

    caption = (
        "How much more a product with the feature can cost, and still sell as well as one without. "
        f"The study's prices span {money(high - low, unit)}, so it cannot measure more than that."
    )
    if table.drop(RANGE, strict=False).null_count().sum_horizontal().item():
        caption += " A dash means that price sways those people too little to tell."
    return Exhibit(
        "Willingness to pay",
        "What people would pay",
        caption,
        table,
        money,
        bar=EVERYBODY,
        grouped=True,
        most_rows=_MOST_LEVELS,
    )


def _feature(products: Products, term: str, base: str | None) -> tuple[str, str]:
    """The group and the name of a row: a level against its base, or one more of a number."""
    attribute, level = naming.level_of(products.utility, term)
    if attribute is None or attribute.levels is FEATURE:
        return "Features", term
    if level is None:
        return "For one more of each", term
    if base is None:  # 0/1 columns, whose last level has none of them, unless every product has one
        levels = attribute.levels or []
        if len(levels) == len(attribute.columns):
            return "With no features, against buying nothing", level
        base = levels[-1]
    return f"{attribute.name}, against {base}" if attribute.named else f"Against {base}", level


def _price_curve(findings: Findings, products: Products) -> Exhibit:
    estimate, offer, price = (
        findings.estimate,
        products.line_up,
        products.utility.price(products.price_name),
    )
    prices = pricing.prices_to_try(findings.fitted, offer, 0, price, None)
    curve = pricing.price_curve(Market(estimate), offer, 0, price.name, prices, None)
    table = by_segment(curve, ["price"], "share", findings.summaries.headings)
    settings = products.described(products.rivals[0])
    own = "; ".join(text for at, text in enumerate(settings) if at != products.price)
    caption = (
        f"The modelled share of Product 1 at each price, against the others in the line-up under "
        f"\u201c{findings.words.actions}\u201d. Product 1: {own or 'a price alone'}."
    )
    unit = products.utility.units.get(price.name)
    chart = charts.price_curve(
        table, f"{price.name} ({unit.replace('{}', '').strip()})" if unit else price.name
    )
    return Exhibit(
        "Price curve",
        "What price does to share",
        caption,
        table,
        formats={"price": figure},
        chart=chart,
    )
