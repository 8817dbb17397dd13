"""What an analyst wants first: what was read, the segments, and how far to trust them."""

import textwrap
from typing import Any

import numpy as np

from tastemix.errors import InputError, counted
from tastemix.fitted import tables
from tastemix.fitted.estimate import Estimate
from tastemix.text import aligned, harmless

CRITERIA = {
    "bic": "BIC",
    "sparse_bic": "BIC for sparse catalogues",
    "held_out": "the held-out score",
}
_WIDTH = 100


def as_values(estimate: Estimate, top: int = 5) -> dict[str, Any]:
    """The summary as JSON values."""
    if top < 0:
        raise InputError(f"top must be 0 or more, not {top}.")
    rows = estimate.selection.to_dicts()
    chosen = next((row for row in rows if row["chosen"]), {})
    segments = tables.segments(estimate).to_dicts()
    if not estimate.utility.by_item:
        terms = estimate.utility.with_attributes().terms
        for segment, values in zip(segments, estimate.parameters.coefficients, strict=True):
            segment["coefficients"] = dict(zip(terms, values.tolist(), strict=True))
    else:
        for key, choose in (("favourites", tables.favourites), ("distinctive", tables.distinctive)):
            for k, items in enumerate(choose(estimate, top)):
                segments[k][key] = [_about_item(estimate, k, item) for item in items.tolist()]
    return {
        "kind": estimate.design.kind,
        "model": estimate.model_name,
        "source": estimate.source.name,
        "data": estimate.described,
        "log_likelihood": chosen.get("log_likelihood"),
        "converged": chosen.get("converged"),
        "segments": segments,
        "criterion": estimate.criterion,
        "selection": rows,
        "notes": [*estimate.source.notes, *estimate.notes],
    }


def _about_item(estimate: Estimate, segment: int, item: int) -> dict[str, Any]:
    weight = estimate.weights[segment, item]
    return {
        "item": estimate.items.values[item],
        "name": estimate.item_names[item],
        "label": estimate.item_labels[item],
        "weight": weight,
        "lift": weight / estimate.usual[item],
    }


def as_text(estimate: Estimate, top: int = 3) -> str:
    """The summary for reading. It leaves out the notes, which were said when they arose."""
    values = as_values(estimate, top)
    heading = [f"{values['source']}: {values['data']}."] if values["selection"] else []
    heading += textwrap.wrap(_verdict(estimate, values["selection"]), _WIDTH)
    body = _item_cards if estimate.utility.by_item else _coefficient_table
    return harmless("\n".join([*heading, "", body(values["segments"])]))


def _verdict(estimate: Estimate, rows: list[dict[str, Any]]) -> str:
    model = f"Model '{estimate.model_name}' with {counted(estimate.segments, 'segment')}"
    if not rows:
        return f"{model}, from {estimate.described}."
    row = next(row for row in rows if row["chosen"])
    if estimate.criterion:
        tried = f"{rows[0]['segments']} to {rows[-1]['segments']}"
        model += f", chosen from {tried} by {CRITERIA[estimate.criterion]}"
    verdict = f"{model}. Log-likelihood {row['log_likelihood']:,.1f}, BIC {row['bic']:,.1f}."
    if row["starts"] > 1:
        verdict += (
            f" From {row['starts']} starts and moves around their best, {row['finished']} runs "
            f"were taken to the end, and {row['agreed']} reached the best value."
        )
    return verdict


def _item_cards(segments: list[dict[str, Any]]) -> str:
    cards = []
    for segment in segments:
        bar = "#" * max(round(40 * segment["share"]), 1)
        lines = [
            f"Segment {segment['segment']}  {segment['share']:5.1%}  {segment.get('name', bar)}"
        ]
        favourites = [
            f"{row['label']} ({_percent(row['weight'])})" for row in segment["favourites"]
        ]
        apart = [f"{row['label']} ({row['lift']:.1f}x)" for row in segment["distinctive"]]
        for label, items in (("favourites", favourites), ("stands out", apart)):
            if items:
                lines.append(f"  {label}  " + "; ".join(items).replace("\n", "\\n"))
        cards.append("\n".join(lines))
    return "\n".join(cards)


def _coefficient_table(segments: list[dict[str, Any]]) -> str:
    rows = [
        ["segment", *(str(segment.get("name", segment["segment"])) for segment in segments)],
        ["share", *(f"{segment['share']:.1%}" for segment in segments)],
    ]
    for term in segments[0]["coefficients"]:
        values = np.array([segment["coefficients"][term] for segment in segments])
        digits = int(np.clip(2 - np.floor(np.log10(abs(values).max() + 1e-12)), 2, 9))
        rows.append([term, *(f"{value:.{digits}f}" for value in values)])
    return aligned(rows, [True] + [False] * len(segments))


def _percent(weight: float) -> str:
    return f"{weight:.0%}" if weight >= 0.095 else f"{weight:.1%}"
