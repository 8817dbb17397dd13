"""The options of a fit, checked once."""

import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from numbers import Integral, Real
from typing import Any

import numpy as np

from tastemix.data import Data, Purchases
from tastemix.errors import InputError, listed
from tastemix.messages import Option
from tastemix.models import MODELS, WITH_COVARIATES
from tastemix.models.ballots import MOST_ITEMS, suits
from tastemix.utility.constraints import Constraints, as_constraints

MOST_SEGMENTS = 1_000
MOST_STARTS = 10_000
CRITERIA = ("reproducibility", "bic", "held_out")
METHODS = ("em", "common-neighbors")
SECOND_STAGES = ("likelihood", "rank-centrality")


@dataclass(frozen=True)
class Options:
    """Everything that shapes the result. `tm.fit` documents each option."""

    model: str
    segments: list[int] | None = None
    method: str = "em"
    prior: float | None = None
    alpha: list[float] | None = None
    covariates: list[str] = field(default_factory=list)
    starts: int | None = None
    seed: int = 0
    overlap: float = 0.5
    affinity: float = 0.5
    second_stage: str = "likelihood"
    criterion: str = CRITERIA[0]
    constraints: Constraints | None = None
    named: bool = True  # whether the user named the model, so that nothing may be added to it

    @classmethod
    def checked(cls, data: Data, **given: Any) -> "Options":
        """Fill in the defaults for this kind of data, and refuse what cannot be meant."""
        models = MODELS[data.kind]
        given = {name: value for name, value in given.items() if value is not None}
        options: dict[str, Any] = {"model": next(iter(models)), "named": "model" in given} | given
        _one_of("model", options["model"], list(models), f" for {data.kind}")
        _one_of("criterion", given.get("criterion", CRITERIA[0]), CRITERIA)
        _one_of("method", given.get("method", "em"), METHODS)
        _one_of("second_stage", given.get("second_stage", "likelihood"), SECOND_STAGES)
        for name in {"overlap", "affinity", "second_stage"} & given.keys():
            if given.get("method") != "common-neighbors":
                raise InputError(f"{name} belongs to method 'common-neighbors'. Leave it out.")
        if "segments" in given:
            counts = _several(given["segments"], MOST_SEGMENTS)
            options["segments"] = sorted({whole("segments", k, 1, MOST_SEGMENTS) for k in counts})
            if not counts:
                raise InputError(
                    "segments is empty. Give a number, or a range such as range(2, 7)."
                )
        if "prior" in given:
            options["prior"] = _real("prior", given["prior"])
        if "alpha" in given:
            options["alpha"] = [
                _real("alpha", a, 1e-6) for a in _several(given["alpha"], MOST_SEGMENTS)
            ]
        if "covariates" in given:
            options["covariates"] = list(dict.fromkeys(_several(given["covariates"], 1_000)))
        if "constraints" in given:
            options["constraints"] = as_constraints(given["constraints"])
        if "starts" in given:
            options["starts"] = whole("starts", given["starts"], 1, MOST_STARTS)
        options["seed"] = whole("seed", given.get("seed", 0), 0, 2**63)
        return cls(**options)._agreeing(data)

    def _agreeing(self, data: Data) -> "Options":
        if self.alpha is not None and not MODELS[data.kind][self.model].dirichlet:
            raise InputError("alpha is LDA's prior on profiles. Leave it out, or use model 'lda'.")
        if self.alpha is not None and len(self.alpha) > 1 and self.segments != [len(self.alpha)]:
            raise InputError("Give one alpha, or fix the number of segments and give one for each.")
        if self.covariates and (self.model not in WITH_COVARIATES or self.method != "em"):
            raise InputError(
                "Covariates predict a person's segment in model 'mixture', and their taste in "
                "model 'hierarchical'. Use one of those, with method 'em'."
            )
        if MODELS[data.kind][self.model].stops and not (suits(data) and self.method == "em"):
            raise InputError(
                f"Model {self.model!r} takes rankings from the top of one list of 2 to "
                f"{MOST_ITEMS} items, with no attributes, and method 'em'. {data.source.name} "
                f"holds {data.describe()}. Use model 'mixture'."
            )
        if self.constraints and (
            isinstance(data, Purchases) or (data.attributes is None and not data.interactions)
        ):
            raise InputError(
                Option("constraints"), " are rules for attributes, and this data has only items."
            )
        several = isinstance(data, Purchases) or np.diff(data.task_bounds).max(initial=0) > 1
        if MODELS[data.kind][self.model].blends and not several:
            raise InputError(
                f"Model {self.model!r} mixes segments within a person, and nobody here has more "
                "than one task. Use model 'mixture', or name the column of people."
            )
        return self

    def settings(self) -> dict[str, Any]:
        """As JSON values, from which `Options(**settings)` comes back."""
        return asdict(self)


def whole(name: str, value: Any, least: int, most: int) -> int:
    """An integer option within its limits."""
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")
    return int(value)


def _real(name: str, value: Any, least: float = 0.0) -> float:
    if not isinstance(value, Real) or not math.isfinite(value) or not least <= float(value) <= 1e6:
        raise InputError(f"{name} must be a number from {least:g} to a million, not {value!r}.")
    return float(value)


def _several(value: Any, most: int) -> list[Any]:
    """One value or many as a list, cut just past `most` so that a vast range is refused quickly."""
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, str) or not isinstance(value, Iterable):
        return [value]
    return [element for element, _ in zip(value, range(most + 1), strict=False)]


def _one_of(name: str, value: Any, allowed: Iterable[str], context: str = "") -> None:
    if value not in allowed:
        raise InputError(f"There is no {name} {value!r}{context}. There are {listed(allowed, 9)}.")
