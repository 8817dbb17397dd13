"""Files, frames and lists to `Rankings`, `Choices` and `Purchases`.

A path may be a folder, or a pattern such as "logs/*.parquet". Column arguments can be left out
where the header is plain, and `""` says that there is no such column. Whatever is dropped or
merged is counted in the data's `source.notes`, and said once.
"""

import os
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, Literal, cast, get_args, get_origin, get_type_hints

from tastemix.data import Choices, Data, Purchases, Rankings
from tastemix.errors import InputError, notify
from tastemix.messages import Option
from tastemix.readers import driver, registry
from tastemix.readers.framework.request import PASSING, Request, checked
from tastemix.workers import DaskWorkers

__all__ = ["read_again", "read_choices", "read_purchases", "read_rankings"]


def read_rankings(
    source: object,
    *,
    unranked: Literal["worse", "unseen"] | None = None,
    overvote: Literal["stop", "skip", "tie"] | None = None,
    person: str | None = None,
    item: str | None = None,
    rank: str | None = None,
    task: str | None = None,
    weight: str | None = None,
    question: str | None = None,
    columns: Sequence[str] | None = None,
    cells: Literal["ranks", "items"] | None = None,
    attributes: Sequence[str] | None = None,
    categorical: Sequence[str] | None = None,
    numeric: Sequence[str] | None = None,
    base: Mapping[str, object] | None = None,
    interactions: Sequence[Sequence[str]] | None = None,
    constants: bool | None = None,
    items: object = None,
    sheet: str | int | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    layout: str | None = None,
    roles: Mapping[str, str] | None = None,
    store: str | os.PathLike[str] | None = None,
    client: Any = None,
) -> Rankings:
    """Read rankings or ballots.

    Args:
        source: A file, a folder, a pattern, a list of files, a frame, a matrix, or a list of lists,
            best first with a set for a tie.
        unranked: Whether the items that a ranking leaves out are worse, or were not on offer.
        overvote: Whether two marks for one place end the ballot (the default), are passed over,
            or are a tie.
        person: The column of people.
        item: The column of items, where a row is a ranked item.
        rank: The column of their ranks.
        task: The column that tells a person's rankings apart.
        weight: The column of people's weights, or of a tally's counts.
        question: Which of an export's rankings or contests to read, by code or wording.
        columns: The ranking's columns, where a row is a ranking and they cannot be told apart.
        cells: Whether numbers under numbered headings, or in a matrix, are ranks or items.
        attributes: Columns that describe the items, where a row is a ranked item.
        categorical: Attributes whose numbers are levels.
        numeric: Attributes that are amounts, and get a slope.
        base: For any attribute, the level against which the others are measured.
        interactions: Pairs among the attributes, the people's columns and "item".
        constants: Whether each item has a term of its own beside the attributes.
        items: A table of the items' names and categories.
        sheet: A workbook's sheet, by name or by number from 1.
        decimal: The decimal mark, where "1,234" could mean either.
        encoding: That of text which is not UTF-8, such as "cp1250".
        header: False for a file whose first row is data.
        layout: The layout's name, as `check` shows it.
        roles: The role of any column, as in `{"Token": "person", "Notes": "unused"}`.
        store: A folder in which to keep the data of files on disk. Large data goes to the temporary
            folder by default. On a cluster, every worker must see it.
        client: A `dask.distributed.Client`, whose workers then read the files into `store`.

    Returns:
        The rankings. Its `source` has the reading and the notices.

    Raises:
        AmbiguousError: The source has several readings. It names the option that settles it.
        InputError: The source or an option cannot be used.

    Examples:
        >>> tm.read_rankings([["tea", "milk"], ["milk", {"tea", "juice"}]], unranked="worse")
        Rankings: 2 rankings of 3 items by 2 people; unranked items are worse
    """
    return cast(Rankings, _read("rankings", source, locals()))


