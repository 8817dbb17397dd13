"""The charts of segments, and of the checks on them."""

from collections.abc import Callable
from typing import Any

import polars as pl

from tastemix.display import colour
from tastemix.report import maps
from tastemix.report.findings import Findings
from tastemix.report.numbers import percent
from tastemix.report.plotting import INK, MUTED, RULE, Chart, axis, chart, plain, rows
from tastemix.report.portraits import picks_of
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
    """Each segment's overlap with itself over resamples."""
    if findings.stability is None:
        return None
    figure = _bars("Stability over resamples", findings, findings.stability["stability"].to_list())
    line = {"color": MUTED, "dash": "dot", "width": 1}
    mark = {"type": "line", "x0": STABLE, "x1": STABLE, "y0": 0, "y1": 1, "yref": "paper"}
    figure["layout"]["shapes"] = [mark | {"line": line}]
    return figure


def heat_map(findings: Findings) -> Chart:
    """Segments x items, with a slider from most liked to most distinctive."""
    heats, steps = findings.heats, list[dict[str, Any]]()
    for step, heat in enumerate(heats):
        cells = {"z": [heat.shade.round(3).tolist()], "text": [heat.figures]}
        label = {0: "liked", len(heats) - 1: "distinctive"}.get(step, "")
        labels = {"yaxis.ticktext": rows(heat.labels)["ticktext"]}
        steps.append({"method": "update", "label": label, "args": [cells, labels]})
    first = heats[0]
    numbers = list(range(1, first.shade.shape[1] + 1))
    trace = {
        "type": "heatmap",
        "x": numbers,
        "z": first.shade.round(3).tolist(),
        "text": first.figures,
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
        findings.likings.names,
        findings.estimate.parameters.segment_prior.columns().get("alpha"),
        ids,
    )


def selection(findings: Findings) -> Chart | None:
    """The criterion at each number of segments tried."""
    table, criterion = findings.estimate.selection, findings.estimate.criterion
    if criterion is None:
        return None
    chosen = table["chosen"].to_list()
    trace = {
        "type": "scatter",
        "mode": "lines+markers",
        "x": table["segments"].to_list(),
        "y": table[criterion].to_list(),
        "line": {"color": MUTED, "width": 1.5},
        "marker": {
            "size": [14 if one else 7 for one in chosen],
            "color": [INK if one else "#fff" for one in chosen],
            "line": {"color": MUTED, "width": 1.5},
            "opacity": 1,
        },
        "hovertemplate": "%{x} segments: %{y:,.6~r}<extra></extra>",
    }
    return chart(
        "Choosing the number of segments",
        [trace],
        330,
        xaxis=axis("Segments", tickvals=trace["x"] if len(table) < 15 else None, showgrid=False),
        yaxis=axis(_CRITERIA.get(criterion, "BIC (lower is better)"), tickformat=",~r"),
    )


def first_choices(findings: Findings) -> Chart | None:
    """Observed shares as bars, and predicted ones as marks on them."""
    if findings.agreement is None or findings.agreement.firsts.is_empty():
        return None
    table = findings.agreement.firsts.head(_MOST_ROWS)
    if findings.estimate.utility.by_item:
        table = table.sort("observed", descending=True, maintain_order=True)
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
    picks = picks_of(findings.estimate)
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
    line = {"type": "scatter", "mode": "lines", "line": {"color": RULE}, "hoverinfo": "skip"}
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
    scale = {"tickformat": ".0%", "range": [shares.min() - 0.04, shares.max() + 0.04], "nticks": 7}
    return chart(
        "Observed and predicted pairwise wins",
        [line | {"x": [0, 1], "y": [0, 1]}, dots],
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
    yaxis = rows(findings.likings.headings) | {"showgrid": False}
    return chart(title, [trace], 120 + 36 * len(values), xaxis=axis(tickformat=".0%"), yaxis=yaxis)


def _comparisons(table: pl.DataFrame, labels: list[str]) -> list[str]:
    return [
        f"{plain(label)}<br>observed {seen:.1%}, predicted {expected:.1%}"
        for label, seen, expected in zip(labels, table["observed"], table["predicted"], strict=True)
    ]
