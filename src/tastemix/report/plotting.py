"""What all charts share. A chart is Plotly's JSON, which a page embeds and a notebook wraps."""

import textwrap
from html import escape
from typing import Any, TypeAlias

Chart: TypeAlias = dict[str, Any]

INK, MUTED, RULE = "#1c2430", "#5d6877", "#e3e7ec"
FONT = "Inter, -apple-system, BlinkMacSystemFont, 'Segoe UI', Roboto, Helvetica, Arial, sans-serif"


def chart(title: str, traces: list[dict[str, Any]], height: int, **layout: Any) -> Chart:
    """Traces in the report's style."""
    style = {
        "title": {"text": title, "x": 0, "xref": "paper", "font": {"size": 15}},
        "height": height,
        "template": {},
        "font": {"family": FONT, "size": 12, "color": MUTED},
        "margin": {"l": 12, "r": 16, "t": 64, "b": 12},
        "paper_bgcolor": "#fff",
        "plot_bgcolor": "#fff",
        "hovermode": "closest",
        "hoverlabel": {"bgcolor": "#fff", "bordercolor": RULE, "font": {"color": INK}},
        "showlegend": False,
    }
    return {"data": traces, "layout": style | layout}


def axis(title: str = "", **settings: Any) -> dict[str, Any]:
    """An axis that makes room for its own labels."""
    style = {"automargin": True, "gridcolor": RULE, "zeroline": False, "fixedrange": True}
    return style | {"title": {"text": title, "standoff": 10}} | settings


def rows(labels: list[str]) -> dict[str, Any]:
    """An axis of labels at 0, 1, 2... from the top. As categories, equal labels would merge."""
    return axis(
        tickvals=list(range(len(labels))),
        ticktext=[wrapped(label) for label in labels],
        range=[len(labels) - 0.5, -0.5],
        tickfont={"color": INK},
        ticklabelstandoff=6,
    )


def plain(text: str) -> str:
    """Text in which Plotly finds no tag, no template and no formula."""
    return escape(text, quote=False).replace("$", "&#36;").replace("%{", "&#37;{")


def wrapped(text: str) -> str:
    """Plain text on at most two short lines."""
    return "<br>".join(map(plain, textwrap.wrap(text, 24, max_lines=2, placeholder="\u2026")))
