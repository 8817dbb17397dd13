"""What an analyst wants first: what was read, the segments, and how far to trust them."""

import math
import textwrap
from typing import Any

import numpy as np

from tastemix.errors import InputError, counted
from tastemix.fitted import tables
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.verdict import Directions, verdict_of
from tastemix.text import aligned, harmless

FINDINGS = {
    "reproducible": "The segments come back when halves of the people are fitted apart.",
    "unstable": "These segments do not come back when halves of the people are fitted apart.",
    "gradual": "Tastes vary by degrees: people differ, but do not fall into segments.",
    "alike": "No segments come back. If tastes differ at all, they do so by degrees.",
    "unsplit": "One segment hides differences that come back in halves of the people.",
    "untested": "",
}
CRITERIA = {
    "reproducibility": "reproducibility",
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
        "verdict": dict(vars(verdict_of(estimate))),
        "directions": _directions(estimate, top),
        "selection": rows,
        "notes": [*estimate.source.notes, *estimate.notes],
    }


def _directions(estimate: Estimate, top: int) -> list[dict[str, Any]]:
    """Each one's part of the variation, and what people at either end of it like more."""
    if (found := estimate.part(Directions)) is None:
        return []
    utility = estimate.utility
    names = estimate.item_labels if utility.by_item else utility.term_names(estimate.items)
    return [
        {
            "variance": variance,
            "more": [names[term] for term in terms[loading > 0][:top].tolist()],
            "less": [names[term] for term in terms[loading < 0][:top].tolist()],
        }
        for variance, terms, loading in zip(
            found.variance.tolist(), found.term, found.loading, strict=True
        )
    ]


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
    heading += textwrap.wrap(_how_chosen(estimate, values["selection"]), _WIDTH)
    heading += textwrap.wrap(_how_sure(estimate), _WIDTH)
    if estimate.model.blends and estimate.segments > 1:
        picks = "purchases" if estimate.design.kind == "purchases" else "picks"
        heading.append(f"Shares are of {picks}, not of people.")
    body = _item_cards if estimate.utility.by_item else _coefficient_table
    lines = [*heading, "", body(values["segments"])]
    if estimate.segments == 1 and values["directions"]:
        lines += ["", "People differ most in these directions:"]
        for one in values["directions"]:
            ends = ("; ".join(one[end]).replace("\n", "\\n") for end in ("more", "less"))
            both = "  <->  ".join(ends) if one["less"] else f"{next(ends)} (together)"
            lines.append(f"  {one['variance']:4.0%}  {both}")
    return harmless("\n".join(lines))


def _how_chosen(estimate: Estimate, rows: list[dict[str, Any]]) -> str:
    text = f"Model '{estimate.model_name}' with {counted(estimate.segments, 'segment')}"
    if not rows:
        return f"{text}, from {estimate.described}."
    row = next(row for row in rows if row["chosen"])
    if estimate.criterion:
        tried = f"{rows[0]['segments']} to {rows[-1]['segments']}"
        text += f", chosen from {tried} by {CRITERIA[estimate.criterion]}"
    if row.get("model", estimate.model_name) != estimate.model_name:
        return f"{text}."  # the row's figures are those of the latent classes
    text += f". Log-likelihood {row['log_likelihood']:,.1f}, BIC {row['bic']:,.1f}."
    if row["starts"] > 1:
        text += (
            f" The search had {row['starts']} starts. It ran {row['finished']} to the end, "
            f"and {row['agreed']} of those reached the best value."
        )
    return text


def _how_sure(estimate: Estimate) -> str:
    found = verdict_of(estimate)
    text = FINDINGS[found.finding]
    if found.stability:
        text += f" Their stability is {', '.join(f'{one:.2f}' for one in found.stability)}."
    if (found.refinement_gain or 0) >= 0.001:
        text += (
            f" {estimate.model.story} For held-out people, that makes each pick "
            f"{math.expm1(found.refinement_gain or 0):.1%} likelier than segments alone do."
        )
    return text.strip()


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
