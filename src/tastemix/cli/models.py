"""Opening a model, and reading a file as that model's own data was read."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from tastemix.cli.reading import AnyFlags, read

if TYPE_CHECKING:
    from tastemix import Fit
    from tastemix.data import Data


def read_for(fit: "Fit", file: Path, flags: AnyFlags | None, client: Any = None) -> "Data":
    """Flags override what the model remembers."""
    options = (flags.options() if flags else {}) | {"client": client}
    return read(fit.kind, file, options, fit.estimate.source.options)


def side_files(flags: Any) -> tuple[Path, ...]:
    """The inputs that reading flags name, such as an item table or a design."""
    options = flags.options() if flags else {}
    return tuple(v for name, v in options.items() if isinstance(v, Path) and name != "store")
