"""People's scores as a table of means with 95% intervals."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from tastemix.arrays import Floats
from tastemix.errors import InputError

MODEL, ONE_SEGMENT, OWN, POPULAR = METHODS = "model", "one segment", "own history", "popularity"
_PLACES = {MODEL: 0, ONE_SEGMENT: 1, OWN: 2, POPULAR: 3}  # any other baseline follows the model


class Scores(NamedTuple):
    """One measure, summed over each person's `cases`."""

    target: str
    metric: str
    sums: Mapping[str, Floats]  # by method
    cases: Floats
    weight: Floats


def table(scores: list[Scores], what: str) -> pl.DataFrame:
    """A row per measure and method. `lead` is how much better the model is on the same people."""
    rows = [row for measure in scores for row in _rows(measure)]
    if not rows:
        raise InputError(
            f"Fewer than two people can be scored on {what}. That takes answers or purchases that "
            "were held out, about items that the rest of the data has too. Give more data."
        )
    return pl.DataFrame(rows)


def _rows(scores: Scores) -> list[dict[str, Any]]:
    people = int(np.count_nonzero(scores.cases * scores.weight))
    if people < 2:
        return []
    rows, loss = [], scores.metric == "log_loss"
    for method in sorted(scores.sums, key=lambda name: _PLACES.get(name, 1)):
        value, margin = _mean(scores.sums[method], scores, people)
        gains = (scores.sums[MODEL] - scores.sums[method]) * (-1 if loss else 1)
        lead, lead_margin = _mean(gains, scores, people)
        leads = {"lead": lead, "lead_low": lead - lead_margin, "lead_high": lead + lead_margin}
        rows.append(
            {
                "target": scores.target,
                "metric": scores.metric,
                "method": method,
                "value": value,
                "low": max(value - margin, 0.0),
                "high": min(value + margin, np.inf if loss else 1.0),
                **(dict.fromkeys(leads) if method == MODEL else leads),
                "people": people,
            }
        )
    return rows


def _mean(sums: Floats, scores: Scores, people: int) -> tuple[float, float]:
    """The weighted mean per case, and half its interval. People are independent; cases are not."""
    from scipy.special import stdtrit

    def total(values: Floats) -> float:
        return float(np.sort(values).sum())  # sorted, so that the order of people changes no bit

    cases = total(scores.weight * scores.cases)
    mean = total(scores.weight * sums) / cases + 0.0  # never -0.0
    variance = total((scores.weight * (sums - mean * scores.cases)) ** 2) * people / (people - 1)
    return mean, float(stdtrit(people - 1, 0.975) * np.sqrt(variance) / cases)
