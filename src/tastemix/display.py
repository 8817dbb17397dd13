"""HTML for notebooks, and each segment's one colour. Users' text is escaped on its way in."""

from collections.abc import Iterable, Sequence
from html import escape

# Okabe and Ito's colours, then Tol's, which people with any common colour blindness tell apart.
_HUES = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"),
    *("#332288", "#999933", "#882255", "#ddcc77", "#117733", "#777777"),
)
_CELL = "padding:4px 12px 4px 0;text-align:left;vertical-align:top"


def colour(segment: int) -> str:
    """For a position from 0. Past twelve the hues return paler, then darker."""
    lap, hue = divmod(segment, len(_HUES))
    towards, part = ((0, 0.0), (255, 0.5), (0, 0.4))[lap % 3]
    channels = bytes.fromhex(_HUES[hue][1:])
    return "#" + bytes(round(c + part * (towards - c)) for c in channels).hex()


def ink(background: str) -> str:
    """Black or white, whichever is easier to read on this colour."""
    red, green, blue = ((c / 255) ** 2.2 for c in bytes.fromhex(background[1:]))
    return "#111111" if 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.2 else "#ffffff"


def panel(title: str, lines: Iterable[str], body: str = "") -> str:
    """A heading, a `body` that is already HTML, and lines of small print."""
    small = "".join(f'<div style="opacity:.7;font-size:90%">{escape(x)}</div>' for x in lines)
    # The classes keep MathJax from reading prices between dollar signs as a formula.
    return (
        '<div class="tex2jax_ignore mathjax_ignore" style="line-height:1.45">'
        f'<div style="font-weight:600">{escape(title)}</div>{body}{small}</div>'
    )


def table(header: Sequence[str], rows: Iterable[Sequence[str]], *, segments: bool = False) -> str:
    """Text in cells. With `segments`, each row is marked in its segment's colour."""
    lines = ["<tr>", *(f'<th style="{_CELL}">{escape(name)}</th>' for name in header), "</tr>"]
    for position, row in enumerate(rows):
        mark = f";border-left:5px solid {colour(position)};padding-left:8px" if segments else ""
        cells = (
            f'<td style="{_CELL}{"" if column else mark}">{escape(text)}</td>'
            for column, text in enumerate(row)
        )
        lines += ["<tr>", *cells, "</tr>"]
    return f'<table style="border-collapse:collapse;margin:6px 0">{"".join(lines)}</table>'
