"""Opening a model, and reading a file as that model's own data was read."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from tastemix.cli.reading import AnyFlags, read

if TYPE_CHECKING:
    from tastemix import Fit
    from tastemix.data import Data


def read_for(fit: "Fit", file: Path, flags: AnyFlags | None) -> "Data":
    """Flags override what the model remembers."""
    return read(fit.kind, file, flags.options() if flags else {}, fit.estimate.source.options)


def side_files(flags: AnyFlags | None) -> tuple[Any, ...]:
    """The item table and design file that the flags name."""
    options = flags.options() if flags else {}
    return options.get("items"), options.get("design")
