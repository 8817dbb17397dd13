"""The layouts of purchases."""

from tastemix.readers.purchases import (
    baskets,
    counts,
    logs,
    matrix,
    orders,
    streaming,
    transactions,
)
from tastemix.readers.purchases.headings import USUAL

__all__ = ["FORMATS", "LAYOUTS", "USUAL"]

FORMATS = (orders.load,)

LAYOUTS = (
    matrix.LAYOUT,
    transactions.LAYOUT,
    streaming.LAYOUT,
    baskets.IN_A_CELL,
    baskets.IN_COLUMNS,
    counts.LAYOUT,
    logs.LAYOUT,
)
