"""One page that holds its own styles, scripts and charts, and asks the network for nothing."""

import os
from functools import cache
from importlib.resources import files
from typing import Any

import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined

from tastemix.display import colour, ink
from tastemix.files import replacing
from tastemix.report import charts, exhibits, method, numbers, svg, wording
from tastemix.report.contents import contents
from tastemix.report.findings import Findings
from tastemix.report.simulator import simulator
from tastemix.report.summaries import MOST_SHOWN

_MOST_PROFILES = 10


def write(findings: Findings, path: str | os.PathLike[str], title: str | None) -> None:
    """Write the page atomically."""
    cards = findings.summaries.cards
    page = (
        _environment()
        .get_template("page.html")
        .render(
            title=title or wording.headline(findings),
            findings=findings,
            estimate=findings.estimate,
            words=findings.words,
            listed=cards[:MOST_SHOWN],
            cards=cards[: exhibits.MOST_DETAILED],
            tags=wording.tags(findings),
            contents=contents(findings),
            profiles=_profiles(findings.profiles),
            map=charts.people(findings) if len(cards) <= exhibits.MOST_DETAILED else None,
            simulator=simulator(findings),
        )
    )
    with replacing(path) as stream:
        stream.write(page.encode(errors="replace"))


def _profiles(table: pl.DataFrame | None) -> list[dict[str, Any]]:
    """The columns that say most about the segments, each level with its values by segment."""
    if table is None:
        return []
    columns: dict[str, dict[str, Any]] = {}
    for row in table.sort("p_value", maintain_order=True, nulls_last=True).iter_rows(named=True):
        differs = row["p_value"] is not None and row["p_value"] < 0.01
        column = columns.setdefault(row["column"], {"name": row["column"], "differs": differs})
        column.setdefault("levels", {}).setdefault(row["level"], {})[row["segment"]] = row
    return list(columns.values())[:_MOST_PROFILES]


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("tastemix.report", "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters.update(
        percent=numbers.percent, figure=numbers.figure, colour=colour, ink=ink
    )
    environment.globals.update(
        wording=wording, method=method, layout=exhibits.layout, drawing=svg.drawing
    )
    environment.globals["asset"] = lambda name: (
        files("tastemix.report").joinpath("assets", name).read_text("utf-8")
    )
    return environment
