"""The learned recommender of a purchase model, as a model file keeps it."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tastemix.arrays import Floats, Ints
from tastemix.fitted.estimate import Estimate, Part
from tastemix.recommend.links import LINKS
from tastemix.recommend.market import TRAITS, Market
from tastemix.recommend.signals import TASTE_ALONE


@dataclass(frozen=True, eq=False)
class Blend(Part):
    """An item's score is proportional to exp(weights . signals)."""

    weights: Floats  # (history without or with times, item new or bought before, signals)
    span: Floats  # () the length of the log, in its own unit of time
    clock: NDArray[np.str_]  # () NumPy's letter for the kind of its times, or "" without
    market: Market

    name = "recommending"
    version = 2

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        arrays = {"weights": self.weights, "span": self.span, "clock": self.clock}
        return {name: np.asarray(array) for name, array in (arrays | self.market._asdict()).items()}

    @classmethod
    def from_arrays(cls, arrays: dict[str, NDArray[Any]], version: int, estimate: Estimate) -> Self:
        """Checked, since kernels trust it."""
        items = len(estimate.items)
        if version == 1:  # it had no partners, which are the sixth signal
            arrays = arrays | {
                "partners": np.full_like(arrays["links"], -1),
                "bonds": np.zeros(arrays["links"].shape, np.float32),
                "weights": np.insert(arrays["weights"], 5, 0, axis=2),
            }
        layout: dict[str, Any] = {
            "weights": ("f4", (2, 2, len(TASTE_ALONE))),
            "span": ("f8", ()),
            "clock": ("U1", ()),
            "buyers": ("f4", (items,)),
            "traits": ("f4", (TRAITS, items)),
            "factors": ("f4", (items, *np.shape(arrays.get("factors", ()))[-1:])),
            **dict.fromkeys(("links", "partners"), ("i4", (items, LINKS))),
            **dict.fromkeys(("strengths", "bonds"), ("f4", (items, LINKS))),
        }
        if not (
            {name: (array.dtype, array.shape) for name, array in arrays.items()} == layout
            and all(np.isfinite(a).all() for a in arrays.values() if a.dtype.kind == "f")
            and _are_sound(arrays["links"], arrays["strengths"])
            and _are_sound(arrays["partners"], arrays["bonds"])
            and arrays["span"] > 0
        ):
            raise ValueError("its recommender does not fit the rest")
        market = Market(*(arrays[name] for name in Market._fields))
        return cls(arrays["weights"], arrays["span"], arrays["clock"], market)


def _are_sound(links: Ints, strengths: Floats) -> bool:
    return bool(
        links.max() < len(links) and np.where(links < 0, strengths == 0, strengths >= 0).all()
    )
