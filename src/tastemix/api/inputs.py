"""The data that a method of `Fit` is given, read as the model's own data was."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, TypeAlias

from tastemix.data import Choices, Data, Purchases, Rankings
from tastemix.errors import InputError
from tastemix.fitted import scoring
from tastemix.readers import read_again, read_choices
from tastemix.recommend.histories import read_for

if TYPE_CHECKING:
    from tastemix.api.results import Fit

Readable: TypeAlias = Any  # data, or a path, frame, list or matrix to read as the model's own was


def read(fit: Fit, data: Readable, **where: Any) -> Data:
    """People's answers, or one person's history, over their own items."""
    return read_for(fit.estimate, data, **where)


def conformed(fit: Fit, data: Readable) -> Data:
    """`read`, in the model's terms."""
    return scoring.conform(fit.estimate, read(fit, data))


def parts(fit: Fit, data: Readable) -> Iterator[Data]:
    """`conformed`, a run of people at a time."""
    return scoring.conformed_parts(fit.estimate, read(fit, data))


def people(fit: Fit, data: Readable | None) -> Data:
    """`conformed`, or with no data the people whom the model was fitted to."""
    if data is not None:
        return conformed(fit, data)
    if fit.training is None:
        raise InputError("A model file holds no people. Give their answers as the data.")
    return fit.training


def tasks(fit: Fit, offered: Readable) -> Rankings | Choices:
    """Offered sets, which need no answers."""
    if isinstance(offered, Purchases):
        raise InputError("Purchases offer no tasks. Give a table of person, task and item.")
    if isinstance(offered, Rankings | Choices):
        return offered
    options = fit.estimate.source.options
    if fit.kind == Choices.kind:
        choices = read_again(fit.kind, offered, options, answered=False)
        assert isinstance(choices, Choices)
        return choices
    attributes = [] if fit.estimate.utility.by_item else options.get("attributes")
    return read_choices(offered, attributes=attributes, answered=False)


def several(value: Any) -> list[Any]:
    """One name or many, as a list."""
    return [value] if isinstance(value, str | int) else list(value)
