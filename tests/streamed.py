"""Makes small data stream as large data does, compares data field by field, and kills workers."""

import os
import signal
from contextlib import suppress
from functools import wraps
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import polars as pl
from distributed import WorkerPlugin

from tastemix.data import Labels

SMALL = {
    "tastemix.readers.tables.folders.ROWS": 3_000,
    "tastemix.readers.tables.folders.BYTES": 40_000,
    "tastemix.data.population.RUN": 4_000,
    "tastemix.fitted.scoring._PART": 5_000,
}
# Each is called by a worker in the middle of a stage.
STAGES = {
    "read": "tastemix.readers.tables.folders._pieces_of",
    "deal": "tastemix.workers.remote.packed",
    "gather": "tastemix.workers.remote.unpacked",
    "join": "tastemix.store.folder.Store.write_at",
    "pack": "tastemix.store.folder.Store.write_arrays",
    "fit": "tastemix.estimation.cluster._reuse_freed_memory",
    "assign": "tastemix.fitted.scoring.assignments",
    "recommend": "tastemix.recommend.lists.PersonalLists._lists",
    "write": "tastemix.fitted.export._defused",
}


class Small(WorkerPlugin):
    """Cuts data small in each worker. A file in `orders` kills one at the stage that it names."""

    def __init__(self, orders):
        self.orders = Path(orders)

    def setup(self, worker):
        for name, value in SMALL.items():
            _replace(name, value)
        for stage, name in STAGES.items():
            _replace(name, _mortal(resolve_name(name), self.orders / stage))


def _replace(name, value):
    owner, _, attribute = name.rpartition(".")
    setattr(resolve_name(owner), attribute, value)


def _mortal(function, order):
    @wraps(function)
    def mortal(*arguments, **options):
        result = function(*arguments, **options)
        with suppress(FileNotFoundError):
            order.unlink()  # which only one worker can do
            os.kill(os.getpid(), signal.SIGKILL)
        return result

    return mortal


def scattered(frame, folder, files=4, ending="csv", shuffle=True):
    """Write a table's rows as a folder, in which a person's rows lie in any file."""
    folder.mkdir(exist_ok=True)
    rows = frame.sample(fraction=1, shuffle=True, seed=0) if shuffle else frame
    for number, part in enumerate(rows.iter_slices(-(-len(rows) // files))):
        getattr(part, f"write_{ending}")(folder / f"{number:02}.{ending}")
    return folder


def assert_same_data(one, other):
    """Every field, with its type. Only where the data lies may differ."""
    for name, mine in vars(one).items():
        theirs = getattr(other, name)
        if isinstance(mine, Labels):
            mine, theirs = mine.values, theirs.values
        if mine is None or theirs is None:
            assert mine is theirs or name == "store", name
        elif name in one.nested():
            assert_same_data(mine, theirs)
        elif isinstance(mine, np.ndarray):
            np.testing.assert_array_equal(mine, theirs, name, strict=True)
        elif isinstance(mine, pl.Series | pl.DataFrame):
            assert pl.DataFrame(mine).schema == pl.DataFrame(theirs).schema, name
            assert mine.equals(theirs), name
        elif name != "store":
            assert mine == theirs, name
