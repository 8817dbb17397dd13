"""What each segment likes, what sets it apart and what it avoids, and the name that follows."""

from tastemix.fitted.estimate import Estimate
from tastemix.report.summaries.base import MOST_SHOWN, Card, Heat, Summaries, listing
from tastemix.report.summaries.items import ItemSummaries
from tastemix.report.summaries.levels import LevelSummaries

__all__ = ["MOST_SHOWN", "Card", "Heat", "ItemSummaries", "Summaries", "listing", "summarise"]


def summarise(estimate: Estimate) -> Summaries:
    """By items, or by levels where the model has attributes."""
    return ItemSummaries(estimate) if estimate.utility.by_item else LevelSummaries(estimate)
