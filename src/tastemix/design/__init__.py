"""Experimental designs for MaxDiff and choice-based conjoint studies."""

from collections.abc import Iterable
from math import ceil, prod
from numbers import Real

import numpy as np

from tastemix.arrays import Ints
from tastemix.design import conjoint, maxdiff
from tastemix.design.information import confounded, information
from tastemix.design.layouts import ConjointDesign, MaxDiffDesign
from tastemix.design.levels import Levels, attributes_from, items_from
from tastemix.design.result import Design as Design
from tastemix.design.result import whole
from tastemix.errors import InputError, counted
from tastemix.estimation.executors import Threads
from tastemix.messages import Option

_MOST_VERSIONS, _MOST_TASKS, _MOST_OFFERED, _MOST_CELLS = 1_000, 1_000, 30, 2_000_000
_MOST_IN_A_VERSION = 20_000


def design_maxdiff(
    items: object,
    *,
    offered: int | None = None,
    tasks: int | None = None,
    versions: int = 300,
    prohibited: Iterable[object] | None = None,
    sparse: bool = False,
    seed: int = 0,
) -> Design:
    """Choose the sets of a MaxDiff study.

    Simulated annealing evens out how often each item is shown, each pair meets, and each item
    takes each position, within every version and then over all of them. Every version is
    connected: a chain of sets links any two items.

    Args:
        items: A count, a list of labels, or a table (a path or a frame) with a `label` column.
        offered: The items in a task. By default half of the items, but from 3 to 5.
        tasks: In each version. By default, enough to show each item three times.
        versions: How many different questionnaires.
        prohibited: Pairs of items, by label or by number from 1, that never share a task.
        sparse: Allow versions that are not connected, for long lists and few tasks.
        seed: The same seed gives the same design.

    Returns:
        The design. Print it for its balance and precision, and `save` it for the survey.

    Raises:
        InputError: If the tasks are too few, or the prohibitions cut some items off.

    Examples:
        >>> drinks = ["tea", "coffee", "cola", "juice", "milk", "water"]
        >>> design = tm.design_maxdiff(drinks, versions=5, prohibited=[("tea", "coffee")])
        >>> design.to_frame().columns
        ['Version', 'Set', 'Item1', 'Item2', 'Item3']
    """
    levels = items_from(items)
    banned, count = levels.prohibitions(prohibited), sum(levels.sizes)
    if offered is None:
        offered = min(max(count // 2, 3), 5, count - 1)
    offered = whole("offered", offered, 2, min(count, _MOST_OFFERED))
    shape = _shape(levels, versions, ceil(3 * count / offered) if tasks is None else tasks, offered)
    if not sparse and shape[1] < (least := ceil((count - 1) / (offered - 1))):
        raise InputError(
            f"{counted(shape[1], 'task')} of {offered} cannot link {count} items. Give ",
            *(Option("tasks", least), " or more, or ", Option("sparse", True)),
            " if only the versions together need do so.",
        )
    codes = maxdiff.search(levels, banned, shape, not sparse, _generator(seed))[..., None]
    return MaxDiffDesign(levels, _estimable(levels, codes), banned)


def design_conjoint(
    attributes: object,
    *,
    concepts: int = 4,
    tasks: int = 12,
    versions: int = 300,
    prohibited: Iterable[object] | None = None,
    none: float = 0.0,
    overlap: float = 0.2,
    seed: int = 0,
) -> Design:
    """Choose the concepts of a choice-based conjoint study.

    Levels start balanced, and are swapped between concepts to lower the D-error of a multinomial
    logit with main effects, both within each version and over all of them. No task shows the same
    concept twice.

    Args:
        attributes: A mapping from each attribute to its labels or their count, or a table (a path
            or a frame) of attribute, level, label.
        concepts: The products in a task, apart from "none".
        tasks: In each version.
        versions: How many different questionnaires.
        prohibited: Pairs of levels that never share a concept, such as ("brand=A", "price=10"),
            or {"brand": "A", "price": [10, 15]} for several.
        none: If tasks also offer "none", the share of answers that you expect it to take. True
            gives it the share of one concept. It costs precision, and has no row in the file.
        overlap: How often a level is repeated in a task, from 0 (as seldom as possible) to 1 (as
            in a random design). Some overlap shows what else matters to a person who insists on
            one level. The default is near the 0.22 of Sawtooth Software's cruise study.
        seed: The same seed gives the same design.

    Returns:
        The design. Print it for its balance and precision, and `save` it for the survey.

    Raises:
        InputError: If the prohibitions rule out a level or confound effects, or the tasks are too
            few to estimate every level.

    Examples:
        >>> laptops = {"brand": ["A", "B", "C"], "price": [600, 800, 1000]}
        >>> design = tm.design_conjoint(
        ...     laptops, concepts=3, versions=5, prohibited=[{"brand": "A", "price": 600}]
        ... )
        >>> design.to_frame().columns
        ['Version', 'Task', 'Concept', 'Att 1 - brand', 'Att 2 - price']
    """
    levels = attributes_from(attributes)
    banned = levels.prohibitions(prohibited)
    shape = _shape(levels, versions, tasks, whole("concepts", concepts, 2, _MOST_OFFERED))
    none = 1 / (concepts + 1) if none is True else none
    for name, value, most in (("none", none, 0.99), ("overlap", overlap, 1)):
        if not isinstance(value, Real) or not 0 <= float(value) <= most:
            raise InputError(Option(name), f" must be from 0 to {most}, not {value!r}.")
    with Threads(1):  # BLAS's own threads would spin through the search, between its small products
        codes = conjoint.search(levels, banned, shape, overlap, _generator(seed))
    return ConjointDesign(levels, _estimable(levels, codes), banned, none)


def _generator(seed: int) -> np.random.Generator:
    return np.random.default_rng(whole("seed", seed, 0, 2**63 - 1))


def _shape(levels: Levels, versions: int, tasks: int, offered: int) -> tuple[int, int, int]:
    versions = whole("versions", versions, 1, _MOST_VERSIONS)
    shape = versions, whole("tasks", tasks, 1, _MOST_TASKS), offered
    cells = prod(shape) * len(levels.sizes)
    if cells > _MOST_CELLS or cells > _MOST_IN_A_VERSION * versions:
        raise InputError(
            f"A design holds up to {_MOST_CELLS:,} numbers and a version {_MOST_IN_A_VERSION:,}, "
            f"but these would hold {cells:,} and {cells // versions:,}. Lower ",
            *(Option("versions"), " or ", Option("tasks"), "."),
        )
    return shape


def _estimable(levels: Levels, codes: Ints) -> Ints:
    matrix = information(np.concatenate(codes), np.zeros(sum(levels.sizes)))
    if len(tied := confounded(matrix, levels.sizes)):
        raise InputError(
            f"{counted(len(codes), 'version')} of {counted(codes.shape[1], 'task')} cannot "
            f"estimate {levels.named(tied)}. Raise ",
            *(Option("tasks"), " or ", Option("versions"), "."),
        )
    return codes
