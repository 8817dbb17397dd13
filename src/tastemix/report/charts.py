"""The charts of segments, and of the checks on them."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from tastemix.display import colour
from tastemix.report import maps
from tastemix.report.exhibits import MOST_DETAILED
from tastemix.report.findings import Findings
from tastemix.report.numbers import percent
from tastemix.report.plotting import INK, MUTED, Chart, axis, chart, plain, rows
from tastemix.report.summaries import ItemSummaries
from tastemix.selection.stability import STABLE

_MOST_ROWS = 30
_CRITERIA = {
    "held_out": "Held-out score (higher is better)",
    "reproducibility": "Reproducibility (higher is better)",
}


def segments(findings: Findings) -> Chart:
    """Each segment's share."""
    return _bars("Share of each segment", findings, findings.estimate.parameters.shares.tolist())


def stability(findings: Findings) -> Chart | None:
    """Each segment's overlap with itself in halves of the people."""
    if findings.verdict.stability is None:
        return None
    figure = _bars("Stability of each segment", findings, list(findings.verdict.stability))
    line = {"color": MUTED, "dash": "dot", "width": 1}
    mark = {"type": "line", "x0": STABLE, "x1": STABLE, "y0": 0, "y1": 1, "yref": "paper"}
    figure["layout"]["shapes"] = [mark | {"line": line}]
    return figure


def heat_map(findings: Findings) -> Chart:
    """Segments x items, with a slider from most liked to most distinctive."""
    heats, steps = findings.heats or [findings.summaries.heat(0)], list[dict[str, Any]]()
    figures = [[list(map(heat.write, row)) for row in heat.values] for heat in heats]
    for step, heat in enumerate(heats):
        cells = {"z": [heat.shade.round(3).tolist()], "text": [figures[step]]}
        label = {0: "liked", len(heats) - 1: "distinctive"}.get(step, "")
        labels = {"yaxis.ticktext": rows(heat.labels)["ticktext"]}
        steps.append({"method": "update", "label": label, "args": [cells, labels]})
    first = heats[0]
    numbers = list(range(1, first.shade.shape[1] + 1))
    trace = {
        "type": "heatmap",
        "x": numbers,
        "z": first.shade.round(3).tolist(),
        "text": figures[0],
        "texttemplate": "%{text}",
        "hoverinfo": "x+text",
        "colorscale": [[0, "#e0b48a"], [0.5, "#ffffff"], [1, "#93a7c0"]],
        "zmin": -1,
        "zmax": 1,
        "showscale": False,
        "xgap": 2,
        "ygap": 2,
    }
    return chart(
        "What each segment likes",
        [trace],
        200 + 32 * len(first.labels),
        xaxis=axis("Segment", tickvals=numbers, showgrid=False),
        yaxis=rows(first.labels) | {"showgrid": False},
        sliders=[{"steps": steps, "currentvalue": {"visible": False}, "pad": {"t": 50}}],
    )


def people(findings: Findings) -> Chart | None:
    """The map of memberships."""
    if findings.dots is None:
        return None
    membership, ids = findings.dots
    return maps.people_map(
        membership,
        findings.summaries.names,
        findings.estimate.parameters.segment_prior.columns().get("alpha"),
        ids,
    )


def selection(findings: Findings) -> Chart | None:
    """The criterion at each number of segments tried."""
    table, criterion = findings.fitted.selection, findings.fitted.criterion
    if criterion is None or len(table := table.drop_nulls(criterion)) < 2:
        return None
    chosen = table["chosen"].to_list()
    trace = {
        "type": "scatter",
        "mode": "lines+markers",
        "x": table["segments"].to_list(),
        "y": table[criterion].to_list(),
        "line": {"color": MUTED, "width": 1.5},
        "marker": {"size": [14 if one else 6 for one in chosen], "color": INK, "opacity": 1},
        "hovertemplate": "%{x} segments: %{y:,.6~r}<extra></extra>",
    }
    return chart(
        "Choosing the number of segments",
        [trace],
        330,
        xaxis=axis("Segments", tickvals=trace["x"] if len(table) < 15 else None, showgrid=False),
        yaxis=axis(_CRITERIA.get(criterion, "BIC (lower is better)"), tickformat=",~r"),
    )


def price_curve(table: pl.DataFrame, price: str) -> Chart:
    """From columns of prices, of everybody's shares, and of each segment's."""
    prices, everybody, *segments = table.get_columns()
    lines = [(shares, colour(k), 2) for k, shares in enumerate(segments[:MOST_DETAILED])]
    traces = [
        {
            "type": "scatter",
            "mode": "lines+markers",
            "x": prices.to_list(),
            "y": shares.to_list(),
            "line": {"color": hue, "width": width},
            "marker": {"color": hue, "size": 2 * width + 1, "opacity": 1},
            "hovertext": [
                plain(f"{shares.name}: {y:.1%} at {x:g}")
                for x, y in zip(prices, shares, strict=True)
            ],
        }
        for shares, hue, width in [*lines, (everybody, INK, 3.5)]
    ]
    shares = axis("Share", tickformat=".0%", rangemode="tozero")
    return chart("Price curve", traces, 330, xaxis=axis(plain(price)), yaxis=shares)


