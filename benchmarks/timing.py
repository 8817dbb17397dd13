"""What the benchmarks share: a stopwatch, peak memory, a table, and the public data."""

import importlib
import logging
import os
import resource
import sys
import time
from pathlib import Path

logging.getLogger("tastemix").setLevel(logging.ERROR)


def public(name):
    """A file in the folder of public data."""
    folder = os.environ.get("TASTEMIX_DATA") or sys.exit("Set TASTEMIX_DATA to the public data.")
    return Path(folder) / name


def judge():
    """The module of splits and scores for Complete Journey, which lies beside the public data."""
    sys.path.insert(0, str(public(".").resolve().parent))
    return importlib.import_module("judge")


def timed(job, repeats=3):
    """The least wall time of some runs, and the last result. The first run pays for compiling."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - start)
    return min(times), result


def peak_megabytes():
    """The most memory that this process has held."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def table(header, rows):
    """Print a Markdown table."""
    for row in (header, ["---"] * len(header), *rows):
        cells = (
            f"{cell:,.3g}" if isinstance(cell, float) and abs(cell) < 1000 else cell for cell in row
        )
        print("|", " | ".join(f"{c:,.0f}" if isinstance(c, float) else str(c) for c in cells), "|")
    print(flush=True)
