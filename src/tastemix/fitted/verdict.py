"""What a fit found about its number of segments, kept as data for the summary and the report."""

import json
from dataclasses import dataclass, fields, is_dataclass, replace
from itertools import pairwise
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from tastemix.arrays import Floats, Ints
from tastemix.fitted.estimate import Estimate, Part
from tastemix.models.parameters import Parameters

Finding = Literal["reproducible", "unstable", "gradual", "alike", "unsplit", "untested"]


@dataclass(frozen=True)
class Verdict(Part):
    """Whether a fit's segments can be believed. Gains are in held-out log score per pick.

    Attributes:
        rule: What chose their number: "reproducibility", "bic", "sparse_bic" or "held_out". It is
            "given" if the user did, and "design" if the design can show only one segment.
        finding: Of several segments, "reproducible" if they come back in halves of the people, and
            else "unstable". Of one, "gradual" if tastes differ but no segments come back, "alike"
            if nothing shows that they differ, and "unsplit" if some segments do come back.
            "untested" if halves were not compared.
        suggested: The count that reproducibility chooses, if that was worked out.
        reproducibility: How closely two halves agree on the least reproducible segment: the
            correlation of people's memberships of it.
        stability: For each segment, the Jaccard overlap of its people with those that a half gives.
        gain: That of these segments over one; or with one segment, that of the best other count.
        gain_error: Its standard error.
        refinement_gain: That of the model over plain latent classes, if the fit chose the model.
        people: The independent people on whom all this rests.
    """

    rule: str
    finding: Finding = "untested"
    suggested: int | None = None
    reproducibility: float | None = None
    stability: tuple[float, ...] | None = None
    gain: float | None = None
    gain_error: float | None = None
    refinement_gain: float | None = None
    people: int | None = None

    name = "verdict"

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return {"json": np.array(json.dumps(vars(self)))}

    @classmethod
    def from_arrays(cls, arrays: dict[str, NDArray[Any]], version: int, estimate: Estimate) -> Self:
        values = json.loads(str(arrays["json"]))
        if (stability := values["stability"]) and len(stability) != estimate.segments:
            raise ValueError("its verdict is about other segments")
        return cls(**values | {"stability": stability and tuple(stability)})


def verdict_of(estimate: Estimate) -> Verdict:
    """The estimate's own, or what can be said of one that was stated or saved without any."""
    return estimate.part(Verdict) or Verdict(estimate.criterion or "given")


@dataclass(frozen=True, eq=False)
class Directions(Part):
    """The principal components of tastes, as a row for each direction and item or term."""

    variance: Floats  # (directions,) each one's part of all the variation
    term: Ints  # (directions, kept) positions, those that the direction moves most coming first
    loading: Floats  # (directions, kept) the change in utility for one standard deviation along it

    name = "directions"

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return dict(vars(self))

    @classmethod
    def from_arrays(cls, arrays: dict[str, NDArray[Any]], version: int, estimate: Estimate) -> Self:
        term, size = arrays["term"], estimate.utility.size
        shapes = term.shape, term.shape[:1]
        known = term.dtype.kind == "i" and ((term >= 0) & (term < size)).all()
        if not known or (arrays["loading"].shape, arrays["variance"].shape) != shapes:
            raise ValueError("its directions do not fit the rest")
        return cls(**arrays)


@dataclass(frozen=True, eq=False)
class RunnersUp(Part):
    """The solutions with other numbers of segments, under the same model.

    Attributes:
        parameters: By count. The estimate's own count is not among them.
        verdicts: On each of those.
        flows: For each count but the largest, its own included: the part of the people who are in
            each of its segments (rows) and each of the next count's (columns).
    """

    parameters: dict[int, Parameters]
    verdicts: dict[int, Verdict]
    flows: dict[int, Floats]

    name = "runners_up"

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        arrays = {f"{count}.flows": flow for count, flow in self.flows.items()}
        for count, parameters in self.parameters.items():
            own = parameters.arrays() | self.verdicts[count].to_arrays()
            arrays |= {f"{count}.{name}": array for name, array in own.items()}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: dict[str, NDArray[Any]], version: int, estimate: Estimate) -> Self:
        by_count: dict[int, dict[str, NDArray[Any]]] = {}
        for key, array in arrays.items():
            prefix, name = key.split(".", 1)
            by_count.setdefault(int(prefix), {})[name] = array
        kept, counts = cls({}, {}, {}), sorted({*by_count, estimate.segments})
        for count, following in pairwise(counts):
            kept.flows[count] = by_count[count]["flows"]
            if kept.flows[count].shape != (count, following):
                raise ValueError("its flows do not fit its solutions")
        for count in by_count.keys() - {estimate.segments}:
            own = by_count[count]
            kept.parameters[count] = _filled(estimate.parameters.take(np.zeros(count, int)), own)
            other = replace(estimate, parameters=kept.parameters[count])
            kept.verdicts[count] = Verdict.from_arrays(own, version, other)
        return kept


def _filled(template: Any, arrays: dict[str, NDArray[Any]]) -> Any:
    """Parameters of the template's kind and shape, which the kernels trust, with these arrays."""
    new = {}
    for field in fields(template):
        old = getattr(template, field.name)
        if is_dataclass(old):
            new[field.name] = _filled(old, arrays)
        elif isinstance(old, np.ndarray):
            new[field.name] = arrays[field.name]
            if new[field.name].shape != old.shape:
                raise ValueError(f"the {field.name} of a runner-up do not fit the rest")
    return replace(template, **new)
