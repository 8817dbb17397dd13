"""How well a way of fitting predicts data that it never saw."""

import inspect
import os
from typing import Any

import numpy as np
import polars as pl

from tastemix.api import inputs
from tastemix.api.fitting import fit, load
from tastemix.api.progress import tracking
from tastemix.api.results import Fit
from tastemix.data import Data, Purchases
from tastemix.errors import InputError, listed, notify
from tastemix.estimation.executors import Threads
from tastemix.evaluation import intervals
from tastemix.evaluation.campaigns import score_audiences
from tastemix.evaluation.carts import score_carts
from tastemix.evaluation.lists import score_lists
from tastemix.evaluation.picks import score_picks
from tastemix.evaluation.splits import Split, positions, split
from tastemix.learning.options import Options, whole
from tastemix.messages import Notice, Option
from tastemix.models import MODELS

MOST_PLACES = 1_000
_FOR_BOTH_FITS = ("constraints", "seed", "threads", "client", "progress")


def evaluate(
    data: Any, like: Any = None, *, last: int | None = None, n: int = 10, **options: Any
) -> pl.DataFrame:
    """Hold out part of `data`, fit to the rest, and score that fit beside simple baselines.

    Purchases are scored on lists for customers, audiences for products, and lists for carts.

    Args:
        data: From `read_rankings`, `read_choices` or `read_purchases`. With `like`, also a path or
            frame. A fresh `Fit` stands for its own data and settings.
        like: A `Fit` or a model file. Its settings are used, and nothing that it learned.
        last: The weeks of a log to hold out, or the tasks of each person.
        n: For purchases, the length of the lists.
        **options: Those of `tm.fit`, such as model and segments.

    Returns:
        target, metric, method; value and its 95% interval (low, high); the model's lead over each
        baseline with its own interval (lead, lead_low, lead_high); and people.

    Raises:
        InputError: Too little would be left to fit or to score, or an option is unknown.

    Examples:
        >>> study = tm.read_choices("examples/maxdiff.csv")
        >>> tm.evaluate(study, segments=2, model="mixture")["method"].head(4).to_list()
        ['model', 'one segment', 'own history', 'popularity']
    """
    if isinstance(data, Fit) or (_is_path(data) and _comes_first(data, like)):
        data, like = like, data
    if like is not None:
        data, settings = _as_for(load(like) if _is_path(like) else like, data)
        options = settings | options
    if not isinstance(data, Data):
        raise InputError(
            f"Cannot evaluate on a {type(data).__name__}. Read it first with tm.read_rankings, "
            "tm.read_choices or tm.read_purchases."
        )
    if unknown := sorted(options.keys() - inspect.signature(fit).parameters.keys()):
        raise InputError(f"Neither evaluate nor fit has the option {listed(unknown)}.")
    if options.get("start") is not None:
        raise InputError(
            "A model to start from may have seen the held-out part. Leave out ",
            Option("start"),
            ". To use only its settings, evaluate the model itself.",
        )
    n, seed = whole("n", n, 1, MOST_PLACES), whole("seed", options.get("seed", 0), 0, 2**63)
    last = None if last is None else whole("last", last, 1, 10**9)

    parts = split(data, last, seed)
    fact = f"Holding out {parts.what}, and fitting to {parts.training.describe()}."
    notify(Notice("held-out", fact))
    plain = {name: options[name] for name in _FOR_BOTH_FITS if name in options}
    fits = {
        intervals.MODEL: fit(parts.training, **options),
        intervals.ONE_SEGMENT: fit(parts.training, 1, model=next(iter(MODELS[data.kind])), **plain),
    }
    with Threads(options.get("threads")), tracking(options.get("progress")) as tracker:
        tracker.listener(f"Scoring {parts.what}")
        return intervals.table(_scores(fits, parts, n, seed), parts.what)


def _scores(fits: dict[str, Fit], parts: Split, n: int, seed: int) -> list[intervals.Scores]:
    training, held = parts.training, parts.held
    if isinstance(training, Purchases):
        assert isinstance(held, Purchases)
        return _shop_scores(fits, training, held, n, seed)
    assert not isinstance(held, Purchases)
    estimates = {method: fitted.estimate for method, fitted in fits.items()}
    return score_picks(estimates, training, held, parts.places)


def _shop_scores(
    fits: dict[str, Fit], training: Purchases, held: Purchases, n: int, seed: int
) -> list[intervals.Scores]:
    """Postage and the like are neither targets nor in any baseline's lists."""
    recommender = fits[intervals.MODEL]._recommender
    if len(barred := recommender.shelf.non_products):
        training = training.keep(~np.isin(training.item, barred))
        held = held.keep(~np.isin(positions(training.items, held.items), barred)[held.item])
    lists = {method: fitted._recommender.lists.both_lists for method, fitted in fits.items()}
    scores = score_lists(lists, training, held, n)
    if response := recommender.response(categories=False):
        scores += score_audiences(response, training, held)
    if carts := recommender.carts:
        scores += score_carts(carts, training, held, barred, n, seed)
    return scores


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _comes_first(path: Any, other: object) -> bool:
    """Whether the path is the model and the other the data, as on the command line."""
    return isinstance(other, Data) or (other is not None and str(path).endswith(".tmx"))


def _as_for(model: object, data: Any) -> tuple[Data, dict[str, Any]]:
    """The data, read as the model's own was, and the options that the model was asked for.

    A number of segments that it chose is chosen again, as that choice saw the held-out part.
    """
    if not isinstance(model, Fit):
        raise InputError(f"like must be a fit or a model file, not a {type(model).__name__}.")
    settings, usual = model.estimate.settings, Options(model="").settings()
    if not settings:
        raise InputError("This model was stated, not fitted, so it has no settings to evaluate.")
    if data is None and model.training is None:
        raise InputError("A model file holds no data. Pass both: tm.evaluate(data, model).")
    data = model.training if data is None else inputs.read(model, data)
    asked = {name: value for name, value in settings.items() if value != usual.get(name)}
    if not asked.pop("named", True):  # the model was chosen too
        del asked["model"]
    return data, asked
