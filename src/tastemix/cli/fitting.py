"""The flags that mirror the options of `tm.fit`."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from tastemix.errors import InputError


@Parameter(name="*", group="Fitting")
@dataclass(frozen=True, kw_only=True)
class FitFlags:
    """How to fit."""

    segments: str | None = None
    """How many, or counts to choose among: 4, 2-6 or 10,20,40. By default it is searched for."""
    model: str | None = None
    """mixture, hierarchical, ballot, lda, plsa or shared. By default the data decides."""
    criterion: str | None = None
    """What chooses the number of segments: reproducibility (default), bic or held_out."""
    method: str | None = None
    """em (default), or common-neighbors."""
    prior: float | None = None
    """Imaginary picks per item that keep estimates finite. 0 is exact maximum likelihood."""
    alpha: Annotated[list[float] | None, Parameter(consume_multiple=True)] = None
    """LDA's prior on profiles. By default it is learned."""
    covariates: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None
    """Columns about people that predict their segment."""
    constraints: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None
    """Rules for attributes: price=decreasing, price=free, or "room=inside<balcony". "" for none."""
    starts: int | None = None
    """The random starts to race."""
    seed: int | None = None
    """The same data and seed give the same result."""
    overlap: float | None = None
    """For common-neighbors: the least part of their items that neighbours share (0.5)."""
    affinity: float | None = None
    """For common-neighbors: the least Kendall's tau between neighbours (0.5)."""
    second_stage: str | None = None
    """For common-neighbors: likelihood (default) or rank-centrality."""
    threads: int | None = None
    """By default, every core."""
    progress: Annotated[bool | None, Parameter(negative="--no-progress")] = None
    """Show a progress bar. By default, on a terminal."""

    def options(self) -> dict[str, Any]:
        """The flags that were given, as arguments of `tm.fit`."""
        given = {name: value for name, value in vars(self).items() if value is not None}
        if self.segments is not None:
            given["segments"] = _counts(self.segments)
        if self.constraints is not None:
            given["constraints"] = dict(_rule(text) for text in self.constraints if text)
        return given


def _rule(text: str) -> tuple[str, str | list[str]]:
    """Levels are separated by "<". Where a level holds that sign itself, by " < "."""
    name, found, rule = text.partition("=")
    if not found:
        raise InputError(
            f"Cannot read --constraints {text}. Write it as price=decreasing, or as "
            '"room=inside<sea view<balcony".'
        )
    levels = [level.strip() for level in rule.split(" < " if " < " in rule else "<")]
    return name.strip(), levels if levels[1:] else levels[0]


def _counts(text: str) -> list[int]:
    counts: list[int] = []
    for part in text.split(","):
        found = re.fullmatch(r"\s*(\d{1,4})(?:\s*-\s*(\d{1,4}))?\s*", part)
        if not found or int(found[1]) > int(found[2] or found[1]):
            raise InputError(f"Cannot read --segments {text}. Write it as 4, 2-6 or 10,20,40.")
        counts += range(int(found[1]), int(found[2] or found[1]) + 1)
    return counts


@Parameter(name="*", group="Large and repeated fits")
@dataclass(frozen=True, kw_only=True)
class RunFlags:
    """Where a fit starts from and runs."""

    start: Path | None = None
    """An earlier model to bring up to date. Its segments keep their numbers and names."""
    checkpoint: Path | None = None
    """A folder in which to record progress, so that a killed fit resumes."""
    cluster: str | None = None
    """The address of a Dask scheduler to run on, such as tcp://127.0.0.1:8786."""

    @contextmanager
    def connected(self) -> Iterator[dict[str, Any]]:
        """These flags as arguments of `tm.fit`, with a client that lasts for the block."""
        from tastemix.workers import connected

        with connected(self.cluster) as client:
            yield {"start": self.start, "checkpoint": self.checkpoint, "client": client}


HERE = RunFlags()