def read_choices(
    source: object,
    *,
    person: str | None = None,
    task: str | None = None,
    item: str | None = None,
    chosen: str | None = None,
    best: str | None = None,
    worst: str | None = None,
    winner: str | None = None,
    loser: str | None = None,
    available: str | None = None,
    attributes: Sequence[str] | None = None,
    categorical: Sequence[str] | None = None,
    numeric: Sequence[str] | None = None,
    base: Mapping[str, object] | None = None,
    interactions: Sequence[Sequence[str]] | None = None,
    constants: bool | None = None,
    alternatives: Sequence[str] | None = None,
    none: str | int | None = None,
    worst_from: Literal["rest", "all"] | None = None,
    weight: str | None = None,
    design: object = None,
    levels: object = None,
    design_version: str | None = None,
    dual_response: str | None = None,
    anchor: str | None = None,
    holdout: Sequence[str | int] | None = None,
    answers: Literal["positions", "items"] | None = None,
    question: str | None = None,
    items: object = None,
    answered: bool = True,
    sheet: str | int | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    layout: str | None = None,
    roles: Mapping[str, str] | None = None,
    store: str | os.PathLike[str] | None = None,
    client: Any = None,
) -> Choices:
    """Read picks from offered sets: conjoint, MaxDiff or pairs.

    Args:
        source: A file, a folder, a pattern, a list of files or a frame.
        person: The column of people.
        task: The column that tells a person's tasks apart.
        item: The column of items or alternatives, where a row is an alternative.
        chosen: The column that marks or names the pick.
        best: The column that marks or names the best item.
        worst: The column that marks or names the worst item.
        winner: The column of each pair's winner.
        loser: The column of each pair's loser.
        available: The column that says what was on offer.
        attributes: What describes the alternatives. `[]` means that the items themselves count.
        categorical: Attributes whose numbers are levels.
        numeric: Attributes that are amounts, and get a slope.
        base: For any attribute, the level against which the others are measured.
        interactions: Pairs among the attributes, the people's columns and "item".
        constants: Whether each item has a term of its own beside the attributes.
        alternatives: Where a row is a task, the alternatives that choices 1, 2, 3... stand for.
        none: The item that means "none of these".
        worst_from: Whether the worst is picked from the rest (the default) or from all.
        weight: The column of people's weights, or of a tally's counts.
        design: A table of what each version of the questionnaire shows in each task.
        levels: A table of attribute, level and label, for a design of level codes.
        design_version: The column that says which version of the design a person saw.
        dual_response: The answers to "would you buy it?" after each pick.
        anchor: The direct answers of an anchored MaxDiff.
        holdout: The tasks to keep out of the fit.
        answers: Whether answers to a design are positions on the screen or item numbers.
        question: Which of an export's exercises to read.
        items: A table of the items' names and categories.
        answered: False for tasks to predict, which need no picks. A single line-up needs no
            person or task either.
        sheet: A workbook's sheet, by name or by number from 1.
        decimal: The decimal mark, where "1,234" could mean either.
        encoding: That of text which is not UTF-8, such as "cp1250".
        header: False for a file whose first row is data.
        layout: The layout's name, as `check` shows it.
        roles: The role of any column, as in `{"Token": "person", "Notes": "unused"}`.
        store: A folder in which to keep the data of files on disk. Large data goes to the temporary
            folder by default. On a cluster, every worker must see it.
        client: A `dask.distributed.Client`, whose workers then read the files into `store`.

    Returns:
        The choices. Its `source` has the reading and the notices.

    Raises:
        AmbiguousError: The source has several readings. It names the option that settles it.
        InputError: The source or an option cannot be used.

    Examples:
        >>> tm.read_choices("examples/maxdiff.csv").describe()
        '2,400 best-worst tasks on 10 items by 300 people'
    """
    return cast(Choices, _read("choices", source, locals()))


