"""What the study commands share."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

import tastemix as tm
from tastemix.cli.models import read_for, side_files
from tastemix.cli.output import Output
from tastemix.cli.reading import AnyFlags

Several = Annotated[list[str] | None, Parameter(consume_multiple=True)]


@Parameter(name="*", group="Intervals")
@dataclass(frozen=True, kw_only=True)
class Intervals:
    """How errors are worked out."""

    level: float | None = None
    """How often an interval should hold the truth, such as 0.95."""
    errors: Literal["clustered", "classical"] = "clustered"
    """Whether errors allow for one person's answers being alike."""

    def options(self, **others: Any) -> dict[str, Any]:
        """The flags that were given, as keyword arguments."""
        return {name: value for name, value in (asdict(self) | others).items() if value is not None}


USUAL = Intervals()


def emit(
    model: Path,
    file: Path | None,
    output: Output,
    method: str,
    options: dict[str, Any],
    reading: AnyFlags | None = None,
) -> None:
    """Give a table of `Fit`. Where people will read it, everybody's rows say "all" and not null."""
    paths = [value for value in options.values() if isinstance(value, Path)]
    output.guard(model, file, *paths, *side_files(reading))
    fit = tm.load(model)
    data = read_for(fit, file, reading) if file and reading else file
    table = getattr(fit, method)(data=data, **options)
    typed = output.json or (output.output and output.output.suffix.lower() in (".json", ".parquet"))
    if not typed and "segment" in table and table["segment"].has_nulls():
        table = table.with_columns(table["segment"].cast(str).fill_null("all"))
    output.emit(table)
