"""From any source to data: open it, detect its reading, build, and account for every column."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from tastemix.data import Data, Source
from tastemix.data.parts import Part, joined
from tastemix.errors import AmbiguousError, InputError, listed
from tastemix.messages import Notice, Option
from tastemix.readers import registry, streaming
from tastemix.readers.columns.catalogue import with_catalogue
from tastemix.readers.framework import ABOUT, UNUSED, Reading, Request
from tastemix.readers.framework.request import PASSING
from tastemix.readers.tables.notices import summed
from tastemix.readers.tables.origin import Origin
from tastemix.readers.tables.questions import CellError, question
from tastemix.readers.tables.table import Table
from tastemix.store import Store
from tastemix.workers import HERE, Workers


def opened(source: object, request: Request, workers: Workers = HERE) -> Origin:
    """A source, with the options that say how its bytes become cells."""
    remembered = {name: request.options.get(name) for name in ("decimal", "encoding", "header")}
    return Origin(source, remembered | dict(request.given), workers=workers)


def read(origin: Origin, request: Request) -> Data:
    """Read one kind of data. Its notices are in its `source`, and are not said."""
    if origin.workers.remote and not (origin.is_large or _is_in_reach(origin, request)):
        origin.workers = HERE
    data = _streamed(origin, request) if origin.is_large else None
    if data is None and origin.stays:
        data = _stored(origin, request)
    data = data or _whole(origin, request)
    if not request.later and not len(data.item if request.kind == "choices" else data.items):
        notes = " ".join([*data.source.notes, f"It was read as: {data.source.layout}"])
        raise InputError(f"There are no {request.kind} to read in {origin.name}. {notes}")
    if (column := data.source.options.get("weight")) and len(data.weight) and not data.weight.any():
        raise InputError(f"{origin.name}, column {column!r}: every weight is 0.")
    if "items" in request.given and "items" not in data.source.options:
        data = with_catalogue(data, request.given["items"])
    return data


def _is_in_reach(origin: Origin, request: Request) -> bool:
    """Whether the workers can read a source and keep it. If not, a small one is read here."""
    if not origin.paths or not origin.paths[0].is_file():
        return False
    store = Store(request.given.get("store"))
    return origin.workers.can_see([store.folder, origin.paths[0].resolve()])


def _streamed(origin: Origin, request: Request) -> Data | None:
    """A large source, a piece at a time. None if its layout can only be read whole."""
    if request.kind == "purchases":
        return _from_origin(origin, request)
    suits = streaming.suits(origin, request)
    return streaming.read(origin, request, _from_sheets) if suits else None


def _whole(origin: Origin, request: Request) -> Data:
    return _from_origin(origin, request) or _from_sheets(origin, request)


def _stored(origin: Origin, request: Request) -> Data:
    """Files that one worker reads whole, and leaves on disk."""
    workers, store = origin.workers, Store(request.given.get("store"))
    theirs = replace(origin, workers=HERE)
    theirs.name = origin.name
    if workers.remote:  # whose working folder may be another
        theirs.files = origin.files and [path.resolve() for path in origin.files]
        theirs.path = origin.path and origin.path.resolve()
        theirs.value = origin.value if origin.files else theirs.path
    part, origin.preview = workers.call(partial(_part, store, request), theirs)
    return joined([part], _as_it_is, workers)


def _part(store: Store, request: Request, origin: Origin) -> tuple[Any, Table | None]:
    return Part.of(_whole(origin, request), store, "0"), origin.preview


def _as_it_is(number: int, data: Data) -> Data:
    return data


def absolute(request: Request) -> Request:
    """The request with its side tables under paths that a worker can open."""

    def full(name: str, value: Any) -> Any:
        named = name in PASSING and isinstance(value, str | os.PathLike)
        return Path(os.path.expanduser(value)).absolute() if named else value  # noqa: PTH111

    return replace(request, given={name: full(name, v) for name, v in request.given.items()})


def _from_origin(origin: Origin, request: Request) -> Data | None:
    if not (offer := registry.detect(origin, request)):
        return None
    layout, reading = offer
    return _sourced(layout.build(origin, reading), origin.name, reading, origin.notes)


def _from_sheets(origin: Origin, request: Request) -> Data:
    """The data of the one sheet that has any."""
    sheets = registry.tables(origin, request)
    if (sheet := request.options.get("sheet")) in sheets:
        sheets = {sheet: sheets[sheet]}
    results: dict[str, Data | InputError] = {}
    for sheet, table in sheets.items():
        named = bool(sheet) and (len(sheets) > 1 or "sheet" in request.options)
        table.name = f"{origin.name}, sheet {sheet!r}" if named else table.name
        try:
            results[sheet] = _from_table(table, request, origin, sheet if named else None)
        except InputError as error:
            results[sheet] = error
    # A sheet that got as far as a question or a bad cell holds data too.
    fitting = [s for s in sheets if isinstance(results[s], Data | AmbiguousError | CellError)]
    if len(fitting) > 1:
        problem = f"{origin.name} has data on {len(fitting)} sheets. Choose one"
        raise question(problem, "sheet", dict.fromkeys(fitting, ""))
    sheet = fitting[0] if fitting else max(sheets, key=lambda sheet: len(sheets[sheet]))
    origin.show(sheets[sheet])
    result = results[sheet]
    if isinstance(result, InputError):
        raise result
    return result


def _from_table(table: Table, request: Request, origin: Origin, sheet: str | None) -> Data:
    if not (offer := registry.detect(table, request)):
        raise registry.unknown_layout(table, request)
    layout, reading = offer
    for name, role in request.given.get("roles", {}).items():
        if reading.roles.get(column := table.column(name, "roles")) != role:
            roles = listed(dict.fromkeys([*layout.roles, *request.usual, ABOUT, UNUSED]), 30)
            raise InputError(
                f"{table.name} has the layout {layout.name!r}, in which column {column!r} cannot "
                f"be the {role!r}. Correct ",
                *(Option("roles"), " or give another ", Option("layout"), f". Roles are {roles}."),
            )
    options = {name: value for name, value in reading.options.items() if name != "sheet"}
    reading = replace(reading, options=options | ({"sheet": sheet} if sheet else {}))
    data = layout.build(working := table.working_copy(), reading)
    reading = replace(reading, roles=dict.fromkeys(table.columns, UNUSED) | dict(reading.roles))
    return _sourced(data, origin.name, reading, [*origin.notes, *working.notes])


def _sourced(data: Data, name: str, reading: Reading, notes: list[Notice]) -> Data:
    """The data with its reading, in which the columns that it kept about people are marked."""
    kept = () if data.columns is None else data.columns.columns
    about = {column: ABOUT for column in kept if reading.roles.get(column) == UNUSED}
    reading = replace(reading, roles={**reading.roles, **about})
    named = [(role, c) for c, role in reading.roles.items() if reading.options.get(role) == c]
    roles = ", ".join(f"{role} from {column!r}" for role, column in named)
    layout = f"{reading.shape}, with {roles}." if roles else f"{reading.shape}."
    options = dict(reading.options)
    said = tuple(summed([*reading.notes, *notes]))
    return replace(data, source=Source(name, layout, options, said, reading.to_json()))
