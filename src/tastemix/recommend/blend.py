"""The learned recommender of a purchase model, as a model file keeps it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tastemix.arrays import Floats, Ints
from tastemix.errors import InputError
from tastemix.fitted.estimate import Estimate
from tastemix.recommend.links import LINKS
from tastemix.recommend.market import TRAITS, Market
from tastemix.recommend.signals import TASTE_ALONE

_TOPIC = "recommending."


class Blend(NamedTuple):
    """An item's score is proportional to exp(weights . signals)."""

    weights: Floats  # (history without or with times, item new or bought before, signals)
    span: Floats  # () the length of the log, in its own unit of time
    clock: NDArray[np.str_]  # () NumPy's letter for the kind of its times, or "" without
    market: Market

    def extras(self) -> dict[str, NDArray[Any]]:
        arrays = self._asdict()
        arrays |= arrays.pop("market")._asdict()
        return {_TOPIC + name: np.asarray(array) for name, array in arrays.items()}


def stored_blend(estimate: Estimate) -> Blend | None:
    """The blend among the estimate's extras, checked, since kernels trust it."""
    extras, items = estimate.extras, len(estimate.items)
    arrays = {k.removeprefix(_TOPIC): v for k, v in extras.items() if k.startswith(_TOPIC)}
    if not arrays:
        return None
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
        raise InputError("The model's recommender is damaged. Restore the file, or fit again.")
    market = Market(*(arrays[name] for name in Market._fields))
    return Blend(arrays["weights"], arrays["span"], arrays["clock"], market)


def _are_sound(links: Ints, strengths: Floats) -> bool:
    return bool(
        links.max() < len(links) and np.where(links < 0, strengths == 0, strengths >= 0).all()
    )
