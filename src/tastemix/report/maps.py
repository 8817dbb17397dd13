"""People placed between the segments that they lean to."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tastemix.arrays import Floats
from tastemix.display import colour, ink
from tastemix.report.plotting import MUTED, RULE, Chart, axis, chart, plain

_HEIGHT = math.sqrt(3) / 2
_CORNERS = np.array([[1, 0], [0.5, _HEIGHT], [0, 0]])  # the first is at the bottom right
_GRID = 180
_GREYS = [[0, "#ffffff"], [1, "#9aa5b4"]]
_REDS = [[0, "#fffaf0"], [0.35, "#fdc98a"], [0.7, "#e8663c"], [1, "#8c1515"]]


def people_map(
    membership: Floats, names: Sequence[str], alpha: Floats | None, ids: Sequence[str] | None
) -> Chart:
    """A strip for two segments, the triangle for three, and a ring for more."""
    rng, count = np.random.default_rng(0), len(names)
    if count == 3:
        traces = [*([] if alpha is None else [_density(alpha, _GREYS)]), *_edges()]
        # People who are surely in one segment would all hide under one dot.
        spread = 0.96 * membership + 0.04 * rng.dirichlet(np.ones(3), len(membership))
        traces += _dots(spread @ _CORNERS, membership, names, ids)
        return _triangle("Where people stand", traces, [_badge(k) for k in range(3)])
    if count == 2:
        place = np.column_stack([membership[:, 1], rng.random(len(membership)) * 0.3])
        badges = [_badge(k) | {"x": x, "y": 0.15} for k, x in enumerate((-0.06, 1.06))]
        return _canvas(
            _dots(place, membership, names, ids), badges, (-0.11, 1.11), (-0.02, 0.32), 260
        )
    anchors = _ring(membership)
    # Squares keep people with a little of everything from piling up in the middle.
    pull = membership**2 / (membership**2).sum(axis=1, keepdims=True)
    place = 0.9 * pull @ anchors + rng.normal(0, 0.022, (len(pull), 2))
    x, y = np.vstack([np.zeros((count, 2)), anchors, np.full((count, 2), np.nan)]).T
    across, up = (_values(v.reshape(3, -1).T.ravel()) for v in (x, y))
    traces = [_line(across, up, RULE, 1), *_dots(place, membership, names, ids)]
    badges = [_badge(k) | {"x": x, "y": y} for k, (x, y) in enumerate((1.06 * anchors).tolist())]
    return _canvas(traces, badges, (-1.17, 1.17), (-1.17, 1.17), 560)


def dirichlet_triangle(alpha: Floats, labels: Sequence[str]) -> Chart:
    """The density over all the ways to split a whole in three."""
    density = _density(alpha, _REDS) | {
        "showscale": True,
        "colorbar": {"title": {"text": "density"}, "thickness": 12, "len": 0.7, "outlinewidth": 0},
        "hoverinfo": "z",
    }
    title = f"Dirichlet({', '.join(f'{value:g}' for value in alpha)})"
    notes = [{"text": plain(label), "showarrow": False, "font": {"size": 14}} for label in labels]
    figure = _triangle(title, [density, *_edges()], notes)
    figure["layout"]["showlegend"] = False
    return figure


def _density(alpha: Floats, colours: list[Any]) -> dict[str, Any]:
    """Gamma(sum a) / prod Gamma(a) x prod p^(a - 1), at the middle of each cell of a grid."""
    x = (np.arange(_GRID) + 0.5) / _GRID
    y = x[x < _HEIGHT]
    top = np.repeat(y[:, None] / _HEIGHT, _GRID, axis=1)
    parts = np.stack([x - top / 2, top, 1 - x - top / 2], axis=-1)
    inside = (parts > 0).all(axis=-1)
    constant = math.lgamma(alpha.sum()) - sum(map(math.lgamma, alpha))
    density = np.full(inside.shape, np.nan)
    density[inside] = np.exp(constant + np.log(parts[inside]) @ (alpha - 1))
    # A parameter below 1 sends the density to infinity at an edge, which would blank the rest.
    peak = np.quantile(density[inside], 0.95 if alpha.min() < 1 else 1)
    return {
        "type": "heatmap",
        "x": _values(x),
        "y": _values(y),
        "z": [[float(f"{v:.4g}") if v == v else None for v in row] for row in density.tolist()],
        "zmin": 0,
        "zmax": float(peak * (2 if (alpha == 1).all() else 1)),
        "colorscale": colours,
        "showscale": False,
        "hoverinfo": "skip",
        "hoverongaps": False,
    }


def _edges() -> list[dict[str, Any]]:
    """The wide white line hides the steps of the grid."""
    x, y = _CORNERS[[0, 1, 2, 0]].T.tolist()
    return [_line(x, y, "#fff", 4), _line(x, y, MUTED, 1)]


def _triangle(title: str, traces: list[dict[str, Any]], notes: list[dict[str, Any]]) -> Chart:
    places = (_CORNERS + np.array([[0, -0.055], [0, 0.055], [0, -0.055]])).tolist()
    notes = [note | {"x": x, "y": y} for note, (x, y) in zip(notes, places, strict=True)]
    figure = _canvas(traces, notes, (-0.07, 1.07), (-0.11, 0.98), 520)
    figure["layout"]["title"]["text"] = title
    return figure


def _ring(membership: Floats) -> Floats:
    """Evenly spaced points, with segments that share people next to each other."""
    count = membership.shape[1]
    together = membership.T @ membership
    scale = np.sqrt(together.diagonal()) + 1e-300
    alike, order = together / scale / scale[:, None], [0]
    while rest := [k for k in range(count) if k not in order]:
        order.append(rest[int(alike[order[-1], rest].argmax())])
    angle = 2 * np.pi * np.argsort(order) / count
    return np.column_stack([np.sin(angle), np.cos(angle)])


def _dots(
    place: Floats, membership: Floats, names: Sequence[str], ids: Sequence[str] | None
) -> list[dict[str, Any]]:
    """In order of place, so that a dot's position in the file says nothing of who it is."""
    order, traces = np.argsort(place[:, 0]), []
    for k, name in enumerate(names):
        people = order[membership[order].argmax(axis=1) == k]
        label = plain(f"{k + 1}. {name}")
        trace = {
            "type": "scatter",
            "mode": "markers",
            "name": label,
            "x": _values(place[people, 0]),
            "y": _values(place[people, 1]),
            "marker": {"color": colour(k), "size": 4 if len(place) > 1_000 else 7, "opacity": 0.6},
            "hovertemplate": label + ("" if ids is None else "<br>%{text}") + "<extra></extra>",
        }
        traces.append(trace if ids is None else trace | {"text": [plain(ids[p]) for p in people]})
    return traces


def _canvas(
    traces: list[dict[str, Any]],
    notes: list[dict[str, Any]],
    across: tuple[float, float],
    up: tuple[float, float],
    height: int,
) -> Chart:
    return chart(
        "Where people stand",
        traces,
        height,
        annotations=notes,
        showlegend=True,
        xaxis=axis(visible=False, range=across, constrain="domain"),
        yaxis=axis(visible=False, range=up, scaleanchor="x", constrain="domain"),
        meta={"aspect": (up[1] - up[0]) / (across[1] - across[0])},
    )


def _badge(segment: int) -> dict[str, Any]:
    font = {"color": ink(colour(segment)), "size": 12, "weight": 700}
    box = {"bgcolor": colour(segment), "width": 18, "height": 18, "showarrow": False}
    return {"text": str(segment + 1), "font": font} | box


def _line(x: list[Any], y: list[Any], shade: str, width: int) -> dict[str, Any]:
    quiet = {"hoverinfo": "skip", "showlegend": False, "line": {"color": shade, "width": width}}
    return {"type": "scatter", "mode": "lines", "x": x, "y": y} | quiet


def _values(numbers: Floats) -> list[float | None]:
    return [None if math.isnan(value) else round(value, 4) for value in numbers.tolist()]