def first_choices_of(findings: Findings) -> pl.DataFrame | None:
    """item, observed, predicted. Ballots are counted in full, and items come in ranking order."""
    summaries, ballots = findings.summaries, findings.ballot_agreement
    if ballots is not None:
        firsts = ballots.table.filter(check="first choices")
        table = firsts.select(
            item=pl.Series(summaries.labels), observed="observed", predicted="modelled"
        )
    elif findings.agreement is not None and len(findings.agreement.firsts):
        table = findings.agreement.firsts
    else:
        return None
    if not isinstance(summaries, ItemSummaries):
        return table
    hidden = [summaries.labels[item] for item in np.flatnonzero(~summaries.shown)]
    table = table.filter(~pl.col("item").is_in(hidden))
    liking = dict(zip(summaries.labels, summaries.overall.tolist(), strict=True))
    return table.sort(
        pl.col("item").replace_strict(liking, default=0), descending=True, maintain_order=True
    )


def first_choices(findings: Findings) -> Chart | None:
    """Observed shares as bars, and predicted ones as marks on them."""
    if (table := first_choices_of(findings)) is None:
        return None
    table = table.head(_MOST_ROWS)
    shared = {
        "y": list(range(len(table))),
        "hovertext": _comparisons(table, table["item"].to_list()),
        "hoverinfo": "text",
    }
    mark = {"symbol": "line-ns", "size": 16, "line": {"color": INK, "width": 2.5}}
    bars = {"type": "bar", "orientation": "h", "marker": {"color": "#c3ccd8"}, "width": 0.55}
    traces: list[dict[str, Any]] = [
        shared | bars | {"name": "Observed", "x": table["observed"].to_list()},
        shared
        | {"type": "scatter", "mode": "markers", "marker": mark}
        | {"name": "Predicted", "x": table["predicted"].to_list()},
    ]
    picks = findings.words.picks
    return chart(
        f"Observed and predicted {picks}",
        traces,
        max(110 + 31 * len(table), 330),
        xaxis=axis(
            f"Share of {picks}", tickformat=".2~%", rangemode="tozero", nticks=5, tickangle=0
        ),
        yaxis=rows(table["item"].to_list()) | {"showgrid": False},
        showlegend=True,
        legend={"orientation": "h", "x": 1, "xanchor": "right", "y": 1, "yanchor": "bottom"},
    )


def pairwise_wins(findings: Findings) -> Chart | None:
    """A dot per pair, which lies on the diagonal where the model is right."""
    if findings.agreement is None or (table := findings.agreement.pairs).is_empty():
        return None
    labels = [f"{item} over {other}" for item, other in table.select("item", "other").rows()]
    line = {
        "type": "scatter",
        "mode": "lines",
        "line": {"color": MUTED, "width": 1},
        "hoverinfo": "skip",
    }
    dots = {
        "type": "scatter",
        "mode": "markers",
        "x": table["predicted"].to_list(),
        "y": table["observed"].to_list(),
        "marker": {"color": INK, "size": 7, "opacity": 0.55},
        "hovertext": _comparisons(table, labels),
        "hoverinfo": "text",
    }
    shares = table.select("observed", "predicted").to_numpy()
    ends = [shares.min() - 0.04, shares.max() + 0.04]
    scale = {"tickformat": ".0%", "range": ends, "nticks": 7}
    return chart(
        "Observed and predicted pairwise wins",
        [line | {"x": ends, "y": ends}, dots],
        390,
        xaxis=axis("Predicted wins", **scale),
        yaxis=axis("Observed wins", **scale),
    )


CHARTS: dict[str, Callable[[Findings], Chart | None]] = {
    draw.__name__: draw
    for draw in (segments, heat_map, people, selection, stability, first_choices, pairwise_wins)
}
NEEDS = {
    "people": "people's answers as the data, and from 2 to 100 segments",
    "selection": "a fit that tried several numbers of segments",
    "stability": "people's answers as the data, and several segments",
    "first_choices": "people's answers as the data",
    "pairwise_wins": "people's answers as the data, in which some items meet often",
}


def _bars(title: str, findings: Findings, values: list[float]) -> Chart:
    trace = {
        "type": "bar",
        "orientation": "h",
        "x": values,
        "y": list(range(len(values))),
        "marker": {"color": [colour(k) for k in range(len(values))]},
        "text": [percent(value) for value in values],
        "hoverinfo": "skip",
    }
    yaxis = rows(findings.summaries.headings) | {"showgrid": False}
    return chart(title, [trace], 120 + 36 * len(values), xaxis=axis(tickformat=".0%"), yaxis=yaxis)


def _comparisons(table: pl.DataFrame, labels: list[str]) -> list[str]:
    return [
        f"{plain(label)}<br>observed {seen:.1%}, predicted {expected:.1%}"
        for label, seen, expected in zip(labels, table["observed"], table["predicted"], strict=True)
    ]
