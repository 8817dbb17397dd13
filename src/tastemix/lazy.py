"""An attribute that is worked out on first use, by threads that do not wait for each other."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import cached_property
from typing import Any, TypeVar

Value = TypeVar("Value")


def lazy(function: Callable[[Any], Value]) -> "cached_property[Value]":
    """`cached_property` as of Python 3.12. In 3.11, all objects of a class share its lock."""
    attribute = cached_property(function)
    vars(attribute)["lock"] = nullcontext()
    return attribute
