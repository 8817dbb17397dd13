"""A progress bar on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from tastemix.errors import counted

Listener = Callable[[str], object]


@dataclass
class Tracker:
    """Turns the driver's events into a line of text for `listener`."""

    listener: Listener
    segments: int = 1
    passes: int = 0

    def announce(self, segments: int) -> None:
        self.segments, self.passes = segments, 0
        self.listener(f"Fitting {counted(segments, 'segment')}")

    def on_pass(self) -> None:
        self.passes += 1
        self.listener(f"Fitting {counted(self.segments, 'segment')}, step {self.passes:,}")


@contextmanager
def tracking(progress: bool | Listener | None) -> Iterator[Tracker]:
    """With `progress=None`, the bar shows only on a terminal."""
    if callable(progress):
        yield Tracker(progress)
    elif progress or (progress is None and sys.stderr is not None and sys.stderr.isatty()):
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TimeElapsedColumn

        columns = BarColumn(), TimeElapsedColumn(), "{task.description}"
        with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task("Preparing", total=None)
            yield Tracker(lambda line: bar.update(task, description=line))
    else:
        yield Tracker(lambda _: None)
