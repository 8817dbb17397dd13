"""tastemix fit rankings | choices | purchases."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter

import tastemix as tm
from tastemix._kernels import ahead
from tastemix.cli.fitting import HERE, FitFlags, RunFlags
from tastemix.cli.models import side_files
from tastemix.cli.output import guard, print_json, say, wrote
from tastemix.cli.reading import ChoicesFlags, PurchasesFlags, RankingsFlags, read

fit = App("fit", "Learn segments from rankings, choices or purchases.")


@Parameter(name="*", group="Output")
@dataclass(frozen=True, kw_only=True)
class Results:
    """Where a fit goes."""

    output: Annotated[Path | None, Parameter(alias="-o")] = None
    """Save the model, for assign, recommend and the other commands."""
    report: Path | None = None
    """Also write a report: an .html page or an .xlsx workbook."""
    json: bool = False
    """Print the summary as JSON."""


@fit.command(sort_key=0)
def rankings(
    file: Path,
    /,
    *,
    reading: RankingsFlags | None = None,
    fitting: FitFlags | None = None,
    running: RunFlags = HERE,
    results: Results | None = None,
) -> None:
    """Learn segments from ballots or survey rankings.

    For example:

      tastemix fit rankings ballots.soi --unranked worse -o ballots.tmx
      tastemix fit rankings export.xlsx --segments 2-6 --report survey.html

    Args:
        file: PrefLib, CSV, Excel, Parquet or SPSS.
    """
    _fit("rankings", file, reading, fitting, running, results)


@fit.command(sort_key=1)
def choices(
    file: Path,
    /,
    *,
    reading: ChoicesFlags | None = None,
    fitting: FitFlags | None = None,
    running: RunFlags = HERE,
    results: Results | None = None,
) -> None:
    """Learn segments from conjoint, MaxDiff or pairwise choices.

    For example:

      tastemix fit choices cbc.csv --chosen pick --attributes price brand -o cbc.tmx
      tastemix fit choices maxdiff.csv --model hierarchical -o maxdiff.tmx

    Args:
        file: CSV, Excel, Parquet or SPSS.
    """
    _fit("choices", file, reading, fitting, running, results)


@fit.command(sort_key=2)
def purchases(
    file: Path,
    /,
    *,
    reading: PurchasesFlags | None = None,
    fitting: FitFlags | None = None,
    running: RunFlags = HERE,
    results: Results | None = None,
) -> None:
    """Learn segments from a till log or a table of counts.

    For example:

      tastemix fit purchases orders.csv -o shop.tmx
      tastemix fit purchases orders.parquet --segments 20 --items products.csv -o shop.tmx

    Args:
        file: CSV, Excel or Parquet.
    """
    _fit("purchases", file, reading, fitting, running, results)


def _fit(
    kind: str,
    file: Path,
    reading: Any,
    fitting: FitFlags | None,
    running: RunFlags,
    results: Results | None,
) -> None:
    results, options = results or Results(), (fitting or FitFlags()).options()
    how = reading.options() if reading else {}
    if ahead.is_worthwhile(options.get("model"), options.get("threads")):  # before the imports
        ahead.begin(ahead.scene_of(kind, kind == "rankings" and how.get("unranked") != "unseen"))

    from tastemix.api.progress import tracking
    from tastemix.api.reporting import is_workbook
    from tastemix.fitted.summary import as_values

    guard([results.output, results.report], (file, *side_files(reading), running.start))
    if results.report:
        is_workbook(results.report)  # refuses a wrong ending before the fit, not after it
    with running.connected() as where:
        data = read(kind, file, how | {"client": where["client"]})
        fitted = tm.fit(data, **options, **where)
    if results.output:
        with tracking(options.get("progress")) as tracker:
            tracker.listener("Learning the recommender" if kind == "purchases" else "Saving")
            fitted.save(results.output)
    if results.json:
        print_json(as_values(fitted.estimate))
    else:
        say(fitted.summary())
    if results.output:
        wrote(results.output, "the model")
    if results.report:
        fitted.report(results.report, data)
        wrote(results.report, "the report")