def read_purchases(
    source: object,
    *,
    person: str | None = None,
    item: str | None = None,
    time: str | None = None,
    quantity: str | None = None,
    count: Literal["lines", "units"] | None = None,
    order: str | None = None,
    amount: str | None = None,
    price: str | None = None,
    name: str | None = None,
    category: str | None = None,
    status: str | None = None,
    rating: str | None = None,
    min_rating: float | None = None,
    orders: object = None,
    weight: str | None = None,
    columns: Sequence[str] | None = None,
    items: object = None,
    dates: Literal["day-first", "month-first"] | None = None,
    sheet: str | int | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    layout: str | None = None,
    roles: Mapping[str, str] | None = None,
    store: str | os.PathLike[str] | None = None,
    client: Any = None,
) -> Purchases:
    """Read a log of lines, a list of baskets, or counts of people x items.

    Cancelled orders and events that are no purchase are left out, and a return takes back the
    customer's latest earlier units.

    Args:
        source: A file, a folder, a pattern, a list of files, a frame or a matrix.
        person: The column of customers.
        item: The column of products.
        time: The column of dates or times.
        quantity: The column of quantities, in which a return is negative.
        count: Whether a line is one purchase (the default) or as many as its quantity.
        order: The column of orders, invoices or baskets.
        amount: The column of the money that each line brought in. An order's total, repeated on
            its lines, is shared among them.
        price: The column of unit prices, which times the quantity stand in for an amount.
        name: The column of products' names. Each product gets its commonest.
        category: The column of products' categories.
        status: The column that marks orders as cancelled, failed or refunded.
        rating: The column of ratings.
        min_rating: The lowest rating that counts as a purchase.
        orders: A table with a row for each order, where the lines do not name the customer.
        weight: The column of people's weights.
        columns: In a table of people x items, the columns that are items.
        items: A table of the items' names and categories.
        dates: How to read 01/02/2024, where no date in the column settles it.
        sheet: A workbook's sheet, by name or by number from 1.
        decimal: The decimal mark, where "1,234" could mean either.
        encoding: That of text which is not UTF-8, such as "cp1250".
        header: False for a file whose first row is data.
        layout: The layout's name, as `check` shows it.
        roles: The role of any column, as in `{"Token": "person", "Notes": "unused"}`.
        store: A folder in which to keep the data of files on disk. Large data goes to the temporary
            folder by default. On a cluster, every worker must see it.
        client: A `dask.distributed.Client`, whose workers then read the files into `store`.

    Returns:
        The purchases. Its `source` has the reading and the notices.

    Raises:
        AmbiguousError: The source has several readings. It names the option that settles it.
        InputError: The source or an option cannot be used.

    Examples:
        >>> tm.read_purchases("examples/orders.csv", items="examples/products.csv").describe()
        '9,600 purchases of 36 items by 400 people'
    """
    return cast(Purchases, _read("purchases", source, locals()))


def read_again(kind: str, source: object, remembered: dict[str, Any], **overrides: Any) -> Data:
    """Read data to score with a model, which remembers the options that its own was read with.

    Options that cannot apply to this source are let go. Data that is already read comes back as is.
    """
    if isinstance(source, Data):
        return source
    return _read(kind, source, overrides, remembered)


def _read(
    kind: str, source: object, options: dict[str, Any], remembered: dict[str, Any] | None = None
) -> Data:
    request = request_for(kind, options, remembered)
    workers = DaskWorkers.of(options.get("client"))
    request = driver.absolute(request) if workers.remote else request
    data = driver.read(driver.opened(source, request, workers), request)
    for note in data.source.notes:
        notify(note)
    return data


def request_for(
    kind: str, options: dict[str, Any], remembered: dict[str, Any] | None = None
) -> Request:
    """Check options against the signature of a kind's reader."""
    known = _choices(kind)
    options = {name: value for name, value in options.items() if name != "client"}
    given = checked(options, {name: values for name, values in known.items() if values})
    for name in sorted(given.keys() - known.keys()):
        raise InputError(Option(name), f" does not apply to {kind}.")
    if remembered is not None:
        # A model file may come from anybody. It holds its tables, and may never name one to read.
        remembered = {
            name: value
            for name, value in remembered.items()
            if name in known and (name not in PASSING or isinstance(value, dict))
        }
    return Request(kind, registry.usual(kind), given, remembered)


def arguments(kind: str) -> set[str]:
    """The names of the options for one kind of data."""
    return set(_choices(kind))


@cache
def _choices(kind: str) -> dict[str, tuple[Any, ...]]:
    """Each option of a kind's reader, with the values that it may take if there are only a few."""
    readers = {"rankings": read_rankings, "choices": read_choices, "purchases": read_purchases}
    choices: dict[str, tuple[Any, ...]] = {}
    for name, hint in get_type_hints(readers[kind]).items():
        forms = [form for form in get_args(hint) if form is not type(None)]
        few = len(forms) == 1 and get_origin(forms[0]) is Literal
        choices[name] = get_args(forms[0]) if few else ()
    del choices["source"], choices["client"], choices["return"]
    return choices | {"layout": tuple(dict.fromkeys(row.name for row in registry.layouts(kind)))}
