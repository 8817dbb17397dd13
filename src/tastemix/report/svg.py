"""A chart of dots and lines, laid out for the page's own SVG.

Every place is in percent of the frame. So a chart fits any screen or sheet with no script, its text
keeps its size, and a swipe across it scrolls the page.
"""

import struct
import zlib
from base64 import b64encode
from html import unescape
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from tastemix.report.plotting import Chart

_STEPS = np.array([1, 2, 5, 10])
_TICKS = 5
_DARKEST = 110  # of 255: the opacity of a density's peak


class Scale(NamedTuple):
    """From values to percent, and the labels along it."""

    low: float
    high: float
    title: str
    ticks: list[tuple[float, str]]

    def at(self, value: float) -> float:
        return round(100 * (value - self.low) / (self.high - self.low), 2)


def drawing(chart: Chart) -> dict[str, Any]:
    """What the template `drawing` needs, from the same description that Plotly reads."""
    layout, traces = chart["layout"], chart["data"]
    across, up = (_scale(layout[f"{name}axis"], traces, name) for name in "xy")
    up = up._replace(low=up.high, high=up.low)
    lines, dots, density = [], [], None
    for trace in traces:
        if trace["type"] == "heatmap":
            density = _density(trace, across, up)
            continue
        places = [
            None if x is None or y is None else (across.at(x), up.at(y))
            for x, y in zip(trace["x"], trace["y"], strict=True)
        ]
        if "lines" in trace["mode"]:
            lines.append(
                trace["line"] | {"pieces": [(*a, *b) for a, b in pairwise(places) if a and b]}
            )
        if "markers" in trace["mode"]:
            tips = trace.get("hovertext") or trace.get("text") or [""] * len(places)
            sizes = np.broadcast_to(trace["marker"]["size"], len(places)) / 2
            rows = zip(places, sizes.tolist(), map(_text, tips), strict=True)
            dots.append(trace["marker"] | {"dots": [(*at, r, tip) for at, r, tip in rows if at]})
    badges = [
        (across.at(note["x"]), up.at(note["y"]), note["text"])
        for note in layout.get("annotations", ())
    ]
    aspect = layout.get("meta", {}).get("aspect")
    parts = {"lines": lines, "dots": dots, "badges": badges, "density": density}
    return parts | {"across": across, "up": up, "aspect": aspect}


def _text(markup: str) -> str:
    return unescape(markup.replace("<br>", ": "))


def _scale(axis: dict[str, Any], traces: list[dict[str, Any]], name: str) -> Scale:
    values = [value for trace in traces for value in trace[name] if value is not None]
    values += [0] * (axis.get("rangemode") == "tozero")
    margin = 0.04 * ((max(values) - min(values)) or 1)
    low, high = axis.get("range") or (min(values) - margin, max(values) + margin)
    if axis.get("visible") is False:
        return Scale(low, high, "", [])
    rough = (high - low) / _TICKS
    steps = _STEPS * 10 ** np.floor(np.log10(rough))
    step = steps[abs(np.log(steps / rough)).argmin()]
    ticks = axis.get("tickvals") or np.arange(np.ceil(low / step), high / step) * step + 0.0
    in_percent = axis.get("tickformat", "").endswith("%")
    labels = [f"{100 * tick:.6g}%" if in_percent else f"{tick:,.9g}" for tick in ticks]
    return Scale(low, high, _text(axis["title"]["text"]), list(zip(ticks, labels, strict=True)))


def _density(trace: dict[str, Any], across: Scale, up: Scale) -> dict[str, Any]:
    """As a PNG of one grey, whose opacity is the density."""
    z = np.nan_to_num(np.array(trace["z"], float))[::-1]
    opacity = (_DARKEST * np.minimum(z / trace["zmax"], 1)).astype(np.uint8)
    pixels = np.dstack([np.full_like(opacity, 90), opacity]).reshape(len(z), -1)
    chunks = {
        b"IHDR": struct.pack(">2I5B", *z.shape[::-1], 8, 4, 0, 0, 0),
        b"IDAT": zlib.compress(np.pad(pixels, ((0, 0), (1, 0))).tobytes()),
        b"IEND": b"",
    }
    png = b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        for kind, body in chunks.items()
    )
    left, right = across.at(trace["x"][0]), across.at(trace["x"][-1])
    bottom, top = up.at(trace["y"][0]), up.at(trace["y"][-1])
    box = {"x": left, "y": top, "width": right - left, "height": bottom - top}
    return {"box": box, "png": b64encode(png).decode()}
