"""What the benchmarks share: a stopwatch, peak memory, a table, and the public data."""

import importlib
import logging
import multiprocessing
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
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


def once(job):
    """Seconds. A quick job runs again, in case the first run was loading kernels."""
    seconds, result = timed(job, 1)
    return min(seconds, timed(job, 1)[0]) if seconds < 0.5 else seconds, result


def peak_megabytes():
    """The most memory that this process has held. Unlike getrusage, it ignores the parent's."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def table(header, rows):
    """Print a Markdown table."""
    for row in (header, ["---"] * len(header), *rows):
        cells = (
            f"{cell:,.3g}" if isinstance(cell, float) and abs(cell) < 1000 else cell for cell in row
        )
        print("|", " | ".join(f"{c:,.0f}" if isinstance(c, float) else str(c) for c in cells), "|")
    print(flush=True)


def apart(job, *arguments):
    """Run a job in a new process. Returns its result and that process's peak memory in MB."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_peak, job, *arguments).result()


def _with_peak(job, *arguments):
    return job(*arguments), peak_megabytes()


def command(line, **environment):
    """Run `tastemix` as a whole process, which may keep Python's bytecode as an install does."""
    environment["PYTHONDONTWRITEBYTECODE"] = ""
    program = [Path(sys.executable).with_name("tastemix"), *line.split()]
    return subprocess.run(program, check=True, capture_output=True, env=os.environ | environment)
