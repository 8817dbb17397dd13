"""Lists of what people will like."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, Literal

import polars as pl

from tastemix.api import inputs
from tastemix.api.inputs import Readable
from tastemix.errors import notify
from tastemix.recommend.lists import Wishes

if TYPE_CHECKING:
    from tastemix.api.results import Fit


def recommend(
    fit: Fit,
    data: Readable,
    n: int = 10,
    repeats: bool = False,
    *,
    only: Iterable[Any] | None = None,
    exclude: Iterable[Any] | None = None,
    by: Literal["score", "lift"] = "score",
) -> pl.DataFrame:
    """person, rank, item, score, lift, reason. The score is the chance of being the next pick.

    A fit to purchases learns its recommender at the first call, or when it is saved.

    Args:
        data: People's histories, or one person's as a plain list such as ["milk", "tea"].
        n: The most items for each person. Lists are never padded.
        repeats: Also offer what they have already ranked, picked or bought.
        only: The items to choose among, such as those in stock.
        exclude: Items never to offer.
        by: "lift" puts first what the person likes most compared with the population.
    """
    return pl.concat(fit.recommend_parts(data, n, repeats, only=only, exclude=exclude, by=by))


def recommend_parts(
    fit: Fit,
    data: Readable,
    n: int = 10,
    repeats: bool = False,
    *,
    only: Iterable[Any] | None = None,
    exclude: Iterable[Any] | None = None,
    by: Literal["score", "lift"] = "score",
) -> Iterator[pl.DataFrame]:
    """The rows of `recommend` as frames of whole lists, for results too large to hold."""
    wishes = Wishes.checked(fit.estimate, n, repeats, only, exclude, by)
    people, rows = inputs.parts(fit, data), 0
    for part in fit._recommender.parts(people, wishes):
        rows += len(part)
        yield part
    if not rows and not repeats and only is None and exclude is None:
        notify("No new item is left to recommend. To include the rest, ask for repeats.")
